"""The time series that models receive, and the two places where they are collected: a file, or memory."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import BinaryIO, Protocol

import numpy as np

from harness import Edges, check_memory

from .edges import Numbers
from .measures import standardised


def joined_runs(runs: Sequence[Numbers]) -> Edges:
    """One scan's volumes x regions. A single run keeps its values, and several are standardised and joined.

    A region with gaps in a single run, or without signal in all of several runs, is NaN throughout.
    """
    if len(runs) == 1:
        gaps = np.isnan(runs[0]).any(axis=0)
        return np.asarray(np.where(gaps, np.nan, runs[0]) if gaps.any() else runs[0], np.float32)
    parts, signals = zip(*map(standardised, runs), strict=True)
    joined = np.concatenate(parts, dtype=np.float32)
    joined[:, ~np.any(signals, axis=0)] = np.nan
    return joined


class SeriesStore(Protocol):
    def append(self, series: Edges) -> None:
        """Add the next scan's volumes x regions."""

    def clear(self) -> None:
        """Start again from the first scan."""

    def finish(self, order: Sequence[int]) -> Sequence[Edges]:
        """A read-only array for each scan. With an `order`, region i becomes the former region `order[i]`."""


class SeriesInMemory:
    """Holds the arrays that it is given, without copying them."""

    def __init__(self) -> None:
        self.clear()

    def append(self, series: Edges) -> None:
        self._bytes += series.nbytes
        check_memory(self._bytes, "holding the time series in memory", "Use fewer subjects or `volumes`")
        self._series.append(series)

    def clear(self) -> None:
        self._series: list[Edges] = []
        self._bytes = 0

    def finish(self, order: Sequence[int]) -> Sequence[Edges]:
        for row, series in enumerate(self._series):
            self._series[row] = series[:, order] if order else series.view()
            self._series[row].flags.writeable = False
        return self._series


class SeriesFile:
    """Writes the volumes one scan after another. Unlike a writable map, it makes a full disk an error and no crash."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self.clear()

    def append(self, series: Edges) -> None:
        self._stream.write(np.ascontiguousarray(series).data)
        self._lengths.append(len(series))

    def clear(self) -> None:
        self._stream.truncate(self._stream.seek(0))
        self._lengths: list[int] = []

    def finish(self, order: Sequence[int]) -> Sequence[Edges]:
        self._stream.seek(0)
        for length in self._lengths if order else ():
            start = self._stream.tell()
            series = np.frombuffer(self._stream.read(4 * length * len(order)), np.float32).reshape(length, -1)
            self._stream.seek(start)
            self._stream.write(series.take(order, axis=1).data)
        self._stream.flush()
        return map_series(self._stream, self._lengths)


def map_series(stream: BinaryIO, lengths: Sequence[int]) -> list[Edges]:
    """A read-only array for each scan in a `SeriesFile`, given each scan's number of volumes."""
    volumes = np.memmap(stream, np.float32, "r").reshape(sum(lengths), -1)
    return [volumes[start:stop] for start, stop in pairwise(accumulate(lengths, initial=0))]
