"""The built-in tests of a model against the baseline. All are two-sided."""

import math
from functools import partial

import numpy as np

from harness import Comparator, Contrast, Evidence, Factories, hookimpl

from .descriptions import COMPARATORS, described
from .scores import correlation

_STEIGER_MARGIN = 1.05


@hookimpl
def harness_comparators() -> Factories:
    specific = partial(Comparator, designs=("holdout",), preference=2)
    general = partial(Comparator, designs=("holdout", "grouped-holdout", "seeded-holdout"), preference=1)
    factories = {
        "corrected-t": lambda: Comparator(partial(replicate_t, "folds"), ("folds",), preference=1),
        "steiger": lambda: specific(steiger, metrics=("r",)),
        "paired-t": lambda: specific(paired_t, metrics=("mae", "mse", "cod")),
        "mcnemar": lambda: specific(mcnemar, metrics=("accuracy",)),
        "bootstrap": lambda: general(partial(replicate_t, "bootstrap")),
        "jackknife": lambda: general(partial(replicate_t, "jackknife")),
    }
    return described(factories, COMPARATORS)


def replicate_t(scheme: str, contrast: Contrast) -> Evidence | None:
    """The difference over the standard error from its replicates, where those are of the given scheme."""
    difference = contrast.difference
    if difference.scheme != scheme:
        return None
    return student_t(difference.value, difference.standard_error, difference.degrees)


def paired_t(contrast: Contrast) -> Evidence | None:
    """On the subjects' absolute errors for `mae`, and else on their squared errors."""
    if contrast.subjects is None:
        return None
    power = 1 if contrast.metric == "mae" else 2
    model, baseline = (np.abs(each.predicted - each.observed) ** power for each in contrast.subjects)
    differences = baseline - model if contrast.metric == "cod" else model - baseline
    count = len(differences)
    return student_t(float(differences.mean()), float(differences.std(ddof=1)) / math.sqrt(count), count - 1)


def steiger(contrast: Contrast) -> Evidence | None:
    if contrast.subjects is None:
        return None
    model, baseline = contrast.subjects
    pairs = (
        (model.observed, model.predicted),
        (model.observed, baseline.predicted),
        (model.predicted, baseline.predicted),
    )
    first, second, between = (float(correlation(*pair, model.weights)) for pair in pairs)
    evidence = steiger_z(first, second, between, len(model.observed))
    # It assumes normal values. With a long tail, it stands only where resampling shows no more error than it does.
    if evidence and contrast.long_tailed:
        resampled = replicate_t(contrast.difference.scheme, contrast)
        if resampled and abs(evidence.statistic) > _STEIGER_MARGIN * abs(resampled.statistic):
            return None
    return evidence


def mcnemar(contrast: Contrast) -> Evidence | None:
    if contrast.subjects is None:
        return None
    model, baseline = (each.predicted == each.observed for each in contrast.subjects)
    return mcnemar_exact(int(np.sum(model & ~baseline)), int(np.sum(baseline & ~model)))


def student_t(difference: float, standard_error: float, degrees: float) -> Evidence | None:
    from scipy.special import stdtr

    if not math.isfinite(standard_error):
        return None
    if difference == 0:
        return Evidence(0.0, 1.0)
    t = difference / standard_error if standard_error else math.copysign(math.inf, difference)
    return Evidence(t, float(2 * stdtr(degrees, -abs(t))))


def steiger_z(first: float, second: float, between: float, subjects: int) -> Evidence | None:
    """Steiger's (1980) Z for two correlations with one variable, whose other variables correlate by `between`.

    The covariance uses the mean of the two. None where a correlation is undefined or perfect.
    """
    if not (abs(first) < 1 and abs(second) < 1 and subjects > 3):
        return None
    if math.isclose(first, second, abs_tol=1e-12):
        return Evidence(0.0, 1.0)
    square = ((first + second) / 2) ** 2
    covariance = (between * (1 - 2 * square) - square * (1 - 2 * square - between**2) / 2) / (1 - square) ** 2
    if not covariance < 1:
        return None
    z = (math.atanh(first) - math.atanh(second)) * math.sqrt((subjects - 3) / (2 - 2 * covariance))
    return Evidence(z, math.erfc(abs(z) / math.sqrt(2)))


def mcnemar_exact(only_model: int, only_baseline: int) -> Evidence:
    """The binomial test on the subjects whom just one of the two gets right. The statistic is their difference."""
    from scipy.special import bdtr

    fewer, discordant = min(only_model, only_baseline), only_model + only_baseline
    return Evidence(float(only_model - only_baseline), min(1.0, 2 * float(bdtr(fewer, discordant, 0.5))))
