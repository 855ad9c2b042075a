"""The interval of a share that may lie near 0 or 1, as a specificity does where few subjects are called positive."""

import math

from .estimates import Result


def share_interval(result: Result, low: float, high: float) -> tuple[float, float]:
    """The t interval from `low` to `high`, extended to hold Wilson's (1927) interval for the same standard error.

    A test set that happens to have few misses also shows little variance, so the t interval alone is too high.
    """
    from scipy.special import stdtrit

    share, error = result.own.value, result.own.standard_error
    if not math.isfinite(error):
        return low, high
    count = min(share * (1 - share) / error**2, result.subjects) if error and 0 < share < 1 else result.subjects
    step = float(stdtrit(result.own.degrees, 0.975)) ** 2 / count
    centre, half = share + step / 2, math.sqrt(step * share * (1 - share) + step**2 / 4)
    return max(0, min(low, (centre - half) / (1 + step))), min(1, max(high, (centre + half) / (1 + step)))
