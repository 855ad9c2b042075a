"""Saved models: `model.json` and `arrays.npz`, with no pickle and no training subject's data."""

import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..cohort.coding import Coding
from ..experiments.fitting import Fitted
from ..fits.confounds import fit_confounds
from ..fits.outcome import prefixed, write_arrays
from ..fits.task import known_mean
from ..interface.digests import file_digest
from ..interface.faults import InputError
from ..interface.models import State, Target
from ..results.record import Record, read_record
from .planning import Source

FORMAT = 1


class SavedCall(Record):
    plugin: str
    options: dict[str, Any]


class SavedPart(Record):
    """One fit. A model that takes one target at a time has one for each. Its arrays are under its position."""

    model: SavedCall
    targets: tuple[Target, ...]


class SavedModel(Record):
    format: int = FORMAT
    parts: tuple[SavedPart, ...]
    transform: SavedCall | None
    kept_regions: tuple[bool, ...]
    region_names: tuple[str, ...] | None
    confounds: tuple[Coding, ...]
    residualize: Literal["targets", "edges"]
    covariates: tuple[Coding, ...]
    subjects: int
    edge_size: float | None = None
    """The typical size of the training subjects' edges."""
    simulated: bool
    arrays_digest: str


def write_model(fits: Sequence[Fitted], source: Source, folder: Path) -> None:
    entrant, final = fits[0].task.entrant, fits[0].task.fold.final
    sample, transform = entrant.sample, entrant.recipe.transform
    arrays = {"covariate_means": known_mean(entrant.covariates[final])}
    for position, fit in enumerate(fits):
        arrays |= prefixed(f"{position}/", fit.outcome.state)
        if sample.confounds and not sample.residualize_edges:
            values = sample.values[:, fit.task.columns][final]
            arrays[f"{position}/target_confounds"] = fit_confounds(sample.design[final], values)
    write_arrays(folder / "arrays.npz", arrays)
    calls = [fit.task.recipe.model for fit in fits]
    saved = SavedModel(
        parts=tuple(
            SavedPart(model=SavedCall(plugin=call.name, options=dict(call.options)), targets=fit.task.targets)
            for fit, call in zip(fits, calls, strict=True)
        ),
        transform=transform and SavedCall(plugin=transform.name, options=dict(transform.options)),
        kept_regions=tuple(sample.kept_regions.tolist()),
        region_names=source.record.region_names and sample.names_of(sample.kept_regions),
        confounds=sample.confounds,
        residualize="edges" if sample.residualize_edges else "targets",
        covariates=entrant.codings,
        subjects=int(final.sum()),
        edge_size=sample.edge_size,
        simulated=source.record.simulated,
        arrays_digest=file_digest(folder / "arrays.npz"),
    )
    (folder / "model.json").write_text(saved.model_dump_json(indent=1), "utf-8")


def read_model(folder: Path) -> tuple[SavedModel, State]:
    try:
        saved = read_record(SavedModel, folder / "model.json")
        if file_digest(folder / "arrays.npz") != saved.arrays_digest:
            raise InputError(
                f"arrays.npz in {folder} is damaged, or is another model's. `harness bench` saves it anew."
            )
        with np.load(folder / "arrays.npz") as arrays:
            return saved, dict(arrays)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{folder} is no saved model ({str(error).splitlines()[0]}). Give a folder such as "
            "results/models/BENCHMARK/MODEL, which `save` writes."
        ) from error
