"""SHARP (Zeng et al., 2026): the test and the intervals of the split-half design.

The two halves of one halving share no subject, so their scores are independent. Scores of different halvings have one
correlation, which can therefore be estimated. The variance is estimated under the null value, as in a score test.
"""

import math
from collections.abc import Callable

import numpy as np

from harness import Comparator, Contrast, Estimate, Evidence, Factories, Floats, IntervalMethod, hookimpl

from .descriptions import COMPARATORS

FEWEST_GROUPS = 25
"""In groups of equal size. With ten sites, SHARP told equally good models apart in up to 10% of simulated runs."""

_MAX_CORRELATION = 0.499
_Z_95 = 1.959963984540054
_FARTHEST = 1e4
"""In standard deviations of the pairs. There, z is close to its limit, the root of twice the halvings."""


@hookimpl
def harness_comparators() -> Factories:
    intervals = IntervalMethod(
        sharp_interval,
        "hold every value that the SHARP test does not reject (Zeng et al., 2026), and allow for any rare class",
        f"the equivalent of {FEWEST_GROUPS} groups of equal size, and two halvings with a score in both halves",
    )
    return {
        "sharp": lambda: Comparator(
            sharp_test, ("split-half",), preference=1, intervals=intervals, description=COMPARATORS["sharp"]
        )
    }


def sharp_test(contrast: Contrast) -> Evidence | None:
    difference = contrast.difference
    if (pairs := _half_means(difference)) is None:
        return None
    z = difference.value and difference.value / sharp_error(pairs, difference.added_variance)(difference.value)
    return Evidence(z, math.erfc(abs(z) / math.sqrt(2)))


def sharp_interval(estimate: Estimate) -> tuple[float, float] | None:
    """The values against which |z| < 1.96."""
    from scipy.optimize import brentq

    if (pairs := _half_means(estimate)) is None:
        return None
    if not (unit := math.sqrt(pairs.var() + estimate.added_variance)):
        return estimate.value, estimate.value
    error = sharp_error(pairs, estimate.added_variance)
    reach = unit * brentq(lambda units: units - _Z_95 * error(units * unit) / unit, 1 / _FARTHEST, _FARTHEST, xtol=1e-9)
    return estimate.value - reach, estimate.value + reach


def sharp_error(pairs: Floats, added: float = 0) -> Callable[[float], float]:
    """The standard error of the mean of `pairs`, halvings x 2, as a function of its distance from the null value.

    `added` is variance that the pairs do not show. q1, q2 and q3 are the sums of squares along the three eigenspaces
    of the pairs' covariance: the mean, the halvings' sums, and the differences between two halves.
    """
    count, k = len(pairs), len(pairs) - 1
    sums, gaps = pairs.sum(1), pairs[:, 0] - pairs[:, 1]
    between, within = count * float(sums.var()) / 2, float(gaps @ gaps) / 2

    def error(distance: float) -> float:
        total = 2 * count * distance**2 + between + within
        q1, q2, q3 = 2 * count * distance**2 / total, between / total, within / total

        def fit(rho: float) -> tuple[float, float]:
            """The deviance and the variance."""
            shared, apart = 1 + 2 * k * rho, 1 - 2 * rho
            q = q1 / shared + q2 / apart + q3
            return 2 * count * math.log(q) + math.log(shared) + k * math.log(apart), total * q * shared / (
                2 * count
            ) ** 2

        # The likelihood is greatest at an end of the range, or at a root of its derivative's numerator, a cubic.
        linear, quadratic = k * (3 * q1 + 3 * q2 - q3), 2 * k * (k * q2 - q1 - (k - 1) * q3)
        roots = np.roots([4 * k**2 * q3, quadratic, linear, q2 - k * q1]).real.tolist()
        _, variance = min(map(fit, [0, _MAX_CORRELATION, *(rho for rho in roots if 0 < rho < _MAX_CORRELATION)]))
        return math.sqrt(variance + added)

    return error


def _half_means(estimate: Estimate) -> Floats | None:
    """Halvings x 2: the mean over each half's scored folds, for the halvings that have both. None if too few."""
    folds = estimate.by_fold.reshape(estimate.repeats, 2, -1)
    scored = np.isfinite(folds)
    complete = scored.sum(2).min(1) > 0
    if complete.sum() < 2 or estimate.groups < FEWEST_GROUPS:
        return None
    return np.asarray(folds[complete].mean(2, where=scored[complete]))
