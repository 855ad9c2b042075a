"""Least squares with an intercept, fitted on some subjects and applied to others."""

import numpy as np

from ..interface.arrays import Floats
from ..interface.missing import missing_patterns


def least_squares(design: Floats) -> Floats:
    """(1 + confounds) x subjects: times the values, it gives the intercept and the slopes."""
    mean, spread = design.mean(axis=0), design.std(axis=0)
    varies = np.ptp(design, axis=0) > 0
    scale = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
    # Standardised, so that neither a confound's units nor its copy changes the fit.
    slopes = np.linalg.pinv((design - mean) * scale, rtol=1e-10) * scale[:, None]
    return np.vstack([1 / len(design) - mean @ slopes, slopes])


def fit_confounds(design: Floats, values: Floats) -> Floats:
    """(1 + confounds) x targets. Each target is fitted on the subjects who have it."""
    known = ~np.isnan(values)
    coefficients = np.zeros((1 + design.shape[1], values.shape[1]))
    for rows, columns in missing_patterns(known):
        if rows.any():
            coefficients[:, columns] = least_squares(design[rows]) @ values[:, columns][rows]
    return coefficients


def explained(design: Floats, coefficients: Floats) -> Floats:
    """Subjects x targets: the confounds' fit."""
    return np.asarray(coefficients[0] + design @ coefficients[1:])


def known_mean(values: Floats) -> Floats:
    """The mean over the first axis, without NaN, and 0 where nothing is known."""
    return np.asarray(np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1))
