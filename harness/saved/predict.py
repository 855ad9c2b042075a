"""Applies a saved model to a dataset."""

import contextlib
import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ..fits.confounds import explained
from ..fits.estimators import as_model
from ..fits.features import prepare_features, with_own_columns
from ..fits.model_config import make_transform
from ..fits.outcome import ContractError, as_member_columns, predict_outputs, score_columns, within
from ..fits.reference import REFERENCE, is_unchanged, reference_predictions
from ..interface.arrays import Floats
from ..interface.connectomes import Connectomes
from ..interface.faults import InputError, listing
from ..interface.models import Predictor, State
from ..interface.reporter import Reporter
from ..registry.session_code import option_values
from ..spec.opening import open_file
from ..spec.reading import Spec
from .model_files import SavedModel, SavedPart, read_model
from .new_subjects import NewSubjects, load_subjects
from .prediction_file import COLUMNS, SCORE, Cell, Predicted


def predict(folder: Path, file: Path, dataset: str | None, reporter: Reporter) -> Predicted:
    saved, arrays = read_model(folder)
    with open_file(file, reporter) as (spec, faults):
        load = partial(load_subjects, spec=spec, dataset=dataset, reporter=reporter, faults=faults)
        try:
            with warnings.catch_warnings(record=True) as caught:
                subjects, outputs = _apply(saved, arrays, load, spec)
        except (ContractError, KeyError, ValueError) as error:
            raise InputError(
                f"the plugin cannot use the model in {folder} ({error}). Restore that version, or save it anew."
            ) from error
    warned = dict.fromkeys(str(one.message) for one in caught if one.category is UserWarning)
    return Predicted(
        subjects.identifiers, _as_cells(subjects, arrays, outputs), list(dict.fromkeys([*subjects.notes, *warned]))
    )


@contextlib.contextmanager
def _libraries_silenced() -> Iterator[None]:
    """TensorFlow's compiled code logs straight to the process's standard error."""
    with Path(os.devnull).open("wb") as sink, os.fdopen(os.dup(2), "wb") as kept:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)


def _check_named(code: Iterable[object], spec: Spec) -> None:
    """A saved model is data, so only the benchmarks file may choose what code runs."""
    named = set(option_values(spec.written.get("models", {})))
    if unnamed := [name for name in code if isinstance(name, str) and name not in named]:
        raise InputError(
            f"the saved model would run the code {listing(unnamed)}, which no model of this file names. If you "
            "trust that code, copy the model's table into this file."
        )


class _RestoredPart:
    def __init__(self, part: SavedPart, state: State, spec: Spec) -> None:
        self.part, self.state, registry = part, state, spec.registry
        self.transforms = [
            make_transform(registry.plugin("transforms", one.plugin).with_options(one.options))
            for one in part.transforms
        ]
        plugin = registry.plugin("models", part.model.plugin).with_options(part.model.options)
        if getattr(plugin.factory, "runs_its_options", False):
            _check_named(option_values(part.model.options), spec)
        self._model = as_model(plugin.make())
        self._predictor: Predictor | None = None
        _check_named(self._model.traits.imports, spec)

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


def _apply(
    saved: SavedModel, arrays: State, load: Callable[[SavedModel, Floats], NewSubjects], spec: Spec
) -> tuple[NewSubjects, list[Floats]]:
    """The subjects who can be predicted, and for each of the model's parts, subjects x outputs."""
    new, members = load(saved, arrays["covariate_means"]), {}
    for position, (name, member) in enumerate(saved.members.items()):
        own, outputs = _apply(member, within(arrays, f"member{position}/"), load, spec)
        parts = zip(member.parts, outputs, strict=True)
        columns = [column[:, 0] for part, one in parts for column in as_member_columns(one, part.targets).values()]
        members[name] = own.identifiers, np.hstack(columns)
        new.notes.extend(own.notes)
    new = new.with_members(members) if members else new
    with _libraries_silenced():
        return new, _outputs(new, arrays, spec)


def _outputs(new: NewSubjects, arrays: State, spec: Spec) -> list[Floats]:
    saved, on_edges = new.saved, new.saved.residualize == "edges"
    parts = [_RestoredPart(part, within(arrays, f"{number}/"), spec) for number, part in enumerate(saved.parts)]
    found = [[np.empty((0, score_columns(part.targets)[-1].stop))] for part in saved.parts]
    for subjects, design in new.batches():
        made_by = None
        for one, outputs in zip(parts, found, strict=True):
            # Parts with the same transforms estimated them from the same subjects.
            if made_by != one.part.transforms:
                features, _ = prepare_features(subjects, one.transforms, design if on_edges else None, state=one.state)
                made_by = one.part.transforms
            outputs.append(one.outputs(subjects, features))
    return list(map(np.vstack, found))


def _as_cells(new: NewSubjects, arrays: State, outputs: Sequence[Floats]) -> dict[str, dict[str, list[Cell]]]:
    """By target and column. The confounds' fit is added back where the subjects have them."""
    found: dict[str, dict[str, list[Cell]]] = {}
    for position, (part, own) in enumerate(zip(new.saved.parts, outputs, strict=True)):
        values, confounds = own[:, : len(part.targets)], arrays.get(f"{position}/target_confounds")
        if new.design is not None and confounds is not None:
            values = values + explained(new.design, confounds)
        for target, column, span in zip(part.targets, values.T.tolist(), score_columns(part.targets), strict=True):
            predicted = [target.classes[int(x)] if target.classes else None if math.isnan(x) else x for x in column]
            scores = zip((SCORE + label for label in target.classes), own[:, span].T.tolist(), strict=True)
            found[target.name] = {COLUMNS[2]: predicted, **dict(scores)}
    return found
