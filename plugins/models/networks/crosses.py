"""BrainNetCNN's cross-shaped filters.

A filter has two arms: u[i] from row i and v[j] from column j. E2E gives u[i] + v[j], and E2N gives u[i] + v[i]. So a
layer is passed on as its arms, each members x subjects x regions x filters. Kernels are members x regions x channels x
filters.
"""

from .backend import Tensor, ops
from .literal_sums import literal_sums
from .noise import Dropout
from .sorted_sums import rectified_sums

Pair = tuple[Tensor, Tensor]

# About the number of regions from which sorting is faster than making every edge.
SORTED_FROM = 200
_GPU_VALUES = 100_000_000


def of_matrices(matrices: Tensor, rows: Tensor, columns: Tensor) -> Pair:
    """A symmetric matrix's columns are its rows, so both arms are one product."""
    stacked, subjects, regions, _ = matrices.shape
    kernel = ops.concatenate([rows[:, :, 0], columns[:, :, 0]], axis=2)
    both = ops.matmul(ops.reshape(matrices, (stacked, subjects * regions, regions)), kernel)
    u, v = ops.split(ops.reshape(both, (rows.shape[0], subjects, regions, -1)), 2, axis=3)
    return u, v


def of_edges(arms: Pair, rows: Tensor, columns: Tensor, slope: float, noise: Dropout | None, gpu: bool) -> Pair:
    """The arms of a further layer over dropout(leaky(u[i] + v[j])), without holding all of that tensor."""
    u, v = arms
    members, subjects, regions, channels = u.shape
    if noise is None and slope == 1:
        return _linear(u, v, rows), _linear(v, u, columns)
    if noise is None and regions >= SORTED_FROM:
        by_row, by_column = rectified_sums(u, v, rows, columns)
        return (
            slope * _linear(u, v, rows) + (1 - slope) * by_row,
            slope * _linear(v, u, columns) + (1 - slope) * by_column,
        )
    # A CPU is fastest on one row that stays in its cache, and a GPU on a few large steps.
    whole = gpu and members * subjects * regions**2 * channels <= _GPU_VALUES
    return literal_sums(u, v, rows, columns, slope, noise, regions if whole else 1)


def _linear(x: Tensor, y: Tensor, kernel: Tensor) -> Tensor:
    """The sum over j and channels of (x[i] + y[j]) kernel[j], which falls into a part for i and a part for all."""
    members, subjects, regions, channels = x.shape
    own = ops.matmul(ops.reshape(x, (members, -1, channels)), ops.sum(kernel, axis=1))
    shared = ops.matmul(ops.reshape(y, (members, subjects, -1)), ops.reshape(kernel, (members, regions * channels, -1)))
    return ops.reshape(own, (members, subjects, regions, -1)) + shared[:, :, None]
