"""Stands between the core and a model, inside the worker, and notes what can be seen only there."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from unittest import mock

import numpy as np

from ..fits.estimators import EstimatorModel
from ..fits.model_config import ModelConfig
from ..fits.outcome import ContractError, predict_outputs, prefixed
from ..interface.arrays import Floats
from ..interface.connectomes import Connectomes
from ..interface.digests import digest
from ..interface.models import Model, Predictions, Predictor, State, Training, Traits, Workload

CHANGED, UNALIKE, UNRESTORED = "changed", "unalike", "unrestored"
"""The probes. Each one's finding is text, and is empty where all is well."""


def agree(one: Floats, other: Floats, rounding: float = 1e-4) -> bool:
    """Whether two subjects x outputs are the same. The default allows for float32 sums in another order."""
    return bool((np.abs(one - other) <= rounding * np.abs(one).max(axis=0)).all())


class ProbedConfig(ModelConfig):
    """Its fits give the findings in place of their state."""

    def make_model(self) -> Model:
        return _ProbedModel(make=super().make_model)


class _ProbedModel(Model):
    make: Callable[[], Model]

    @property
    def traits(self) -> Traits:
        return self.make().traits

    def memory(self, workload: Workload) -> int:
        return self.make().memory(workload)

    def fit(self, training: Training) -> Predictor:
        model, changed = self.make(), list[str]()
        with _unchanged(_arrays(training), changed), _watching(model, "fit", changed):
            predictor = model.fit(training)
        if not isinstance(predictor, Predictor):
            return predictor  # For the core to refuse.
        return _ProbedPredictor(self.make, model, predictor, training, changed)


@dataclass
class _ProbedPredictor(Predictor):
    make: Callable[[], Model]
    model: Model
    predictor: Predictor
    training: Training
    changed: list[str]

    def predict(self, connectomes: Connectomes) -> Predictions:
        self.subjects = connectomes
        given = _views("the connectomes in predict", connectomes)
        with _unchanged(given, self.changed), _watching(self.model, "predict", self.changed):
            predictions = self.predictor.predict(connectomes)
        self.chosen, self.curves, self.device = self.predictor.chosen, self.predictor.curves, self.predictor.device
        return predictions

    def state(self) -> State:
        findings, traits = {CHANGED: ", ".join(dict.fromkeys(self.changed))}, self.model.traits
        if not traits.transductive:
            findings[UNALIKE] = self._unalike()
            findings[UNRESTORED] = self._unrestored() if traits.saves else ""
        return {probe: np.array(finding) for probe, finding in findings.items()}

    def _unalike(self) -> str:
        everyone = np.arange(len(self.subjects))
        calls = {"in a second call": everyone, "in another order": everyone[::-1]}
        calls |= {"among fewer subjects": everyone[1::7], "alone": everyone[-1:]}
        whole = self._outputs(self.predictor, self.subjects)
        for how, rows in calls.items():
            patched = whole.copy()
            try:
                patched[rows] = self._outputs(self.predictor, self.subjects[rows])
            except Exception as error:
                return f"predicting a subject {how} fails ({_reason(error)})"
            if not agree(whole, patched):
                return f"a subject gets another prediction {how}"
        return ""

    def _unrestored(self) -> str:
        # A cohort of their own, as in `harness predict`.
        subjects = Connectomes.of_views(
            {name: one.with_features(one.edges) for name, one in self.subjects.views.items()}
        )
        try:
            state = {name: array.copy() for name, array in prefixed("", self.predictor.state()).items()}
            if objects := [name for name, array in state.items() if array.dtype.hasobject]:
                return f'"{objects[0]}" in its state is no array of numbers'
            restored = self.make().restore(state, self.training.targets, subjects.regions)
            same = agree(self._outputs(self.predictor, self.subjects), self._outputs(restored, subjects))
        except Exception as error:
            return f"saving and restoring it fails ({_reason(error)})"
        return "" if same else "the restored model gives other predictions"

    def _outputs(self, predictor: Predictor, subjects: Connectomes) -> Floats:
        return predict_outputs(predictor, subjects, self.training.targets)


def _arrays(training: Training) -> dict[str, Any]:
    """All that a model could write to, by name. Edges are handed out as copies."""
    arrays = {f"training.{name}": [getattr(training, name)] for name in ("values", "final", "groups")}
    arrays["training.splits"] = [side for split in training.splits for side in (split.train, split.validation)]
    arrays |= _views("training.connectomes", training.connectomes)
    return arrays if training.unlabelled is None else arrays | _views("training.unlabelled", training.unlabelled)


def _views(name: str, connectomes: Connectomes) -> dict[str, Any]:
    return {name: [connectomes.rows, connectomes.covariates]}


@contextlib.contextmanager
def _unchanged(arrays: Mapping[str, Any], changed: list[str]) -> Iterator[None]:
    """Adds to `changed` the name of each list of arrays that the block writes to."""
    before = {name: digest(*parts) for name, parts in arrays.items()}
    yield
    changed += [name for name, parts in arrays.items() if digest(*parts) != before[name]]


@contextlib.contextmanager
def _watching(model: Model, method: str, changed: list[str]) -> Iterator[None]:
    """The same for the X and y that the core gives an estimator's `method`."""
    estimator = model.estimator if isinstance(model, EstimatorModel) else None
    original: Any = getattr(estimator, method, None)

    def watched(*arrays: Any) -> Any:
        # Gone before the estimator runs, since it may copy or pickle itself.
        patch.close()
        with _unchanged({f"{name} in {method}": [one] for name, one in zip("Xy", arrays, strict=False)}, changed):
            return original(*arrays)

    with contextlib.ExitStack() as patch:
        if original:
            # On the class, where an object with slots or frozen fields can be watched too.
            owner = estimator if method in getattr(estimator, "__dict__", ()) else type(estimator)
            with contextlib.suppress(TypeError):  # A compiled class cannot be.
                patch.enter_context(mock.patch.object(owner, method, staticmethod(watched)))
        yield


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, ContractError) else f"{type(error).__name__}: {error}".rstrip(": ")
