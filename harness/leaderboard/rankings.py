"""Ranks a benchmark's models, and says in words how they compare with each other and with the baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..interface.metrics import Comparator, Metric
from ..results.record import BenchmarkRecord
from ..scoring.direction import as_loss
from .answers import comparison_answer
from .board import MEAN, Comparison, Lead, MetricRecord, RankedModel, Ranking, Score
from .numbers import counted, interval, joined, number
from .pairs import count_pairs, judge_lead, pair_rows
from .rows import ByModel

MAX_IN_FULL = 4
"""With more rankings than this by one metric, the verdict counts targets instead of going through them."""


def rank_models(
    benchmark: BenchmarkRecord,
    metrics: Mapping[str, Metric],
    scores: Sequence[Score],
    comparisons: Sequence[Comparison],
    results: ByModel,
    comparators: Mapping[str, Comparator],
) -> tuple[tuple[Ranking, ...], tuple[Comparison, ...]]:
    """The rankings, and the pairs of models in them.

    Each target goes by the first metric that it has, and is covered by that metric's `(mean)` if there is one.
    """
    rivals: dict[tuple[str, str], list[Score]] = defaultdict(list)
    for score in scores:
        rivals[score.target, score.metric].append(score)
    ranked = {}
    for target in (each.name for each in benchmark.targets):
        if first := next((name for name in metrics if (target, name) in rivals), None):
            ranked[MEAN if (MEAN, first) in rivals else target, first] = metrics[first]
    compared = {(each.model, each.target, each.metric): each for each in comparisons}
    targets = Counter(metric for target, metric in rivals if target != MEAN)
    places = {key: ranked_models(benchmark, rivals[key], metric, compared) for key, metric in ranked.items()}
    orders = {key: [entry.model for entry in entries] for key, entries in places.items()}
    pairs, count = pair_rows(orders, results, metrics, comparators, benchmark.margin), count_pairs(orders, metrics)
    own_pairs = defaultdict(list)
    for pair in pairs:
        own_pairs[pair.target, pair.metric].append(pair)
    rankings = []
    for key, entries in places.items():
        (target, name), lead = key, judge_lead(orders[key], own_pairs[key], count)
        metric = metric_record(name, metrics[name], benchmark)
        subject = f"the mean of {counted(targets[name], 'target')}" if target == MEAN else target
        verdict = (
            _leader(entries, subject, metric),
            *([lead.sentence] if lead else []),
            *_against_baseline(benchmark, entries, metric),
        )
        rankings.append(Ranking(target=target, metric=name, entries=entries, verdict=verdict, lead=lead))
    return tuple(rankings), pairs


def metric_record(name: str, metric: Metric, benchmark: BenchmarkRecord) -> MetricRecord:
    return MetricRecord.model_validate({**vars(metric), "name": name, "margin": benchmark.margin.get(name)})


def summarise(
    benchmark: BenchmarkRecord, rankings: Sequence[Ranking], comparisons: Sequence[Comparison]
) -> tuple[str, ...]:
    if not rankings:
        return ("No model has a score.",)
    sentences = list(cautions(benchmark))
    for metric, like in by_metric(rankings).items():
        if len(like) <= MAX_IN_FULL:
            sentences += [sentence for ranking in like for sentence in ranking.verdict]
        else:
            wins = Counter(entry.model for ranking in like for entry in ranking.entries if entry.rank == 1)
            leaders = joined([f"{model} on {count:,}" for model, count in wins.most_common()])
            sentences.append(f"By {metric}, the first places on {counted(len(like), 'target')} go to {leaders}.")
            sentences += _tally_leads([ranking.lead for ranking in like if ranking.lead])
            if not any(entry.outcome == "baseline" for ranking in like for entry in ranking.entries):
                sentences.append(no_baseline(benchmark))
        if len(like) > MAX_IN_FULL or like[0].target == MEAN:
            sentences += _tally([each for each in comparisons if each.metric == metric and each.target != MEAN])
    no_verdicts = no_baseline(benchmark)
    return (*(each for each in sentences if each != no_verdicts), *([no_verdicts] if no_verdicts in sentences else []))


def cautions(benchmark: BenchmarkRecord) -> Iterator[str]:
    """What must be read before any score."""
    if benchmark.duplicates:
        yield f"{benchmark.duplicates:,} subjects share a connectome with another, so these scores may be inflated."
    if count := benchmark.separated_copies:
        whose = f"{counted(count, 'test subject')} {'has' if count == 1 else 'have'}"
        yield f"{whose} a near copy on the other side of the split, so these scores may be inflated."


def by_metric(rankings: Sequence[Ranking]) -> dict[str, list[Ranking]]:
    found = defaultdict(list)
    for ranking in rankings:
        found[ranking.metric].append(ranking)
    return found


def ranked_models(
    benchmark: BenchmarkRecord,
    scores: Sequence[Score],
    metric: Metric | MetricRecord,
    compared: Mapping[tuple[str, str, str], Comparison],
) -> tuple[RankedModel, ...]:
    """The `scores` of one target and metric, best first. `compared` is by model, target and metric."""
    seconds = {model.name: model.seconds for model in benchmark.models}
    # Twelve digits, so that rounding does not part two equivalent models.
    exact = (as_loss(metric, score.value) for score in scores)
    losses = [float(f"{loss:.11e}") for loss in exact]
    entries = []
    for score, loss in zip(scores, losses, strict=True):
        comparison = compared.get((score.model, score.target, score.metric))
        is_baseline = score.model == benchmark.baseline
        entries.append(
            RankedModel(
                rank=1 + sum(other < loss for other in losses),
                score=score,
                comparison=comparison,
                outcome="baseline" if is_baseline else comparison.outcome if comparison else "untested",
                seconds=seconds[score.model],
            )
        )
    return tuple(sorted(entries, key=lambda entry: entry.rank))


def _leader(entries: Sequence[RankedModel], subject: str, metric: MetricRecord) -> str:
    score, leaders = entries[0].score, [entry.model for entry in entries if entry.rank == 1]
    value = f"{score.metric} = {number(score.value, unitless=metric.unitless)}"
    if score.low is not None and len(leaders) == 1:
        value += f" (95% interval {interval(score.low, score.high, unitless=metric.unitless)})"
    if len(entries) == 1:
        return f"On {subject}, {score.model} scores {value}."
    return f"On {subject}, {joined(leaders)} {'ranks' if len(leaders) == 1 else 'tie for'} first, with {value}."


def _against_baseline(
    benchmark: BenchmarkRecord, entries: Sequence[RankedModel], metric: MetricRecord
) -> Iterator[str]:
    if not any(entry.outcome == "baseline" for entry in entries):
        yield no_baseline(benchmark)
    baseline = f"the baseline {benchmark.baseline}"
    for each in (entry.comparison for entry in entries if entry.comparison):
        yield comparison_answer(each, metric, baseline).sentence
        baseline = benchmark.baseline


def no_baseline(benchmark: BenchmarkRecord) -> str:
    status = next((model.status for model in benchmark.models if model.name == benchmark.baseline), "not run")
    if status in ("failed", "not run"):
        happened = status.replace("not", "was not")
        return f"The baseline {benchmark.baseline} {happened}, so there are no verdicts against it."
    return f"There are no verdicts against {benchmark.baseline} where it has no score. `baseline` can name another."


def _tally(comparisons: Sequence[Comparison]) -> Iterator[str]:
    """How the models compare with the baseline, target by target."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for each in comparisons:
        if each.outcome != "untested":
            counts[each.model][each.outcome] += 1
    clauses = [
        f"{model} is {joined([f'{way} on {count[way]:,}' for way in ('better', 'worse') if count[way]])}"
        for model, count in counts.items()
        if count["better"] or count["worse"]
    ]
    alike = [model for model, count in counts.items() if not count["better"] + count["worse"]]
    if alike:
        clauses.append(f"{joined(alike)} cannot be told apart on any")
    if clauses:
        targets = counted(max(count.total() for count in counts.values()), "target")
        yield f"Of {targets}, each compared with {comparisons[0].baseline}: {'; '.join(clauses)}."
    if tested := [each for each in comparisons if each.q_equivalent is not None]:
        within = Counter(each.model for each in tested if each.equivalent)
        found = "; ".join(f"{model} on {counted(count, 'target')}" for model, count in within.items())
        margin = f"{tested[0].baseline}, within the margin of {tested[0].margin:g}"
        yield f"Equivalent to {margin}: {found or 'no model, on any single target'}."


def _tally_leads(leads: Sequence[Lead]) -> Iterator[str]:
    if clear := Counter(lead.leader for lead in leads if lead.status == "clear"):
        whose = joined([f"{model} on {count:,}" for model, count in clear.most_common()])
        yield f"The lead is clear on {clear.total():,} of them, after correction over all pairs of models: {whose}."
    elif any(lead.status == "unclear" for lead in leads):
        yield "The lead is clear on none of them, after correction over all pairs of models."
    elif leads:
        yield leads[0].sentence
