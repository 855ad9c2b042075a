"""Ranks a benchmark's models, and says in words how they compare with the baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..interface.metrics import Metric
from ..results.record import BenchmarkRecord
from ..scoring.direction import as_loss
from .board import MEAN, Comparison, RankedModel, Ranking, Score
from .numbers import counted, interval, joined, number, probability

MAX_IN_FULL = 4
"""With more rankings than this by one metric, the verdict counts targets instead of going through them."""


def rank_models(
    benchmark: BenchmarkRecord,
    metrics: Mapping[str, Metric],
    scores: Sequence[Score],
    comparisons: Sequence[Comparison],
) -> tuple[Ranking, ...]:
    """Each target goes by the first metric that it has, and is covered by that metric's `(mean)` if there is one."""
    rivals: dict[tuple[str, str], list[Score]] = defaultdict(list)
    for score in scores:
        rivals[score.target, score.metric].append(score)
    ranked = {}
    for target in benchmark.targets:
        if first := next((name for name in metrics if (target.name, name) in rivals), None):
            ranked[MEAN if (MEAN, first) in rivals else target.name, first] = metrics[first]
    compared = {(each.model, each.target, each.metric): each for each in comparisons}
    targets = Counter(metric for target, metric in rivals if target != MEAN)
    rankings = []
    for (name, metric_name), metric in ranked.items():
        entries = _entries(benchmark, rivals[name, metric_name], metric, compared)
        subject = f"the mean of {counted(targets[metric_name], 'target')}" if name == MEAN else name
        verdict = (_leader(entries, subject, metric), *_against_baseline(benchmark, entries, metric))
        rankings.append(Ranking(target=name, metric=metric_name, entries=entries, verdict=verdict))
    return tuple(rankings)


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


def _entries(
    benchmark: BenchmarkRecord,
    scores: Sequence[Score],
    metric: Metric,
    compared: Mapping[tuple[str, str, str], Comparison],
) -> tuple[RankedModel, ...]:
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


def _leader(entries: Sequence[RankedModel], subject: str, metric: Metric) -> str:
    score, leaders = entries[0].score, [entry.model for entry in entries if entry.rank == 1]
    value = f"{score.metric} = {number(score.value, unitless=metric.unitless)}"
    if score.low is not None and len(leaders) == 1:
        value += f" (95% interval {interval(score.low, score.high, unitless=metric.unitless)})"
    if len(entries) == 1:
        return f"On {subject}, {score.model} scores {value}."
    return f"On {subject}, {joined(leaders)} {'ranks' if len(leaders) == 1 else 'tie for'} first, with {value}."


def _against_baseline(benchmark: BenchmarkRecord, entries: Sequence[RankedModel], metric: Metric) -> Iterator[str]:
    if not any(entry.outcome == "baseline" for entry in entries):
        yield no_baseline(benchmark)
    baseline = f"the baseline {benchmark.baseline}"
    for each in (entry.comparison for entry in entries if entry.comparison):
        q = probability(each.q)
        q = f"q < {q[1:]}" if q.startswith("<") else f"q = {q}"
        gain = each.high if metric.higher_is_better else each.low and -each.low
        if each.outcome == "untested":
            yield f"{each.model} was not tested against {baseline}: no test is valid here."
        elif each.outcome != "indistinguishable":
            yield f"{each.model} is {each.outcome} than {baseline}, by {_amount(each.difference, metric)} ({q})."
        elif gain is None:
            yield f"{each.model} cannot be told apart from {baseline} ({q})."
        else:
            allowed = f"a gain of at most {_amount(gain, metric)}" if gain > 0 else "no gain"
            yield f"{each.model} cannot be told apart from {baseline} ({q}); the interval allows {allowed}."
        baseline = benchmark.baseline


def _amount(difference: float, metric: Metric) -> str:
    """Never rounded to nothing."""
    return number(abs(difference), unitless=metric.unitless and abs(difference) >= 0.001)


def no_baseline(benchmark: BenchmarkRecord) -> str:
    status = next((model.status for model in benchmark.models if model.name == benchmark.baseline), "not run")
    if status in ("failed", "not run"):
        return f"The baseline {benchmark.baseline} {status.replace('not', 'was not')}, so there are no verdicts."
    return f"There are no verdicts where the baseline {benchmark.baseline} has no score. `baseline` can name another."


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
