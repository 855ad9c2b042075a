"""One pass over a dataset's edges: what is missing, and what tells one connectome from another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..interface.arrays import Edges, Floats, Indices, Mask
from ..interface.faults import InputError, listing
from ..interface.sketches import signed_weights
from .edges import CleanEdges

_SAMPLED_EDGES = 256


@dataclass(frozen=True, eq=False)
class EdgeSummary:
    missing: Indices
    """Each subject's count of missing edges."""
    lacking: Mask
    """Subjects x regions: whether all the region's edges are NaN or exactly 0, as tools write one without signal."""
    gaps: Indices
    """For each edge, how many usable subjects lack it although they have both its regions."""
    digests: NDArray[np.bytes_]
    """Of each subject's edges, as models see them."""
    sizes: Floats
    """The root mean square of each subject's edges, and 0 for features."""
    sampled: Edges
    """Subjects x a few hundred of the edges, the same for all cohorts with as many regions. NaN where missing."""
    sums: Floats
    """A weighted sum of each subject's edges, from which a sketch is made."""

    @property
    def usable(self) -> Mask:
        """Who has at least half of their edges."""
        return 2 * self.missing <= len(self.gaps)

    def typical_size(self, subjects: Indices) -> float:
        return float(np.median(self.sizes[subjects]))


def summarise(edges: CleanEdges, subjects: Sequence[str]) -> EdgeSummary:
    count, regions, size = len(subjects), int(edges.regions.sum()), edges.edge_count
    picked = np.sort(np.random.default_rng(0).choice(size, min(size, _SAMPLED_EDGES), replace=False))
    found = EdgeSummary(
        np.zeros(count, np.intp),
        np.zeros((count, regions), bool),
        np.zeros(size, np.intp),
        np.empty(count, "S16"),
        np.empty(count),
        np.empty((count, len(picked)), np.float32),
        np.zeros(count),
    )
    weights = signed_weights(size)
    one, other = np.tril_indices(regions, -1)
    edges_by_region = (
        np.argsort(np.concatenate([one, other]), kind="stable").reshape(regions, max(regions - 1, 0)) % size
    )
    start, infinite = 0, list[int]()
    for chunk in edges.raw_chunks():
        rows = slice(start, start := start + len(chunk))
        found.sampled[rows] = chunk[:, picked]
        if not regions:
            found.missing[rows] = np.isnan(chunk).sum(axis=1)
            infinite += (rows.start + np.flatnonzero(np.isinf(chunk).any(axis=1))).tolist()
        elif len(odd := np.flatnonzero(~np.isfinite(chunk).all(axis=1) | ((chunk == 0).sum(axis=1) >= regions - 1))):
            values, whose = chunk[odd], rows.start + odd
            blank = np.isnan(values)
            found.lacking[whose] = lacking = (blank | (values == 0)).take(edges_by_region, axis=1).all(axis=2)
            of_lacking = lacking.take(one, axis=1) | lacking.take(other, axis=1)
            found.missing[whose] = missing = (blank | of_lacking).sum(axis=1)
            found.gaps[:] += (blank & ~of_lacking)[2 * missing <= size].sum(axis=0)
            found.sampled[whose] = np.where(of_lacking[:, picked], np.nan, values[:, picked])
            infinite += whose[np.isinf(values).any(axis=1)].tolist()
            chunk[odd] = np.where(blank, 0, values)
        with np.errstate(over="ignore"):
            found.sizes[rows] = np.sqrt(np.vecdot(chunk, chunk) / size) if regions else 0
        found.sums[rows] = np.einsum("se,e->s", chunk, weights) if regions else 0
        found.digests[rows] = list(map(xxhash.xxh3_128_digest, chunk))
    if infinite:
        raise InputError(
            f"subject {listing(subjects[row] for row in infinite)} has infinite "
            f"{'edges off the diagonal' if regions else 'features'}. Correct them, or make them NaN."
        )
    return found
