"""Applies a saved model to a dataset."""

import contextlib
import csv
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from io import StringIO
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..cohort.coding import Coding, encode
from ..cohort.edges import CleanEdges
from ..cohort.loading import Loaded
from ..cohort.missing_regions import with_regions
from ..cohort.other_cohort import check_same_regions, check_same_scale
from ..fits.confounds import explained
from ..fits.estimators import as_model
from ..fits.features import apply_features
from ..fits.outcome import ContractError, predict_outputs, score_columns, within
from ..fits.recipe import as_transform
from ..fits.witness import WITNESS, is_unchanged, witness_outputs
from ..interface.arrays import Floats, Indices
from ..interface.connectomes import Connectomes
from ..interface.faults import Faults, InputError, listing, suggest
from ..interface.models import Predictor, State
from ..interface.transforms import Transform
from ..registry.discovery import Registry
from ..results.folder import ResultsFolder, default_results
from ..results.ownership import is_ours
from ..running.runner import Watcher
from ..spec.reading import Spec
from .opening import opened
from .planning import follow_withdrawals, load, make_dataset, open_registry
from .saving import SavedModel, SavedPart, read_model

COLUMNS = "subject", "target", "predicted"
_SCORE = "score_"
Cell = float | str | None
Batch = tuple[Connectomes, Floats | None]
"""Some subjects, and their confounds."""

_BATCH_VALUES = 4_000_000
_HEADER_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Predicted:
    subjects: list[str]
    targets: dict[str, dict[str, list[Cell]]]
    """By column, each subject's prediction and, for a class target, their score for each class."""
    notes: list[str]

    def rows(self) -> Iterator[Sequence[Cell]]:
        """The header, and then a row for each target and subject."""
        columns = list(dict.fromkeys(column for own in self.targets.values() for column in own))
        yield [*COLUMNS[:2], *columns]
        for target, own in self.targets.items():
            cells: list[Iterable[Cell]] = [own.get(column, repeat(None)) for column in columns]
            yield from zip(self.subjects, repeat(target), *cells)


def predict(folder: Path, file: Path, dataset: str | None, watcher: Watcher) -> Predicted:
    saved, arrays = read_model(folder)
    with opened(file) as (spec, faults):
        registry = open_registry(spec, watcher)
        loaded = _load(saved, spec, dataset, registry, watcher, faults)
        notes = ["This model was trained on simulated data."] if saved.simulated else []
        kept = np.array(saved.kept_regions)
        if len(kept) == len(loaded.edges.regions):
            edges, survey = with_regions(loaded.edges, loaded.survey, loaded.subjects, kept)
            loaded = replace(loaded, edges=edges, survey=survey)
        check_same_regions(kept, saved.region_names, loaded.edges.regions, loaded.region_names)
        usable = loaded.survey.usable
        if saved.edge_size and usable.any():
            check_same_scale(saved.edge_size, loaded.survey.typical_size(np.flatnonzero(usable)))
        if not usable.all():
            notes.append(f"Subjects with more than half of their edges missing are left out: {(~usable).sum():,}.")
        if not kept.all():
            notes.append(f"Regions that the model was trained without are left out: {(~kept).sum():,}.")
        if filled := np.count_nonzero(loaded.survey.missing[usable]):
            notes.append(f"Subjects with missing edges, which were filled with 0: {filled:,}.")
        design = _confounds(saved, loaded, notes)
        if design is not None and saved.residualize == "edges":
            usable &= ~np.isnan(design).any(axis=1)
        covariates = _coded(saved.covariates, loaded)
        covariates = np.where(np.isnan(covariates), arrays["covariate_means"], covariates)
        rows = np.flatnonzero(usable)
        try:
            with _libraries_silenced():
                found = _predictions(saved, arrays, registry, _batches(loaded.edges, rows, covariates, design))
        except (ContractError, KeyError, ValueError) as error:
            raise InputError(
                f"the plugin cannot use the model in {folder} ({error}). Restore that version, or save it anew."
            ) from error
    ids = [loaded.subjects[row] for row in rows.tolist()]
    return Predicted(ids, found, notes)


def check_replaceable(out: Path) -> None:
    """A slip of the tab key must not overwrite the phenotypes."""
    if out.is_file() and out.stat().st_size and not _holds_predictions(out):
        raise InputError(f"{out} exists, and holds something other than predictions. Choose another name.", key="--out")


def _holds_predictions(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        try:
            header = next(csv.reader(StringIO(file.read(_HEADER_CHARACTERS), newline="")))
        except csv.Error:
            return False
    first, others = header[: len(COLUMNS)], header[len(COLUMNS) :]
    return tuple(first) == COLUMNS and all(column.startswith(_SCORE) for column in others)


@contextlib.contextmanager
def _libraries_silenced() -> Iterator[None]:
    """TensorFlow's compiled code logs straight to the process's standard error."""
    with Path(os.devnull).open("wb") as sink, os.fdopen(os.dup(2), "wb") as kept:
        os.dup2(sink.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept.fileno(), 2)


def _load(
    saved: SavedModel, spec: Spec, name: str | None, registry: Registry, watcher: Watcher, faults: Faults
) -> Loaded:
    if name is None and len(spec.datasets) != 1:
        raise InputError(f"say which dataset to predict with --dataset. {suggest('', spec.datasets)}")
    name = name or next(iter(spec.datasets))
    if name not in spec.datasets:
        raise InputError(f'no dataset is named "{name}". {suggest(name, spec.datasets)}')
    with faults.at(f"datasets.{name}"):
        if table := spec.datasets[name]:
            table, made = make_dataset(table, registry)
            # The regions to drop are those that the model was trained without.
            table = replace(table, keys=table.keys.model_copy(update={"impute": "zero"}))
            columns = [coding.column for coding in (*saved.confounds, *saved.covariates)]
            results = default_results(spec.home.folder)
            with _cache(results, name) as cache:
                loaded = load(table, made, columns, set(), spec, cache, watcher, faults)
            follow_withdrawals({name: loaded}, results, spec, watcher)
    faults.raise_any()
    return loaded


@contextlib.contextmanager
def _cache(results: ResultsFolder, dataset: str) -> Iterator[Path]:
    """The one that a run has made, or else one that is not kept, since no later withdrawal would reach it."""
    if results.parsed(dataset).exists() and is_ours(results.cache):
        yield results.parsed(dataset)
    else:
        with TemporaryDirectory(prefix="harness-predict-", ignore_cleanup_errors=True) as folder:
            yield Path(folder, "dataset")


def _coded(codings: Sequence[Coding], loaded: Loaded) -> Floats:
    return encode(codings, [loaded.column(coding.column) for coding in codings], len(loaded.subjects))


def _confounds(saved: SavedModel, loaded: Loaded, notes: list[str]) -> Floats | None:
    names = [coding.column for coding in saved.confounds]
    absent = [name for name in names if name not in loaded.columns]
    if not names:
        return None
    if saved.residualize == "targets":
        fitted = f"This model was fitted to residuals, after regressing out {listing(names, 20)}."
        if absent:
            notes.append(f"{fitted} The phenotypes lack {listing(absent)}, so the predictions are residuals too.")
            return None
        notes.append(f"{fitted} The confounds' fit is added back.")
    design = _coded(saved.confounds, loaded)
    if lacking := np.isnan(design).any(axis=1).sum():
        notes.append(f"Subjects who lack a confound have no prediction: {lacking:,}.")
    return design


def _batches(edges: CleanEdges, rows: Indices, covariates: Floats, design: Floats | None) -> Iterator[Batch]:
    """So that the cohort is never copied whole."""
    step = max(128, _BATCH_VALUES // edges.edge_count)
    for some in (rows[start : start + step] for start in range(0, len(rows), step)):
        subjects = Connectomes.of(np.concatenate(list(edges.chunks(some))), covariates=covariates[some])
        yield subjects, None if design is None else design[some]


def _predictions(
    saved: SavedModel, arrays: State, registry: Registry, batches: Iterable[Batch]
) -> dict[str, dict[str, list[Cell]]]:
    call, on_edges = saved.transform, saved.residualize == "edges"
    transform = as_transform(registry.entry("transforms", call.plugin).make(call.options)) if call else None
    states = [within(arrays, f"{position}/") for position in range(len(saved.parts))]
    predictors: list[Predictor] = []
    found: dict[str, dict[str, list[Cell]]] = {
        target.name: {column: [] for column in (COLUMNS[2], *(_SCORE + label for label in target.classes))}
        for part in saved.parts
        for target in part.targets
    }
    for subjects, design in batches:
        parts = zip(saved.parts, states, strict=True)
        predictors = predictors or [_restored(part, state, registry, transform, subjects) for part, state in parts]
        if transform or on_edges:
            features = apply_features(subjects, transform, design if on_edges else None, states[0])
            subjects = Connectomes.of(features, covariates=subjects.covariates)
        for part, state, predictor in zip(saved.parts, states, predictors, strict=True):
            outputs = predict_outputs(predictor, subjects, part.targets)
            values = outputs[:, : len(part.targets)]
            if design is not None and "target_confounds" in state:
                values = values + explained(design, state["target_confounds"])
            for target, column, own in zip(part.targets, values.T.tolist(), score_columns(part.targets), strict=True):
                predicted = [target.classes[int(x)] if target.classes else None if math.isnan(x) else x for x in column]
                for cells, new in zip(
                    found[target.name].values(), [predicted, *outputs[:, own].T.tolist()], strict=True
                ):
                    cells += new
    return found


def _restored(
    part: SavedPart, state: State, registry: Registry, transform: Transform | None, like: Connectomes
) -> Predictor:
    model = as_model(registry.entry("models", part.model.plugin).make(part.model.options))
    if not model.traits.saves:
        raise ContractError("it does not restore saved models")
    predictor = model.restore(within(state, "model/"), part.targets, like.regions)
    if WITNESS in state:
        now = witness_outputs(predictor, part.targets, transform, state, like)
        if not is_unchanged(state[WITNESS], now, uses_device=model.traits.uses_device):
            raise ContractError("it predicts otherwise than when it was saved, so its code has changed")
    return predictor
