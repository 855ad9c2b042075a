"""Targets whose scores rest on a few test subjects: those with a rare class or a long tail.

Resampling shows too little error for them, because a test set often lacks the very subjects who would show it.
"""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from ..interface.arrays import Floats, Indices
from ..interface.metrics import Metric, Scored, Variance
from .estimates import Result, is_skewed
from .folds import TestFold, score_fold

ALWAYS_RARE = 10
NEVER_RARE = 100
"""Between these numbers of members, a class is rare where it has under half of an even share."""

_GROUP_SKEWNESS, _LONG_SKEWNESS = 2, 6
"""Of the groups' errors: as an exponential distribution has, and for a long tail as a log-normal one has."""


def is_irregular(scored: Scored) -> bool:
    """It depends on the observed values alone, so it is the same for all models."""
    return rare_class(scored.observed) is not None if len(scored.scores) else has_long_tail(scored.observed)


def has_long_tail(values: Floats) -> bool:
    """Whether the skewness or the kurtosis is large, and also beyond what a normal sample of this size shows."""
    count, centred = len(values), values - values.mean()
    if count < 4 or not centred.any():
        return False
    centred /= np.abs(centred).max()
    squares = centred**2
    variance = squares.mean()
    skewness, kurtosis = squares @ centred / count / variance**1.5, squares @ squares / count / variance**2 - 3
    return bool(abs(skewness) > max(0.75, 3 * math.sqrt(6 / (count + 6))) or kurtosis > max(1.5, 25 / count**0.5))


def rare_class(observed: Floats) -> int | None:
    """The code of the smallest class, if that is rare."""
    codes, counts = np.unique(observed, return_counts=True)
    rare = counts.min() < np.clip(counts.mean() / 2, ALWAYS_RARE, NEVER_RARE)
    return int(codes[counts.argmin()]) if rare else None


def widened(result: Result, metric: Metric, scored: Scored, units: Indices) -> Result:
    """With an allowance for its target's long tail or rare class. `units` is each subject's group or fold.

    A class that was never hit shows no variance at all. So each side of a difference adds the square of what one more
    member's hit is worth, as in Bonett and Price's (2012) variance of paired proportions. A model's own score adds it
    twice, as in Agresti and Coull's (1998) interval.
    """
    if metric.kind == "continuous":
        long_tail = has_long_tail(scored.observed)
        stretch, squared = _stretch(result, metric, long_tail=long_tail), metric.needs_short_tails or metric.relative
        return replace(result, long_tail=long_tail, stretch=stretch, rests_on_tail=long_tail and squared)
    result = replace(result, worth=cache(lambda: _worth_of_a_subject(metric, scored)))
    if (code := rare_class(scored.observed)) is None:
        return result
    hit, rank = _worth_of_a_member(metric, scored, code)
    # A metric that counts all subjects alike does not rest on the class's few members.
    rests_on_it = max(hit, rank) > 1.5 / len(scored.observed)
    degrees = max(1, len(np.unique(units[scored.observed == code])) - 1) if rests_on_it else math.inf
    # A member's rank varies less than a hit or a miss does. Overlapping training sets raise any variance.
    allowance = (hit**2 + rank**2 / 8) * (3 if result.own.scheme in ("folds", "plugin") else 1)
    own = replace(result.own, added=(Variance(2 * allowance, math.inf),), most_degrees=degrees)
    paired = replace(result.paired, added=(Variance(allowance, math.inf),), most_degrees=degrees)
    return replace(result, own=own, paired=paired, rare_class=True)


def _stretch(result: Result, metric: Metric, *, long_tail: bool) -> float:
    """Over G groups with a skewness of s, a one-sided bound falls short by about 0.7 s / sqrt(G) of its reach.

    That is the first term of its Edgeworth expansion. The corrected t of K folds has that much to spare, and a
    holdout of independent subjects keeps its error rate without it.
    """
    estimate = result.own
    if not is_skewed(metric.bounds) or estimate.scheme == "folds":
        return 1
    if result.design == "holdout" and not long_tail:
        return 1
    groups = estimate.groups if estimate.scheme == "plugin" else estimate.units
    return 1 + 0.7 * (_LONG_SKEWNESS if long_tail else _GROUP_SKEWNESS) / math.sqrt(groups)


def _worth_of_a_subject(metric: Metric, scored: Scored) -> float:
    """The most that one subject of any class decides. A rank counts less than a hit, as in `widened`."""
    worths = (_worth_of_a_member(metric, scored, int(code)) for code in np.unique(scored.observed))
    return max(hit + rank / 8 for hit, rank in worths)


def _worth_of_a_member(metric: Metric, scored: Scored, code: int) -> tuple[float, float]:
    """With two more members, how far the score falls if one is given the wrong class, and if one is ranked last."""
    rows: Indices = np.append(np.arange(len(scored.observed)), [np.argmax(scored.observed == code)] * 2)
    predicted, scores = np.tile(scored.predicted[rows], (3, 1)), np.tile(scored.scores[:, rows], (3, 1, 1))
    own_class = np.arange(len(scored.scores)) == code
    highest, lowest = scored.scores.max(1), scored.scores.min(1)
    predicted[:, -1], scores[:, :, -1] = code, np.where(own_class, highest, lowest)
    predicted[1, -1] = (code + 1) % len(own_class)
    scores[2, :, -1] = np.where(own_class, lowest, highest)
    extended = Scored(scored.observed[rows], predicted, scores, np.ones(len(rows)))
    best, missed, last = np.nan_to_num(score_fold(metric, TestFold(extended, math.nan)).score)
    return abs(best - missed), abs(best - last)
