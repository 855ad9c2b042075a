"""A metric's score in a test fold, and over the folds of a benchmark.

Subjects are the last axis of every array, and any axes before it are kept: folds of one size, permutations or
resamples. `Scored.scores` is [..., classes, subjects].
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..interface.arrays import Floats, Mask
from ..interface.metrics import Metric, Scored

FEWEST_FOR_SPREAD = 4


@dataclass(frozen=True, eq=False)
class TestFold:
    scored: Scored
    training_mean: float | Floats
    """[...]: the mean target of the fold's training subjects. Only a `relative` metric reads it."""

    __test__: ClassVar[bool] = False  # Or pytest collects it by its name.


@dataclass(frozen=True, eq=False)
class FoldScores:
    """Three arrays of one shape."""

    score: Floats
    reference: Floats
    """The score of predicting the training mean, for a `relative` metric, and else 1."""
    meaningful: Mask
    """It depends on the observed values alone, so it is the same for all models."""


def mean_score(metric: Metric, folds: Sequence[TestFold]) -> Floats:
    """The benchmark's score, [...], and NaN where the metric is not given. Folds without subjects do not count."""
    each = [score_fold(metric, fold) for fold in folds if fold.scored.observed.shape[-1]]
    if not each:
        return np.array(np.nan)
    stacked = FoldScores(
        np.stack([fold.score for fold in each], axis=-1),
        np.stack([fold.reference for fold in each], axis=-1),
        np.stack([fold.meaningful for fold in each], axis=-1),
    )
    return np.where(is_given(stacked.meaningful.sum(-1), len(each)), average(metric, stacked), np.nan)


def why_not_given(name: str, metric: Metric, observed_by_fold: Sequence[Floats]) -> str | None:
    """Why the metric is not given for a target with these test values (NaN where missing), or None where it is."""
    known = [observed[~np.isnan(observed)] for observed in observed_by_fold]
    meaningful = [bool(has_meaning(metric, each, np.ones(len(each)))) for each in known if len(each)]
    count, folds = sum(meaningful), len(meaningful)
    return None if is_given(count, folds) else lacks_meaning(f'"{name}"', count, folds)


def lacks_meaning(metric: str, meaningful: int, folds: int) -> str:
    if folds == 1:
        return f"{metric} has no meaning in a test set with under four subjects or one observed value. Enlarge it."
    return (
        f"{metric} has no meaning in {folds - meaningful:,} of {folds:,} test folds, which have under four subjects or "
        "one observed value. Use repeated K-fold with larger folds, such as split = { folds = 5, repeats = 10 }."
    )


def is_given(meaningful: int | Floats, folds: int) -> Mask:
    """Whether a metric is given, from how many folds it has meaning in."""
    return np.asarray(2 * meaningful >= folds)


def score_fold(metric: Metric, fold: TestFold) -> FoldScores:
    scored = fold.scored
    shape = np.broadcast_shapes(
        *(array.shape[:-1] for array in (scored.observed, scored.predicted, scored.weights)),
        scored.scores.shape[:-2],
        np.shape(fold.training_mean),
    )
    meaningful = np.broadcast_to(has_meaning(metric, scored.observed, scored.weights), shape)
    if metric.of_positive_class:
        meaningful = meaningful & ((scored.observed == scored.scores.shape[-2] - 1) & (scored.weights > 0)).any(-1)
    reference = np.ones(shape)
    if metric.relative:
        constant = np.asarray(fold.training_mean)[..., None] + np.zeros(scored.observed.shape[-1])
        reference = _apply(metric, replace(scored, predicted=constant), meaningful)
    return FoldScores(_apply(metric, scored, meaningful), reference, meaningful)


def average(metric: Metric, folds: FoldScores) -> Floats:
    """[..., folds] -> [...]: the reported score, over the folds in which it has meaning."""
    with np.errstate(all="ignore"):
        score, reference = (
            np.sum(each, axis=-1, where=folds.meaningful) / folds.meaningful.sum(-1)
            for each in (folds.score, folds.reference)
        )
    return reported(metric, score, reference)


def reported(metric: Metric, score: Floats, reference: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.asarray(1 - score / reference if metric.relative else score)


def has_meaning(metric: Metric, observed: Floats, weights: Floats) -> Mask:
    """[..., subjects] -> [...]. A subject with no weight is absent."""
    present = weights > 0
    if not metric.needs_spread:
        return np.asarray(present.any(-1))
    observed, present = np.broadcast_arrays(observed, present)
    first = np.take_along_axis(observed, present.argmax(-1)[..., None], -1)
    return np.asarray(((observed != first) & present).any(-1) & (present.sum(-1) >= FEWEST_FOR_SPREAD))


def _apply(metric: Metric, scored: Scored, meaningful: Mask) -> Floats:
    """The metric's own `score`, in the shape of `meaningful`, and NaN where that is false."""
    if metric.batched and meaningful.any():
        with np.errstate(all="ignore"):
            return np.where(meaningful, metric.score(scored), np.nan)
    observed, predicted, weights = (
        np.broadcast_to(array, meaningful.shape + array.shape[-1:])
        for array in (scored.observed, scored.predicted, scored.weights)
    )
    scores = np.broadcast_to(scored.scores, meaningful.shape + scored.scores.shape[-2:])
    found = np.full(meaningful.shape, np.nan)
    for at in map(tuple, np.argwhere(meaningful)):
        rows = np.repeat(np.arange(weights.shape[-1]), weights[at].astype(np.intp))
        found[at] = metric.score(
            Scored(observed[at][rows], predicted[at][rows], scores[at][:, rows], np.ones(len(rows)))
        )
    return found
