"""Whether a difference lies within a margin, by two one-sided tests (Schuirmann, 1987)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from ..interface.metrics import Contrast, Estimate, Evidence, Variance
from .estimates import Result

Test = Callable[[Contrast], Evidence | None]


@dataclass(frozen=True, eq=False)
class Equivalence:
    test: str
    p: float
    interval: Callable[[], tuple[float, float] | None] = lambda: None
    """Makes the 90% interval of the difference, which lies within the margin where p is below 0.05."""


def two_one_sided_tests(
    contrast: Contrast, margin: float, model: Result, baseline: Result, test: Test
) -> Equivalence | None:
    """With the design's own standard error. In a plugin's design, only its `test` for no difference knows that."""
    from scipy.special import stdtr, stdtrit

    if model.rests_on_tail:
        return None
    stretch = model.stretch
    difference = _with_least_variance(contrast.difference, margin * max(model.worth(), baseline.worth()))
    if difference.scheme == "plugin":
        p_below = partial(_p_below, test, replace(contrast, difference=difference, margin=None), stretch)
        sides = p_below(margin), 1 - p_below(-margin)
        if math.isnan(sum(sides)):
            return None
        return Equivalence("tost", max(sides), partial(_inverted, p_below, difference.value, margin))
    value, error, degrees = difference.value, stretch * difference.standard_error, difference.degrees
    if not math.isfinite(error):
        return None
    room, reach = margin - abs(value), float(stdtrit(degrees, 0.95)) * error
    p = float(stdtr(degrees, -room / error)) if error else float(room <= 0)
    return Equivalence("tost", p, lambda: (value - reach, value + reach))


def _with_least_variance(difference: Estimate, least: float) -> Estimate:
    """If one subject's class is worth w of a score, models that differ by m disagree on m / w subjects or more.

    That is a variance of m x w. A test set on which the two happen to agree shows less, or none.
    """
    shown = difference.standard_error**2 if math.isfinite(difference.standard_error) else 0
    if least <= shown:
        return difference
    return replace(difference, added=(*difference.added, Variance(least - shown, math.inf)))


def _p_below(test: Test, contrast: Contrast, stretch: float, null: float) -> float:
    """One-sided, and small where the difference lies below `null`. The model's scores are moved by that much."""
    null = contrast.difference.value + (null - contrast.difference.value) / stretch

    def moved(estimate: Estimate) -> Estimate:
        return replace(estimate, value=estimate.value - null, replicates=estimate.replicates - null)

    scores = contrast.scores and (moved(contrast.scores[0]), contrast.scores[1])
    evidence = test(replace(contrast, difference=moved(contrast.difference), scores=scores))
    if evidence is None or evidence.p is None:
        return math.nan
    return evidence.p / 2 if contrast.difference.value < null else 1 - evidence.p / 2


def _inverted(p_below: Callable[[float], float], value: float, step: float) -> tuple[float, float] | None:
    """The values that neither one-sided test rejects. None where the test does not mark off any."""
    from scipy.optimize import brentq

    def end(side: int, level: float) -> float:
        beyond = (far for power in range(12) if side * (p_below(far := value + side * step * 2**power) - level) < 0)
        try:
            return float(brentq(lambda null: p_below(null) - level, value, next(beyond), xtol=1e-4 * step))
        except (StopIteration, ValueError):
            return math.nan

    ends = end(-1, 0.95), end(1, 0.05)
    return None if math.isnan(sum(ends)) else ends
