"""Keeps groups whole in the cross-validation that a scikit-learn estimator runs itself."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

import numpy as np

from ..folds.dealing import deal
from ..folds.inner import INNER_FOLDS
from ..interface.arrays import Edges, Floats, Indices
from ..interface.faults import InputError
from .nesting import owners, parts

_PASS_ALL_SUBJECTS_ON = {
    "Pipeline", "FeatureUnion", "ColumnTransformer", "TransformedTargetRegressor", "SelectFromModel", "RFE",
    "VotingRegressor", "VotingClassifier", "OneVsRestClassifier",
}  # fmt: skip
_GROUPS_CANNOT_REACH = (
    "it holds a cv that cannot be given the groups, and would split them. Use an estimator without a cv there, and "
    "search with tune."
)


def fit_by_groups(estimator: Any, edges: Edges, values: Floats | Indices, groups: Indices, seed: int) -> None:
    """Fit `estimator`, with each `cv` in it replaced by as many group-safe folds. Integer `values` are classes."""
    grouped, classes = len(np.unique(groups)) < len(groups), values.dtype.kind == "i"
    if grouped:
        _set_final_estimators(estimator)
    receivers = [name for name, part in parts(estimator).items() if grouped and _requests_groups(part)]
    for name, part in owners(estimator, "cv").items():
        folds = INNER_FOLDS if part.cv is None else part.cv
        if hasattr(folds, "get_n_splits") and (grouped or "Group" in type(folds).__name__):
            folds = folds.get_n_splits(groups[:, None], values, groups)
        if not isinstance(folds, int | np.integer):
            continue
        if _sees_all_subjects(estimator, name):
            part.cv = _splits(groups, values if classes else None, int(folds), seed)
        elif grouped:
            part.cv = _splitter(int(folds), classes, seed)
            receivers.append(name)
    if receivers:
        _fit_routed(estimator, edges, values, groups, receivers)
    else:
        estimator.fit(edges, values)


def _requests_groups(part: Any) -> bool:
    """Whether it asks for the groups itself, as `harness.estimator` does for its inner splits."""
    if isinstance(part, type) or not (hasattr(part, "fit") and hasattr(part, "get_metadata_routing")):
        return False
    return "groups" in signature(part.fit).parameters and bool(part.get_metadata_routing().consumes("fit", ["groups"]))


def _enclosing(name: str) -> list[str]:
    """The names of the part `name` and of each estimator around it."""
    steps = name.split("__") if name else []
    return ["__".join(steps[:depth]) for depth in range(len(steps) + 1)]


def _sees_all_subjects(estimator: Any, name: str) -> bool:
    within, steps = parts(estimator), name.split("__") if name else []
    return all(
        type(within[outer]).__name__ in _PASS_ALL_SUBJECTS_ON or step == "final_estimator"
        for outer, step in zip(_enclosing(name), steps, strict=False)
    )


def _splits(groups: Indices, classes: Any, folds: int, seed: int) -> list[tuple[Indices, Indices]]:
    strata = [] if classes is None else [np.unique(classes, axis=0, return_inverse=True)[1].ravel()]
    dealt = deal(groups, strata, min(folds, len(np.unique(groups))), np.random.default_rng(seed))
    return [(np.flatnonzero(dealt != fold), np.flatnonzero(dealt == fold)) for fold in np.unique(dealt)]


def _splitter(folds: int, classes: bool, seed: int) -> object:
    """For a `cv` within another resampling, which learns its subjects' groups only when it splits them."""
    from sklearn.model_selection import GroupKFold

    class GroupSafeFolds(GroupKFold):  # type: ignore[misc]
        def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
            if groups is None:
                raise InputError(_GROUPS_CANNOT_REACH)
            return iter(_splits(groups, y if classes else None, folds, seed))

        def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
            return folds if groups is None else min(folds, len(np.unique(groups)))

    return GroupSafeFolds(folds)


def _stacks(estimator: Any) -> list[Any]:
    kinds = "StackingRegressor", "StackingClassifier"
    return [part for part in parts(estimator).values() if type(part).__name__ in kinds]


def _set_final_estimators(estimator: Any) -> None:
    """A stack of regressors ends in a RidgeCV by default. Setting it makes its `cv` visible."""
    for stack in _stacks(estimator):
        from sklearn.base import is_classifier
        from sklearn.linear_model import LogisticRegression, RidgeCV

        if stack.final_estimator is None:
            stack.final_estimator = LogisticRegression() if is_classifier(stack) else RidgeCV()


def _fit_routed(estimator: Any, edges: Edges, values: Floats | Indices, groups: Indices, receivers: list[str]) -> None:
    """Fit with metadata routing, which must bring the groups to the parts named in `receivers`."""
    from sklearn import config_context
    from sklearn.pipeline import Pipeline

    class FinalStep(Pipeline):  # type: ignore[misc]
        """Drops the groups, which a stack always passes to its final estimator."""

        def fit(self, X: Any, y: Any, **unwanted: object) -> Any:
            return super().fit(X, y)

    with config_context(enable_metadata_routing=True):
        within = parts(estimator)
        on_the_way = [within[outer] for name in receivers for outer in _enclosing(name)]
        if not all(map(_takes_groups, on_the_way)):
            raise InputError(_GROUPS_CANNOT_REACH)
        for stack in _stacks(estimator):
            if not any(stack.final_estimator is part for part in on_the_way):
                stack.final_estimator = FinalStep([("final", stack.final_estimator)])
        estimator.fit(edges, values, groups=groups)


def _takes_groups(part: Any) -> bool:
    """Whether `part.fit` accepts groups and, where it holds other estimators, passes them on to one."""
    from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object

    try:
        signature(part.fit).bind_partial(groups=None)
        if isinstance(routing := get_routing_for_object(part), MetadataRouter):
            routing.validate_metadata(method="fit", params={"groups": None})
    except (TypeError, NotImplementedError):
        return False
    return True
