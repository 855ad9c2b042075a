"""A network's weights, described without Keras so that they can be counted before any fit."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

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
    """False for batch norm's moving statistics, and for an orthonormal weight."""
    gain: float = 1
    """The factor of a kernel's starting values."""
    orthonormal: bool = False
    """Whether it is fixed random rows of length 1, at right angles to each other."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


def dense(name: str, inputs: int, units: int, penalised: bool = False, gain: float = 1) -> list[Weight]:
    kernel = Weight(f"{name}.kernel", (inputs, units), inputs + units, penalised=penalised, gain=gain)
    return [kernel, bias(name, units)]


def transposed_dense(name: str, inputs: int, units: int, gain: float) -> list[Weight]:
    """On a CPU, the gradient of a kernel with many inputs and few units is up to three times as fast this way round."""
    return [Weight(f"{name}.transposed", (units, inputs), inputs + units, gain=gain), bias(name, units)]


def bias(name: str, units: int) -> Weight:
    return Weight(f"{name}.bias", (units,))


def layer_norm(name: str, units: int) -> list[Weight]:
    return [Weight(f"{name}.gamma", (units,), start=1), Weight(f"{name}.beta", (units,))]


def batch_norm(name: str, units: int) -> list[Weight]:
    return [
        *layer_norm(name, units),
        Weight(f"{name}.mean", (units,), learned=False),
        Weight(f"{name}.variance", (units,), start=1, learned=False),
    ]


def with_penalty(weights: list[Weight], layer: int) -> list[Weight]:
    """The same weights, with `l2` applying to the kernel of this `layer`, which is counted from 1."""
    chosen = [weight for weight in weights if weight.fans][layer - 1 : layer]
    return [replace(weight, penalised=weight in chosen) for weight in weights]


def initial(weights: Iterable[Weight], members: int, generator: np.random.Generator) -> Weights:
    """The starting weights. They are drawn with NumPy, so they are the same on every back end and device."""
    drawn = {}
    for weight in weights:
        shape = (members, *weight.shape)
        if weight.fans:
            drawn[weight.name] = values = generator.random(shape, np.float32)
            values -= 0.5
            values *= 2 * weight.gain * math.sqrt(6 / weight.fans)
        elif weight.orthonormal:
            columns = np.linalg.qr(generator.standard_normal(shape).mT).Q
            drawn[weight.name] = np.ascontiguousarray(columns.mT, np.float32)
        else:
            drawn[weight.name] = np.full(shape, weight.start, np.float32)
    return drawn
