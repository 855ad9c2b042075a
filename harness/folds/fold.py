"""One fold: who trains, who validates and who is tested."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..interface.arrays import Indices, Mask
from ..interface.digests import digest
from ..interface.models import InnerSplit

Roles = NDArray[np.int8]
TRAIN, TEST, UNUSED = -1, -2, -3


@dataclass(frozen=True, eq=False)
class Fold:
    repeat: int
    number: int
    roles: Roles
    """For each subject, the inner split that they validate, from 0, or else `TRAIN`, `TEST` or `UNUSED`."""
    validated: bool = False
    """Whether inner split 0 is a validation set, so that the final model is trained without it."""
    trial: bool = False
    """Whether it is a trial of a search, which predicts its validation set."""
    reuses_folds: bool = False
    """Whether its inner splits are the other test folds of its repeat."""

    @property
    def training(self) -> Mask:
        """The mask of the training and validation subjects."""
        return self.roles >= TRAIN

    @property
    def final(self) -> Mask:
        """The mask of the subjects that the final model is trained on."""
        return self.roles == TRAIN if self.validated else self.training

    @property
    def test(self) -> Mask:
        return np.asarray(self.roles == (0 if self.trial else TEST))

    @property
    def inner_count(self) -> int:
        return int(self.roles.max()) + 1

    @property
    def fingerprint(self) -> str:
        return digest(self.roles, self.validated, self.trial)

    def splits(self, subjects: Indices) -> tuple[InnerSplit, ...]:
        """The inner splits, as positions among these training `subjects`. One with an empty side is left out."""
        roles = self.roles[subjects]
        sides = (roles == split for split in range(self.inner_count))
        return tuple(
            InnerSplit(np.flatnonzero(~side), np.flatnonzero(side)) for side in sides if 0 < side.sum() < len(side)
        )

    def as_trial(self, split: int) -> "Fold":
        roles = np.where(self.training, np.where(self.roles == split, 0, TRAIN), UNUSED)
        return replace(self, roles=roles.astype(np.int8), validated=True, trial=True)
