"""SHARP (Zeng et al., 2026): the test and the intervals of the split-half design.

The two halves of one halving share no subject, so their scores are independent. Scores of different halvings have one
correlation, which can therefore be estimated. The variance is estimated under the null value, as in a score test.
"""

import math

import numpy as np

from harness import Comparator, Contrast, Estimate, Evidence, Factories, Floats, IntervalMethod, hookimpl

_MOST_CORRELATION = 0.499
_Z_95 = 1.959963984540054


@hookimpl
def harness_comparators() -> Factories:
    intervals = IntervalMethod(
        sharp_interval,
        "hold every value that the SHARP test does not reject (Zeng et al., 2026)",
        "two halvings with a score in both halves",
    )
    return {"sharp": lambda: Comparator(sharp_test, ("split-half",), preference=1, intervals=intervals)}


def sharp_test(contrast: Contrast) -> Evidence | None:
    if (pairs := _half_means(contrast.difference)) is None:
        return None
    z = sharp_z(pairs, contrast.difference.value)
    return Evidence(z, math.erfc(abs(z) / math.sqrt(2)))


def sharp_interval(estimate: Estimate) -> tuple[float, float] | None:
    from scipy.optimize import brentq

    if (pairs := _half_means(estimate)) is None:
        return None
    if not (spread := float(pairs.std())):
        return estimate.value, estimate.value
    reach = spread * brentq(lambda distance: sharp_z(pairs, distance * spread) - _Z_95, 0, 1e4)
    return estimate.value - reach, estimate.value + reach


def sharp_z(pairs: Floats, distance: float) -> float:
    """The statistic for `pairs`, halvings x 2, whose mean lies at this `distance` from the null value."""
    if not distance:
        return 0.0
    count, k = len(pairs), len(pairs) - 1
    sums, gaps = pairs.sum(1), pairs[:, 0] - pairs[:, 1]
    squares = np.array([2 * count * distance**2, count * sums.var() / 2, gaps @ gaps / 2])
    q1, q2, q3 = squares / squares.sum()
    # The likelihood is greatest at an end of the range, or at a root of its derivative's numerator, a cubic.
    rho = np.polynomial.Polynomial([0, 1])
    u, v = 1 + 2 * k * rho, 1 - 2 * rho
    slope = 2 * count * (q2 * u**2 - k * q1 * v**2) + k * (v - u) * (q1 * v + q2 * u + q3 * u * v)
    tried = np.clip([0, 1, *slope.roots().real], 0, _MOST_CORRELATION)
    q = q1 / u(tried) + q2 / v(tried) + q3
    best = np.argmin(2 * count * np.log(q) + np.log(u(tried)) + k * np.log(v(tried)))
    return distance / math.sqrt(squares.sum() * q[best] * u(tried[best]) / (2 * count) ** 2)


def _half_means(estimate: Estimate) -> Floats | None:
    """Halvings x 2: the mean over each half's scored folds, for the halvings that have both."""
    folds = estimate.by_fold.reshape(estimate.repeats, 2, -1)
    scored = np.isfinite(folds)
    complete = scored.sum(2).min(1) > 0
    if complete.sum() < 2:
        return None
    return np.asarray(folds[complete].mean(2, where=scored[complete]))
