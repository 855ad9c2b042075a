"""From matrices to edges in the order of `numpy.tril_indices(regions, -1)`, and their mean."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from statistics import mode
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from harness import Indices, InputError, Mask, region_count

Numbers = NDArray[Any]
Filled = Literal["both", "lower", "upper", ""]
"""Which triangles of a matrix hold values."""
Place = TypeVar("Place")

_ASYMMETRY = 1e-4
"""What rounding can explain, as a share of the largest edge."""
_LARGEST_R = 1 - 1e-7


@lru_cache(maxsize=8)
def triangles(regions: int) -> tuple[Indices, Indices]:
    """Each edge's two positions in a flattened matrix."""
    rows, columns = np.tril_indices(regions, -1)
    return rows * regions + columns, columns * regions + rows


def has_value(values: Numbers) -> Mask:
    """Which values are neither NaN nor 0."""
    return np.asarray((values > 0) | (values < 0))


def matrix_edges(matrix: Numbers) -> tuple[Numbers, Filled]:
    """Regions x regions -> edges. The matrix is symmetric or has one empty triangle. The diagonal may hold anything."""
    lower, upper = map(matrix.take, triangles(len(matrix)))
    if lower.tobytes() == upper.tobytes():  # The usual case, at little cost.
        return lower, "both" if abs(lower.item(0)) > 0 or has_value(lower).any() else ""
    below, above = has_value(lower).any(), has_value(upper).any()
    if not (below and above):
        return (upper, "upper") if above else (lower, "lower" if below else "")
    scale = np.abs(lower[np.isfinite(lower)], dtype=np.float64).max(initial=0)
    close = np.isclose(lower.astype(np.float64), upper, rtol=0, atol=_ASYMMETRY * scale, equal_nan=True)
    if not close.all():
        row, column = divmod(int(triangles(len(matrix))[0][close.argmin()]), len(matrix))
        raise InputError(
            f"the matrix is not symmetric: row {row + 1}, column {column + 1} holds {matrix[row, column]:g}, and its "
            f"mirror image {matrix[column, row]:g}. Give both triangles the same values, or leave one empty."
        )
    return lower, "both"


def is_connectome(matrix: Numbers) -> bool:
    """Whether a square array has edges that `matrix_edges` accepts."""
    try:
        return bool(matrix_edges(matrix)[1])
    except InputError:
        return False


def odd_triangles(filled: Mapping[Place, Filled]) -> dict[Place, InputError]:
    """An empty triangle stands for the other one only where it is empty in the whole cohort."""
    usual = mode([which for which in filled.values() if which] or [""])
    fault = "one triangle is empty" if usual == "both" else "a triangle holds values, and is empty in most matrices"
    error = InputError(f"{fault}. Fill both triangles in every matrix, or the same one in all.")
    return {place: error for place, which in filled.items() if which not in ("", usual)}


def alignment(labels: Sequence[str], wanted: Sequence[str]) -> tuple[int, ...]:
    """The position in `labels` of each wanted label. It is empty unless they are the same distinct labels."""
    position = {label: place for place, label in enumerate(labels)}
    same = len(position) == len(labels) == len(wanted) and position.keys() == set(wanted)
    return tuple(position[label] for label in wanted) if same else ()


@lru_cache(maxsize=8)
def edge_positions(order: tuple[int, ...]) -> Indices:
    """Where to take each edge from, so that region i becomes the former region `order[i]`."""
    rows, columns = (np.asarray(order)[side] for side in np.tril_indices(len(order), -1))
    high, low = np.maximum(rows, columns), np.minimum(rows, columns)
    return np.asarray(high * (high - 1) // 2 + low)


def from_fisher_z(edges: Numbers) -> Numbers:
    """Converts to r. Inf is kept, so that it is refused later."""
    return np.where(np.isinf(edges), edges, np.tanh(edges))


def are_correlations(edges: Numbers) -> bool:
    return not (np.abs(edges) > 1 + 1e-6).any()


def mean_of_runs(runs: Numbers, *, correlations: bool) -> Numbers:
    """Runs x edges -> edges, each over the runs that have it. Correlations are averaged in Fisher z.

    A run lacks a region whose edges are all 0 or NaN, as pipelines write one that the scan did not cover.
    """
    values = np.arctanh(runs.clip(-_LARGEST_R, _LARGEST_R)) if correlations else runs.copy()
    regions = region_count(runs.shape[1])
    for run in (run for run in values if not run.all()):
        rows, columns = np.divmod(triangles(regions)[0], regions)
        present, known = np.zeros(regions, bool), has_value(run)
        present[rows[known]] = present[columns[known]] = True
        run[~(present[rows] & present[columns])] = np.nan
    with np.errstate(invalid="ignore", over="ignore"):
        mean: Numbers = np.nansum(values, axis=0) / (~np.isnan(values)).sum(axis=0)
    return np.tanh(mean) if correlations else mean
