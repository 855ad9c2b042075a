"""From matrices, edge vectors and time series to edges in the order of `numpy.tril_indices(regions, -1)`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from harness import Edges, Indices, InputError, check_shape, region_count

EdgeOrder = Literal["tril", "triu"]
Numbers = NDArray[Any]

_ASYMMETRY = 1e-4
"""What rounding can explain, as a share of the largest edge."""
_LARGEST_R = 1 - 1e-7


def likely_regions(length: int) -> int:
    """By a vector's length alone: it is a whole matrix, or else a triangle without the diagonal."""
    side = math.isqrt(length)
    return side if side * side == length else region_count(length)


@lru_cache(maxsize=8)
def _triangles(regions: int) -> tuple[Indices, Indices]:
    """Each edge's two positions in a flattened matrix."""
    rows, columns = np.tril_indices(regions, -1)
    return rows * regions + columns, columns * regions + rows


def _asymmetric_edge(lower: Numbers, upper: Numbers) -> int | None:
    if lower.tobytes() == upper.tobytes():
        return None
    lower, upper = lower.astype(np.float64), upper.astype(np.float64)
    scale = np.abs(lower[np.isfinite(lower)]).max(initial=0)
    close = np.isclose(lower, upper, rtol=0, atol=_ASYMMETRY * scale, equal_nan=True)
    return None if close.all() else int(close.argmin())


def is_symmetric(matrix: Numbers) -> bool:
    return _asymmetric_edge(*map(matrix.take, _triangles(len(matrix)))) is None


def matrix_edges(matrix: Numbers) -> Numbers:
    """Regions x regions -> edges. The diagonal may hold anything."""
    places = _triangles(len(matrix))
    lower, upper = map(matrix.take, places)
    if (edge := _asymmetric_edge(lower, upper)) is not None:
        row, column = divmod(int(places[0][edge]), len(matrix))
        raise InputError(
            f"the matrix is not symmetric: row {row + 1}, column {column + 1} holds {matrix[row, column]:g}, and its "
            f"mirror image {matrix[column, row]:g}. Fill both triangles alike, or use `timeseries` for time series."
        )
    return lower


@dataclass(frozen=True)
class Packing:
    """How a vector holds a matrix: as one triangle, with or without the diagonal, or whole."""

    regions: int
    order: EdgeOrder | Literal["whole"]
    diagonal: bool = False

    @property
    def is_native(self) -> bool:
        return self.order == "tril" and not self.diagonal

    def edges(self, vector: Numbers) -> Numbers:
        if self.order == "whole":
            return matrix_edges(vector.reshape(self.regions, self.regions))
        return vector if self.is_native else vector.take(_positions(self)[0])


@lru_cache(maxsize=8)
def _positions(packing: Packing) -> tuple[Indices, Indices]:
    """Where a packed triangle holds each edge, and the diagonal."""
    regions, offset = packing.regions, 0 if packing.diagonal else 1
    cells = np.tril_indices(regions, -offset) if packing.order == "tril" else np.triu_indices(regions, offset)[::-1]
    position = np.zeros((regions, regions), np.intp)
    position[cells] = np.arange(len(cells[0]))
    return position.take(_triangles(regions)[0]), position.diagonal().copy()


def find_packing(vector: Numbers, order: EdgeOrder | None, regions: int | None) -> Packing:
    """What the length, the values and the options say of one subject's vector."""
    whole, triangle = _packings(len(vector), order, regions)
    if whole and (not triangle or _is_flat_matrix(vector, whole.regions)):
        return whole
    if order is None or triangle is None:
        raise InputError(
            'required for edge vectors, since a wrong order cannot be seen: "tril" or "triu", as in numpy. nilearn '
            'and MATLAB\'s A(triu(true(n), 1)) give "tril".',
            key="edge_order",
        )
    # A constant diagonal would hold the first value and the last.
    if regions or abs(vector.item(0) - vector.item(-1)) > 1e-5:
        return triangle
    if _holds_diagonal(vector, with_diagonal := Packing(triangle.regions - 1, order, diagonal=True)):
        return with_diagonal
    other: EdgeOrder = "triu" if order == "tril" else "tril"
    if _holds_diagonal(vector, Packing(triangle.regions - 1, other, diagonal=True)):
        raise InputError(
            f'the vectors hold a constant where "{other}" has the diagonal. Write edge_order = "{other}", or else '
            "set `regions`.",
            key="edge_order",
        )
    return triangle


@lru_cache(maxsize=8)
def _packings(length: int, order: EdgeOrder | None, regions: int | None) -> tuple[Packing | None, Packing | None]:
    """The whole matrix and the triangle that this length allows. At least one is there."""
    side, most = math.isqrt(length), region_count(length)
    check_shape(1, regions or likely_regions(length))
    triangular = most * (most - 1) == 2 * length and regions in (None, most, most - 1) and most > 2
    square = side * side == length and side > 1 and regions in (None, side)
    if not (square or triangular):
        wanted = f"{regions} regions, which have {regions * (regions - 1) // 2:,}" if regions else "any matrix"
        raise InputError(f"{length:,} values are not the edges of {wanted}. Check that it is whole, and `regions`.")
    triangle = Packing(regions or most, order or "tril", diagonal=regions == most - 1)
    return Packing(side, "whole") if square else None, triangle if triangular else None


def _is_flat_matrix(vector: Numbers, side: int) -> bool:
    return bool(np.isfinite(vector).any()) and is_symmetric(vector.reshape(side, side))


def _holds_diagonal(vector: Numbers, packing: Packing) -> bool:
    """Whether the diagonal's places hold one value, or NaN for some regions, and most other places do not."""
    edges, places = _positions(packing)
    if packing.regions < 3:
        return False
    diagonal, others = vector.take(places).astype(np.float64), vector.take(edges)
    known = diagonal[~np.isnan(diagonal)]
    if not len(known):
        return bool(np.isnan(others).mean() < 0.5)
    constant = 2 * len(known) > len(diagonal) and np.allclose(known, known[0], rtol=0, atol=1e-5)
    return bool(constant and (others == known[0]).mean() < 0.5)


def may_hold_variances(vector: Numbers, packing: Packing) -> bool:
    """Whether a vector is also a positive definite matrix of one region fewer, as nilearn's covariances are."""
    edges, places = _positions(Packing(packing.regions - 1, packing.order, diagonal=True))
    diagonal = vector.take(places).astype(np.float64)
    if not np.isfinite(vector).all() or diagonal.mean() < 1.1 * np.abs(vector).mean():
        return False
    if are_correlations(vector) and vector.take(edges).mean() > 0:  # A precision matrix's edges are mostly negative.
        return False
    matrix = np.diag(math.sqrt(2) * diagonal)  # nilearn divides the diagonal by that.
    matrix.flat[_triangles(len(matrix))[0]] = vector.take(edges)
    return bool(np.linalg.eigvalsh(matrix)[0] > 0)


def correlation_edges(series: Numbers) -> Numbers:
    """Time x regions -> Pearson correlations. A region that is constant, or has gaps of its own, gives NaN."""
    if not np.isfinite(series).all():
        if np.isinf(series).any():
            raise InputError("the time series holds Inf. Write NaN for a missing value.")
        series = series[~np.isnan(series).all(axis=1)]  # A censored volume is NaN in every region.
    if len(series) < 3:
        raise InputError(f"{len(series)} time points are too few for a correlation. Write it again, or remove it.")
    # From the first volume, so that a constant region is exactly 0 whatever its mean rounds to.
    centred = np.subtract(series, series[0], dtype=np.float64)
    centred -= centred.mean(axis=0)
    with np.errstate(all="ignore"):
        products = centred.T @ centred
        lengths = np.sqrt(products.diagonal())
        products /= np.outer(lengths, lengths)
    edges: Numbers = products.take(_triangles(series.shape[1])[0]).clip(-1, 1)
    return edges


def reordered(edges: Numbers, order: Sequence[int]) -> Numbers:
    """The edges of a matrix whose region i is the former region `order[i]`."""
    rows, columns = (np.asarray(order)[side] for side in np.tril_indices(len(order), -1))
    high, low = np.maximum(rows, columns), np.minimum(rows, columns)
    positions: Indices = high * (high - 1) // 2 + low
    return edges.take(positions)


def are_correlations(edges: Numbers) -> bool:
    return not (np.abs(edges) > 1 + 1e-6).any()


def mean_of_runs(runs: Numbers, *, correlations: bool) -> Numbers:
    """Runs x edges -> edges, each over the runs that have it. Correlations are averaged in Fisher z."""
    values = np.arctanh(runs.astype(np.float64).clip(-_LARGEST_R, _LARGEST_R)) if correlations else runs
    with np.errstate(invalid="ignore", over="ignore"):
        mean: Numbers = np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
    return np.tanh(mean) if correlations else mean


@np.errstate(over="ignore")
def store(row: Edges, edges: Numbers, *, fisher_z: bool) -> None:
    """Fill a subject's `row` with r. Inf stays and too large a value becomes it, to be refused later."""
    row[:] = np.where(np.isinf(edges), edges, np.tanh(edges)) if fisher_z else edges
