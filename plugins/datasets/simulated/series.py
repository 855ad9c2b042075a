"""Simulated time series, whose true correlation is the subject's matrix."""

from collections.abc import Sequence
from typing import overload

import numpy as np

from harness import Edges, in_threads

from ..reading.measures import estimate_edges
from ..reading.options import Measure

# With the grid of the loadings, this keeps float32 products and their sums exact, so every BLAS gives the same bits.
_GRID = 2**8


class SimulatedSeries(Sequence[Edges]):
    """Each subject's volumes x regions, drawn whenever it is read, so that none is held in memory or on disk.

    `loadings` is subjects x regions x sources. Volumes are independent, so a short scan is the start of a longer one.
    """

    def __init__(self, loadings: Edges, volumes: int, seed: int) -> None:
        self._loadings, self._volumes, self._seed = loadings, volumes, seed

    def __len__(self) -> int:
        return len(self._loadings)

    @overload
    def __getitem__(self, row: int) -> Edges: ...
    @overload
    def __getitem__(self, row: slice) -> list[Edges]: ...
    def __getitem__(self, row: int | slice) -> Edges | list[Edges]:
        if isinstance(row, slice):
            return [self[one] for one in range(len(self))[row]]
        loadings = self._loadings[row]
        regions, sources = loadings.shape
        rng = np.random.default_rng([self._seed, row % len(self)])
        normal = rng.standard_normal((self._volumes, sources + regions), np.float32)
        series: Edges = (np.rint(normal[:, :sources] * _GRID) / _GRID) @ loadings.T
        series += normal[:, sources:] * np.sqrt(1 - np.square(loadings).sum(axis=1))
        series.flags.writeable = False
        return series


def estimate_into(edges: Edges, series: Sequence[Edges], measure: Measure, cores: int) -> None:
    """Replace each row of subjects x edges by its estimate from that subject's series."""

    def estimate(rows: range) -> None:
        for row in rows:
            edges[row] = estimate_edges(series[row], measure)

    rows = range(len(edges))
    list(in_threads(estimate, (rows[start : start + 16] for start in rows[::16]), cores))
