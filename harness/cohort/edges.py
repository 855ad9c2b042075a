"""A dataset's edges, read a few subjects at a time."""

import math
import mmap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import xxhash

from ..interface.arrays import Edges, Indices, Mask
from ..interface.faults import InputError

_CHUNK_VALUES = 500_000


@dataclass(frozen=True, eq=False)
class CleanEdges:
    """Some rows of a dataset's array, read with missing edges as 0 and without the removed regions.

    A table of features has no regions. Its missing values stay NaN, since each fold fills them for itself.
    """

    source: Edges
    rows: Indices
    regions: Mask
    """Which of the source's regions are kept."""
    order: Indices | None = None
    """The positions of the kept regions, where they are read in another order than the source's."""
    _checksums: dict[int, int] = field(default_factory=dict)
    """By row, as first read. The source may be mapped from a file that the user rewrites meanwhile."""

    @property
    def kept(self) -> Indices:
        """The positions of the kept regions, in the order in which they are read."""
        return np.flatnonzero(self.regions) if self.order is None else self.order

    def with_regions(self, kept: Indices) -> "CleanEdges":
        return replace(self, regions=np.isin(np.arange(len(self.regions)), kept), order=kept)

    @property
    def edge_count(self) -> int:
        return math.comb(int(self.regions.sum()), 2) if len(self.regions) else int(self.source.shape[1])

    def chunks(self, subjects: Indices | None = None) -> Iterator[Edges]:
        for chunk in self.raw_chunks(subjects):
            if len(self.regions):
                chunk[np.isnan(chunk)] = 0
            yield chunk

    def raw_chunks(self, subjects: Indices | None = None) -> Iterator[Edges]:
        """New arrays, small enough for the processor's cache."""
        rows = self.rows if subjects is None else self.rows[subjects]
        is_whole = np.array_equal(self.kept, np.arange(len(self.regions)))
        one, other = (self.kept[ends] for ends in np.tril_indices(0 if is_whole else len(self.kept), -1))
        columns = np.maximum(one, other) * (np.maximum(one, other) - 1) // 2 + np.minimum(one, other)
        step = max(1, _CHUNK_VALUES // self.source.shape[1])
        for some in (rows[start : start + step] for start in range(0, len(rows), step)):
            with np.errstate(over="ignore"):
                chunk = np.ascontiguousarray(_read(self.source, some), np.float32)
            checksums = zip(some.tolist(), map(xxhash.xxh3_64_intdigest, chunk), strict=True)
            if any(self._checksums.setdefault(row, checksum) != checksum for row, checksum in checksums):
                raise _changed(self.source)
            yield chunk if is_whole else chunk.take(columns, axis=1)


def _read(source: Edges, rows: Indices) -> Edges:
    """A mapped file is read with plain reads, since touching the map of a file that was cut short ends the process."""
    file = _mapped_file(source)
    if file is None or not isinstance(source, np.memmap):
        return source[rows]
    chunk = np.empty((len(rows), source.shape[1]), source.dtype)
    breaks = np.flatnonzero(np.diff(rows) != 1) + 1
    with file.open("rb") as stream:
        for first, run in zip(rows[[0, *breaks]].tolist(), np.split(chunk, breaks), strict=True):
            stream.seek(source.offset + first * chunk[0].nbytes)
            if stream.readinto(run.view(np.uint8).data) != run.nbytes:
                raise _changed(source)
    return chunk


def _mapped_file(source: Edges) -> Path | None:
    whole = isinstance(source.base, mmap.mmap) and source.flags.c_contiguous and getattr(source, "mode", "") == "r"
    name = getattr(source, "filename", None)
    return Path(name) if whole and name and Path(name).is_file() else None


def _changed(source: Edges) -> InputError:
    name = getattr(source, "filename", None) or "the dataset's array of edges"
    return InputError(f"{name} changed while it was in use, and nothing was fitted to the new values. Run again.")
