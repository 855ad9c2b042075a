"""Keeps groups whole in the cross-validation that a scikit-learn estimator runs itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..folds.dealing import deal
from ..folds.splitting import INNER_FOLDS
from ..interface.arrays import Edges, Floats, Indices
from ..interface.faults import InputError
from .nesting import owners, parts

_PASS_ALL_SUBJECTS_ON = {
    "Pipeline", "FeatureUnion", "ColumnTransformer", "TransformedTargetRegressor", "SelectFromModel", "RFE",
    "VotingRegressor", "VotingClassifier", "OneVsRestClassifier",
}  # fmt: skip


def fit_by_groups(estimator: Any, edges: Edges, values: Floats | Indices, groups: Indices, seed: int) -> None:
    """Fit `estimator`, with each `cv` in it replaced by as many group-safe folds. Whole `values` are classes."""
    grouped, classes = len(np.unique(groups)) < len(groups), values.dtype.kind == "i"
    if grouped:
        _spell_out_stacks(estimator)
    routed = False
    for name, part in owners(estimator, "cv").items():
        folds = INNER_FOLDS if part.cv is None else part.cv
        if hasattr(folds, "get_n_splits") and (grouped or "Group" in type(folds).__name__):
            folds = folds.get_n_splits(groups[:, None], values, groups)
        if not isinstance(folds, int | np.integer):
            continue
        if _sees_all_subjects(estimator, name):
            part.cv = _splits(groups, values if classes else None, int(folds), seed)
        elif grouped:
            part.cv, routed = _splitter(int(folds), classes, seed), True
    if routed:
        _fit_routed(estimator, edges, values, groups)
    else:
        estimator.fit(edges, values)


def _sees_all_subjects(estimator: Any, name: str) -> bool:
    within, steps = parts(estimator), name.split("__") if name else []
    return all(
        type(within["__".join(steps[:depth])]).__name__ in _PASS_ALL_SUBJECTS_ON or step == "final_estimator"
        for depth, step in enumerate(steps)
    )


def _splits(groups: Indices, classes: Any, folds: int, seed: int) -> list[tuple[Indices, Indices]]:
    strata = [] if classes is None else [np.unique(classes, axis=0, return_inverse=True)[1].ravel()]
    dealt = deal(groups, strata, min(folds, len(np.unique(groups))), np.random.default_rng(seed))
    return [(np.flatnonzero(dealt != fold), np.flatnonzero(dealt == fold)) for fold in np.unique(dealt)]


def _splitter(folds: int, classes: bool, seed: int) -> object:
    """For a `cv` within another resampling, which learns its subjects' groups only when it splits them."""
    from sklearn.model_selection import GroupKFold

    class Dealt(GroupKFold):  # type: ignore[misc]
        def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
            if groups is None:
                raise TypeError("it was not given the groups")
            return iter(_splits(groups, y if classes else None, folds, seed))

        def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
            return folds if groups is None else min(folds, len(np.unique(groups)))

    return Dealt(folds)


def _stacks(estimator: Any) -> list[Any]:
    kinds = "StackingRegressor", "StackingClassifier"
    return [part for part in parts(estimator).values() if type(part).__name__ in kinds]


def _spell_out_stacks(estimator: Any) -> None:
    """A stack of regressors ends in a RidgeCV unless told otherwise, and hides it."""
    for stack in _stacks(estimator):
        from sklearn.base import is_classifier
        from sklearn.linear_model import LogisticRegression, RidgeCV

        if stack.final_estimator is None:
            stack.final_estimator = LogisticRegression() if is_classifier(stack) else RidgeCV()


def _fit_routed(estimator: Any, edges: Edges, values: Floats | Indices, groups: Indices) -> None:
    from sklearn import config_context
    from sklearn.pipeline import Pipeline
    from sklearn.utils.metadata_routing import get_routing_for_object

    class Final(Pipeline):  # type: ignore[misc]
        """A stack hands its final estimator the groups, wanted or not."""

        def fit(self, X: Any, y: Any, **unwanted: object) -> Any:
            return super().fit(X, y)

    with config_context(enable_metadata_routing=True):
        for stack in _stacks(estimator):
            if not get_routing_for_object(stack.final_estimator).consumes("fit", ["groups"]):
                stack.final_estimator = Final([("final", stack.final_estimator)])
        try:
            estimator.fit(edges, values, groups=groups)
        except TypeError as error:
            if "groups" not in str(error):
                raise
            raise InputError(
                "it holds a cv that cannot be given the groups, and would split them. Use an estimator without a cv "
                "there, and search with tune."
            ) from error
