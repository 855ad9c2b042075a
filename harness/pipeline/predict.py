"""Applies a saved model to a dataset."""

import contextlib
import math
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..cohort.coding import Coding, encode
from ..cohort.edges import CleanEdges
from ..cohort.loading import Loaded
from ..cohort.other_cohort import check_same_regions, check_same_scale
from ..fits.confounds import explained
from ..fits.estimators import as_model
from ..fits.features import apply_features
from ..fits.outcome import ContractError, predict_outputs, within
from ..fits.recipe import as_transform
from ..fits.witness import WITNESS, is_unchanged, witness_outputs
from ..interface.arrays import Floats, Indices
from ..interface.connectomes import Connectomes
from ..interface.faults import Faults, InputError, listing, suggest
from ..interface.models import Predictor, State
from ..interface.transforms import Transform
from ..registry.discovery import Registry
from ..results.folder import ResultsFolder
from ..running.runner import Watcher
from ..spec.reading import Spec
from .opening import opened
from .planning import load, open_registry
from .saving import SavedModel, SavedPart, read_model

COLUMNS = "subject", "target", "predicted"
Batch = tuple[Connectomes, Floats | None]
"""Some subjects, and their confounds."""

_BATCH_VALUES = 4_000_000


@dataclass(frozen=True)
class Predicted:
    subjects: list[str]
    targets: dict[str, list[float | str | None]]
    """Each subject's prediction."""
    notes: list[str]


def predict(folder: Path, file: Path, dataset: str | None, watcher: Watcher) -> Predicted:
    saved, arrays = read_model(folder)
    with opened(file) as (spec, faults):
        registry = open_registry(spec, watcher)
        loaded = _load(saved, spec, dataset, registry, watcher, faults)
        notes = ["This model was trained on simulated data."] if saved.simulated else []
        kept = np.array(saved.kept_regions)
        names = loaded.region_names
        if len(kept) == len(loaded.edges.regions):
            loaded = replace(loaded, edges=replace(loaded.edges, regions=kept))
            usable, names = 2 * loaded.survey.missing <= loaded.edges.source.shape[1], loaded.region_names
        check_same_regions(kept, saved.region_names, loaded.edges.regions, names)
        if saved.edge_size and usable.any():
            check_same_scale(saved.edge_size, loaded.survey.typical_size(np.flatnonzero(usable)))
        if not usable.all():
            notes.append(f"Subjects with more than half of their edges missing are left out: {(~usable).sum():,}.")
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
    if out.is_file():
        with out.open("rb") as file:
            if file.readline(100).strip() not in (b"", ",".join(COLUMNS).encode()):
                raise InputError(
                    f"{out} exists, and holds something other than predictions. Choose another name.", key="--out"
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
            made = registry.entry("datasets", table.plugin).make(table.options)
            # The regions to drop are those that the model was trained without.
            table = replace(table, keys=table.keys.model_copy(update={"impute": "zero"}))
            columns = [coding.column for coding in (*saved.confounds, *saved.covariates)]
            loaded = load(
                table, made, columns, set(), spec, ResultsFolder(spec.home.folder / "results"), watcher, faults
            )
    faults.raise_any()
    return loaded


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
) -> dict[str, list[float | str | None]]:
    call, on_edges = saved.transform, saved.residualize == "edges"
    transform = as_transform(registry.entry("transforms", call.plugin).make(call.options)) if call else None
    states = [within(arrays, f"{position}/") for position in range(len(saved.parts))]
    predictors: list[Predictor] = []
    found: dict[str, list[float | str | None]] = {target.name: [] for part in saved.parts for target in part.targets}
    for subjects, design in batches:
        parts = zip(saved.parts, states, strict=True)
        predictors = predictors or [_restored(part, state, registry, transform, subjects) for part, state in parts]
        if transform or on_edges:
            features = apply_features(subjects, transform, design if on_edges else None, states[0])
            subjects = Connectomes.of(features, covariates=subjects.covariates)
        for part, state, predictor in zip(saved.parts, states, predictors, strict=True):
            values = predict_outputs(predictor, subjects, part.targets)[:, : len(part.targets)]
            if design is not None and "target_confounds" in state:
                values = values + explained(design, state["target_confounds"])
            for target, column in zip(part.targets, values.T.tolist(), strict=True):
                found[target.name] += [
                    target.classes[int(x)] if target.classes else None if math.isnan(x) else x for x in column
                ]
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
