"""What a transform plugin receives and returns."""

from abc import abstractmethod

from .arrays import Edges
from .connectomes import Connectomes
from .descriptions import Description
from .models import State, Traits
from .options import Options


class Transform(Options):
    """The base class of a transform plugin, which replaces edges with other features before a model receives them.

    Its fields are the options of its table. If it returns as many features as there were edges, they still count as
    edges, and a model can read them as matrices.

    Example:
        >>> import harness, numpy as np
        >>> class Centre(harness.Transform):
        ...     def estimate(self, training):
        ...         return {"mean": training.edges.mean(axis=0)}
        ...
        ...     def apply(self, state, connectomes):
        ...         return connectomes.edges - state["mean"]
        >>> cohort = harness.Connectomes.of(np.array([[1, 2, 3], [3, 2, 1], [5, 5, 5]]))
        >>> state = Centre().estimate(cohort[:2])
        >>> Centre().apply(state, cohort[2:]).tolist()
        [[3.0, 3.0, 3.0]]
    """

    @abstractmethod
    def estimate(self, training: Connectomes) -> State:
        """Return the arrays that `apply` needs, from the `training` subjects. They hold no single subject's data."""

    @abstractmethod
    def apply(self, state: State, connectomes: Connectomes) -> Edges:
        """Return subjects x features for `connectomes`. A subject's row depends only on that subject and `state`."""

    @property
    def traits(self) -> Traits:
        """What the transform needs. Only `columns`, `labels`, `matrices`, `timeseries` and `environment` apply."""
        return Traits()

    def describe(self) -> Description | None:
        """Describe and cite the transform. Without a description, the methods give its name."""
        return None

    def output_width(self, features: int) -> int:
        """Return the largest number of features that `apply` can make from this number of `features`.

        The core uses it to check the model's memory before any fit.
        """
        return features

    def check(self, cohort: Connectomes) -> None:
        """Raise `InputError` if the subjects in `cohort` cannot be transformed.

        Before the first fit, the core calls this on a model's first transform with all subjects, a few at a time.
        """
