"""A few numbers that tell whether two cohorts have the same edges, apart from rounding.

A fingerprint changes with the last bit of one edge, and that bit depends on the processor that computed the edge.
"""

import math
from collections.abc import Sequence

import numpy as np

from .arrays import Floats

_SUMS = 3
_TOLERANCE = 1e-6
"""As a share of the norm. Rounding every float32 edge the other way moves a sum by a fifth of this."""


def signed_weights(*shape: int) -> Floats:
    """Arbitrary weights of size 1 to 2, which are the same on every machine."""
    uniform = np.random.default_rng(0).uniform(-1, 1, shape)
    return uniform + np.sign(uniform)


def sketch_of(sums: Floats, norm: float) -> tuple[float, ...]:
    """The `norm` of all subjects' edges, and then weighted sums of the subjects' own `sums`. Empty without a norm."""
    if not 0 < norm < math.inf:
        return ()
    return norm, *np.einsum("ks,s->k", signed_weights(_SUMS, len(sums)), sums).tolist()


def same_but_for_rounding(one: Sequence[float], other: Sequence[float]) -> bool:
    return len(one) == len(other) > 0 and math.dist(one[1:], other[1:]) <= _TOLERANCE * one[0]
