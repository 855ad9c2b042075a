"""The kernels of one view. `right=None` stands for the same subjects as `left`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harness import Connectomes, Floats

_CHUNK_VALUES = 100_000

KernelName = Literal["correlation", "linear", "gaussian"]

# With two features every correlation is -1, 0 or 1.
FEWEST_TO_CORRELATE = 3
_BLOCK_WIDTH = 4096
# Features whose variance is under this share of their mean square are constant, but for rounding.
_CONSTANT = 1e-12


@dataclass(frozen=True)
class Kernel:
    """For two subjects' features x and z: Pearson's r, x·z / scale, or exp(-|x - z|² / scale)."""

    name: KernelName
    scale: float = 1.0

    def between(self, left: Connectomes, right: Connectomes | None = None) -> Floats:
        """`left`'s subjects x `right`'s, as a new array."""
        if self.name == "correlation":
            return left.similarity(right)
        values = _products(left, right)
        if self.name == "linear":
            return np.divide(values, self.scale, out=values)
        left_squares = values.diagonal().copy() if right is None else _squares(left)
        values *= 2
        values -= left_squares[:, None]
        values -= left_squares if right is None else _squares(right)
        values /= self.scale
        return np.exp(np.minimum(values, 0, out=values), out=values)

    def features(self, connectomes: Connectomes) -> Floats:
        """Subjects x features, whose products are the kernel. The Gaussian kernel has none."""
        edges = connectomes.edges.astype(np.float64)
        if self.name == "linear":
            return np.divide(edges, np.sqrt(self.scale), out=edges)
        edges -= edges.mean(axis=1, keepdims=True)
        lengths = np.sqrt(np.vecdot(edges, edges))[:, None]
        edges *= 1 / np.where(lengths > 0, lengths, 1)
        return edges

    def feature_chunks(self, connectomes: Connectomes) -> Iterator[tuple[slice, Floats]]:
        """A few subjects at a time, so that their features stay in the processor's cache."""
        step = max(64, _CHUNK_VALUES // connectomes.edge_count)
        parts = (slice(start, start + step) for start in range(0, len(connectomes), step))
        return ((part, self.features(connectomes[part])) for part in parts)


def estimate_kernel(name: KernelName, training: Connectomes, bandwidth: float) -> Kernel:
    """Scaled by the `training` subjects, so that the features' unit makes no difference.

    The linear kernel's mean diagonal is then 1 once it is centred. The Gaussian kernel is 1/e at `bandwidth` times the
    root mean square distance between two of the subjects.
    """
    if name == "correlation":
        return Kernel(name)
    variance = _total_variance(training)
    return Kernel(name, variance if name == "linear" else 2 * variance * bandwidth**2)


def _total_variance(connectomes: Connectomes) -> float:
    """The sum of the features' variances. Where they are constant, any number that is not 0 and suits their unit."""
    sums, squares = np.zeros(connectomes.edge_count), 0.0
    for part in connectomes.chunks():
        edges = connectomes[part].edges.astype(np.float64)
        sums += edges.sum(axis=0)
        squares += float(np.vdot(edges, edges))
    mean_square = squares / len(connectomes)
    variance = mean_square - float(sums @ sums) / len(connectomes) ** 2
    return variance if variance > _CONSTANT * mean_square else mean_square or 1.0


def _products(left: Connectomes, right: Connectomes | None = None) -> Floats:
    """As a new array. A small cohort with many features repays computing all its own products once."""
    if right is None and left.cohort_size <= min(3 * len(left), left.edge_count):
        return left.shared(_summed_products)[np.ix_(left.rows, left.rows)]
    return _summed_products(left, right)


def _summed_products(left: Connectomes, right: Connectomes | None = None) -> Floats:
    """Summed over blocks of features, so that they are never all in float64."""
    products = np.zeros((len(left), len(left if right is None else right)))
    for start in range(0, left.edge_count, _BLOCK_WIDTH):
        columns = slice(start, start + _BLOCK_WIDTH)
        block = left.edge_range(columns).astype(np.float64)
        products += block @ (block if right is None else right.edge_range(columns).astype(np.float64)).T
    return products


def _squares(connectomes: Connectomes) -> Floats:
    """Each subject's sum of squares."""
    squares = np.empty(len(connectomes))
    for part in connectomes.chunks():
        edges = connectomes[part].edges.astype(np.float64)
        squares[part] = np.vecdot(edges, edges)
    return squares
