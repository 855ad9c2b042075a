"""The field's usual methods, as their users write them."""

import numpy as np
from nilearn.connectome import ConnectivityMeasure
from scipy import stats
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

from harness import Edges, Floats


def cpm_loop(train: Edges, targets: Floats, test: Edges, threshold: float = 0.01) -> Floats:
    """Test subjects x targets. One target at a time, with its correlations with all edges in one product."""
    predictions = np.empty((len(test), targets.shape[1]))
    standardised_for = np.empty(0, bool)
    for column, target in enumerate(targets.T):
        known = ~np.isnan(target)
        if not np.array_equal(known, standardised_for):
            standardised_for, edges = known, train[known]
            standardised = edges - edges.mean(axis=0, dtype=np.float64)
            lengths = np.sqrt(np.einsum("se,se->e", standardised, standardised))
            standardised /= np.where(lengths > 0, lengths, np.inf)
        y, degrees = target[known], known.sum() - 2
        r = stats.zscore(y) @ standardised / np.sqrt(len(y))
        t = stats.t.isf(threshold / 2, degrees)
        critical = t / np.sqrt(degrees + t**2)
        masks = r > critical, r < -critical
        fitted, new = (
            np.column_stack([np.ones(len(x)), *(x.compress(mask, axis=1).sum(axis=1) for mask in masks)])
            for x in (edges, test)
        )
        predictions[:, column] = new @ np.linalg.lstsq(fitted, y)[0]
    return predictions


class _Given(BaseEstimator):  # type: ignore[misc]
    """nilearn starts from time series. This estimator hands it matrices that are already made."""

    def fit(self, matrix: Floats) -> "_Given":
        self.covariance_ = matrix
        return self


def nilearn_tangent(train: Edges, everyone: Edges, shrinkage: float = 0.5) -> Floats:
    """Subjects x edges, from subjects x regions x regions with a zero diagonal."""
    identity = np.eye(train.shape[1])
    measure = ConnectivityMeasure(_Given(), kind="tangent", vectorize=True, discard_diagonal=True)
    fitted, transformed = ([(1 - shrinkage) * m.astype(np.float64) + identity for m in s] for s in (train, everyone))
    # Its best setting: on matrices this small, more threads slow it down.
    with threadpool_limits(1):
        return np.asarray(measure.fit(fitted).transform(transformed))
