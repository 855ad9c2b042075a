"""How connectomes become the arrays that a batched network reads."""

import math
from dataclasses import dataclass

import numpy as np

from harness import Connectomes, Edges, State, Training

from .network import BatchedNetwork
from .scaling import Scaling


@dataclass(frozen=True, eq=False)
class Inputs:
    network: BatchedNetwork
    scaling: Scaling
    width: int
    """The number of a subject's edges or other features, as `Network.weights` takes it."""

    @classmethod
    def estimate(cls, network: BatchedNetwork, training: Training) -> "Inputs":
        connectomes = training.connectomes[training.final]
        return cls(network, Scaling.estimate(connectomes, network.inputs), connectomes.edge_count)

    @classmethod
    def restore(cls, network: BatchedNetwork, state: State, regions: int) -> "Inputs":
        width = math.comb(regions, 2) if regions else len(state["centre"])
        return cls(network, Scaling(state["centre"], state["factor"]), width)

    def state(self) -> State:
        return {"centre": self.scaling.centre, "factor": self.scaling.factor}

    def arrays(self, connectomes: Connectomes, rows: int) -> tuple[Edges, ...]:
        """The arguments of `Network.forward`, with subjects first, padded with zeros to this many `rows`."""
        features = np.zeros((rows, *self.network.features(connectomes[:0]).shape[1:]), np.float32)
        for part in connectomes.chunks():
            scaled = Connectomes.of(self.scaling.apply(connectomes[part].edges))
            features[part.start : part.start + len(scaled)] = self.network.features(scaled)
        return (features,)
