"""Applies a saved model to a dataset."""

import contextlib
import math
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from ..fits.confounds import explained
from ..fits.estimators import as_model
from ..fits.features import prepare_features, with_own_columns
from ..fits.model_config import make_transform
from ..fits.outcome import ContractError, predict_outputs, score_columns, within
from ..fits.reference import REFERENCE, is_unchanged, reference_predictions
from ..interface.arrays import Floats
from ..interface.connectomes import Connectomes
from ..interface.faults import InputError
from ..interface.models import Predictor, State
from ..interface.reporter import Reporter
from ..registry.discovery import Registry
from ..spec.opening import open_file
from .model_files import SavedPart, read_model
from .new_subjects import NewSubjects, load_subjects
from .prediction_file import COLUMNS, SCORE, Cell, Predicted


def predict(folder: Path, file: Path, dataset: str | None, reporter: Reporter) -> Predicted:
    saved, arrays = read_model(folder)
    with open_file(file, reporter) as (spec, faults):
        subjects = load_subjects(saved, arrays["covariate_means"], spec, dataset, reporter, faults)
        try:
            with _libraries_silenced(), warnings.catch_warnings(record=True) as caught:
                found = _predictions(subjects, arrays, spec.registry)
        except (ContractError, KeyError, ValueError) as error:
            raise InputError(
                f"the plugin cannot use the model in {folder} ({error}). Restore that version, or save it anew."
            ) from error
    warned = dict.fromkeys(str(one.message) for one in caught if one.category is UserWarning)
    return Predicted(subjects.identifiers, found, [*subjects.notes, *warned])


@contextlib.contextmanager
def _libraries_silenced() -> Iterator[None]:
    """TensorFlow's compiled code logs straight to the process's standard error."""
    with Path(os.devnull).open("wb") as sink, os.fdopen(os.dup(2), "wb") as kept:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)


class _RestoredPart:
    def __init__(self, part: SavedPart, state: State, registry: Registry) -> None:
        self.part, self.state = part, state
        self.transforms = [
            make_transform(registry.plugin("transforms", one.plugin).with_options(one.options))
            for one in part.transforms
        ]
        self._model = as_model(registry.plugin("models", part.model.plugin).with_options(part.model.options).make())
        self._predictor: Predictor | None = None

    def outputs(self, subjects: Connectomes, features: Connectomes) -> Floats:
        """For the `subjects`, from the `features` that the transforms made of them."""
        self._predictor = self._predictor or self._restore(subjects, features.regions)
        return predict_outputs(self._predictor, with_own_columns(features, self._model.traits), self.part.targets)

    def _restore(self, like: Connectomes, regions: int) -> Predictor:
        traits, targets = self._model.traits, self.part.targets
        if not traits.saves:
            raise ContractError("it does not restore saved models")
        predictor = self._model.restore(within(self.state, "model/"), targets, regions)
        if REFERENCE in self.state:
            now = reference_predictions(predictor, traits, targets, self.transforms, self.state, like)
            if not is_unchanged(self.state[REFERENCE], now, uses_device=traits.uses_device):
                raise ContractError("it predicts otherwise than when it was saved, so its code has changed")
        return predictor


def _predictions(new: NewSubjects, arrays: State, registry: Registry) -> dict[str, dict[str, list[Cell]]]:
    saved, on_edges = new.saved, new.saved.residualize == "edges"
    parts = [_RestoredPart(part, within(arrays, f"{number}/"), registry) for number, part in enumerate(saved.parts)]
    found: dict[str, dict[str, list[Cell]]] = {
        target.name: {column: [] for column in (COLUMNS[2], *(SCORE + label for label in target.classes))}
        for part in saved.parts
        for target in part.targets
    }
    for subjects, design in new.batches():
        made_by = None
        for one in parts:
            # Parts with the same transforms estimated them from the same subjects.
            if made_by != one.part.transforms:
                features, _ = prepare_features(subjects, one.transforms, design if on_edges else None, state=one.state)
                made_by = one.part.transforms
            outputs, targets = one.outputs(subjects, features), one.part.targets
            values = outputs[:, : len(targets)]
            if design is not None and "target_confounds" in one.state:
                values = values + explained(design, one.state["target_confounds"])
            for target, column, own in zip(targets, values.T.tolist(), score_columns(targets), strict=True):
                predicted = [target.classes[int(x)] if target.classes else None if math.isnan(x) else x for x in column]
                added = [predicted, *outputs[:, own].T.tolist()]
                for cells, more in zip(found[target.name].values(), added, strict=True):
                    cells += more
    return found
