"""Writes each view's clean arrays to files, which all the workers on a machine map into memory and so share."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from ..interface.arrays import Edges, Indices
from ..interface.connectomes import Connectomes
from ..interface.digests import digest
from .edges import CleanEdges
from .loading import LoadedView
from .sample_view import SampleView
from .series import CleanSeries

Sources = tuple[tuple[str, str], ...]
"""The dataset and view of each part of a file."""


@dataclass(frozen=True, eq=False)
class MappedView:
    """Where a worker finds a benchmark's subjects in one view."""

    name: str
    edges: Path
    rows: Indices
    features: bool
    series: Path | None = None
    """All subjects' volumes, one below the other."""
    lengths: Path | None = None
    """The number of volumes for each row of `edges`."""

    @cached_property
    def key(self) -> str:
        return digest(str(self.edges), self.rows, str(self.series))

    def open(self) -> Connectomes:
        series = None
        if self.series and self.lengths:
            series = np.split(np.asarray(np.load(self.series, mmap_mode="r")), np.cumsum(np.load(self.lengths))[:-1])
        return Connectomes.of(np.load(self.edges, mmap_mode="r"), self.rows, timeseries=series, features=self.features)


class ViewFiles:
    """A file is written when it is first needed, and holds the subjects of every benchmark that uses its view."""

    def __init__(self, loaded: Mapping[str, Mapping[str, LoadedView]], views: Iterable[SampleView]) -> None:
        self._rows: dict[Sources, list[Indices]] = {}
        self._edges: dict[Sources, list[CleanEdges]] = {}
        self._series: dict[Sources, list[CleanSeries]] = {}
        self._mapped: dict[tuple[SampleView, bool], MappedView] = {}
        for view in views:
            parts = [loaded[dataset][name] for dataset, name in view.sources]
            self._edges[view.sources] = [
                one.edges.with_regions(kept) for one, kept in zip(parts, view.kept, strict=True)
            ]
            self._series[view.sources] = [part.series for part in parts if part.series]
            held = self._rows.get(view.sources, view.rows)
            self._rows[view.sources] = [np.union1d(*pair) for pair in zip(held, view.rows, strict=True)]

    def mapped(self, view: SampleView, folder: Path, *, timeseries: bool = False) -> MappedView:
        if (view, timeseries) not in self._mapped:
            self._mapped[view, timeseries] = self._map(view, folder, timeseries)
        return self._mapped[view, timeseries]

    def _map(self, view: SampleView, folder: Path, timeseries: bool) -> MappedView:
        held, number = self._rows[view.sources], list(self._rows).index(view.sources)
        edges, series, lengths = (folder / f"{kind}-{number}.npy" for kind in ("edges", "series", "lengths"))
        # Each source is let go once it is written, so that the cohort is held once.
        if view.sources in self._edges:
            parts = zip(self._edges.pop(view.sources), held, strict=True)
            chunks = (chunk for part, subjects in parts for chunk in part.chunks(subjects))
            _write(edges, (sum(map(len, held)), view.width), chunks)
        if timeseries and view.sources in self._series:
            sources = list(zip(self._series.pop(view.sources), held, view.kept, strict=True))
            np.save(lengths, counts := np.concatenate([part.lengths(subjects) for part, subjects, _ in sources]))
            chunks = (one for part, subjects, kept in sources for one in part.read(subjects, kept))
            _write(series, (int(counts.sum()), view.regions), chunks)
        starts = np.cumsum([0, *map(len, held[:-1])])
        rows = [start + np.searchsorted(all_, ours) for start, all_, ours in zip(starts, held, view.rows, strict=True)]
        mapped = MappedView(view.name, edges, np.concatenate(rows), not view.regions)
        return replace(mapped, series=series, lengths=lengths) if timeseries else mapped


def _write(file: Path, shape: tuple[int, int], chunks: Iterator[Edges]) -> None:
    """Written rather than mapped, so that a full disk is an error and not a crash."""
    with file.open("wb") as stream:
        np.lib.format.write_array_header_1_0(
            stream, {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
        )
        stream.writelines(chunk.data for chunk in chunks)
