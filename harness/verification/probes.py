"""Wraps a model inside the worker, to check what can be seen only there."""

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

CHANGED_INPUT, INCONSISTENT_PREDICTIONS, RESTORE_FAULT = "changed_input", "inconsistent_predictions", "restore_fault"
"""The names of the probes. Each probe's finding is a text, which is empty if there is no fault."""


def agree(one: Floats, other: Floats, rounding: float = 1e-4) -> bool:
    """Whether two arrays of subjects x outputs are the same. The default allows for rounding in float32 sums."""
    return bool((np.abs(one - other) <= rounding * np.abs(one).max(axis=0)).all())


class ProbedConfig(ModelConfig):
    """A model whose fits return the findings of the probes in place of their state."""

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
        with _recording_writes(_writable_arrays(training), changed), _recording_estimator_writes(model, "fit", changed):
            predictor = model.fit(training)
        if not isinstance(predictor, Predictor):
            return predictor  # The core reports this fault.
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
        given = _subject_arrays("the connectomes in predict", connectomes)
        with _recording_writes(given, self.changed), _recording_estimator_writes(self.model, "predict", self.changed):
            predictions = self.predictor.predict(connectomes)
        self.chosen, self.curves, self.device = self.predictor.chosen, self.predictor.curves, self.predictor.device
        return predictions

    def state(self) -> State:
        findings, traits = {CHANGED_INPUT: ", ".join(dict.fromkeys(self.changed))}, self.model.traits
        if not traits.transductive:
            findings[INCONSISTENT_PREDICTIONS] = self._inconsistency()
            findings[RESTORE_FAULT] = self._restore_fault() if traits.saves else ""
        return {probe: np.array(finding) for probe, finding in findings.items()}

    def _inconsistency(self) -> str:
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
                return f"a subject gets a different prediction {how}"
        return ""

    def _restore_fault(self) -> str:
        # The test subjects become a separate cohort, as in `harness predict`.
        subjects = Connectomes.of_views(
            {name: one.with_features(one.edges) for name, one in self.subjects.views.items()}
        )
        try:
            state = {name: array.copy() for name, array in prefixed("", self.predictor.state()).items()}
            if objects := [name for name, array in state.items() if array.dtype.hasobject]:
                return f'"{objects[0]}" in its state is not an array of numbers'
            restored = self.make().restore(state, self.training.targets, subjects.regions)
            same = agree(self._outputs(self.predictor, self.subjects), self._outputs(restored, subjects))
        except Exception as error:
            return f"saving and restoring it fails ({_reason(error)})"
        return "" if same else "the restored model gives different predictions"

    def _outputs(self, predictor: Predictor, subjects: Connectomes) -> Floats:
        return predict_outputs(predictor, subjects, self.training.targets)


def _writable_arrays(training: Training) -> dict[str, Any]:
    """Return every array that a model could write to, by name. Edges are left out, since models receive copies."""
    arrays = {f"training.{name}": [getattr(training, name)] for name in ("values", "final", "groups")}
    arrays["training.splits"] = [side for split in training.splits for side in (split.train, split.validation)]
    arrays |= _subject_arrays("training.connectomes", training.connectomes)
    return (
        arrays if training.unlabelled is None else arrays | _subject_arrays("training.unlabelled", training.unlabelled)
    )


def _subject_arrays(name: str, connectomes: Connectomes) -> dict[str, Any]:
    return {name: [connectomes.rows, connectomes.covariates]}


@contextlib.contextmanager
def _recording_writes(arrays: Mapping[str, Any], changed: list[str]) -> Iterator[None]:
    """Add to `changed` the name of each list of arrays that the block writes to."""
    before = {name: digest(*parts) for name, parts in arrays.items()}
    yield
    changed += [name for name, parts in arrays.items() if digest(*parts) != before[name]]


@contextlib.contextmanager
def _recording_estimator_writes(model: Model, method: str, changed: list[str]) -> Iterator[None]:
    """Do the same for the X and y that the core passes to a scikit-learn estimator's `method`."""
    estimator = model.estimator if isinstance(model, EstimatorModel) else None
    original: Any = getattr(estimator, method, None)

    def watched(*arrays: Any) -> Any:
        # Remove the patch before the estimator runs, since it may copy or pickle itself.
        patch.close()
        with _recording_writes(
            {f"{name} in {method}": [one] for name, one in zip("Xy", arrays, strict=False)}, changed
        ):
            return original(*arrays)

    with contextlib.ExitStack() as patch:
        if original:
            # Patch the class, which also works for an object with slots or frozen fields.
            owner = estimator if method in getattr(estimator, "__dict__", ()) else type(estimator)
            with contextlib.suppress(TypeError):  # A compiled class cannot be patched.
                patch.enter_context(mock.patch.object(owner, method, staticmethod(watched)))
        yield


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, ContractError) else f"{type(error).__name__}: {error}".rstrip(": ")
