"""Loops and sums in the forms that XLA runs well."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .backend import Tensor, ops, tree


def scan(
    step: Callable[[Any, Any], tuple[Any, Any]], carried: Any, inputs: Any, shapes: Sequence[Any], count: Tensor = None
) -> tuple[Any, list[Tensor]]:
    """As `ops.scan`, which on TensorFlow can stack only outputs shaped like the carry. `shapes` are the stacks'.

    With a `count`, it takes only that many of the inputs.
    """
    length = tree.flatten(inputs)[0].shape[0]

    def row(number: Tensor) -> Any:
        return tree.map_structure(lambda stack: stack[number], inputs)

    def body(number: Tensor, state: Any) -> Any:
        carried, outputs = step(*state[:2])
        stacks = [
            ops.slice_update(stack, [number, *[0] * (stack.ndim - 1)], ops.reshape(output, (1, *stack.shape[1:])))
            for stack, output in zip(state[2], outputs, strict=True)
        ]
        # The row is fetched a step ahead. Otherwise XLA fuses the slicing into each use, and no longer vectorises them.
        return carried, row(ops.minimum(number + 1, length - 1)), stacks

    start = carried, row(0), [ops.zeros(shape) for shape in shapes]
    count = length if count is None else count
    carried, _, stacks = body(0, start) if length == 1 else ops.fori_loop(0, count, body, start)
    return carried, stacks


def sum_of_rows(x: Tensor) -> Tensor:
    """Sum over the middle of three axes. On a CPU a product is faster than a sum, and BLAS needs two rows."""
    return ops.matmul(np.ones((x.shape[0], 2, x.shape[1]), np.float32), x)[:, 0]


def sum_of_columns(x: Tensor) -> Tensor:
    """Sum over the last axis in the same way, and flatten the result."""
    return ops.matmul(ops.reshape(x, (-1, x.shape[-1])), np.ones((x.shape[-1], 2), np.float32))[:, 0]
