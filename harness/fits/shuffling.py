"""Permutations of the targets that keep the folds and the groups whole."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..interface.arrays import Floats, Indices, Mask
from ..interface.digests import derive_seed, digest
from ..interface.missing import missing_patterns

_KEPT_PATTERNS = 4


@dataclass(frozen=True, eq=False)
class Shuffle:
    """Within each block, whole groups swap with groups of the same size, and members shuffle within a group."""

    blocks: Indices
    groups: Indices
    seed: int
    numbers: range
    """Which permutations. Each depends on its number alone, and is the same for targets that the same subjects have.

    Permutation 0 leaves the targets as they are.
    """
    _donors: dict[bytes, Indices] = field(default_factory=dict)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.blocks, self.seed, self.numbers.start, self.numbers.stop)

    def apply(self, values: Floats) -> Floats:
        """Subjects x targets -> subjects x permutations x targets. A missing value stays where it is."""
        shuffled = np.empty((len(values), len(self.numbers), values.shape[1]))
        for known, columns in missing_patterns(~np.isnan(values)):
            donors = self._donors.get(known.tobytes())
            if donors is None:
                donors = self._draw(known)
                if len(self._donors) < _KEPT_PATTERNS:
                    self._donors[known.tobytes()] = donors
            shuffled[:, :, columns] = values[:, columns][donors]
        return shuffled

    def _draw(self, known: Mask) -> Indices:
        """Subjects x permutations: whose value each subject receives."""
        count, rows = len(known), np.flatnonzero(known)
        groups = self.groups[rows]
        strata = np.unique(self.blocks[rows] * (count + 1) + np.bincount(groups)[groups], return_inverse=True)[1]
        receivers = rows[np.lexsort([groups, strata])]
        donors = np.repeat(np.arange(count)[:, None], len(self.numbers), axis=1)
        for position, number in enumerate(self.numbers):
            if not number:
                continue
            rng = np.random.default_rng(derive_seed(self.seed, "permutation", number))
            order = (strata * count + rng.permutation(count)[groups]) * count + rng.permutation(count)[rows]
            donors[receivers, position] = rows[np.argsort(order)]
        return donors
