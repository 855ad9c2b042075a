"""What a transform plugin receives and returns."""

from abc import abstractmethod

from .arrays import Edges
from .connectomes import Connectomes
from .models import State, Traits
from .options import Options


class Transform(Options):
    """Replaces each subject's edges with other features, before a model or the next transform sees them.

    Its fields are the options of its table. Features that are as many as the edges still count as edges.
    """

    @abstractmethod
    def estimate(self, training: Connectomes) -> State:
        """The arrays that `apply` needs, from the `training` subjects alone. They hold no single subject's data."""

    @abstractmethod
    def apply(self, state: State, connectomes: Connectomes) -> Edges:
        """Subjects x features. Each subject's row depends on that subject and on `state` alone."""

    @property
    def traits(self) -> Traits:
        """What it needs. Only `columns`, `labels`, `matrices`, `timeseries` and `environment` apply here."""
        return Traits()

    def output_width(self, features: int) -> int:
        """The most features that it makes of so many `features`. It lets the core check a model before any fit."""
        return features

    def check(self, cohort: Connectomes) -> None:
        """Raise `InputError` if these subjects cannot be transformed.

        Before the first fit, a model's first transform receives all subjects here, a few at a time.
        """
