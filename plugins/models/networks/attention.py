"""Attention between a subject's regions, and their pooling. Tokens are members x subjects x regions x width."""

import math
from collections.abc import Callable

from .backend import Tensor, ops


def attended(queries: Tensor, keys: Tensor, values: Tensor, heads: int, dropout: Callable[[Tensor], Tensor]) -> Tensor:
    """For each head, dropout(softmax(Q Kᵀ / √width)) V, with the heads side by side (Vaswani et al., 2017)."""
    members, _, regions, width = shape = queries.shape
    queries, keys, values = (
        ops.swapaxes(ops.reshape(x, (-1, regions, heads, width // heads)), 1, 2) for x in (queries, keys, values)
    )
    scores = ops.matmul(queries / math.sqrt(width // heads), ops.swapaxes(keys, 2, 3))
    shares = dropout(ops.softmax(ops.reshape(scores, (members, -1, regions))))
    return ops.reshape(ops.swapaxes(ops.matmul(ops.reshape(shares, scores.shape), values), 1, 2), shape)


def memberships(tokens: Tensor, centres: Tensor) -> Tensor:
    """Members x subjects x clusters x regions: the softmax over centres E of (Z·E)² / ‖E‖ (Kan et al., 2022)."""
    members, subjects, regions, width = tokens.shape
    projections = ops.matmul(ops.reshape(tokens, (members, -1, width)), ops.swapaxes(centres, 1, 2))
    shares = ops.softmax(ops.square(projections) * ops.rsqrt(ops.sum(ops.square(centres), axis=2))[:, None])
    return ops.swapaxes(ops.reshape(shares, (members, subjects, regions, -1)), 2, 3)
