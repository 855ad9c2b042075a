"""A user's Keras model with its optimiser. Keras's own training step runs it, so it works wherever `fit` would."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from harness import Edges, InputError, untimed

from ..networks.backend import Tensor, keras, memory_errors, on_device, ops
from ..networks.environment import backend_name
from ..networks.schedule import ADAM_BETA
from ..networks.updates import loss
from ..networks.weights import Weights
from .arguments import Arguments
from .member import Blueprint, Update, check_weights
from .source import load

_KEPT_MEMBERS = 8
_members: dict[Hashable, "KerasMember"] = {}


def make_member(blueprint: Blueprint, position: int, seed: int, weights: Weights | None) -> "KerasMember":
    """Compiling often takes longer than training, so runs and folds put their own weights into one compiled model."""
    if (running := keras.backend.backend()) != backend_name():  # A class from a Python session imported Keras first.
        raise InputError(
            f"Keras started on {running}, as ~/.keras/keras.json says, and the results would record {backend_name()}. "
            "Set KERAS_BACKEND to the back end that you want."
        )
    options, shapes = blueprint.options, (blueprint.regions, blueprint.example[0].shape[1:])
    compiled = repr(options.params), options.optimizer, options.momentum, options.weight_decay
    key = load(options.module), compiled, shapes, blueprint.widths, blueprint.device, position
    with on_device(blueprint.device):
        member = _members.pop(key, None) or KerasMember(blueprint, position)
        member.clear_optimizer()
        member.load(weights or _named("network", _built(blueprint, seed).variables))
    # A function from a Python session may read a global variable, which can change while the function does not.
    if isinstance(options.module, str):
        _members[key] = member
    while len(_members) > _KEPT_MEMBERS:
        del _members[next(iter(_members))]
    return member


class KerasMember:
    def __init__(self, blueprint: Blueprint, position: int) -> None:
        options, self._blueprint = blueprint.options, blueprint
        # What a network draws at random and keeps outside its variables is the same in every fit, and once restored.
        self._model = _OwnModel(blueprint, _built(blueprint, position))
        if not self._model.trainable_variables:
            raise InputError(f"{options.name} has no weights to learn. Make its layers in __init__ or build.")
        if options.optimizer == "adam":
            optimizer = keras.optimizers.Adam(beta_1=options.momentum, beta_2=ADAM_BETA)
        else:
            optimizer = keras.optimizers.SGD(momentum=options.momentum)
        optimizer.build(self._model.trainable_variables)
        self._model.compile(optimizer, auto_scale_loss=False)
        self._compiled: set[Hashable] = set()
        self._rate: float | None = None
        self._check_noise()

    def learn(self, updates: Iterable[Update], seed: int) -> float:
        """The seeds of its dropout are among its variables."""
        total = 0.0
        for arguments, observed, rate in updates:
            if rate != self._rate:
                self._model.optimizer.learning_rate = self._rate = rate
            logs = self._run(self._model.train_on_batch, arguments, observed, return_dict=True)
            total += float(logs["loss"]) * len(observed)
        return total

    def outputs(self, arguments: Arguments) -> Edges:
        if arguments[0].shape[1:] == self._blueprint.example[0].shape[1:]:
            outputs = self._run(self._model.predict_on_batch, arguments)
        else:  # A series of another length would be compiled for, and TensorFlow would then hide all lengths.
            with on_device(self._blueprint.device):
                outputs = ops.convert_to_numpy(_apply_now(self._model.network, arguments, training=False))
        self._blueprint.check_outputs(outputs, len(arguments[0]))
        return np.asarray(outputs, np.float32)

    def statistics(self, arguments: Arguments) -> list[Edges]:
        return self._rehearse(arguments)[1:]

    def read(self, with_optimizer: bool) -> Weights:
        slots = self._model.optimizer.variables if with_optimizer else []
        return _named("network", self._model.network.variables) | _named("optimizer", slots)

    def load(self, weights: Weights) -> None:
        variables = self._model.network.variables
        shapes = {f"network.{number}": tuple(one.shape) for number, one in enumerate(variables)}
        check_weights(self._blueprint, shapes, weights)
        for name, variable in zip(shapes, variables, strict=True):
            variable.assign(weights[name])
        for number, slot in enumerate(self._model.optimizer.variables):
            if (saved := weights.get(f"optimizer.{number}")) is not None:
                slot.assign(saved)

    def clear_optimizer(self) -> None:
        for slot in self._model.optimizer.variables:
            slot.assign(np.zeros(slot.shape, slot.dtype))
        self._rate = None

    def _run(self, step: Callable[..., Any], arguments: Arguments, *rest: object, **keywords: object) -> Any:
        """The first call with each shape compiles, and is not timed."""
        kind = step.__name__, arguments[0].shape
        timed = step if kind in self._compiled else untimed(step)
        self._compiled.add(kind)
        with on_device(self._blueprint.device), memory_errors():
            return timed(_narrowed(arguments), *rest, **keywords)

    def _rehearse(self, arguments: Arguments) -> list[Edges]:
        """The outputs in training, and then the statistics that they would leave."""
        network = self._model.network
        kept = [(one, ops.convert_to_numpy(one)) for one in network.non_trainable_variables]
        try:
            with on_device(self._blueprint.device):
                outputs = _apply_now(network, arguments, training=True)
            return [ops.convert_to_numpy(one) for one in (outputs, *network.non_trainable_weights)]
        finally:
            for variable, value in kept:
                variable.assign(value)

    def _check_noise(self) -> None:
        first, second = (self._rehearse(self._blueprint.example)[0] for _ in range(2))
        if not np.allclose(first, second, rtol=1e-4, atol=1e-6, equal_nan=True):
            raise InputError(
                f"{self._blueprint.options.name} draws random numbers that no seed controls, so its results would not "
                "repeat. Make a keras.random.SeedGenerator in __init__, and give it to each draw as `seed`."
            )


class _OwnModel(keras.Model):  # type: ignore[misc]
    """The user's network with our loss. Penalties that its layers declare are added, as Keras adds them."""

    def __init__(self, blueprint: Blueprint, network: Any) -> None:
        super().__init__(name="own", autocast=False)
        self.network, self._blueprint, self.built = network, blueprint, True

    def call(self, arguments: Any, training: bool = False) -> Tensor:
        return _apply(self.network, arguments, training)

    def compute_loss(
        self, x: Any, y: Tensor, y_pred: Tensor, sample_weight: None = None, training: bool = True
    ) -> Tensor:
        self._blueprint.check_outputs(y_pred, y.shape[0])
        own = loss(ops.cast(y_pred, "float32")[None], y[None], 1.0, self._blueprint.widths)[0]
        penalties = [ops.sum(ops.cast(one, "float32")) for one in self.losses]
        if decay := self._blueprint.options.weight_decay:
            penalties += [decay / 2 * ops.sum(ops.square(one)) for one in self.trainable_variables]
        # They add to the gradient, and not to the loss that the curves show.
        return sum((one - ops.stop_gradient(one) for one in penalties), own)


def _built(blueprint: Blueprint, seed: int) -> Any:
    """A new network with all its variables."""
    keras.utils.set_random_seed(seed)
    network = blueprint.make()
    if not isinstance(network, keras.Layer):
        raise InputError(
            f"{blueprint.options.name} gave a {type(network).__name__}, and must give a keras.Model. "
            'For a PyTorch module, write plugin = "torch".'
        )
    blueprint.try_out(lambda example: blueprint.check_outputs(_apply_now(network, example, False), len(example[0])))
    return network


def _apply(network: Any, arguments: Any, training: bool) -> Tensor:
    """A functional model takes its inputs as one list."""
    if isinstance(network, keras.Function) and len(arguments) > 1:
        return network(list(arguments), training=training)
    return network(*arguments, training=training)


def _apply_now(network: Any, arguments: Arguments, training: bool) -> Tensor:
    """Without compiling."""
    return _apply(network, [ops.convert_to_tensor(one) for one in _narrowed(arguments)], training)


def _narrowed(arguments: Arguments) -> Arguments:
    """Lengths are 32-bit on every back end, as `keras.ops.arange` is."""
    return arguments[0], *(lengths.astype(np.int32) for lengths in arguments[1:])


def _named(prefix: str, variables: Iterable[Any]) -> Weights:
    """By position, since Keras numbers its layers' names anew in each process."""
    return {f"{prefix}.{number}": np.array(ops.convert_to_numpy(one)) for number, one in enumerate(variables)}
