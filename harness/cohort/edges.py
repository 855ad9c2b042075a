"""A dataset's edges: what is missing, and whose are whose."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..interface.arrays import Edges, Floats, Indices, Mask
from ..interface.faults import InputError, listing

_CHUNK_VALUES = 500_000


@dataclass(frozen=True, eq=False)
class CleanEdges:
    """Some rows of a dataset's array, read with missing edges as 0 and without the dropped regions."""

    source: Edges
    rows: Indices
    regions: Mask
    """Which of the source's regions are kept."""

    @property
    def edge_count(self) -> int:
        return math.comb(int(self.regions.sum()), 2)

    def chunks(self, subjects: Indices | None = None) -> Iterator[Edges]:
        for chunk in self.raw_chunks(subjects):
            chunk[np.isnan(chunk)] = 0
            yield chunk

    def raw_chunks(self, subjects: Indices | None = None) -> Iterator[Edges]:
        """New arrays, small enough for the processor's cache."""
        rows = self.rows if subjects is None else self.rows[subjects]
        kept = (
            None if self.regions.all() else np.outer(self.regions, self.regions)[np.tril_indices(len(self.regions), -1)]
        )
        step = max(1, _CHUNK_VALUES // self.source.shape[1])
        for start in range(0, len(rows), step):
            with np.errstate(over="ignore"):
                chunk = np.asarray(self.source[rows[start : start + step]], np.float32)
            yield np.ascontiguousarray(chunk if kept is None else chunk[:, kept])


@dataclass(frozen=True, eq=False)
class Survey:
    missing: Indices
    """Each subject's count of missing edges."""
    digests: NDArray[np.bytes_]
    """Of each subject's edges, as models see them."""
    sizes: Floats
    """The root mean square of each subject's edges."""
    silent: Mask
    """The regions that have no edge at all in some subject who has at least half of their edges."""

    def typical_size(self, subjects: Indices) -> float:
        return float(np.median(self.sizes[subjects]))


def clean_edges(edges: CleanEdges, subjects: Sequence[str], impute: str) -> tuple[CleanEdges, Survey]:
    found = survey(edges, subjects)
    if impute == "drop-regions" and found.silent.any():
        if (~found.silent).sum() < 3:
            raise InputError('nearly every region is without signal in some subject. Use "zero".', key="impute")
        edges, incomplete = replace(edges, regions=~found.silent), 2 * found.missing > edges.edge_count
        found = survey(edges, subjects)
        found.missing[incomplete] = edges.edge_count
    return edges, found


def survey(edges: CleanEdges, subjects: Sequence[str]) -> Survey:
    regions = int(edges.regions.sum())
    ends = np.tril_indices(regions, -1)
    missing, silent = np.zeros(len(subjects), np.intp), np.zeros(regions, bool)
    digests: list[bytes] = []
    infinite, squares = [], []
    for chunk in edges.raw_chunks():
        for row in np.flatnonzero(~np.isfinite(chunk).all(axis=1)):
            subject, absent = len(digests) + row, np.isnan(chunk[row])
            missing[subject] = absent.sum()
            chunk[row, absent] = 0
            if np.isinf(chunk[row]).any():
                infinite.append(subjects[int(subject)])
            if 2 * missing[subject] <= len(absent):
                silent |= sum(np.bincount(end[absent], minlength=regions) for end in ends) == regions - 1
        missing[len(digests) + np.flatnonzero(~chunk.any(axis=1))] = chunk.shape[1]  # A failed scan, saved as zeros.
        with np.errstate(over="ignore"):
            squares.append(np.vecdot(chunk, chunk))
        digests += map(xxhash.xxh3_128_digest, chunk)
    if infinite:
        raise InputError(
            f"subject {listing(infinite)} has infinite edges off the diagonal. Correct them, or make them NaN."
        )
    return Survey(
        missing, np.array(digests, "S16"), np.sqrt(np.concatenate(squares, dtype=float) / edges.edge_count), silent
    )
