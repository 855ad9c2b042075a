"""Keras, its devices, and compiled functions, through the part of its interface that every back end has."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

import numpy as np

from harness import Device, InputError, untimed

from . import environment

environment.prepare()

import keras  # noqa: E402
from keras import ops, tree  # noqa: E402

__all__ = ["Compiled", "Tensor", "find_device", "keras", "on_device", "ops", "tree"]

Tensor = Any


def find_device(device: Device) -> str:
    """Start the device that a fit will use, and return "cpu" or "gpu"."""
    if device != "cpu" and any(name.startswith("gpu") for name in keras.distribution.list_devices()):
        return _started("gpu")
    if device == "gpu":
        name = keras.backend.backend()
        raise InputError(
            f"a GPU was requested, but {name} sees no GPU. On a machine with an NVIDIA card and its driver, run "
            f"{environment.INSTALL[name]['gpu']}. Or use --device cpu."
        )
    return _started("cpu")


@cache
def _started(device: str) -> str:
    """A back end sets up its device and its compiler at their first use, which must not count as a model's time."""
    with on_device(device):
        Compiled(lambda square: ops.matmul(square, square))(np.ones((2, 2), np.float32))
    return device


def on_device(device: str) -> AbstractContextManager[object]:
    scope: AbstractContextManager[object] = keras.device(f"{device}:0")
    return scope


class Compiled:
    """A function of tensors that may assign to `variables`. It returns arrays, and is compiled once per shape."""

    def __init__(self, function: Callable[..., Any], variables: Sequence[Any] = ()) -> None:
        self._function, self._variables = function, list(variables)
        self._programs: dict[Hashable, _Program] = {}

    def __call__(self, *arguments: Any) -> Any:
        # Each shape has its own program, since TensorFlow would treat the sizes as unknown after a second shape.
        shapes = tuple(tuple(leaf.shape) for leaf in tree.flatten(arguments))
        if shapes in self._programs:
            return self._programs[shapes].predict_on_batch(arguments)
        return self._first_call(shapes, arguments)

    @untimed
    def _first_call(self, shapes: Hashable, arguments: Any) -> Any:
        """Compile the program. This is not timed, because every later model of this architecture reuses it."""
        self._programs[shapes] = _Program(self._function, self._variables)
        self._programs[shapes].compile(optimizer=None, jit_compile=True)
        return self._programs[shapes].predict_on_batch(arguments)


class _Program(keras.Model):  # type: ignore[misc]
    """Wraps a function as a model, because `predict_on_batch` is how Keras compiles on every back end."""

    def __init__(self, function: Callable[..., Any], variables: list[Any]) -> None:
        super().__init__(name="program", autocast=False)
        self._function, self._state, self.built = function, variables, True

    def call(self, arguments: Any) -> Any:
        return self._function(*arguments)
