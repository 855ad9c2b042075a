"""Tangent-space features (Varoquaux et al., 2010; Dadi et al., 2019): each connectome's deviation from the mean."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from harness import Connectomes, Description, Edges, Factories, Floats, InputError, State, Traits, Transform, hookimpl

from ..references import DADI, VAROQUAUX
from ..wording import plain

Matrix = NDArray[np.floating[Any]]

_ROUNDING = 1e-4
# The step that follows a gradient this small leaves errors of about 1e-5.
_GRADIENT_TOLERANCE = 1e-4
_MAX_STEPS = 100


class Tangent(Transform):
    """The matrix logarithm of each shrunk correlation matrix, whitened by the training subjects' geometric mean."""

    shrinkage: float = Field(0.5, ge=0, lt=1, description="The identity's weight in each matrix.")

    @property
    def traits(self) -> Traits:
        return Traits(matrices=True)

    def describe(self) -> Description:
        shrunk = f"Each correlation matrix was shrunk towards the identity, with a weight of {plain(self.shrinkage)}."
        details = [
            shrunk if self.shrinkage else "",
            "The features were the matrix logarithm of each matrix, after whitening by the geometric mean of the "
            "training subjects’ matrices.",
        ]
        return Description("projection to the tangent space", details, [VAROQUAUX, DADI])

    def check(self, cohort: Connectomes) -> None:
        with _one_thread():
            margin = max(self.shrinkage / 100, 1e-5) * np.eye(cohort.regions, dtype=self._precision)
            faulty = [row for row, matrix in enumerate(self._shrunk(cohort)) if _lapack("potrf", matrix - margin)[-1]]
            if faulty:
                raise self._not_positive_definite(cohort[faulty])

    def estimate(self, training: Connectomes) -> State:
        """The inverse square root of the geometric mean, by gradient descent with Barzilai and Borwein's step."""
        with _one_thread():
            mean = sum(self._shrunk(training), np.zeros((training.regions, training.regions))) / len(training)
            whitening, step, previous = _function_of(mean, lambda values: values**-0.5), 1.0, None
            # Two cheap steps come so close that the first exact gradient is mostly the last.
            for nodes in (2, 3):
                whitening = _function_of(-self._rough_gradient(whitening, training, nodes) / 2, np.exp) @ whitening
            for _ in range(_MAX_STEPS):
                gradient = sum(self._logarithms(whitening, training), np.zeros_like(mean)) / len(training)
                if previous is not None:
                    change = previous - gradient
                    # The curvature is at least 1, so the best step is at most 1.
                    step = float(np.clip(step * np.vdot(previous, change) / np.vdot(change, change), 0.05, 1))
                # Not symmetric, so that successive gradients are in frames parallel to each other.
                whitening, previous = _function_of(-step / 2 * gradient, np.exp) @ whitening, gradient
                if np.sqrt(np.mean(gradient**2)) < _GRADIENT_TOLERANCE:
                    return {"whitening": _function_of(whitening.T @ whitening, np.sqrt)}
        raise InputError("the tangent space's mean does not settle. Raise shrinkage.", key="shrinkage")

    def apply(self, state: State, connectomes: Connectomes) -> Edges:
        features = np.empty((len(connectomes), connectomes.edge_count), np.float32)
        lower = np.tri(connectomes.regions, k=-1, dtype=bool)
        with _one_thread():
            for row, logarithm in zip(features, self._logarithms(state["whitening"], connectomes), strict=True):
                row[:] = logarithm[lower]
        return features

    @property
    def _precision(self) -> type[np.floating[Any]]:
        """Shrinkage bounds the condition number, and only then is float32, at twice the speed, enough."""
        return np.float32 if self.shrinkage >= 0.1 else np.float64

    def _shrunk(self, connectomes: Connectomes) -> Iterator[Matrix]:
        for part in connectomes.chunks():
            matrices = connectomes[part].matrices.astype(self._precision, copy=False)
            if (largest := max(matrices.max(), -matrices.min())) > 1 + _ROUNDING:
                raise InputError(
                    f"tangent needs correlations, and an edge has the size {largest:.3g}. If the values are Fisher z, "
                    'set scale = "fisher-z" on the dataset. Otherwise leave out the transform.'
                )
            matrices *= 1 - self.shrinkage
            np.einsum("sii->si", matrices)[:] = 1
            yield from matrices

    def _logarithms(self, whitening: Floats, connectomes: Connectomes) -> Iterator[Matrix]:
        """log(W C W') for each subject's shrunk matrix C."""
        left = whitening.astype(self._precision)
        right = left.T.copy()
        for row, matrix in enumerate(self._shrunk(connectomes)):
            values, vectors = _decomposition(left @ matrix @ right)
            if values[0] <= 0:
                raise self._not_positive_definite(connectomes[[row]])
            yield (vectors * np.log(values)) @ vectors.T

    def _rough_gradient(self, whitening: Floats, training: Connectomes, nodes: int) -> Floats:
        """About the mean of `_logarithms`, from inverses, which each take a sixth of the time.

        It is Gauss and Legendre's rule for log X, the integral from 0 to 1 of I/t - (X + (1/t - 1) I)^-1 / t^2
        (Dieci et al., 1996). With X = W C W', each inverse needs only C and the present mean.
        """
        points, weights = np.polynomial.legendre.leggauss(nodes)
        points, weights = (points + 1) / 2, weights / 2
        root = np.linalg.inv(whitening)
        shifts = np.multiply.outer(1 / points - 1, root @ root.T).astype(self._precision)
        sums = np.zeros(shifts.shape)
        for row, matrix in enumerate(self._shrunk(training)):
            for total, shift in zip(sums, shifts, strict=True):
                factor, failed = _lapack("potrf", matrix + shift)
                if failed:
                    raise self._not_positive_definite(training[[row]])
                total += _lapack("potri", factor.T)[0].T
        lower = np.tril(np.tensordot(weights / points**2, sums, 1)) / len(training)
        inverses: Floats = root.T @ (lower + np.tril(lower, -1).T) @ root
        return float(np.sum(weights / points)) * np.eye(len(root)) - inverses

    def _not_positive_definite(self, faulty: Connectomes) -> InputError:
        shrunk = min(np.linalg.eigvalsh(matrix)[0] for matrix in self._shrunk(faulty))
        lowest = (shrunk - self.shrinkage) / (1 - self.shrinkage)
        enough = np.ceil(100 * (0.02 - lowest) / (1 - lowest)) / 100
        return InputError(
            f"tangent needs positive definite matrices, and with shrinkage {self.shrinkage:g} it finds {len(faulty):,} "
            "that are not. Short scans, missing edges, thresholding and partial correlations can cause that. "
            f"Raise shrinkage to {enough:g} or more, or leave out the transform."
        )


def _lapack(routine: str, symmetric: Matrix) -> Any:
    """The routine's results and then its status, in the matrix's own precision. numpy would work in float64."""
    from scipy.linalg import lapack

    return getattr(lapack, ("s" if symmetric.dtype == np.float32 else "d") + routine)(symmetric.T)


def _decomposition(symmetric: Matrix) -> tuple[Matrix, Matrix]:
    """Rising eigenvalues, and eigenvectors."""
    values, vectors, failed = _lapack("syevd", symmetric)
    if failed:
        raise np.linalg.LinAlgError("the eigenvalues did not converge")
    return values, vectors


def _function_of(symmetric: Floats, function: Callable[[Floats], Floats]) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    result: Floats = (vectors * function(values)) @ vectors.T
    return result


def _one_thread() -> AbstractContextManager[object]:
    """numpy and scipy each bring a BLAS, whose threads fight when the two alternate on small matrices."""
    import scipy.linalg  # noqa: F401  (loaded first, or its BLAS escapes the limit)
    from threadpoolctl import threadpool_limits

    limit: AbstractContextManager[object] = threadpool_limits(1, "blas")
    return limit


@hookimpl
def harness_transforms() -> Factories:
    return {"tangent": Tangent}
