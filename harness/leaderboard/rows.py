"""The rows of the leaderboard's tables: scores, comparisons and permutation tests."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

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
    results: ByModel, baseline: str, metrics: Mapping[str, Metric], comparators: Mapping[str, Comparator]
) -> tuple[Comparison, ...]:
    against = _finite(results.get(baseline, {}))
    compared = {
        (model, target, metric): compare(metric, result, against[target, metric], comparators, mean=target == MEAN)
        for model, each in results.items()
        if model != baseline
        for (target, metric), result in _finite(each).items()
        if (target, metric) in against and not metrics[metric].best_at_zero
    }
    families: dict[tuple[str, bool], dict[tuple[str, str, str], float]] = defaultdict(dict)
    for (model, target, metric), each in compared.items():
        if each.evidence:
            families[metric, target == MEAN][model, target, metric] = each.evidence.p
    q = {
        key: value
        for family in families.values()
        for key, value in zip(family, benjamini_hochberg(np.fromiter(family.values(), float)).tolist(), strict=True)
    }
    return tuple(_comparison(key, baseline, each, metrics[key[2]], q.get(key)) for key, each in compared.items())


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


def _comparison(
    key: tuple[str, str, str], baseline: str, compared: Compared, metric: Metric, q: float | None
) -> Comparison:
    model, target, name = key
    difference, evidence = compared.difference, compared.evidence
    low, high = bounded_interval(difference, difference_bounds(metric))
    outcome: Outcome = "untested" if q is None else "indistinguishable"
    if q is not None and q < LEVEL and difference.value:
        outcome = "better" if (difference.value > 0) == metric.higher_is_better else "worse"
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
        q=q,
        outcome=outcome,
    )
