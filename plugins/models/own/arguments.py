"""How subjects become the arguments of a user's network."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness import Connectomes, Indices, State

from ..networks.scaling import Scaling, over_time
from .options import HELD_BYTES, OwnNetwork

Arguments = tuple[NDArray[Any], ...]
"""Matrices, or edges, or padded time series and their lengths. Subjects are the first axis of each."""


@dataclass(frozen=True, eq=False)
class Preparation:
    """What is estimated from the training subjects."""

    options: OwnNetwork
    scaling: Scaling
    volumes: int
    """Time series are padded to this length, so that no subject's input depends on the others in its batch."""

    @classmethod
    def estimate(cls, options: OwnNetwork, subjects: Connectomes) -> "Preparation":
        if options.input == "timeseries":
            return cls(options, Scaling.estimate(subjects, "raw"), max(map(len, subjects.timeseries)))
        return cls(options, Scaling.estimate(subjects, options.inputs), 0)

    @classmethod
    def restore(cls, options: OwnNetwork, state: State) -> "Preparation":
        return cls(options, Scaling(state["centre"], state["factor"]), int(state["volumes"]))

    def state(self) -> State:
        return {"centre": self.scaling.centre, "factor": self.scaling.factor, "volumes": np.array(self.volumes)}

    def arguments(self, subjects: Connectomes) -> Arguments:
        if self.options.input == "timeseries":
            series = subjects.timeseries
            lengths = np.array([len(one) for one in series], np.int64)
            padded = np.zeros((len(series), max(self.volumes, lengths.max()), subjects.regions), np.float32)
            for row, one in zip(padded, series, strict=True):
                row[: len(one)] = over_time(one, self.options.inputs)
            return padded, lengths
        edges = self.scaling.apply(subjects.edges)
        return (Connectomes.of(edges).matrices if self.options.input == "matrices" else edges,)

    def source(self, subjects: Connectomes, used: Indices) -> Callable[[Indices], Arguments]:
        """A function that gives new arguments for some of the `used` positions in `subjects`."""
        each = self.options.values_per_subject(subjects.regions, subjects.edge_count, self.volumes)
        if 4 * len(used) * each > HELD_BYTES or self._too_long(subjects[used]).any():
            return lambda rows: self.arguments(subjects[rows])
        held, places = self.arguments(subjects[used]), np.zeros(len(subjects), np.intp)
        places[used] = np.arange(len(used))
        return lambda rows: tuple(array.take(places[rows], axis=0) for array in held)

    def chunks(self, subjects: Connectomes) -> Iterator[Indices]:
        """Positions to predict together. A series longer than `volumes` goes alone, or it would lengthen the others."""
        alone, size = self._too_long(subjects), self.options.batch_size
        others = np.flatnonzero(~alone)
        yield from (others[start : start + size] for start in range(0, len(others), size))
        yield from np.flatnonzero(alone)[:, None]

    def _too_long(self, subjects: Connectomes) -> NDArray[np.bool]:
        lengths = [len(one) for one in subjects.timeseries] if self.volumes else [0] * len(subjects)
        return np.array(lengths) > self.volumes
