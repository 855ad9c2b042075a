"""An ensemble's weights on a device, and its compiled programs. Folds, members and trials share them."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from harness import Edges

from .backend import Compiled, Tensor, keras, ops
from .layers import Layers
from .loops import scan
from .network import Network
from .updates import SLOTS, Batch, Hyperparameters, Tensors, gradients, updated
from .weights import Weights

_KEPT_ENGINES = 6
_KEPT_VALUES = 50_000_000


class Steps(NamedTuple):
    """What differs between the steps of one call. Each array may be padded beyond `count`."""

    count: Tensor
    rows: Tensor
    """Steps x members x batch: positions in the features. A transductive network takes all subjects instead."""
    present: Tensor
    """Steps x batch x 1: 0 where a short batch is padded, and else 1."""
    keys: Tensor
    rates: Tensor


class Engine:
    def __init__(self, network: Network, features: int, widths: tuple[int, ...], device: str) -> None:
        self._network, self._widths, self._device = network, widths, device
        self.weights = network.weights(features, sum(widths))
        shapes = {weight.name: weight.shape for weight in self.weights}
        for slot in SLOTS[network.optimizer]:
            shapes |= {f"{weight.name}/{slot}": weight.shape for weight in self.weights if weight.learned}
        self._variables = {
            name: keras.Variable("zeros", (network.ensemble, *shape), "float32", trainable=False)
            for name, shape in shapes.items()
        }
        self.size = network.ensemble * sum(int(np.prod(shape)) for shape in shapes.values())
        variables = list(self._variables.values())
        self._train = Compiled(self._steps, variables)
        self._outputs = Compiled(self._forward, variables[: len(self.weights)])

    def load(self, state: Weights) -> None:
        """Set the weights and the optimiser's variables. Those that `state` lacks start at zero."""
        for name, variable in self._variables.items():
            variable.assign(state[name] if name in state else ops.zeros(variable.shape))

    def read(self, with_optimizer: bool = False) -> Weights:
        names = self._variables if with_optimizer else [weight.name for weight in self.weights]
        return {name: ops.convert_to_numpy(self._variables[name]) for name in names}

    def train(
        self, features: Sequence[Tensor], observed: Tensor, steps: Steps, hyperparameters: Hyperparameters
    ) -> float:
        """Runs the steps, and returns the sum over their subjects of the loss."""
        return float(self._train(tuple(features), observed, tuple(steps), tuple(hyperparameters)))

    def outputs(self, *features: Tensor) -> Edges:
        """The outputs without dropout, as members x subjects x outputs."""
        return np.asarray(self._outputs(*features))

    def _forward(self, first: Tensor, *others: Tensor) -> Tensor:
        weights = {weight.name: ops.copy(self._variables[weight.name].value) for weight in self.weights}
        return self._network.forward(Layers(self._network, self._device, weights), first[None], *others)

    def _steps(
        self, features: Sequence[Tensor], observed: Tensor, plan: Sequence[Tensor], numbers: Sequence[Tensor]
    ) -> Tensor:
        network, steps, hyperparameters = self._network, Steps(*plan), Hyperparameters(*numbers)

        def step(carried: tuple[Tensor, Tensors], planned: Sequence[Tensor]) -> tuple[Any, list[Tensor]]:
            (total, state), (rows, *rest) = carried, planned
            if network.traits.transductive:
                inputs, targets = [features[0][None], *features[1:]], observed[None]
            else:
                *inputs, targets = (ops.take(x, rows, axis=0) for x in (*features, observed))
            batch = Batch(inputs, targets, *rest)
            weights = {weight.name: state[weight.name] for weight in self.weights}
            loss, found = gradients(network, self._device, weights, self._widths, batch, hyperparameters)
            after = dict(state)
            for weight in self.weights:
                after |= updated(network, weight, state, found[weight.name], batch.rate, hyperparameters)
            return (total + loss * ops.sum(batch.present), after), []

        start = ops.zeros(()), {name: ops.copy(variable.value) for name, variable in self._variables.items()}
        (total, state), _ = scan(step, start, steps[1:], [], steps.count)
        for name, variable in self._variables.items():
            variable.assign(state[name])
        return total


_engines: dict[Hashable, Engine] = {}


def engine_for(network: Network, features: int, widths: tuple[int, ...], device: str) -> Engine:
    """A recently used engine of this architecture, or else a new one. Load weights into it before using it."""
    key = network.architecture, features, widths, device
    engine = _engines.pop(key, None)
    while len(_engines) >= _KEPT_ENGINES or sum(other.size for other in _engines.values()) > _KEPT_VALUES:
        del _engines[next(iter(_engines))]
    _engines[key] = engine or Engine(network, features, widths, device)
    return _engines[key]
