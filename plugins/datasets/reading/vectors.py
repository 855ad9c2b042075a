"""How a vector holds a matrix."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from harness import Indices, InputError, check_shape, region_count

from .edges import Numbers, are_correlations, has_value, is_connectome, triangles
from .options import EdgeOrder, Format


@dataclass(frozen=True)
class Packing:
    """One triangle, with or without the diagonal, or the whole matrix."""

    regions: int
    order: EdgeOrder | Literal["whole"] = "whole"
    diagonal: bool = False

    def __str__(self) -> str:
        diagonal = "with" if self.diagonal else "without"
        return "matrices" if self.order == "whole" else f"vectors in numpy's {self.order} order {diagonal} the diagonal"

    @property
    def is_native(self) -> bool:
        return self.order == "tril" and not self.diagonal

    def edges(self, vectors: Numbers) -> Numbers:
        """The edges in `tril` order, from vectors that lie along the last axis."""
        return vectors if self.is_native else vectors.take(_positions(self)[0], axis=-1)


@lru_cache(maxsize=8)
def _positions(packing: Packing) -> tuple[Indices, Indices]:
    """Where a packed triangle holds each edge, and the diagonal."""
    regions, offset = packing.regions, 0 if packing.diagonal else 1
    cells = np.tril_indices(regions, -offset) if packing.order == "tril" else np.triu_indices(regions, offset)[::-1]
    position = np.zeros((regions, regions), np.intp)
    position[cells] = np.arange(len(cells[0]))
    return position.take(triangles(regions)[0]), position.diagonal().copy()


def likely_regions(length: int) -> int:
    """The regions of a vector of this length, taken as a whole matrix or else a triangle without the diagonal."""
    side = math.isqrt(length)
    return side if side * side == length else region_count(length)


def find_packing(vector: Numbers, form: Format) -> Packing:
    """What the options, the length and the diagonal say of one subject's vector."""
    length, order = len(vector), form.edge_order
    side, most = math.isqrt(length), region_count(length)
    check_shape(1, form.regions or likely_regions(length))
    square, triangular = side * side == length > 1, most * (most - 1) == 2 * length > 2
    if not (square or triangular):
        raise InputError(f"{length:,} values are not the edges of any matrix. Check that none is missing.")
    triangular &= form.regions in (None, most, most - 1)
    if square and form.regions in (None, side) and (not triangular or is_connectome(vector.reshape(side, side))):
        return Packing(side)
    if not triangular:
        raise form.other_regions(f"{length:,} values are the edges of {likely_regions(length)}")
    if order is None:
        raise InputError(
            'required for edge vectors, since a wrong order cannot be seen: "tril" or "triu", as in numpy. nilearn '
            'and MATLAB\'s A(triu(true(n), 1)) give "tril".',
            key="edge_order",
        )
    if form.regions == most - 1 or (form.regions and not form.names):
        return Packing(form.regions, order, diagonal=form.regions < most)
    holds = _holds_diagonal(vector, most - 1, order)
    if form.names:
        if holds:  # One name too many would turn the diagonal into a region.
            raise form.other_regions(f"the vectors hold {most - 1} with a constant diagonal")
    elif holds is None:
        raise undecided_diagonal(most, "the vectors mostly hold one value")
    elif not holds and _holds_diagonal(vector, most - 1, other := "triu" if order == "tril" else "tril"):
        raise InputError(
            f'the vectors hold a constant where "{other}" has the diagonal. Write edge_order = "{other}", or else '
            "set `regions`.",
            key="edge_order",
        )
    return Packing(most - 1, order, diagonal=True) if holds else Packing(most, order)


def undecided_diagonal(regions: int, reason: str) -> InputError:
    return InputError(
        f"{reason}, so a diagonal cannot be told from edges. Write {regions - 1} if it is there, as nilearn leaves "
        f"it, and else {regions}.",
        key="regions",
    )


def _holds_diagonal(vector: Numbers, regions: int, order: EdgeOrder) -> bool | None:
    """Whether the diagonal's places hold one value, or none for a missing region. None if most edges hold it too."""
    first, last = vector.item(0), vector.item(-1)
    if regions < 3 or (first and last and abs(first - last) > 1e-5) or not has_value(vector).any():
        return False
    others, diagonal = map(vector.astype(np.float64).take, _positions(Packing(regions, order, diagonal=True)))
    known = diagonal[has_value(diagonal)]
    if len(known) and not (2 * len(known) > regions and np.allclose(known, known[0], rtol=0, atol=1e-5)):
        return False
    return bool(np.isclose(others, known[0] if len(known) else first, 0, 0, equal_nan=True).mean() < 0.5) or None


def may_hold_variances(vector: Numbers, packing: Packing) -> bool:
    """Whether a vector is also a positive definite matrix of one region fewer, as nilearn's covariances are."""
    edges, places = _positions(Packing(packing.regions - 1, packing.order, diagonal=True))
    diagonal = vector.take(places).astype(np.float64)
    if not np.isfinite(vector).all() or diagonal.mean() < 1.1 * np.abs(vector).mean():
        return False
    if are_correlations(vector) and vector.take(edges).mean() > 0:  # A precision matrix's edges are mostly negative.
        return False
    matrix = np.diag(math.sqrt(2) * diagonal)  # nilearn divides the diagonal by that.
    matrix.flat[triangles(len(matrix))[0]] = vector.take(edges)
    return bool(np.linalg.eigvalsh(matrix)[0] > 0)
