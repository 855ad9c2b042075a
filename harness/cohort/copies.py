"""Finds connectomes that are copies of each other, or nearly so: overlapping windows, or one scan processed twice.

Subjects are compared by the correlation of a sample of their edges, each standardised over the cohort.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..interface.arrays import Edges, Indices
from .groups import link, link_pairs

_RELATIVES, _VERY_ALIKE = 0.52, 0.9
"""Correlations between two subjects."""
_FEWEST_EDGES = 10
"""With fewer, strangers can agree as well as any copy that is not exact."""
_MAX_ALIKE = 10
"""More subjects than this who are merely alike are a site or a diagnosis, and not one person."""
_MANY = 0.2
"""Where this share of a cohort has near copies, it holds repeats, and whoever is more alike than chance is one too."""
_ROUNDING = 0.02
"""Copies differ by less than this share of the differences between subjects."""
_FALSE_ALARMS = 0.001
"""The chance that any two strangers of a cohort pass for near copies."""
_STRONGEST, _REFERENCES = 10, 256
_LEAF, _TREES = 256, 24
_BLOCK = 512
_SMALL_COHORT = 3_000


@dataclass(frozen=True, eq=False)
class Copies:
    """Each array numbers the subjects, and gives one number to those who belong together."""

    same: Indices
    """Equal, but for rounding."""
    near: Indices
    """Far more alike than chance allows. It includes `same`."""


def find_copies(sampled: Edges, digests: NDArray[np.bytes_]) -> Copies:
    """From subjects x some edges, NaN where missing, and a digest of each subject's whole connectome."""
    exact = link([np.unique(digests, return_inverse=True)[1]], len(digests))
    if sampled.shape[1] < _FEWEST_EDGES:
        return Copies(exact, exact)
    centred = centred_edges(sampled[np.unique(exact, return_index=True)[1]])
    unit = _unit_vectors(centred)
    # Well beyond what relatives reach in a sample of this many edges.
    beyond_relatives = math.tanh(math.atanh(_RELATIVES) + 5.5 / math.sqrt(unit.shape[1]))
    # Most small cohorts have no such pair, and are spared the import of scipy.
    if len(unit) <= _SMALL_COHORT and np.tril(unit @ unit.T, -1).max() < beyond_relatives:
        return Copies(exact, exact)
    chance = _chance(unit)
    found = _linked(centred, unit, np.maximum(chance, beyond_relatives))
    if np.mean(np.bincount(found.near)[found.near] > 1) > _MANY and chance.min() < beyond_relatives:
        found = _linked(centred, unit, chance)
    return Copies(found.same[exact], found.near[exact])


def in_any_view(found: Iterable[Copies], subjects: int) -> Copies:
    """Joins the copies that were `found` in each view of the same subjects."""
    views = list(found)
    return Copies(link([one.same for one in views], subjects), link([one.near for one in views], subjects))


def _linked(centred: Edges, unit: Edges, least: Edges) -> Copies:
    """`least` has, for each subject, the correlation that a near copy must reach."""
    tolerance = _ROUNDING**2 * np.median(np.vecdot(centred, centred))
    alike = very_alike = same = np.arange(len(unit))
    for one, other, r in _similar_pairs(unit, least):
        alike = link_pairs(alike, one, other)
        very_alike = link_pairs(very_alike, one[r >= _VERY_ALIKE], other[r >= _VERY_ALIKE])
        one, other = one[r >= 0.999], other[r >= 0.999]
        equal = np.square(centred[one] - centred[other]).sum(axis=1) <= tolerance
        same = link_pairs(same, one[equal], other[equal])
    few = np.bincount(alike)[alike] <= _MAX_ALIKE
    return Copies(same, link([np.where(few, alike, -1), very_alike], len(unit)))


def centred_edges(sampled: Edges) -> Edges:
    """Less their mean over subjects, and scaled so that no square overflows. A missing edge is the mean."""
    known = ~np.isnan(sampled)
    values = np.where(known, sampled, 0)
    values /= max(values.max(), -values.min(), 1e-30)
    values -= (values.sum(axis=0, dtype=float) / np.maximum(known.sum(axis=0), 1)).astype(np.float32)
    values *= known
    return values


def _unit_vectors(centred: Edges) -> Edges:
    """Their products are the correlations between subjects."""
    # Clipped, or two subjects with a huge value in one edge would look alike.
    unit = np.clip(centred / np.maximum(centred.std(axis=0), 1e-12), -3, 3)
    unit = _evened(unit - unit.mean(axis=1, keepdims=True))
    unit /= np.maximum(np.linalg.norm(unit, axis=1, keepdims=True), 1e-12)
    return unit


def _evened(values: Edges) -> Edges:
    """With the few strongest principal components no stronger than the next, or they would make strangers alike."""
    count, edges = values.shape
    strongest = min(_STRONGEST, count // 10, edges // 10)
    some = values[:: math.ceil(count / 2000)]
    variances, axes = np.linalg.eigh(some.T @ some)
    variances, axes = np.maximum(variances[-strongest - 1 :], 1e-6 * variances[-1] + 1e-12), axes[:, -strongest - 1 :]
    evened: Edges = values - (values @ axes * (1 - np.sqrt(variances[0] / variances))) @ axes.T
    return evened


def _chance(unit: Edges) -> Edges:
    """For each subject, a correlation that no stranger would reach.

    Edges vary together, so strangers correlate as if there were fewer. A subject's median correlation with the others
    tells how many, since in m dimensions its square is about 0.455 / (m - 1.3).
    """
    from scipy.special import betaincinv

    count, edges = unit.shape
    references = unit[np.random.default_rng(0).permutation(count)[:_REFERENCES]]
    blocks = np.array_split(unit, math.ceil(count / _BLOCK))
    squares = np.concatenate([np.median(np.square(block @ references.T), axis=1) for block in blocks])
    dimensions = np.minimum(1.3 + 0.455 / np.maximum(squares, max(np.median(squares), 1e-9)), max(edges - 1, 1.3))
    grid = np.geomspace(1.3, max(edges, 2), 64)
    limits = np.sqrt(1 - betaincinv((grid - 1) / 2, 0.5, 4 * _FALSE_ALARMS / count**2))
    # However few the dimensions seem, only a copy agrees this well.
    return np.asarray(np.minimum(np.interp(dimensions, grid, limits), 0.99999), np.float32)


def _similar_pairs(unit: Edges, least: Edges) -> Iterator[tuple[Indices, Indices, Edges]]:
    """Pairs whose correlation reaches the `least` of both, with that correlation, in batches."""
    found: list[tuple[Indices, Indices, Edges]] = []
    waiting = 0
    for rows in _neighbourhoods(unit):
        vectors, bounds = unit[rows], least[rows]
        for start in range(0, len(rows), _BLOCK):
            r = vectors[start : start + _BLOCK] @ vectors[start:].T
            np.fill_diagonal(r, 0)
            if r.max() < bounds.min():
                continue
            one, other = np.nonzero(r >= np.maximum(bounds[start : start + _BLOCK, None], bounds[start:]))
            found.append((rows[start + one], rows[start + other], r[one, other]))
            if (waiting := waiting + len(one)) > len(unit):
                yield _joined(found)
                found, waiting = [], 0
    yield from [_joined(found)] if waiting else []


def _joined(parts: list[tuple[Indices, Indices, Edges]]) -> tuple[Indices, Indices, Edges]:
    one, other, r = map(np.concatenate, zip(*parts, strict=True))
    return one, other, r


def _neighbourhoods(unit: Edges) -> Iterator[Indices]:
    """Sets of subjects within which all pairs are compared: the whole of a small cohort, or else small cells.

    Random planes cut a large cohort into cells, many times over, so that the work grows with the number of subjects
    and not with its square. Vectors that are close seldom part at every cut (Dasgupta and Freund, 2008).
    """
    count, random = len(unit), np.random.default_rng(0)
    if count <= 2 * _LEAF * _TREES:
        yield np.arange(count)
        return
    for _ in range(_TREES):
        cells = [np.arange(count)]
        for sides in random.standard_normal((math.ceil(math.log2(count / _LEAF)), unit.shape[1]), np.float32) @ unit.T:
            ordered = (cell[sides[cell].argpartition(len(cell) // 2)] for cell in cells)
            cells = [half for cell in ordered for half in (cell[: len(cell) // 2], cell[len(cell) // 2 :])]
        yield from cells
