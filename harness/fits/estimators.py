"""Makes a `Model` of anything with scikit-learn's `fit(X, y)` and `predict(X)`."""

import warnings
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from ..interface.arrays import Floats
from ..interface.connectomes import Connectomes
from ..interface.descriptions import Description
from ..interface.faults import InputError
from ..interface.models import Kind, Model, Predictions, Predictor, Target, Training, Traits, Workload
from ..interface.references import SCIKIT_LEARN
from .nesting import owners, parts
from .resampling import fit_by_groups

_KINDS: dict[str | None, tuple[Kind, ...]] = {"regressor": ("continuous",), "classifier": ("class",)}
_MIXINS = {"RegressorMixin": "regressor", "ClassifierMixin": "classifier"}


def as_model(made: object) -> Model:
    """What a factory has `made`, as a `Model`. Raises `InputError` where it cannot be one."""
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
    _check_parameters(made)
    return EstimatorModel(estimator=made)


def describe_estimator(estimator: object) -> Description | None:
    """Its class, with the parameters that differ from the defaults. Only plain values are given, since it is public."""
    found = {prefix: part for prefix, part in parts(estimator).items() if _fits(part) and hasattr(part, "get_params")}
    if not any(_is_from_scikit_learn(type(part)) for part in found.values()):
        return None
    details = []
    for prefix, part in found.items():
        defaults = {name: parameter.default for name, parameter in signature(type(part)).parameters.items()}
        whose = f"Its {type(part).__name__}" if prefix else "It"
        changed = [
            f"{whose} had {name} = {value}."
            for name, value in part.get_params(deep=False).items()
            if _is_plain(value) and repr(value) != repr(defaults.get(name))
        ]
        details += changed or [f"It included a {type(part).__name__}."] * bool(prefix)
    origin = "scikit-learn’s" if _is_from_scikit_learn(type(estimator)) else "the estimator"
    details.append("It was fitted to one target at a time.")
    return Description(f"{origin} {type(estimator).__name__}", details, [SCIKIT_LEARN], ["scikit-learn"])


def _is_plain(value: object) -> bool:
    if isinstance(value, list | tuple):
        return len(value) <= 10 and all(map(_is_plain, value))
    return isinstance(value, bool | int | float | None) or (isinstance(value, str) and value.isidentifier())


def _check_parameters(estimator: object) -> None:
    """Raise scikit-learn's own error for a parameter that it would refuse.

    It checks parameters only at the start of `fit`. So a copy is fitted to no subjects, which fails at once, with that
    check and without it. An error that only the check gives is about a parameter. Nobody else's `fit` is called.
    """
    for part in parts(estimator).values():
        if _fits(part) and all(_is_from_scikit_learn(one.fit) for one in parts(part).values() if _fits(one)):
            error = _error_on_no_subjects(part, checked=True)
            if error and type(error) is not type(_error_on_no_subjects(part, checked=False)):
                raise error


def _fits(part: object) -> bool:
    return hasattr(part, "fit") and not isinstance(part, type)


def _is_from_scikit_learn(definition: object) -> bool:
    return str(getattr(definition, "__module__", "")).startswith("sklearn.")


def _error_on_no_subjects(estimator: object, checked: bool) -> Exception | None:
    from sklearn import clone, config_context

    try:
        with warnings.catch_warnings(action="ignore"), config_context(skip_parameter_validation=not checked):
            copy = clone(estimator)
            for part in owners(copy, "n_jobs").values():
                part.n_jobs = None if isinstance(part.n_jobs, int) else part.n_jobs  # It must start no processes.
            copy.fit(np.empty((0, 1)), np.empty(0))
    except Exception as error:
        return error
    return None


class EstimatorModel(Model):
    """A model that fits `estimator` to one target at a time."""

    estimator: Any

    @property
    def traits(self) -> Traits:
        try:
            role = self.estimator.__sklearn_tags__().estimator_type
        except AttributeError:
            # A mixin has no tags without BaseEstimator. Bases are compared by name, so that nothing is imported.
            bases = (base.__name__ for base in type(self.estimator).__mro__ if _is_from_scikit_learn(base))
            role = next((_MIXINS[name] for name in bases if name in _MIXINS), None)
        # A part that `harness.estimator` made may depend on more than its code, such as on a back end.
        within = [part for part in parts(self.estimator).values() if _fits(part)]
        environment = tuple(line for part in within for line in getattr(part, "model_environment", ()))
        return Traits(kinds=_KINDS.get(role, Traits.kinds), one_target=True, environment=environment)

    def memory(self, workload: Workload) -> int:
        return 20 * workload.subjects * workload.edges

    def fit(self, training: Training) -> Predictor:
        (target,), rows = training.targets, training.final
        values = training.values[rows, 0].astype(np.intp if target.classes else np.float64)
        _seed(self.estimator, training.seed)
        for part in owners(self.estimator, "decision_function_shape").values():
            part.decision_function_shape = "ovr"  # A score for each class, not for each pair. It changes no fit.
        fit_by_groups(self.estimator, training.connectomes[rows].edges, values, training.groups[rows], training.seed)
        return _EstimatorPredictor(self.estimator, target)


@dataclass
class _EstimatorPredictor(Predictor):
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
