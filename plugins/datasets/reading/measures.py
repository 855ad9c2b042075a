"""The measures of connectivity that are estimated from one run's time series."""

import numpy as np

from harness import Floats, InputError, Mask

from .edges import Numbers, triangles
from .options import Measure

FEWEST_VOLUMES = 3
_LEAST_SHRINKAGE = 1e-10
"""Keeps the matrix invertible where Ledoit and Wolf's estimate is 0, as it is if all regions have the same series."""


def estimate_edges(series: Numbers, measure: Measure) -> Numbers:
    """Volumes x regions -> edges. A region that is constant, or has gaps, gives NaN and affects no other region."""
    if np.isinf(series).any():
        raise InputError("the time series holds Inf. Write NaN for a missing value.")
    if len(series) < FEWEST_VOLUMES:
        raise InputError(f"{len(series)} time points are too few for a correlation. Write it again, or remove it.")
    centred = _centred(series)
    with np.errstate(all="ignore"):
        matrix = centred.T @ centred
        lengths = np.sqrt(matrix.diagonal())
        matrix /= np.outer(lengths, lengths)
    if measure == "partial" and (signal := np.isfinite(matrix.diagonal())).any():
        if signal.all():
            matrix = _partial_correlations(matrix, centred, lengths)
        else:
            block = np.ix_(signal, signal)
            matrix[block] = _partial_correlations(matrix[block], centred[:, signal], lengths[signal])
    edges: Numbers = matrix.take(triangles(len(matrix))[0]).clip(-1, 1)
    return edges


def standardised(series: Numbers) -> tuple[Floats, Mask]:
    """Volumes x regions with mean 0 and variance 1, and which regions have signal. The other regions hold 0."""
    centred = _centred(series)
    spread = np.sqrt(np.square(centred).mean(axis=0))
    signal = spread > 0
    return np.divide(centred, spread, out=np.zeros_like(centred), where=signal), signal


def _centred(series: Numbers) -> Floats:
    # The first volume is subtracted first, so that a constant region is exactly 0 whatever its mean rounds to.
    centred: Floats = np.subtract(series, series[0], dtype=np.float64)
    centred -= centred.mean(axis=0)
    return centred


def _partial_correlations(correlations: Floats, centred: Floats, lengths: Floats) -> Floats:
    """-P[i, j] / sqrt(P[i, i] P[j, j]), where P inverts the shrunk covariance of the standardised series.

    That covariance is the regions x regions `correlations`, and the shrinkage is that of Ledoit and Wolf (2004).
    `centred` is volumes x regions, and `lengths` are the norms of its columns. Both matrices are overwritten.
    """
    volumes, regions = centred.shape
    squares = float(np.vdot(correlations, correlations))
    by_volume = np.square(centred, out=centred) @ lengths**-2
    error, distance = float(by_volume @ by_volume) - squares / volumes, squares - regions
    shrinkage = max(error / distance, _LEAST_SHRINKAGE) if error < distance and distance > 0 else 1.0
    correlations *= 1 - shrinkage
    np.fill_diagonal(correlations, 1)
    precision = _inverse(correlations)
    scale = precision.diagonal() ** -0.5
    precision *= -scale
    precision *= scale[:, None]
    return precision


def _inverse(matrix: Floats) -> Floats:
    """The inverse of a positive definite matrix, from its Cholesky factor."""
    factor = _triangular_inverse(np.asarray(np.linalg.cholesky(matrix), np.float64))
    return factor.T @ factor


def _triangular_inverse(lower: Floats) -> Floats:
    """By halves, in place. numpy has only a general inverse, and scipy's routine would not run in several threads."""
    if len(lower) <= 32:
        lower[:] = np.linalg.inv(lower)
        return lower
    half = len(lower) // 2
    first, second = _triangular_inverse(lower[:half, :half]), _triangular_inverse(lower[half:, half:])
    lower[half:, :half] = -second @ lower[half:, :half] @ first
    return lower
