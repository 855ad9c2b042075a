"""One file of clean float32 edges per cohort, which all workers map into memory."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..cohort.edges import CleanEdges
from ..cohort.sample import Sample
from ..interface.arrays import Indices


class EdgeFiles:
    """A file is written when first needed, and holds the subjects of every sample of its datasets."""

    def __init__(self, sources: Mapping[str, CleanEdges], samples: Iterable[Sample]) -> None:
        self._rows: dict[tuple[str, ...], list[Indices]] = {}
        self._sources: dict[tuple[str, ...], list[CleanEdges]] = {}
        for sample in samples:
            self._sources[sample.datasets] = [
                replace(sources[name], regions=sample.kept_regions) for name in sample.datasets
            ]
            held = self._rows.get(sample.datasets, sample.rows)
            self._rows[sample.datasets] = [np.union1d(*pair) for pair in zip(held, sample.rows, strict=True)]
        self._files: dict[tuple[str, ...], Path] = {}

    def locate(self, sample: Sample, folder: Path) -> tuple[Path, Indices]:
        """The file, and the sample's rows in it."""
        held = self._rows[sample.datasets]
        if sample.datasets not in self._files:
            file = folder / f"edges-{len(self._files)}.npy"
            # The source is let go, so that the cohort is held once.
            _write(file, self._sources.pop(sample.datasets), held)
            self._files[sample.datasets] = file
        starts = np.cumsum([0, *map(len, held[:-1])])
        rows = [
            start + np.searchsorted(all_, ours) for start, all_, ours in zip(starts, held, sample.rows, strict=True)
        ]
        return self._files[sample.datasets], np.concatenate(rows)


def _write(file: Path, sources: list[CleanEdges], rows: list[Indices]) -> None:
    """Written rather than mapped, so that a full disk is an error and not a crash."""
    shape = sum(map(len, rows)), sources[0].edge_count
    with file.open("wb") as stream:
        np.lib.format.write_array_header_1_0(
            stream, {"descr": np.dtype(np.float32).str, "fortran_order": False, "shape": shape}
        )
        for source, subjects in zip(sources, rows, strict=True):
            stream.writelines(chunk.data for chunk in source.chunks(subjects))
