"""Prepares a level's subjects from several test folds to be scored together.

Each fold's model was trained without that fold, so its predictions move against the fold's own values. A model that
can tell sites apart does so within each site. A correlation or an AUC over plainly pooled folds is then below chance on
noise. Here, nothing that differs between the level's parts of the folds can add to a score or take from it.

Arrays are [series, subjects], where a series is one model's predictions of one target. The subjects are in order of
fold, and `starts` has the first one of each fold. Except in `on_one_scale`, they are those of one level in one repeat.
"""

from dataclasses import replace

import numpy as np

from ..interface.arrays import Floats, Indices
from ..interface.metrics import Scored
from .comparisons import ROUNDING

_HEAVIEST_COPIES = 40


def on_one_scale(scored: Scored, starts: Indices, codes: Indices) -> Scored:
    """With predictions, or class scores, that have the same mean and the same spread within levels in every fold.

    A model's predictions spread more where its training subjects agree with each other, and those include the other
    folds' test subjects. On noise, a pooled score would then weigh the poor folds most.
    """
    sizes = np.diff(starts, append=len(codes))
    fold = np.arange(len(starts)).repeat(sizes)
    order = np.lexsort((codes, fold))
    cells = np.flatnonzero(np.diff(fold[order], prepend=-1) | np.diff(codes[order], prepend=-2))
    values = scored.scores if scored.scores.shape[-2] else scored.predicted
    squares = np.add.reduceat(_centred(values[..., order], cells) ** 2, starts, -1)
    spread = np.sqrt(squares / np.maximum(1, sizes - np.bincount(fold[cells])))
    varies = spread > ROUNDING * np.abs(values).max(-1, keepdims=True)
    scale = spread.mean(-1, keepdims=True) / np.where(varies, spread, np.inf)
    values = _centred(values, starts) * scale.repeat(sizes, -1) + values.mean(-1, keepdims=True)
    return replace(scored, scores=values) if scored.scores.shape[-2] else replace(scored, predicted=values)


def centred_within_folds(scored: Scored, starts: Indices) -> Scored:
    """For a continuous target: every fold gets the same mean, of the observed and of the predicted values.

    Pearson's r of the result is the partial correlation given the fold. A subject who is alone in a fold has no weight.
    """
    sizes = np.diff(starts, append=scored.observed.shape[-1])
    observed, predicted = (
        _centred(each, starts) + each.mean(-1, keepdims=True) for each in (scored.observed, scored.predicted)
    )
    return Scored(observed, predicted, scored.scores, (sizes > 1).repeat(sizes)[None].astype(float))


def balanced_within_folds(scored: Scored, starts: Indices) -> Scored:
    """For a class target: with weights that give every fold the level's own shares of the classes.

    A fold counts by the harmonic mean of its classes' sizes, as in Mantel and Haenszel's (1959) risk difference. So one
    that lacks a class of the level has no weight.
    """
    sizes = np.diff(starts, append=scored.observed.shape[-1])
    members = 1.0 * (scored.observed[:, None] == np.arange(scored.scores.shape[-2])[:, None])
    counts, totals = np.add.reduceat(members, starts, -1), members.sum(-1, keepdims=True)
    with np.errstate(all="ignore"):
        harmonic = 1 / np.sum(1 / counts, axis=1, where=totals > 0, keepdims=True)
        by_class = np.where(counts > 0, harmonic * totals / counts, 0) / harmonic.sum(-1, keepdims=True)
    return replace(scored, weights=np.nan_to_num((members * by_class.repeat(sizes, -1)).sum(1)))


def as_copies(weights: Floats) -> Floats:
    """Whole numbers in nearly the same proportions, since a metric that is not `batched` gets repeated rows."""
    if np.isin(weights, (0, 1)).all():
        return weights
    heaviest = np.maximum(weights.max(-1, keepdims=True), np.finfo(float).tiny)
    return np.asarray(np.maximum(np.round(weights / heaviest * _HEAVIEST_COPIES), weights > 0))


def _centred(values: Floats, starts: Indices) -> Floats:
    """Less the mean of each run. Its first value is taken off first, so that a constant becomes exactly 0."""
    sizes = np.diff(starts, append=values.shape[-1])
    shifted = values - values[..., starts].repeat(sizes, -1)
    return np.asarray(shifted - (np.add.reduceat(shifted, starts, -1) / sizes).repeat(sizes, -1))
