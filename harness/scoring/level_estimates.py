"""Scores within the levels of a column, with their intervals and the test of whether they differ."""

import math
from dataclasses import dataclass

import numpy as np

from ..interface.arrays import Floats, Indices, Mask
from .comparisons import ROUNDING


@dataclass(frozen=True, eq=False)
class LevelEstimates:
    """By one metric. Arrays start with series x levels, where a series is one model's predictions of one target."""

    values: Floats
    """NaN where there is no score."""
    deviations: Floats
    """Their squares add up to the variance over subjects. The last axis is the blocks of groups that a jackknife leaves
    out, which are the same for all levels. NaN where there is no interval."""
    seeds: Floats
    """The same for the variance between a holdout's trainings, which are the last axis."""
    added: Floats
    """A variance that the subjects do not show: the allowance for a small class."""
    degrees: Floats
    """The most degrees of freedom."""
    subjects: Floats
    in_differences: Floats
    """The factor on the variance over subjects where levels are compared."""

    @classmethod
    def empty(cls, series: int, levels: int, blocks: int, trainings: int) -> "LevelEstimates":
        shape = series, levels
        values, deviations = np.full(shape, np.nan), np.full((*shape, blocks), np.nan)
        added, degrees, subjects = np.zeros((3, *shape))
        return cls(values, deviations, np.zeros((*shape, trainings)), added, degrees, subjects, np.ones(shape))

    def mean(self, series: Indices) -> "LevelEstimates":
        """One series: the mean of these. A level has it only where it has a score in them all."""
        values, deviations, seeds, added = (
            each[series].mean(0, keepdims=True) for each in (self.values, self.deviations, self.seeds, self.added)
        )
        degrees, subjects = (each[series].min(0, keepdims=True) for each in (self.degrees, self.subjects))
        factor = self.in_differences[series].max(0, keepdims=True)
        return LevelEstimates(values, deviations, seeds, added / len(series), degrees, subjects, factor)


def level_intervals(found: LevelEstimates, bounds: tuple[float, float], long_tail: Mask) -> tuple[Floats, Floats]:
    """The ends of 95% t intervals, series x levels, or NaN. `long_tail` is by series.

    A small sample's score is skewed towards a bound. So a correlation's interval is on Fisher's z scale, and that of a
    score with one bound is on the logarithm of its distance from that bound.
    """
    from scipy.special import stdtrit

    values, (lowest, highest) = found.values, bounds
    with np.errstate(all="ignore"):
        variance, degrees = _variance(found.deviations, found.seeds, found.added, found.degrees)
        degrees = np.where(long_tail[:, None], np.maximum(1, degrees / 2 - 1), degrees)
        steps = np.multiply.outer([-1, 1], stdtrit(degrees, 0.975) * np.sqrt(variance))
        ends = values + steps
        if bounds == (-1, 1):
            ends = np.where(np.abs(values) < 1, np.tanh(np.arctanh(values) + steps / (1 - values**2)), ends)
        elif math.isfinite(lowest) != math.isfinite(highest):
            bound = lowest if math.isfinite(lowest) else highest
            ends = np.where(values != bound, bound + (values - bound) * np.exp(steps / (values - bound)), ends)
        low, high = np.where(np.isfinite(ends).all(0), np.clip(ends, lowest, highest), np.nan)
    return np.minimum(low, values), np.maximum(high, values)


def levels_differ(found: LevelEstimates) -> Floats:
    """The p that a series has one score in all levels, repeated for each level that took part, and else NaN.

    Each level gets a t test against the mean of the others, weighted by their subjects. Simes's (1986) rule combines
    those tests. A small level that happens to vary little would decide the result, so no level's variance is taken to
    be below what the other levels imply for its size.
    """
    from scipy.special import stdtr

    tested = np.isfinite(found.values + found.deviations.sum(-1))
    sizes, values, added = (np.where(tested, each, 0) for each in (found.subjects, found.values, found.added))
    deviations = np.where(tested[..., None], found.deviations * np.sqrt(found.in_differences)[..., None], 0)
    seeds, count, itself = np.where(tested[..., None], found.seeds, 0), tested.sum(1), np.eye(tested.shape[1])
    with np.errstate(all="ignore"):
        own, others = np.vecdot(deviations, deviations), sizes.sum(1, keepdims=True) - sizes
        usual = np.vecdot(own, sizes**2)[:, None] / sizes.sum(1, keepdims=True) / sizes
        added = added + np.where(tested, np.maximum(0, usual - own), 0)
        contrasts = itself - (1 - itself) * sizes[:, None] / others[..., None]
        variance, degrees = _variance(
            contrasts @ deviations, contrasts @ seeds, np.vecdot(contrasts**2, added[:, None]), found.degrees
        )
        distance = np.abs(np.vecdot(contrasts, values[:, None]))
        equal = distance <= ROUNDING * np.maximum(np.abs(values).max(1, keepdims=True), np.sqrt(own))
        p = np.where(equal, 1, 2 * stdtr(degrees, -distance / np.sqrt(variance)))
        ascending = np.sort(np.where(tested, p, np.inf))
        simes = np.min(ascending * count[:, None] / np.arange(1, len(itself) + 1), axis=1)
    return np.where(tested & (count > 1)[:, None], np.minimum(simes, 1)[:, None], np.nan)


def _variance(deviations: Floats, seeds: Floats, added: Floats, most_degrees: Floats) -> tuple[Floats, Floats]:
    """With Satterthwaite's (1946) degrees of freedom, which are few where a few blocks or seeds make up most of it."""
    squares, between = deviations**2, np.vecdot(seeds, seeds)
    variance = squares.sum(-1) + between + added
    shares = squares / variance[..., None]
    noise = np.vecdot(shares, shares) / 2 + (between / variance) ** 2 / max(1, seeds.shape[-1] - 1)
    return variance, np.maximum(1, np.fmin(1 / noise, most_degrees))
