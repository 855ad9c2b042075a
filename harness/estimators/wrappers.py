"""The regressor and the classifier that run a model plugin."""

from collections.abc import Mapping
from functools import lru_cache
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ..interface.arrays import Edges, Floats, Indices, Mask
from ..interface.connectomes import Connectomes
from ..interface.faults import InputError, suggest
from ..interface.models import Choice, Kind, Model, Predictions, Predictor, Target, Training, Workload
from .inputs import flatten_matrices, group_codes, inner_splits
from .parameters import PluginParameters, as_value_errors
from .plugin import NameOrFactory, WrappedPlugin

_X_CHECKS = {"dtype": np.float32, "order": "C", "ensure_min_samples": 2}
_Y_CHECKS = {"dtype": np.float64, "ensure_2d": False, "ensure_all_finite": "allow-nan"}
_CLASS_TARGET = "y"


class PluginEstimator(PluginParameters):
    """What the regressor and the classifier share.

    Attributes:
        predictors_: The fitted model, or one for each target where the model takes one at a time.
        chosen_: The hyperparameters that the fit chose, each as a `Choice`.
        n_features_in_: The number of edges or other features.
    """

    _kind: ClassVar[Kind]
    # With metadata routing, groups that the caller passes reach the inner splits without being requested first.
    __metadata_request__fit = {"groups": True}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags

    @property
    def model_environment(self) -> tuple[str, ...]:
        """The model's `Traits.environment`, which belongs in the cache key of a plugin that builds on it."""
        return self._make_model().traits.environment

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictors_")

    def __reduce__(self) -> tuple[Any, ...]:
        """The class is made at run time, so a pickle names the plugin instead."""
        return _empty_estimator, (self._plugin.reference, self._kind), self.__getstate__()

    def _make_model(self) -> Model:
        return self._plugin.make_model(self._given_options(), self._kind)

    def _fit_targets(self, edges: Edges, targets: tuple[Target, ...], values: Floats, groups: Any) -> None:
        """`values` is subjects x targets."""
        connectomes, codes, known = Connectomes.of(edges), group_codes(groups, len(edges)), ~np.isnan(values)
        traits, seed = self._make_model().traits, _seed(self.random_state)
        if traits.matrices and not connectomes.regions:
            raise InputError(
                f'"{self._plugin.name}" needs matrices, and no matrix has {edges.shape[1]:,} edges. Give it '
                "subjects x regions x regions, or the edges below the diagonal.",
                key="X",
            )
        predictors: list[Predictor] = []
        chosen: list[Choice] = []
        for batch in [slice(at, at + 1) for at in range(len(targets))] if traits.one_target else [slice(None)]:
            rows = np.flatnonzero(known[:, batch].any(axis=1))
            training = self._training(connectomes[rows], targets[batch], values[rows, batch], codes[rows], seed)
            model = self._make_model()
            model.memory(_workload(training))  # The model may refuse the work here.
            predictor = model.fit(training)
            chosen += predictor.chosen
            if traits.saves:
                # The saved form refers neither to the caller's array nor to the work that was shared between splits.
                predictor = model.restore(predictor.state(), training.targets, connectomes.regions)
            predictors.append(predictor)
        self.predictors_, self.chosen_ = predictors, tuple(chosen)

    def _training(
        self, connectomes: Connectomes, targets: tuple[Target, ...], values: Floats, groups: Indices, seed: int
    ) -> Training:
        strata = [values[:, 0].astype(np.intp)] if self._kind == "class" else []
        splits, everyone = inner_splits(groups, strata, seed), np.arange(len(groups))
        return Training(connectomes, targets, values, splits, everyone, groups, seed, **dict(self._resources()))

    def _predictions(self, X: Any) -> list[Predictions]:
        check_is_fitted(self)
        with as_value_errors():
            connectomes = Connectomes.of(validate_data(self, flatten_matrices(X), reset=False, dtype=np.float32))
            return [predictor.predict(connectomes) for predictor in self.predictors_]


class PluginRegressor(MultiOutputMixin, RegressorMixin, PluginEstimator):  # type: ignore[misc]
    _kind = "continuous"

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to `y`, which has a number for each subject or is subjects x targets. NaN is a missing value."""
        with as_value_errors():
            edges, y = validate_data(self, flatten_matrices(X), y, validate_separately=(_X_CHECKS, _Y_CHECKS))
            check_consistent_length(edges, y)
            values = y.reshape(len(y), -1)
            if np.isnan(values).all(axis=0).any():
                raise InputError("a target is NaN for every subject. Remove it.", key="y")
            self._fit_targets(edges, tuple(Target(f"y{at}") for at in range(values.shape[1])), values, groups)
        self._target_shape = y.shape[1:]
        return self

    def predict(self, X: Any) -> Floats:
        """A number for each subject, or subjects x targets where `y` had that shape."""
        values = np.hstack([predictions.values for predictions in self._predictions(X)], dtype=np.float64)
        return values.reshape(len(values), *self._target_shape)


class PluginClassifier(ClassifierMixin, PluginEstimator):  # type: ignore[misc]
    _kind = "class"

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # This tag is about toy data of two features, on which a model for connectomes need not do well.
        tags.classifier_tags.poor_score = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit to `y`, which has a label for each subject. `classes_` then lists the labels in sorted order."""
        with as_value_errors():
            edges, y = validate_data(self, flatten_matrices(X), y, **_X_CHECKS)
            check_classification_targets(y)
            classes, codes = np.unique(y, return_inverse=True)
            if len(classes) < 2:
                raise InputError("all subjects are of one class. A classifier needs two or more.", key="y")
            target = Target(_CLASS_TARGET, tuple(map(str, classes)))
            self._fit_targets(edges, (target,), codes[:, None].astype(np.float64), groups)
        self.classes_ = classes
        return self

    def predict(self, X: Any) -> Any:
        """A label for each subject."""
        (predictions,) = self._predictions(X)
        return self.classes_[predictions.values[:, 0].astype(np.intp)]

    def decision_function(self, X: Any) -> Floats:
        """Subjects x classes. With two classes, one number for each subject, which is positive for the second."""
        (predictions,) = self._predictions(X)
        indicators = predictions.values == np.arange(len(self.classes_))
        scores = np.asarray(predictions.scores.get(_CLASS_TARGET, indicators), np.float64)
        return scores if len(self.classes_) > 2 else _signed(scores[:, 1] - scores[:, 0], indicators[:, 1])


def make_estimator(reference: NameOrFactory, kind: Kind, options: Mapping[str, Any]) -> PluginEstimator:
    """An estimator whose options have been checked."""
    made = _empty_estimator(reference, kind).set_params(**options)
    made._make_model()
    return made


def _empty_estimator(reference: NameOrFactory, kind: Kind) -> PluginEstimator:
    """Pickles refer to this function by its name and module."""
    bases = {"continuous": PluginRegressor, "class": PluginClassifier}
    if kind not in bases:
        raise InputError(f'there is no kind "{kind}". {suggest(str(kind), bases)}', key="kind")
    return _estimator_class(bases[kind], WrappedPlugin.find(reference))()


@lru_cache
def _estimator_class(base: type[PluginEstimator], plugin: WrappedPlugin) -> type[PluginEstimator]:
    return base.subclass_for(plugin)


def _seed(random_state: Any) -> int:
    """None gives 0, so that a fit repeats, as it does in a benchmark."""
    if random_state is None or isinstance(random_state, Integral):
        return int(random_state or 0)
    return int(check_random_state(random_state).randint(2**31 - 1))


def _workload(training: Training) -> Workload:
    subjects = training.connectomes
    features = 0 if subjects.regions else subjects.edge_count
    return Workload(len(subjects), subjects.regions, len(training.targets), features)


def _signed(margins: Floats, positive: Mask) -> Floats:
    """The `margins`, in the same order of size, but above 0 exactly where `positive`.

    scikit-learn expects the sign to give the class, while a model may have tuned another threshold. This is a smooth
    max(margin, 0) or min(margin, 0), so a margin between 0 and that threshold becomes tiny, with its class's sign.
    """
    signs, softness = np.where(positive, 1.0, -1.0), 1e-9
    return np.asarray(signs * softness / 2 * np.exp(np.arcsinh(signs * margins / softness)))
