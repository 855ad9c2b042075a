"""An architecture's compiled programs. Folds, members and trials share them, and hold their own weights."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .backend import Compiled, Tensor, ops
from .layers import Layers
from .learner import TrainingRun
from .loops import scan
from .network import Network
from .updates import SLOTS, Batch, Hyperparameters, Tensors, gradients, updated
from .weights import Weights, initial

_KEPT_ENGINES = 6


class Steps(NamedTuple):
    """What differs between the steps of one call. Each array is steps x members x ..., and may have spare steps."""

    rows: Tensor
    """x batch: positions in the features. A transductive network takes all subjects instead."""
    present: Tensor
    """x batch x 1: 0 where a short batch is padded, and else 1. A member with no subject skips the step."""
    keys: Tensor
    rates: Tensor
    partners: Tensor
    """x batch: the positions of the subjects that mixup blends in."""
    blend: Tensor
    """The partners' share."""


class Engine:
    """A state holds the weights and the optimiser's variables by name, each with the members as its first axis."""

    def __init__(self, network: Network, features: int, widths: tuple[int, ...], device: str) -> None:
        self._network, self._widths, self._device = network, widths, device
        self.weights = network.weights(features, sum(widths))
        self._train, self._outputs = Compiled(self._steps), Compiled(self._forward)

    def state(self, weights: Weights) -> Tensors:
        """The `weights` on the device. The optimiser's variables that they lack start at zero."""
        state = {name: ops.convert_to_tensor(array) for name, array in weights.items()}
        for weight in self.weights:
            for slot in SLOTS[self._network.optimizer] if weight.learned else ():
                if f"{weight.name}/{slot}" not in state:
                    state[f"{weight.name}/{slot}"] = ops.convert_to_tensor(np.zeros_like(weights[weight.name]))
        return state

    def initial(self, runs: Sequence[TrainingRun]) -> Weights:
        """New weights for each run's members, one run after another."""
        drawn = [initial(self.weights, self._network.ensemble, run.generator()) for run in runs]
        return {name: np.concatenate([one[name] for one in drawn]) for name in drawn[0]} if drawn[1:] else drawn[0]

    def weights_of(self, state: Tensors) -> Tensors:
        return {weight.name: state[weight.name] for weight in self.weights}

    def train(
        self,
        state: Tensors,
        features: Sequence[Tensor],
        observed: Tensor,
        steps: Steps,
        count: int,
        hyperparameters: Hyperparameters,
    ) -> tuple[Tensors, Tensor]:
        """The state after `count` steps, and 2 x members: the sum of the loss over subjects, and their number.

        `observed` is runs x subjects x outputs. The call does not wait for the device.
        """
        arguments = tuple(features), observed, tuple(steps), np.array(count, np.int32), tuple(hyperparameters)
        total, state = self._train(state, *arguments)
        return state, total

    def outputs(self, state: Tensors, features: Sequence[Tensor]) -> Tensor:
        """Members x subjects x outputs, without dropout. Features that all members share have 1 for the first."""
        return self._outputs(self.weights_of(state), tuple(features))

    def _forward(self, weights: Tensors, features: Sequence[Tensor]) -> Tensor:
        return self._network.forward(Layers(self._network, self._device, weights), *features)

    def _steps(
        self,
        start: Tensors,
        features: Sequence[Tensor],
        observed: Tensor,
        steps: Sequence[Tensor],
        count: Tensor,
        numbers: Sequence[Tensor],
    ) -> Any:
        network, hyperparameters, runs = self._network, Hyperparameters(*numbers), observed.shape[0]

        def step(carried: tuple[Tensor, Tensors], planned: Sequence[Tensor]) -> tuple[Any, list[Tensor]]:
            (total, state), batch = carried, self._batch(features, observed, Steps(*planned))
            loss, found = gradients(network, self._device, self.weights_of(state), self._widths, batch, hyperparameters)
            after, subjects = dict(state), ops.sum(batch.present, axis=(1, 2))
            for weight in self.weights:
                by_member = (-1, *[1] * len(weight.shape))
                rate = ops.reshape(batch.rate, by_member)
                for name, value in updated(network, weight, state, found[weight.name], rate, hyperparameters).items():
                    # Only runs of different lengths have empty steps.
                    after[name] = (
                        ops.where(ops.reshape(subjects, by_member) > 0, value, state[name]) if runs > 1 else value
                    )
            return (total + ops.stack([loss * subjects, subjects]), after), []

        return scan(step, (ops.zeros((2, runs * network.ensemble)), dict(start)), tuple(steps), [], count)[0]

    def _batch(self, features: Sequence[Tensor], observed: Tensor, step: Steps) -> Batch:
        network, (runs, subjects, outputs) = self._network, observed.shape
        if network.traits.transductive:
            return Batch(features, ops.repeat(observed, network.ensemble, axis=0), step.present, step.keys, step.rates)
        starts = np.repeat(np.arange(runs, dtype=np.int32) * subjects, network.ensemble)[:, None]

        def taken(rows: Tensor) -> list[Tensor]:
            targets = ops.take(ops.reshape(observed, (-1, outputs)), rows + starts, axis=0)
            return [*(ops.take(x, rows, axis=0) for x in features), targets]

        arrays = taken(step.rows)
        if network.uses_mixup:
            arrays = [
                own + ops.reshape(step.blend, (-1, *[1] * (own.ndim - 1))) * (partner - own)
                for own, partner in zip(arrays, taken(step.partners), strict=True)
            ]
        return Batch(arrays[:-1], arrays[-1], step.present, step.keys, step.rates)


_engines: dict[Hashable, Engine] = {}


def engine_for(network: Network, features: int, widths: tuple[int, ...], device: str) -> Engine:
    """A recently used engine of this architecture, or else a new one."""
    key = network.architecture, features, widths, device
    engine = _engines.pop(key, None) or Engine(network, features, widths, device)
    while len(_engines) >= _KEPT_ENGINES:
        del _engines[next(iter(_engines))]
    _engines[key] = engine
    return engine
