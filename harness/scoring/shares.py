"""The intervals of shares that refer to the positive class, such as sensitivity and specificity."""

import math

from .estimates import Result


def lacks_error(of_positive_class: bool, design: str) -> bool:
    """Whether the score can have no interval and no test, because it follows a threshold that all folds share.

    A model that predicts the majority has a sensitivity of 1 in every fold of one cohort, and of 0 in the next. A
    holdout's claims are about the trained model, and so about its threshold.
    """
    return of_positive_class and design != "holdout"


def share_interval(result: Result, low: float, high: float) -> tuple[float, float]:
    """The t interval from `low` to `high`, extended to hold Wilson's (1927) interval for the same standard error.

    Near 0 or 1, a test set that happens to have few misses shows little variance, so the t interval is too narrow.
    """
    from scipy.special import stdtrit

    share, error = result.own.value, result.own.standard_error
    if not math.isfinite(error):
        return low, high
    count = min(share * (1 - share) / error**2, result.subjects) if error and 0 < share < 1 else result.subjects
    step = float(stdtrit(result.own.degrees, 0.975)) ** 2 / count
    centre, half = share + step / 2, math.sqrt(step * share * (1 - share) + step**2 / 4)
    return max(0, min(low, (centre - half) / (1 + step))), min(1, max(high, (centre + half) / (1 + step)))
