"""What the terminal and `leaderboard.md` show, and in which order. The page and the CSV files hold the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from ..results.record import BenchmarkRecord, ModelRecord
from .answers import verdict_words
from .blocks import Block, Heading, Items, Paragraph, TableBlock, table
from .board import MEAN, Comparison, Leaderboard, PatternRecord, RankedModel, Ranking, Standings
from .numbers import ABSENT, counted, duration, interval, joined, number, probability
from .pattern_blocks import pattern_part_blocks
from .rankings import MAX_IN_FULL, by_metric
from .subgroup_summary import describe_levels, leading_levels, lowest_and_highest, p_of

MAX_SCORE_ROWS = 30
"""With more models x targets than this, only the first metric is shown by target."""


def outline(board: Leaderboard) -> Iterator[Block]:
    for benchmark, standings in board.sections():
        yield Heading(benchmark.name)
        yield Paragraph(" ".join([_setting(benchmark), *on_connectomes(benchmark)]), aside=True)
        yield Items(standings.verdict)
        yield from _rankings(benchmark, standings)
        yield from _absent_models(benchmark)
        yield from _scores(standings)
        yield from _subgroups(standings)
        yield from _tuning(standings)
        yield from _permutations(standings)
        yield from _curves(standings)
        yield from _patterns(standings)
        if standings.notes:
            yield Heading("Notes", 3)
            yield Items(standings.notes)


def target_words(target: str) -> str:
    return "mean over targets" if target == MEAN else target


def why_absent(model: ModelRecord) -> str:
    status = {"failed": "failed", "not run": "was not run"}.get(model.status, "is not applicable")
    return f"{model.name} {status}" + (f": {model.reason}" if model.reason else ".")


def on_connectomes(benchmark: BenchmarkRecord) -> Iterator[str]:
    """What was removed, filled or grouped."""
    for view, record in benchmark.inputs.items():
        where = f"In the view {view}, " if view else ""
        if count := record.dropped_regions:
            names = f" ({joined(record.dropped_region_names)})" if record.dropped_region_names else ""
            was = "was" if count == 1 else "were"
            yield f"{where}{counted(count, 'region')}{names} lacked signal in some subjects, and {was} removed for all."
        if count := record.unshared_regions:
            used = f"so {record.regions:,} were used"
            yield f"{where}{counted(count, 'region')} had no match by name in the other cohort, {used}."
        if count := record.missing_edges:
            unit, filling = ("value", "the training subjects’ mean") if record.features else ("edge", "0")
            subjects, was = counted(record.subjects_with_missing_edges, "subject"), "was" if count == 1 else "were"
            yield f"{where}{counted(count, f'missing {unit}')}, in {subjects}, {was} filled with {filling}."
    if count := benchmark.near_copies:
        yield f"{count:,} subjects have connectomes that are near copies, and each set of them was kept in one group."


def _setting(benchmark: BenchmarkRecord) -> str:
    datasets = " and ".join(filter(None, (benchmark.dataset, benchmark.test_dataset)))
    parts = [f"{counted(benchmark.subjects, 'subject')} of {datasets}", benchmark.split.description]
    if dropped := sum(benchmark.dropped.values()):
        parts[0] += f" ({dropped:,} dropped)"
    if benchmark.views:
        parts.append(f"in the view{'s' * (len(benchmark.views) > 1)} {joined([one.name for one in benchmark.views])}")
    if benchmark.grouped_by:
        parts.append(f"grouped by {joined(benchmark.grouped_by)}")
    if benchmark.confounds:
        parts.append(f"{joined(benchmark.confounds)} regressed from the {benchmark.residualize}")
    return "; ".join(parts) + "."


def _rankings(benchmark: BenchmarkRecord, standings: Standings) -> Iterator[Block]:
    shown = [each for like in by_metric(standings.rankings).values() if len(like) <= MAX_IN_FULL for each in like]
    for ranking in shown:
        yield Heading(f"Ranking: {target_words(ranking.target)}", 3)
        yield _ranking(ranking, unitless=standings.unitless(ranking.metric))
        yield from _lead(ranking, standings)
    if len(shown) < len(standings.rankings):
        yield Heading("Cost", 3)
        done = (model for model in benchmark.models if model.status == "done")
        rows = [(model.name, f"{model.fits:,}", duration(model.seconds), model.device) for model in done]
        yield TableBlock(("model", "fits", "time", "device"), rows)


def _ranking(ranking: Ranking, *, unitless: bool) -> TableBlock:
    names = _q_columns([entry.comparison for entry in ranking.entries if entry.comparison])

    def row(entry: RankedModel) -> tuple[str, ...]:
        score, versus = entry.score, entry.comparison
        against = verdict_words(entry), *(probability(getattr(versus, name)) if versus else "" for name in names)
        scored = number(score.value, unitless=unitless), interval(score.low, score.high, unitless=unitless)
        return str(entry.rank), entry.model, *scored, *(against if names else ()), duration(entry.seconds)

    header = "rank", "model", ranking.metric, "95% interval", *(("verdict", *names) if names else ()), "time"
    return TableBlock(header, [row(entry) for entry in ranking.entries], labels=2)


def _lead(ranking: Ranking, standings: Standings) -> Iterator[Block]:
    """With two models, the ranking already shows their one pair."""
    if not (lead := ranking.lead) or lead.status == "untested" or len(ranking.entries) < 3:
        return
    key, unitless = (ranking.target, ranking.metric, lead.leader), standings.unitless(ranking.metric)
    if pairs := [pair for pair in standings.pairs if (pair.target, pair.metric, pair.model) == key]:
        names = _q_columns(pairs)
        rows = [
            (
                *(pair.baseline, number(pair.difference, unitless=unitless, signed=True), verdict_words(pair)),
                *(probability(getattr(pair, name)) for name in names),
            )
            for pair in pairs
        ]
        yield Heading(f"The lead of {lead.leader}: {target_words(ranking.target)}", 3)
        yield TableBlock(("over", "difference", "verdict", *names), rows)
        yield Paragraph("These tests are corrected over all pairs of models, which pairs.csv lists.", aside=True)


def _q_columns(comparisons: Sequence[Comparison]) -> tuple[str, ...]:
    return ("q", "q_equivalent") if any(each.margin for each in comparisons) else ("q",) * bool(comparisons)


def _absent_models(benchmark: BenchmarkRecord) -> Iterator[Block]:
    if absent := [model for model in benchmark.models if model.status != "done"]:
        yield Heading("Models without a score", 3)
        yield Items([why_absent(model) for model in absent])


def _scores(standings: Standings) -> Iterator[Block]:
    differs = {(each.model, each.target, each.metric) for each in standings.comparisons if each.differs}
    kinds = dict.fromkeys(metric.kind for metric in standings.metrics)
    for kind in kinds:
        metrics = [metric.name for metric in standings.metrics if metric.kind == kind]
        cells = {
            key: ("*" if key in differs else "") + number(score.value, unitless=standings.unitless(score.metric))
            for score in standings.scores
            if score.metric in metrics and (key := (score.model, score.target, score.metric))
        }
        models, targets, given = (list(dict.fromkeys(key[part] for key in cells)) for part in range(3))
        metrics = [metric for metric in metrics if metric in given]
        if len(metrics) <= 1 and len(targets) <= 1:
            continue
        if len(models) * len(targets) <= MAX_SCORE_ROWS or len(models) == 1 or len(targets) == 1:
            yield Heading(f"Scores on {kind} targets" if len(kinds) > 1 else "Scores", 3)
            header, labels = ["target", "model", *metrics], 2
            rows = [
                [target, model, *(cells.get((model, target, metric), ABSENT) for metric in metrics)]
                for target in targets
                for model in models
            ]
        else:
            yield Heading(f"{metrics[0]} by target", 3)
            header, labels = ["target", *models], 1
            rows = [[each, *(cells.get((model, each, metrics[0]), ABSENT) for model in models)] for each in targets]
        yield from table(header, rows, labels, "scores.csv")
        if any(cell.startswith("*") for row in rows for cell in row[labels:]):
            yield Paragraph(f"A star marks a difference from {standings.baseline} (q < 0.05).", aside=True)


def _subgroups(standings: Standings) -> Iterator[Block]:
    if standings.subgroups or standings.subgroup_notes:
        yield Heading("By subgroup", 3)
    rows = []
    for levels in leading_levels(standings):
        first = levels[0]
        ends = lowest_and_highest(levels, unitless=standings.unitless(first.metric))
        rows.append((first.target, first.model, first.metric, first.column, *ends, probability(p_of(levels))))
    if rows:
        yield from table(("target", "model", "metric", "by", "lowest", "highest", "p"), rows, 4, "subgroups.csv", 20)
    if standings.subgroups:
        yield Paragraph(f"{describe_levels(standings)} Every level and model is in subgroups.csv.", aside=True)
    if standings.subgroup_notes:
        yield Items(standings.subgroup_notes)


def _tuning(standings: Standings) -> Iterator[Block]:
    if standings.tuning:
        yield Heading("Tuning", 3)
        rows = [
            (
                *(each.model, each.method, each.metric),
                *(number(value, unitless=standings.unitless(each.metric)) for value in (each.validation, each.test)),
                *(f"{each.trials:,}", duration(each.seconds)),
            )
            for each in standings.tuning
        ]
        yield TableBlock(("model", "method", "metric", "validation", "test", "trials", "time"), rows, labels=3)
        lost = [
            f"{each.model}: {counted(each.failed, 'trial')} failed and {each.stopped_early:,} stopped early."
            for each in standings.tuning
            if each.failed or each.stopped_early
        ]
        yield Paragraph(" ".join(["Trials are per fold, and time is over all folds.", *lost]), aside=True)
    chosen = defaultdict(list)
    for selection in standings.selections:
        chosen[selection.model].append(f"{selection.option} {selection.summary}")
    if chosen:
        yield Heading("Chosen values: median and range", 3)
        yield Items([f"{model}: {', '.join(options)}" for model, options in chosen.items()])


def _permutations(standings: Standings) -> Iterator[Block]:
    if standings.permutations:
        leading = {ranking.metric for ranking in standings.rankings}
        tests = [each for each in standings.permutations if each.metric in leading] or standings.permutations
        rows = (
            (
                *(each.target, each.model, each.metric, number(each.value, unitless=standings.unitless(each.metric))),
                *(probability(each.p), probability(each.p_family)),
            )
            for each in sorted(tests, key=lambda each: (each.p_family, each.p))
        )
        yield Heading("Against chance", 3)
        yield from table(("target", "model", "metric", "score", "p", "p_family"), rows, 3, "permutations.csv", 20)


def _curves(standings: Standings) -> Iterator[Block]:
    for ranking in standings.rankings[:MAX_IN_FULL]:
        key = ranking.target, ranking.metric
        values = {(each.size, each.model): each.value for each in standings.curves if (each.target, each.metric) == key}
        if values:
            models, sizes = list(dict.fromkeys(model for _, model in values)), sorted({size for size, _ in values})
            yield Heading(f"Learning curve by {ranking.metric}: {target_words(ranking.target)}", 3)
            shown = partial(number, unitless=standings.unitless(ranking.metric))
            rows = [[f"{size:,}", *(shown(values.get((size, model))) for model in models)] for size in sizes]
            yield TableBlock(["subjects", *models], rows)


def _patterns(standings: Standings) -> Iterator[Block]:
    if standings.patterns:
        yield Heading("Edge patterns", 3)
        yield Paragraph(describe_patterns(standings))
    if rows := [(each.name, each.model, sign_words(each)) for each in standings.patterns if each.above_chance]:
        yield from table(("target", "model", "a positive value points to"), rows, 3, "leaderboard.json", 20)
    yield from pattern_part_blocks(standings)


def describe_patterns(standings: Standings) -> str:
    total, shown = len(standings.patterns), sum(each.above_chance for each in standings.patterns)
    words = f"The model predicts the target above chance for {shown:,} of {counted(total, 'pattern')}."
    if shown < total:
        words += f" The {'others' if shown else 'patterns'} cannot be told from noise, and are not drawn."
    if any(each.p is None for each in standings.patterns):
        words += " Some have no test: add `permutations`, or a metric with a level of chance, such as r or auc."
    return words


def sign_words(pattern: PatternRecord) -> str:
    return f"the class {pattern.points_to}" if pattern.points_to else f"a higher {pattern.target}"
