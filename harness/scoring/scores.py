"""Scores one model of a benchmark by all its metrics, in the way that the split calls for."""

from collections.abc import Mapping, Sequence

from ..interface.metrics import Metric
from ..results.record import SplitRecord
from .cross_validation import score_cross_validation
from .estimates import MetricResults
from .holdout import score_holdout
from .predictions import Tested

FEWEST_TO_PUBLISH = 3
"""A score over one or two subjects would give away their values."""


def score_model(
    targets: Sequence[Tested], metrics: Mapping[str, Metric], split: SplitRecord, seed: int
) -> dict[str, MetricResults]:
    """By metric, for the metrics that take any of the targets."""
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
    return {name: found[name] for name in metrics if name in found}
