"""The pluggy hooks. Each returns names and factories; a factory is called with the options of its table."""

from collections.abc import Callable, Mapping

import pluggy

hookimpl = pluggy.HookimplMarker("harness")
"""Marks a function as a hook. The function takes no arguments, and its name is one of those below.

Example:
    @harness.hookimpl
    def harness_models():
        return {"ridge": sklearn.linear_model.Ridge}
"""
hookspec = pluggy.HookspecMarker("harness")

Factories = Mapping[str, Callable[..., object]]
"""What a hook returns: for each name, a class or function that takes the options of a table as keywords."""


@hookspec
def harness_models() -> Factories | None:
    """Factories of a `Model`, or of anything with scikit-learn's `fit(X, y)` and `predict(X)`."""


@hookspec
def harness_datasets() -> Factories | None:
    """Factories of a `Dataset`, or of a `Cohort`."""


@hookspec
def harness_metrics() -> Factories | None:
    """Factories of a `Metric`. They receive no options."""


@hookspec
def harness_comparators() -> Factories | None:
    """Factories of a `Comparator`. They receive no options."""


@hookspec
def harness_transforms() -> Factories | None:
    """Factories of a `Transform`."""


@hookspec
def harness_splits() -> Factories | None:
    """Subclasses of `Split`."""


@hookspec
def harness_split_files() -> Factories | None:
    """Readers of split files, by suffix in lower case, such as ".mat".

    Each is called with the path in `split.file`, and gives a `GivenSplit`.
    """
