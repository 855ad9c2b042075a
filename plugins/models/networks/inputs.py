"""How connectomes become the arrays that a batched network reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from harness import Connectomes, Edges, State, Training

from .network import BatchedNetwork
from .scaling import Scaling, over_time
from .schedule import padded


@dataclass(frozen=True, eq=False)
class Inputs:
    network: BatchedNetwork
    width: int
    """The number of a subject's edges or other features, or of a volume's regions, as `Network.weights` takes it."""
    scaling: Scaling | None = None
    """None for time series, where nothing is estimated across subjects."""
    volumes: int = 0
    """The length that time series are padded to."""

    @classmethod
    def estimate(cls, network: BatchedNetwork, training: Training) -> "Inputs":
        connectomes = training.connectomes[training.final]
        if network.traits.timeseries:
            return cls(network, connectomes.regions).covering(training.connectomes)
        return cls(network, connectomes.edge_count, Scaling.estimate(connectomes, network.inputs, network.unit_edges))

    @classmethod
    def restore(cls, network: BatchedNetwork, state: State, regions: int) -> "Inputs":
        if network.traits.timeseries:
            return cls(network, regions)
        width = math.comb(regions, 2) if regions else len(state["centre"])
        return cls(network, width, Scaling(state["centre"], state["factor"]))

    def state(self) -> State:
        return {"centre": self.scaling.centre, "factor": self.scaling.factor} if self.scaling else {}

    def covering(self, connectomes: Connectomes) -> "Inputs":
        """The same, with room for these subjects' time series."""
        if self.scaling:
            return self
        return replace(self, volumes=max(self.volumes, padded(max(map(len, connectomes.timeseries), default=1))))

    @property
    def widest_layer(self) -> int:
        return self.network.widest_layer(self.width, self.volumes)

    def arrays(self, connectomes: Connectomes, rows: int) -> Sequence[Edges]:
        """The arguments of `Network.forward`, with subjects first, padded with zeros to this many `rows`."""
        if self.scaling is None:
            return self._series(connectomes, rows)
        empty = self.network.arrays(connectomes[:0], connectomes[:0])
        arrays = [np.zeros((rows, *array.shape[1:]), np.float32) for array in empty]
        for part in connectomes.chunks():
            scaled = Connectomes.of(self.scaling.apply(connectomes[part].edges))
            for array, values in zip(arrays, self.network.arrays(scaled, connectomes[part]), strict=True):
                array[part.start : part.start + len(scaled)] = values
        return arrays

    def _series(self, connectomes: Connectomes, rows: int) -> Sequence[Edges]:
        """Subjects x volumes x regions, and subjects x volumes: each volume's share of its subject's mean."""
        volumes = np.zeros((rows, self.volumes, self.width), np.float32)
        shares = np.zeros((rows, self.volumes), np.float32)
        for row, series in enumerate(connectomes.timeseries):
            volumes[row, : len(series)] = over_time(series, self.network.inputs)
            shares[row, : len(series)] = 1 / len(series)
        return volumes, shares
