"""Finds a comparator that returns the p of an equivalence test as `p`. Its verdicts would be the wrong way round."""

import contextlib
import math
import warnings
from dataclasses import replace

import numpy as np

from ..interface.arrays import Floats
from ..interface.metrics import Comparator, Contrast, Estimate, Scheme, Scored

_SUBJECTS, _FOLDS, _REPEATS = 400, 10, 10
_TINY, _HUGE = 1e-6, 1e6


def mistakes_its_p(comparator: Comparator) -> bool:
    """Whether its p is small for two models that are all but the same, and large for two that are far apart."""
    for design in comparator.designs:
        for metric in comparator.metrics or ("r",):
            for classes in (False, True):
                near, *far = (_p(comparator, _contrast(design, metric, gap, classes)) for gap in (0, _HUGE, -_HUGE))
                if near < 0.05 and any(p > 0.5 for p in far):
                    return True
    return False


def _p(comparator: Comparator, contrast: Contrast) -> float:
    """A comparator owes no answer to made-up data."""
    with contextlib.suppress(Exception, SystemExit), warnings.catch_warnings(action="ignore"):
        if (evidence := comparator.test(contrast)) and evidence.p is not None:
            return float(evidence.p)
    return math.nan


def _contrast(design: str, metric: str, gap: float, classes: bool) -> Contrast:
    random, schemes = np.random.default_rng(0), dict[str, Scheme](folds="folds")
    scheme = schemes.get(design, "bootstrap" if design.endswith("holdout") else "plugin")
    noise = _TINY * random.normal(size=(2, _FOLDS * _REPEATS))
    noise -= noise.mean(1, keepdims=True)
    baseline = Estimate(0.5, 0.5 + noise[0], scheme, _FOLDS, repeats=_REPEATS, groups=_SUBJECTS)
    model = replace(baseline, value=0.5 + gap, replicates=0.5 + gap + noise[1])
    subjects = _subjects(random, gap, classes) if design == "holdout" else None
    return Contrast(metric, model - baseline, subjects, scores=(model, baseline))


def _subjects(random: np.random.Generator, gap: float, classes: bool) -> tuple[Scored, Scored]:
    observed, error = random.normal(size=(2, _SUBJECTS))
    good = observed + error / 2
    other = -abs(gap) * observed if gap else good + _TINY * random.normal(size=_SUBJECTS)

    def scored(predicted: Floats) -> Scored:
        if classes:
            actual, called = (np.heaviside(each, 0) for each in (observed, predicted))
            return Scored(actual, called, np.outer([-1, 1], predicted), np.ones(_SUBJECTS))
        return Scored(observed, predicted, np.empty((0, _SUBJECTS)), np.ones(_SUBJECTS))

    return (scored(good), scored(other)) if gap > 0 else (scored(other), scored(good))
