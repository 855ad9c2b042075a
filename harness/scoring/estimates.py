"""A model's score on a target, with what its interval and its comparisons need."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from ..interface.arrays import Floats
from ..interface.metrics import Estimate, Metric, Scored, Variance

_FEWEST_FOR_SYMMETRY = 50


@dataclass(frozen=True, eq=False)
class Result:
    """One model's score by one metric, on one target or on the mean over targets."""

    own: Estimate
    """The estimate for the model's own interval."""
    paired: Estimate
    """The estimate for differences. It holds a `relative` metric's reference fixed, to share its score's tests."""
    design: str
    subjects: int
    scored: Scored | None = None
    """The test subjects, for one target of a holdout that was trained once."""
    long_tail: bool = False
    rare_class: bool = False
    """This and `long_tail` describe the target. For a mean, they are true if they are for any of its targets."""
    worth: Callable[[], float] = float
    """For a class target, how much of the score one subject can decide, and else 0. Only a margin needs it."""
    stretch: float = 1
    """For skewed errors, the factor on the reach of an equivalence test."""
    rests_on_tail: bool = False
    """Whether the few largest values of a long tail decide the score, so that no difference can be bounded."""

    @property
    def own_stretch(self) -> float:
        """The same for the score's own interval. Only a plugin's needs it, and only with groups or a long tail."""
        needed = self.own.scheme == "plugin" and (self.long_tail or round(self.own.groups) < self.subjects)
        return self.stretch if needed else 1

    @cached_property
    def largest(self) -> float:
        """The size of the largest value in `paired`."""
        return float(np.fmax.reduce(np.abs(self.paired.replicates), initial=abs(self.paired.value)))


@dataclass(frozen=True, eq=False)
class MetricResults:
    """One model's results by one metric."""

    targets: dict[str, Result]
    """By target, where the metric is given. A value is not finite where the metric failed on these predictions."""
    mean: Result | None
    meaningful: dict[str, tuple[int, int]]
    """For every target: in how many test folds the metric has meaning, and how many have subjects."""


def has_mean(metric: Metric, targets: int) -> bool:
    return metric.unitless and targets > 1


def mean_over_targets(results: Sequence[Result], design: str, units: float, subjects: int) -> Result:
    """The mean of results whose replicates come from the same folds or resamples."""
    own, paired = [result.own for result in results], [result.paired for result in results]
    long_tail, rare_class = any(one.long_tail for one in results), any(one.rare_class for one in results)
    worth = cache(lambda: max(result.worth() for result in results) / len(results))
    mean = Result(_mean(own, units), _mean(paired, units), design, subjects, None, long_tail, rare_class, worth)
    stretch, rests_on_tail = max(one.stretch for one in results), any(one.rests_on_tail for one in results)
    return replace(mean, stretch=stretch, rests_on_tail=rests_on_tail)


def mean_over_seeds(results: Sequence[Result]) -> Result:
    """The mean of one result per training on a holdout. It adds the variance between seeds, which no resample shows."""
    if len(results) == 1:
        return results[0]
    values = [result.own.value for result in results]
    between = Variance(float(np.var(values, ddof=1)) / len(values), len(values) - 1)

    def mean(estimates: Sequence[Estimate]) -> Estimate:
        replicates = np.mean([estimate.replicates for estimate in estimates], axis=0)
        first = estimates[0]
        return replace(first, value=float(np.mean(values)), replicates=replicates, added=(*first.added, between))

    own, paired = mean([result.own for result in results]), mean([result.paired for result in results])
    return replace(results[0], own=own, paired=paired, design="seeded-holdout", scored=None)


def score_interval(result: Result, metric: Metric) -> tuple[float | None, float | None]:
    """The 95% interval of a model's own score, where one can be trusted."""
    estimate = result.own
    if result.long_tail and metric.needs_short_tails:
        return None, None
    # A few sites' squared errors are long-tailed, whatever the target is like.
    if result.long_tail or (metric.needs_short_tails and estimate.scheme == "jackknife"):
        estimate = replace(estimate, most_degrees=max(1, effective_count(estimate) - 1))
    if metric.bounds == (-1, 1) and estimate.scheme == "bootstrap" and estimate.units < _FEWEST_FOR_SYMMETRY:
        return _fisher_interval(estimate)
    return bounded_interval(estimate, metric.bounds, result.own_stretch)


def _fisher_interval(estimate: Estimate) -> tuple[float | None, float | None]:
    """A small sample's correlation seems surer the larger it happens to be, but not so on Fisher's z scale."""
    value, replicates = (np.clip(each, -1 + 1e-12, 1 - 1e-12) for each in (estimate.value, estimate.replicates))
    low, high = np.tanh(_rescaled(estimate, math.atanh(value), np.arctanh(replicates), 1 / (1 - value**2)).interval())
    return (min(low, estimate.value), max(high, estimate.value)) if math.isfinite(high - low) else (None, None)


def _rescaled(estimate: Estimate, value: float, replicates: Floats, slope: float) -> Estimate:
    """On another scale, which has this `slope` at the value."""
    added = tuple(Variance(part.value * slope**2, part.degrees) for part in estimate.added)
    return replace(estimate, value=value, replicates=replicates, added=added)


def effective_count(estimate: Estimate) -> float:
    """How many equal replicates would make up its variance: (sum of squares)^2 / the sum of fourth powers.

    Twice this is Satterthwaite's degrees of freedom for a variance whose terms are long-tailed.
    """
    known = estimate.replicates[np.isfinite(estimate.replicates)]
    if len(known) < 2 or not np.ptp(known):
        return math.inf
    squares = ((known - known.mean()) / np.ptp(known)) ** 2
    return float(squares.sum() ** 2 / np.sum(squares**2)) * min(1, estimate.units / len(known))


def bounded_interval(
    estimate: Estimate, bounds: tuple[float, float], stretch: float = 1
) -> tuple[float | None, float | None]:
    """The 95% interval within the bounds, or None twice where there are too few folds or groups."""
    low, high = _log_interval(estimate, bounds) or estimate.interval()
    low, high = (end + (stretch - 1) * (end - estimate.value) for end in (low, high))
    return (max(low, bounds[0]), min(high, bounds[1])) if math.isfinite(high - low) else (None, None)


def on_log_scale(estimate: Estimate, bounds: tuple[float, float]) -> bool:
    return estimate.scheme in ("bootstrap", "jackknife") and is_skewed(bounds)


def is_skewed(bounds: tuple[float, float]) -> bool:
    """Errors have one bound and are skewed: a test set that happens to have small ones shows too little variance."""
    return math.isfinite(bounds[0]) != math.isfinite(bounds[1])


def _log_interval(estimate: Estimate, bounds: tuple[float, float]) -> tuple[float, float] | None:
    """On the logarithm of the score's distance from its bound."""
    if not on_log_scale(estimate, bounds):
        return None
    bound, side = (bounds[0], 1) if math.isfinite(bounds[0]) else (bounds[1], -1)
    value, replicates = side * (estimate.value - bound), side * (estimate.replicates - bound)
    if value <= 0 or (replicates <= 0).any():
        return None
    logarithms = _rescaled(estimate, math.log(value), np.log(replicates), 1 / value)
    with np.errstate(over="ignore"):
        low, high = sorted((bound + side * np.exp(logarithms.interval())).tolist())
    return low, high


def difference_bounds(metric: Metric) -> tuple[float, float]:
    low, high = metric.bounds
    return low - high, high - low


def _mean(estimates: Sequence[Estimate], units: float) -> Estimate:
    values = np.array([estimate.value for estimate in estimates])
    # Centred, since a fold that lacks a well-predicted target would otherwise look like a poor fold.
    centred = np.stack([estimate.replicates for estimate in estimates]) - values[:, None]
    known = np.isfinite(centred)
    with np.errstate(all="ignore"):
        replicates = np.sum(centred, axis=0, where=known) / known.sum(0) + values.mean()
    added = Variance(sum(part.value for one in estimates for part in one.added) / len(estimates) ** 2, math.inf)
    groups = min(estimate.groups for estimate in estimates)
    first = estimates[0]
    return Estimate(
        float(values.mean()), replicates, first.scheme, units, (added,), repeats=first.repeats, groups=groups
    )
