"""P = (K + λI)^-1 at several λ, from one eigendecomposition of K. Arrays have λ as their first axis."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from harness import Floats, Indices

from .bands import low_rank_bands
from .nodes import ROUGH_TOLERANCE, TOLERANCE, Nodes, interpolation_nodes, rough_nodes
from .refits import centre
from .threads import even_slices

# Of a long sum of products in float32, relative to its largest terms.
_FLOAT32_ERROR = 3e-8
_TERM_VALUES = 32_000_000


class Inverses(Protocol):
    def rows(self, subjects: Indices) -> Floats: ...
    def block(self, subjects: Indices) -> Floats: ...
    def times(self, y: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Spectrum:
    """s and V in P = V diag(1 / (s + λ)) V'. With an intercept V spans only vectors that sum to 0.

    That P equals P - P 1 1' P / (1' P 1) of the model without one.
    """

    values: Floats
    vectors: Floats
    lambdas: Floats
    given_nodes: Nodes | None = None
    tolerance: float = TOLERANCE
    """For P at the nodes."""
    _banded: dict[tuple[int, int], "BandedInverses"] = field(default_factory=dict)

    @classmethod
    def of(cls, kernel: Floats, lambdas: Floats, intercept: bool) -> "Spectrum":
        """Overwrites `kernel` (subjects x subjects)."""
        if intercept:
            centre(kernel)
            # The constant vector gets the eigenvalue -1, which sets it apart from any other that is 0.
            kernel -= 1 / len(kernel)
        values, vectors = np.linalg.eigh(kernel)
        return cls(values[int(intercept) :].clip(0), vectors[:, int(intercept) :], lambdas)

    @cached_property
    def nodes(self) -> Nodes:
        """The eigenvalues of any part of the subjects lie within their own, so these nodes serve every fit."""
        return self.given_nodes or interpolation_nodes(self.lambdas, self.values[0], self.values[-1])

    @cached_property
    def rough(self) -> "Spectrum | None":
        """The same to `ROUGH_TOLERANCE`, where that saves a quarter of the nodes or more."""
        nodes = rough_nodes(self.lambdas, self.values[0], self.values[-1], 3 * len(self.nodes.lambdas) // 4)
        return nodes and Spectrum(self.values, self.vectors, self.lambdas, nodes, ROUGH_TOLERANCE)

    def at(self, lambdas: Floats) -> "Spectrum":
        return Spectrum(self.values, self.vectors, lambdas)

    def factored(self, nodes: slice) -> "FactoredInverses":
        return FactoredInverses(self.vectors, 1 / (self.values + self.nodes.lambdas[nodes, None]))

    def banded(self, nodes: slice, remembers: bool) -> "BandedInverses":
        """If it `remembers`, later folds get the same object, with the blocks that it has formed."""
        made = self._banded.get(key := (nodes.start, nodes.stop)) or BandedInverses(self, self.nodes.lambdas[nodes])
        return self._banded.setdefault(key, made) if remembers else made


class WholeInverses(NamedTuple):
    """Whole matrices: the quickest to read, where many folds repay forming them."""

    matrices: Floats

    def rows(self, subjects: Indices) -> Floats:
        return self.matrices.take(subjects, axis=1)

    def block(self, subjects: Indices) -> Floats:
        count, size, _ = self.matrices.shape
        blocks: Floats = self.matrices.reshape(count, -1).take(subjects[:, None] * size + subjects, axis=1)
        return blocks

    def times(self, y: Floats) -> Floats:
        count, size, _ = self.matrices.shape
        return (self.matrices.reshape(-1, size) @ y).reshape(count, size, -1)


class FactoredInverses(NamedTuple):
    """P = V diag(gains) V', for a cohort so large that only a few λ are taken at once."""

    vectors: Floats
    gains: Floats

    def rows(self, subjects: Indices) -> Floats:
        return (self.vectors[subjects] * self.gains[:, None]) @ self.vectors.T

    def block(self, subjects: Indices) -> Floats:
        roots = self.vectors[subjects] * np.sqrt(self.gains[:, None])
        return roots @ roots.mT

    def times(self, y: Floats) -> Floats:
        return self.vectors @ (self.gains[:, :, None] * (self.vectors.T @ y))


class BandedInverses:
    """P at many λ as mixtures of a few products, which takes a third of the work of `FactoredInverses`.

    With t the largest eigenvalue, 1 / (s + λ) = (1 + (t - s) / (s + λ)) / (t + λ). The first term gives V V', which
    is known. Only the second is approximated, so the small predictions of a large λ keep their relative accuracy.
    """

    def __init__(self, spectrum: Spectrum, lambdas: Floats) -> None:
        values = spectrum.values
        condition = (values[-1] + lambdas.min()) / (values[0] + lambdas.min())
        # Where a rough answer will do, float32 is twice as fast.
        precision = np.float32 if condition * _FLOAT32_ERROR < spectrum.tolerance else np.float64
        self._vectors = spectrum.vectors.astype(precision, copy=False)
        bands = low_rank_bands(values, lambdas, spectrum.tolerance)
        self._bases = [(span, (basis * (values[-1] - values[span])).astype(precision)) for span, basis, _ in bands]
        self._least_gains = 1 / (values[-1] + lambdas)
        self._mixing = (np.hstack([band.mixing for band in bands]) * self._least_gains[:, None]).astype(precision)
        size = len(self._vectors)
        # V V' is the identity less this, which is 0 without an intercept.
        self._mean = (size - len(values)) / size
        self._blocks: dict[bytes, Floats] = {}

    def rows(self, subjects: Indices) -> Floats:
        identity = subjects[:, None] == np.arange(len(self._vectors))
        return self._mixed(self._vectors[subjects], self._vectors, identity - self._mean)

    def block(self, subjects: Indices) -> Floats:
        """It remembers the blocks of one division of the cohort, since outer folds mostly share their inner folds."""
        if (key := subjects.tobytes()) not in self._blocks:
            while sum(block.shape[1] for block in self._blocks.values()) + len(subjects) > len(self._vectors):
                del self._blocks[next(iter(self._blocks))]
            own = self._vectors[subjects]
            self._blocks[key] = self._mixed(own, own, np.eye(len(own)) - self._mean)
        return self._blocks[key]

    def times(self, y: Floats) -> Floats:
        centred = y - self._mean * y.sum(axis=0)
        return self._mixed(y.T.astype(self._vectors.dtype) @ self._vectors, self._vectors, centred.T).mT

    def _mixed(self, left: NDArray[Any], right: NDArray[Any], plain: Floats) -> Floats:
        """`left` diag(1 / (s + λ)) `right`', given `plain` = `left` `right`'."""
        mixed: Floats = np.multiply.outer(self._least_gains, plain)
        for rows in even_slices(len(left), 1, _TERM_VALUES // (self._mixing.shape[1] * len(right))):
            mixed[:, rows] += (self._mixing @ self._terms(left[rows], right)).reshape(len(mixed), -1, len(right))
        return mixed

    def _terms(self, left: NDArray[Any], right: NDArray[Any]) -> NDArray[Any]:
        """`left` diag(b) `right`' for each basis vector b, as one row."""
        terms, stop = np.empty((self._mixing.shape[1], len(left) * len(right)), left.dtype), 0
        for span, basis in self._bases:
            start, stop = stop, stop + len(basis)
            scaled = (left[:, span] * basis[:, None]).reshape(-1, basis.shape[1])
            np.matmul(scaled, right[:, span].T, out=terms[start:stop].reshape(len(scaled), -1))
        return terms
