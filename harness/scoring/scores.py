"""Scores one model of a benchmark by all its metrics, in the way that the split calls for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..interface.metrics import CORE_DESIGNS, Comparator, Metric
from ..results.record import SplitRecord
from .cross_validation import score_cross_validation
from .estimates import MetricResults, Result
from .holdout import score_holdout
from .predictions import Tested

FEWEST_TO_PUBLISH = 3
"""A score over one or two subjects would give away their values."""


def score_model(
    targets: Sequence[Tested],
    metrics: Mapping[str, Metric],
    split: SplitRecord,
    seed: int,
    comparators: Mapping[str, Comparator] | None = None,
) -> dict[str, MetricResults]:
    """By metric, for the metrics that take any of the targets.

    In a plugin's design, the first valid one of the `comparators` that has `intervals` makes the intervals.
    """
    found: dict[str, MetricResults] = {}
    for kind, has_classes in (("continuous", False), ("class", True)):
        taken = {name: metric for name, metric in metrics.items() if metric.kind == kind}
        like = [
            each
            for each in targets
            if bool(len(each.scored.scores)) == has_classes and each.subjects >= FEWEST_TO_PUBLISH
        ]
        if taken and like:
            holdout = split.design == "holdout"
            found |= score_holdout(like, taken, seed) if holdout else score_cross_validation(like, taken, split)
    if comparators and split.design not in CORE_DESIGNS:
        found = {name: _with_intervals(name, each, list(comparators.values())) for name, each in found.items()}
    return {name: found[name] for name in metrics if name in found}


def _with_intervals(metric: str, results: MetricResults, comparators: Sequence[Comparator]) -> MetricResults:
    def with_method(result: Result, *, mean: bool = False) -> Result:
        if result.own.scheme == "none":
            return result
        offered = (one.intervals for one in comparators if one.is_valid(result.design, metric, mean=mean))
        method = next(filter(None, offered), None)
        own, paired = (replace(each, interval_method=method) for each in (result.own, result.paired))
        return replace(result, own=own, paired=paired)

    targets = {target: with_method(result) for target, result in results.targets.items()}
    return replace(results, targets=targets, mean=results.mean and with_method(results.mean, mean=True))
