"""Makes a `Model` of anything with scikit-learn's `fit(X, y)` and `predict(X)`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..interface.arrays import Floats
from ..interface.connectomes import Connectomes
from ..interface.faults import InputError
from ..interface.models import Kind, Model, Predictions, Predictor, Target, Training, Traits, Workload
from .nesting import owners, parts
from .resampling import fit_by_groups

_KINDS: dict[str | None, tuple[Kind, ...]] = {"regressor": ("continuous",), "classifier": ("class",)}


def as_model(made: object) -> Model:
    try:
        model = made if isinstance(made, Model) else _from_estimator(made)
        if not isinstance(model.traits, Traits):
            raise InputError("its `traits` must be a @property that gives harness.Traits.")
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"its {type(made).__name__} cannot be used: {type(error).__name__}: {error}") from error
    return model


def _from_estimator(made: object) -> Model:
    # On the class too, since a stack of estimators hides its `predict` until it is fitted.
    has_methods = all(hasattr(made, name) or hasattr(type(made), name) for name in ("fit", "predict"))
    if isinstance(made, type) or not has_methods:
        raise InputError(
            f"its factory gave a {type(made).__name__}. It must give a harness.Model, or an object with fit(X, y) and "
            "predict(X)."
        )
    for part in parts(made).values():
        # scikit-learn checks its parameters only once fitting, and we promise to before.
        if not isinstance(part, type) and hasattr(part, "_parameter_constraints") and hasattr(part, "_validate_params"):
            part._validate_params()
    return EstimatorModel(estimator=made)


class EstimatorModel(Model):
    estimator: Any

    @property
    def traits(self) -> Traits:
        try:
            role = self.estimator.__sklearn_tags__().estimator_type
        except AttributeError:
            role = getattr(self.estimator, "_estimator_type", None)
        return Traits(kinds=_KINDS.get(role, Traits.kinds), one_target=True)

    def memory(self, workload: Workload) -> int:
        return 20 * workload.subjects * workload.edges

    def fit(self, training: Training) -> Predictor:
        (target,), rows = training.targets, training.final
        values = training.values[rows, 0].astype(np.intp if target.classes else np.float64)
        _seed(self.estimator, training.seed)
        for part in owners(self.estimator, "decision_function_shape").values():
            part.decision_function_shape = "ovr"  # A score for each class, not for each pair. It changes no fit.
        fit_by_groups(self.estimator, training.connectomes[rows].edges, values, training.groups[rows], training.seed)
        return _Fitted(self.estimator, target)


@dataclass
class _Fitted(Predictor):
    estimator: Any
    target: Target

    def predict(self, connectomes: Connectomes) -> Predictions:
        edges = connectomes.edges
        values = np.asarray(self.estimator.predict(edges), np.float64)
        values = values[:, None] if values.ndim == 1 else values
        if not self.target.classes:
            return Predictions(values)
        scores = self._scores(edges)
        if scores is None and len(self.target.classes) == 2:
            # An object that only regresses on the codes 0 and 1 is a classifier too.
            scores, values = values[:, 0], np.where(np.isfinite(values), values > 0.5, np.nan)
        if scores is not None and scores.ndim == 1:
            scores = np.column_stack([-scores, scores])
        seen = getattr(self.estimator, "classes_", self.target.classes)
        if scores is not None and scores.shape[1] == len(seen) < len(self.target.classes):
            # A trial's training subjects may lack a rare class.
            partial, scores = scores, np.full((len(edges), len(self.target.classes)), scores.min() - 1)
            scores[:, np.asarray(seen, np.intp)] = partial
        return Predictions(values, {} if scores is None else {self.target.name: scores})

    def _scores(self, edges: Any) -> Floats | None:
        for method in ("decision_function", "predict_proba"):
            if hasattr(self.estimator, method):
                return np.asarray(getattr(self.estimator, method)(edges), np.float64)
        return None


def _seed(estimator: Any, seed: int) -> None:
    for part in owners(estimator, "random_state").values():
        if part.random_state is None:
            object.__setattr__(part, "random_state", seed)  # It may be frozen.
