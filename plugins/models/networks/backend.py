"""Keras, its devices, and compiled functions, on TensorFlow and on JAX."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import numpy as np

from harness import Device, InputError, untimed

from . import environment

environment.prepare()

import keras  # noqa: E402
from keras import ops, tree  # noqa: E402

__all__ = ["Compiled", "Tensor", "find_device", "keras", "memory_errors", "on_device", "ops", "tree"]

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


@contextmanager
def memory_errors() -> Iterator[None]:
    """Raises `MemoryError` where the back end says that its device is full."""
    try:
        yield
    except Exception as error:
        if type(error).__name__ != "ResourceExhaustedError" and "RESOURCE_EXHAUSTED" not in str(error):
            raise
        raise MemoryError("the device has too little memory. Lower batch_size or ensemble.") from None


class Compiled:
    """A pure function of tensors, compiled by XLA once per shape. A call does not wait for the device."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._programs: dict[Hashable, Callable[..., Any]] = {}

    def __call__(self, *arguments: Any) -> Any:
        shapes = tuple(tuple(leaf.shape) for leaf in tree.flatten(arguments))
        if shapes in self._programs:
            return self._programs[shapes](*arguments)
        return self._first_call(shapes, arguments)

    @untimed
    def _first_call(self, shapes: Hashable, arguments: Any) -> Any:
        """Compile the program. This is not timed, because every later model of this architecture reuses it."""
        self._programs[shapes] = _jit(self._function)
        return self._programs[shapes](*arguments)


def _jit(function: Callable[..., Any]) -> Any:
    if keras.backend.backend() == "jax":
        import jax

        return jax.jit(function)
    import tensorflow as tf

    return tf.function(function, autograph=False, jit_compile=True)
