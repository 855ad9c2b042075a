"""The rows of the leaderboard's tables: scores, comparisons and permutation tests."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from ..interface.arrays import Floats
from ..interface.metrics import Comparator, Metric
from ..scoring.comparisons import Compared, benjamini_hochberg, compare, permutation_p
from ..scoring.estimates import MetricResults, Result, bounded_interval, difference_bounds, score_interval
from ..scoring.predictions import as_array, split_rows
from ..scoring.shares import share_interval
from .board import LEVEL, MEAN, Comparison, Outcome, PermutationTest, Score

ByModel = Mapping[str, Mapping[str, MetricResults]]
"""Results by model, and then by metric."""
Pair = tuple[str, str, str, str]
"""A target, a metric, a model, and the model that it is compared with."""


def score_rows(model: str, results: Mapping[str, MetricResults], metrics: Mapping[str, Metric]) -> Iterator[Score]:
    for (target, metric), result in _finite(results).items():
        low, high = published_interval(result, metrics[metric])
        yield Score(
            model=model,
            target=target,
            metric=metric,
            value=result.own.value,
            low=low,
            high=high,
            subjects=result.subjects,
        )


def published_interval(result: Result, metric: Metric) -> tuple[float | None, float | None]:
    low, high = score_interval(result, metric)
    if low is None or high is None or not metric.of_positive_class:
        return low, high
    return share_interval(result, low, high)


def comparison_rows(
    results: ByModel,
    baseline: str,
    metrics: Mapping[str, Metric],
    comparators: Mapping[str, Comparator],
    margins: Mapping[str, float],
) -> tuple[Comparison, ...]:
    against = _finite(results.get(baseline, {}))
    wanted = [
        (target, metric, model, baseline)
        for model, each in results.items()
        if model != baseline
        for target, metric in _finite(each)
        if (target, metric) in against and not metrics[metric].best_at_zero
    ]
    families: dict[tuple[str, bool], list[Pair]] = defaultdict(list)
    for pair in wanted:
        families[pair[1], pair[0] == MEAN].append(pair)
    rows = {
        (row.target, row.metric, row.model, row.baseline): row
        for family in families.values()
        for row in compared_rows(family, results, metrics, comparators, margins, benjamini_hochberg, narrow=True)
    }
    return tuple(rows[pair] for pair in wanted)


def compared_rows(
    family: Sequence[Pair],
    results: ByModel,
    metrics: Mapping[str, Metric],
    comparators: Mapping[str, Comparator],
    margins: Mapping[str, float],
    correct: Callable[[Floats], Floats],
    *,
    narrow: bool = False,
) -> Iterator[Comparison]:
    """The rows of one family of tests, whose two kinds of p are corrected apart. `narrow` adds the 90% intervals."""
    finite = cache(lambda model: _finite(results[model]))
    rows = []
    for pair in family:
        target, metric, *models = pair
        model, baseline = (finite(name)[target, metric] for name in models)
        compared = compare(metric, model, baseline, comparators, mean=target == MEAN, margin=margins.get(metric))
        rows.append(_comparison(pair, compared, metrics[metric], margins.get(metric), narrow=narrow))
    q, q_equivalent = (
        _corrected([row.p for row in rows], correct),
        _corrected([row.p_equivalent for row in rows], correct),
    )
    for row, own, equivalent in zip(rows, q, q_equivalent, strict=True):
        outcome: Outcome = "untested" if own is None else "indistinguishable"
        if own is not None and own < LEVEL and row.difference:
            outcome = "better" if (row.difference > 0) == metrics[row.metric].higher_is_better else "worse"
        yield row.model_copy(update={"q": own, "q_equivalent": equivalent, "outcome": outcome})


def permutation_rows(
    table: pa.Table, metrics: Mapping[str, Metric], scores: Sequence[Score]
) -> tuple[PermutationTest, ...]:
    """From one benchmark's stored permutations, where the score itself is published."""
    published = {(score.model, score.target, score.metric) for score in scores}
    families: dict[tuple[str, str], dict[str, Floats]] = defaultdict(dict)
    for (model, target, metric), rows in split_rows(table, ["model", "target", "metric"]).items():
        values = as_array(rows["value"])[as_array(rows["permutation"]).argsort()]
        if (model, target, metric) in published and np.isfinite(values[0]):
            families[model, metric][target] = values
    found = []
    for (model, name), family in families.items():
        metric, values = metrics[name], np.stack(list(family.values()))
        p, p_family = permutation_p(values if metric.higher_is_better else -values, standardise=not metric.unitless)
        found += [
            PermutationTest(
                model=model, target=target, metric=name, value=values[row, 0], p=p[row], p_family=p_family[row]
            )
            for row, target in enumerate(family)
        ]
    return tuple(found)


def _finite(results: Mapping[str, MetricResults]) -> dict[tuple[str, str], Result]:
    """By target and metric, the results that have a value. `(mean)` comes first, and a target's stay together."""
    targets = dict.fromkeys(target for each in results.values() for target in each.meaningful)
    return {
        (target, metric): result
        for target in (MEAN, *targets)
        for metric, each in results.items()
        if (result := each.mean if target == MEAN else each.targets.get(target)) and math.isfinite(result.own.value)
    }


def _corrected(p: Sequence[float | None], correct: Callable[[Floats], Floats]) -> list[float | None]:
    q = iter(correct(np.array([each for each in p if each is not None], float)).tolist())
    return [None if each is None else next(q) for each in p]


def _comparison(pair: Pair, compared: Compared, metric: Metric, margin: float | None, *, narrow: bool) -> Comparison:
    """As yet without a q or a verdict."""
    target, name, model, baseline = pair
    difference, evidence, equivalence = compared.difference, compared.evidence, compared.equivalence
    low, high = bounded_interval(difference, difference_bounds(metric))
    low_90, high_90 = (equivalence.interval() if equivalence and narrow else None) or (None, None)
    return Comparison(
        target=target,
        metric=name,
        model=model,
        baseline=baseline,
        test=compared.test,
        difference=difference.value,
        low=low,
        high=high,
        statistic=evidence.statistic if evidence and math.isfinite(evidence.statistic) else None,
        p=evidence.p if evidence else None,
        q=None,
        outcome="untested",
        margin=margin,
        equivalence_test=equivalence.test if equivalence else None,
        p_equivalent=equivalence.p if equivalence else None,
        low_90=low_90,
        high_90=high_90,
    )
