"""The tables of one benchmark."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import attrgetter

from ..leaderboard.answers import verdict_words
from ..leaderboard.board import MEAN, Comparison, Ranking, Score
from ..leaderboard.numbers import number
from ..leaderboard.section import Section
from ..leaderboard.subgroup_summary import leading_levels
from .columns import TableColumn, count, estimate, label, make_table, measure, of_part
from .document import ExportedTable
from .wording import amount, target_name, typeset

_METRICS_SIDE_BY_SIDE = 3
_MODEL, _TARGET = label("Model", "model"), label("Target", "target")
_VERDICT = TableColumn("Verdict", ["verdict"], verdict_words, lambda row: [verdict_words(row)])
_UNCLEAR = "“Unclear” is not evidence that two models are equally good."


def tables_of(section: Section) -> Iterator[ExportedTable]:
    for ranking in section.rankings:
        yield _ranking(section, ranking)
        yield from _pairs(section, ranking)
    for make in _scores, _by_target, _hyperparameters, _searches, _permutations, _subgroups, _curves, _patterns:
        yield from (table for table in make(section) if table.rows)


def _tests(section: Section, rows: Sequence[Comparison], p: str = "q") -> list[TableColumn]:
    """`p` is the title of the corrected p value."""
    equivalence = [measure(f"{p}, equivalence", "q_equivalent")] * any(row.q_equivalent is not None for row in rows)
    return [estimate(section, "Difference", "difference"), measure(p, "q"), *equivalence] if rows else []


def _margin(section: Section, metric: str) -> str:
    margin = section.metrics[metric].margin
    return f" The margin of equivalence is {margin:g}." if margin else ""


def _ranking(section: Section, ranking: Ranking) -> ExportedTable:
    compared = [entry.comparison for entry in ranking.entries if entry.comparison]
    metric, subject = section.symbol(ranking.metric), target_name(section, ranking.target, ranking.metric)
    against = (
        f" A difference is the model’s {metric} minus that of the baseline, {section.standings.baseline}. q is the p "
        f"value after adjustment for the false discovery rate.{_margin(section, ranking.metric)} {_UNCLEAR}"
    )
    return make_table(
        section,
        "ranking",
        ranking.target,
        ranking.metric,
        title=f"Models ranked by {metric} on {subject}",
        caption=f"The best model is first. CI, confidence interval.{against * bool(compared)}",
        columns=[
            _MODEL,
            of_part(attrgetter("score"), estimate(section, metric, ranking.metric)),
            *(of_part(attrgetter("comparison"), column) for column in _tests(section, compared)),
            *[_VERDICT] * bool(compared),
        ],
        rows=ranking.entries,
    )


def _pairs(section: Section, ranking: Ranking) -> Iterator[ExportedTable]:
    rows = section.pairs(ranking)
    if len(rows) > 1:
        metric, subject = section.symbol(ranking.metric), target_name(section, ranking.target, ranking.metric)
        yield make_table(
            section,
            "all-pairs",
            ranking.target,
            ranking.metric,
            title=f"Pairs of models, compared by {metric} on {subject}",
            caption=f"A difference is the first model’s {metric} minus the second’s. The p values have Holm’s "
            f"correction over all pairs, and the intervals have none.{_margin(section, ranking.metric)}",
            columns=[_MODEL, label("Against", "baseline"), *_tests(section, rows, "Holm p"), _VERDICT],
            rows=rows,
        )


def _scores(section: Section) -> Iterator[ExportedTable]:
    """Every score, for a few metrics of one kind at a time."""
    scored = {metric for _, _, metric in section.scores}
    for kind in dict.fromkeys(metric.kind for metric in section.standings.metrics):
        names = [name for name, metric in section.metrics.items() if metric.kind == kind and name in scored]
        for start in range(0, len(names), _METRICS_SIDE_BY_SIDE):
            metrics = names[start : start + _METRICS_SIDE_BY_SIDE]
            rows = {(row.target, row.model): row for row in section.standings.scores if row.metric in metrics}
            places = {target: place for place, target in enumerate(dict.fromkeys(target for target, _ in rows))}
            if len(names) > 1 or len(places) > 1:
                columns = (
                    of_part(partial(_score_by, section, name), estimate(section, section.symbol(name), name))
                    for name in metrics
                )
                yield make_table(
                    section,
                    "all-scores",
                    *metrics,
                    title=f"Scores of every model on the {kind.replace('class', 'categorical')} "
                    f"target{'s' * (len(places) > 1)}",
                    caption="The intervals are not corrected for their number. CI, confidence interval.",
                    columns=[_TARGET, _MODEL, *columns],
                    rows=sorted(rows.values(), key=lambda row: places[row.target]),
                )


def _score_by(section: Section, metric: str, row: Score) -> Score | None:
    return section.scores.get((row.model, row.target, metric))


def _by_target(section: Section) -> Iterator[ExportedTable]:
    for breakdown in section.breakdowns:
        name = breakdown.metric.name
        rows = [row for row in section.standings.comparisons if row.metric == name and row.target != MEAN]
        yield make_table(
            section,
            "target-differences",
            name,
            title=f"Differences in {section.symbol(name)} from {section.standings.baseline}, by target",
            caption="A difference is the model’s score minus the baseline’s. q is the p value after adjustment for the "
            f"false discovery rate over models and targets.{_margin(section, name)} {_UNCLEAR}",
            columns=[_TARGET, _MODEL, *_tests(section, rows), _VERDICT],
            rows=rows,
        )


def _hyperparameters(section: Section) -> Iterator[ExportedTable]:
    yield make_table(
        section,
        "chosen-values",
        title="Values that were chosen or fitted within the training subjects",
        caption="Each is the median and range over folds and targets, or else the most common choice. The last column "
        "counts the choices at an end of the range that was searched.",
        columns=[
            *(_MODEL, label("Parameter", "option"), label("Value", "summary")),
            *(count("Choices", "choices"), count("At an end", "at_edge")),
        ],
        rows=section.standings.selections,
    )


def _searches(section: Section) -> Iterator[ExportedTable]:
    yield make_table(
        section,
        "searches",
        title="Searches over the models’ options",
        caption="Trials are counted per search. The winning trials’ validation score is optimistic, and the test score "
        "is not. Both are averaged over folds and targets.",
        columns=[
            *(_MODEL, _metric(section), count("Trials", "trials")),
            *(_in_units(section, "Validation", "validation"), _in_units(section, "Test", "test")),
        ],
        rows=section.standings.tuning,
    )


def _metric(section: Section) -> TableColumn:
    return TableColumn("Metric", ["metric"], lambda row: section.symbol(row.metric), lambda row: [row.metric], True)


def _in_units(section: Section, title: str, field: str) -> TableColumn:
    value = attrgetter(field)
    return TableColumn(title, [field], lambda row: amount(section, row.metric, value(row)), lambda row: [value(row)])


def _permutations(section: Section) -> Iterator[ExportedTable]:
    yield make_table(
        section,
        "permutations",
        title="Tests against chance",
        caption=f"Each p value is from {section.record.permutations:,} permutations. The corrected one allows for the "
        "number of targets." + " The score is that of the first repeat." * (section.record.split.repeats > 1),
        columns=[
            *(_TARGET, _MODEL, _metric(section), _in_units(section, "Score", "value")),
            *(measure("p", "p"), measure("Corrected p", "p_family")),
        ],
        rows=section.standings.permutations,
    )


def _subgroups(section: Section) -> Iterator[ExportedTable]:
    yield make_table(
        section,
        "subgroup-scores",
        title="Scores of the first-ranked model, by subgroup",
        caption="n is the number of test subjects. p tests whether a variable’s levels differ, and is not corrected "
        "for the number of tests.",
        columns=[
            *(_TARGET, _MODEL, _metric(section), label("Variable", "column"), label("Level", "level")),
            *(count("n", "subjects"), estimate(section, "Score"), measure("p", "p")),
        ],
        rows=[row for levels in leading_levels(section.standings) for row in levels],
    )


def _curves(section: Section) -> Iterator[ExportedTable]:
    ranked = {(ranking.target, ranking.metric) for ranking in section.standings.rankings}
    yield make_table(
        section,
        "learning-curves",
        title="Scores by the number of training subjects",
        caption="A size counts training and validation subjects. The test subjects are the same at every size.",
        columns=[_TARGET, _MODEL, _metric(section), count("Size", "size"), estimate(section, "Score")],
        rows=[point for point in section.standings.curves if (point.target, point.metric) in ranked],
    )


def _patterns(section: Section) -> Iterator[ExportedTable]:
    """Only of the patterns whose targets are predicted above chance, since the others are noise."""
    standings = section.standings
    shown = {(pattern.model, pattern.name) for pattern in standings.patterns if pattern.above_chance}
    mean = measure("Mean", "value", lambda value: typeset(number(value, signed=True)))
    for kind, part, places, rows in (
        (
            "network-pairs",
            "pairs of networks",
            [label("Network", "network_a"), label("With", "network_b")],
            standings.networks,
        ),
        ("region-means", "regions", [label("Region", "region")], standings.regions),
    ):
        yield make_table(
            section,
            kind,
            title=f"{part.capitalize()} whose mean pattern stood out from permuted targets",
            caption="The mean is over their edges’ covariances with the predictions. q is the p value after adjustment "
            "for the false discovery rate, and only rows with q < 0.05 are listed.",
            columns=[_TARGET, _MODEL, *places, mean, measure("p", "p"), measure("q", "q")],
            rows=[row for row in rows if row.found and (row.model, row.target) in shown],
        )
