"""Trains runs together, as members of one program, and waits for the device once in each epoch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from harness import Edges

from .backend import Tensor, memory_errors, ops
from .engine import Engine, Steps
from .learner import EpochResult, TrainingRun
from .network import Network
from .updates import Hyperparameters, Tensors
from .weights import Weights


class Feed(Protocol):
    """Supplies the subjects of a session's runs."""

    @property
    def features(self) -> Sequence[Tensor]: ...

    @property
    def observed(self) -> Tensor:
        """Runs x subjects x outputs."""

    def calls(self, epoch: int) -> Iterator[tuple[Steps, int]]:
        """The steps of an epoch, and their number, for each call of the compiled program."""

    def validate(self, state: Tensors) -> list[Edges]:
        """For each run: members x its validation subjects x outputs."""


@dataclass
class EngineSession:
    network: Network
    engine: Engine
    runs: Sequence[TrainingRun]
    feed: Feed
    state: Tensors

    def __post_init__(self) -> None:
        self._hyperparameters = Hyperparameters(*map(ops.convert_to_tensor, Hyperparameters.of(self.network)))
        self._totals: list[Tensor] = []

    def train(self, epoch: int) -> None:
        feed, self._totals = self.feed, []
        with memory_errors():
            for steps, count in feed.calls(epoch):
                self.state, total = self.engine.train(
                    self.state, feed.features, feed.observed, steps, count, self._hyperparameters
                )
                self._totals.append(total)

    def assess(self, weights: Weights) -> Sequence[EpochResult]:
        with memory_errors():
            outputs = [None] * len(self.runs) if self.runs[0].validation is None else self.feed.validate(weights)
            sums, counts = np.sum([np.asarray(total) for total in self._totals], axis=0).reshape(2, len(self.runs), -1)
        return [EpochResult(*each) for each in zip((sums / counts).mean(axis=1).tolist(), outputs, strict=True)]

    def read(self, with_optimizer: bool = False) -> Weights:
        return self.state if with_optimizer else self.engine.weights_of(self.state)
