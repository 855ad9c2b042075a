"""One step of training, as a pure function: the loss, its gradient and the optimiser's update.

Keras's optimisers hold their hyperparameters as constants, which would compile a program for each trial of a search.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .backend import Tensor, ops
from .layers import Layers
from .network import Network
from .noise import Dropout
from .schedule import ADAM_BETA
from .weights import Weight

Tensors = dict[str, Tensor]

SLOTS = {"sgd": ("velocity",), "adam": ("velocity", "square")}
_ADAM_EPSILON = 1e-7


class Hyperparameters(NamedTuple):
    """The numbers that a search varies. They are inputs of a compiled program, so trials can share it."""

    dropout_threshold: Tensor
    dropout_gain: Tensor
    momentum: Tensor
    l2: Tensor
    weight_decay: Tensor

    @classmethod
    def of(cls, network: Network) -> "Hyperparameters":
        numbers = 1 / (1 - network.dropout), network.momentum, network.l2, network.weight_decay
        return cls(np.array(int(network.dropout * 2**32), np.uint32), *(np.array(x, np.float32) for x in numbers))


class Batch(NamedTuple):
    features: Sequence[Tensor]
    observed: Tensor
    """Members x subjects x outputs, NaN where missing."""
    present: Tensor
    """Members x subjects x 1: 0 where a short batch is padded."""
    key: Tensor
    rate: Tensor
    """Each member has one key and one rate."""


def loss(outputs: Tensor, observed: Tensor, present: Tensor, widths: Sequence[int]) -> Tensor:
    """For each member: squared error or cross-entropy, averaged over the subjects' known targets."""
    known = ops.where(ops.isnan(observed), 0.0, present)
    observed = ops.where(ops.isnan(observed), 0.0, observed)
    shares = np.repeat(1 / np.array(widths, np.float32), widths)
    total = ops.sum(ops.square(outputs - observed) * known * (shares == 1).astype(np.float32), axis=(1, 2))
    for width, stop in zip(widths, np.cumsum(widths).tolist(), strict=True):
        if width > 1:
            span = np.s_[:, :, stop - width : stop]
            total -= ops.sum((observed * known)[span] * ops.log_softmax(outputs[span]), axis=(1, 2))
    return total / ops.maximum(ops.sum(known * shares, axis=(1, 2)), 0.5)


def gradients(
    network: Network,
    device: str,
    weights: Tensors,
    widths: Sequence[int],
    batch: Batch,
    hyperparameters: Hyperparameters,
) -> tuple[Tensor, Tensors]:
    """Each member's loss, and each weight's gradient. A moving statistic has the batch's value in its place."""
    noise = (
        Dropout(batch.key, hyperparameters.dropout_threshold, hyperparameters.dropout_gain) if network.dropout else None
    )

    def objective(weights: Tensors, probe: Tensor) -> Tensor:
        layers = Layers(network, device, weights, noise, batch.present)
        losses = loss(network.forward(layers, *batch.features), batch.observed, batch.present, widths)
        # `ops.grad` returns only gradients, so each other result is made the gradient of something.
        carried = [ops.sum(weights[name] * ops.stop_gradient(seen)) for name, seen in layers.statistics.items()]
        return sum(carried, ops.sum(losses + probe * ops.stop_gradient(losses)))

    found, losses = ops.grad(objective, argnums=(0, 1))(weights, ops.zeros(batch.key.shape))
    return losses, found


def updated(
    network: Network,
    weight: Weight,
    state: Mapping[str, Tensor],
    gradient: Tensor,
    rate: Tensor,
    hyperparameters: Hyperparameters,
) -> Tensors:
    """A weight and its optimiser's slots after one step, as in Keras. Adam's `rate` includes its bias correction."""
    name, value = weight.name, state[weight.name]
    if weight.orthonormal:
        return {}
    if not weight.learned:
        return {name: value + (1 - network.norm_momentum) * (gradient - value)}
    if network.l2 and weight.penalised:
        gradient += 2 * hyperparameters.l2 * value
    if network.weight_decay:
        gradient += hyperparameters.weight_decay * value
    velocity = state[f"{name}/velocity"]
    if network.optimizer == "sgd":
        velocity = hyperparameters.momentum * velocity - rate * gradient
        return {name: value + velocity, f"{name}/velocity": velocity}
    square = state[f"{name}/square"]
    velocity += (1 - hyperparameters.momentum) * (gradient - velocity)
    square += (1 - ADAM_BETA) * (ops.square(gradient) - square)
    value -= rate * velocity / (ops.sqrt(square) + _ADAM_EPSILON)
    return {name: value, f"{name}/velocity": velocity, f"{name}/square": square}
