"""What the trainer asks of a deep learning library."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from harness import Edges, Indices

from .weights import Weights


@dataclass(frozen=True, eq=False)
class TrainingRun:
    """One ensemble's training on one set of subjects, who are given as positions in `Training.connectomes`."""

    subjects: Indices
    observed: Edges
    """All subjects x outputs, NaN where missing."""
    validation: Indices | None
    seed: tuple[int, ...]

    def generator(self, epoch: int | None = None) -> np.random.Generator:
        """The source of an epoch's random choices, or without one, of the starting weights."""
        return np.random.default_rng([*self.seed, 0 if epoch is None else epoch + 1])


class EpochResult(NamedTuple):
    loss: float
    """The mean over the training subjects and the members."""
    outputs: Edges | None
    """Members x validation subjects x outputs. None where the run has no validation subjects."""


class Session(Protocol):
    """Runs that are being trained together. Each method raises `MemoryError` if the device is full."""

    def train(self, epoch: int) -> None:
        """Trains each run for this epoch, which is counted from 0. It need not wait for the device."""

    def assess(self, weights: Weights) -> Sequence[EpochResult]:
        """For each run: the last epoch's loss, and the outputs of these `weights`, which are laid out as `read`'s."""

    def read(self, with_optimizer: bool = False) -> Weights:
        """The weights as they are now, which later epochs do not change. They may stay on the device."""


class Learner(Protocol):
    @property
    def at_once(self) -> int:
        """How many runs one session can hold."""

    def start(self, runs: Sequence[TrainingRun], resumed: Weights | None) -> Session:
        """Starts from new weights, or from what `read(with_optimizer=True)` gave for the same runs."""
