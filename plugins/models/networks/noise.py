"""Dropout masks from a hash of each element's position.

A compiler fuses the hash into whatever uses the mask, so no mask is stored, and it costs a fraction of the back ends'
own generators. It also gives the same masks on every back end and device.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from .backend import Tensor, ops

_ODD = np.uint32(0x85EBCA6B), np.uint32(0xC2B2AE35)


@dataclass(frozen=True)
class Dropout:
    key: Tensor
    """For each member, a uint32 that no other step or layer has."""
    threshold: Tensor
    """The rate x 2**32, as a uint32."""
    gain: Tensor
    """1 / (1 - rate)."""

    def salted(self, salt: int) -> "Dropout":
        return replace(self, key=self.key * _ODD[0] + np.uint32((salt + 1) * 0x9E3779B9 % 2**32))

    def codes(self, *shape: int) -> Tensor:
        """Random uint32s, as members x `shape`. They are distinct, and do not depend on the size of the first axis."""
        positions = ops.cast(ops.arange(math.prod(shape)), "uint32")
        return ops.reshape(_scramble(ops.bitwise_xor(positions, self.key[:, None])), (self.key.shape[0], *shape))

    def mask(self, left: Tensor, right: Tensor) -> Tensor:
        """The gain or 0, for each element of the grid that two sets of `codes` broadcast to.

        Multiplying by it is faster than selecting with it, which XLA compiles to conditional loads.
        """
        kept = _fold(ops.bitwise_xor(left, right) * _ODD[0], 15) * _ODD[1] >= self.threshold
        return ops.where(kept, self.gain, 0.0)

    def apply(self, x: Tensor) -> Tensor:
        """To members x subjects x units. An `x` that all members share may have 1 for the first."""
        _, subjects, units = x.shape
        return x * self.mask(self.codes(subjects, 1), self.salted(1).codes(1, units))


def _scramble(x: Tensor) -> Tensor:
    """MurmurHash3's finaliser, which is one to one."""
    return _fold(_fold(_fold(x, 16) * _ODD[0], 13) * _ODD[1], 16)


def _fold(x: Tensor, bits: int) -> Tensor:
    return ops.bitwise_xor(x, ops.right_shift(x, np.uint32(bits)))
