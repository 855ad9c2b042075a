"""A network's weights, described without Keras so that they can be counted before any fit."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from harness import Edges

Weights = dict[str, Edges]
"""The arrays by name. Each has the ensemble's members as its first axis."""


@dataclass(frozen=True)
class Weight:
    name: str
    shape: tuple[int, ...]
    fans: int = 0
    """Fan in plus fan out, for a kernel, which starts Glorot uniform. Any other weight starts at `start`."""
    start: float = 0
    penalised: bool = False
    """Whether `l2` applies."""
    learned: bool = True
    """False for batch norm's moving statistics."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def dense(name: str, inputs: int, units: int, penalised: bool = False) -> list[Weight]:
    return [Weight(f"{name}.kernel", (inputs, units), inputs + units, penalised=penalised), bias(name, units)]


def bias(name: str, units: int) -> Weight:
    return Weight(f"{name}.bias", (units,))


def batch_norm(name: str, units: int) -> list[Weight]:
    return [
        Weight(f"{name}.gamma", (units,), start=1),
        Weight(f"{name}.beta", (units,)),
        Weight(f"{name}.mean", (units,), learned=False),
        Weight(f"{name}.variance", (units,), start=1, learned=False),
    ]


def initial(weights: Iterable[Weight], members: int, generator: np.random.Generator) -> Weights:
    """The starting weights. They are drawn with NumPy, so they are the same on every back end and device."""
    drawn = {}
    for weight in weights:
        shape = (members, *weight.shape)
        if weight.fans:
            drawn[weight.name] = values = generator.random(shape, np.float32)
            values -= 0.5
            values *= 2 * math.sqrt(6 / weight.fans)
        else:
            drawn[weight.name] = np.full(shape, weight.start, np.float32)
    return drawn
