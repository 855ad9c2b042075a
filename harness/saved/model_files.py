"""Saved models: `model.json` and `arrays.npz`, with no pickle and no training subject's data."""

import zipfile
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import model_validator

from ..cohort.coding import Coding
from ..cohort.other_cohort import ViewShape
from ..fits.reference import REFERENCE
from ..interface.digests import file_digest
from ..interface.faults import InputError
from ..interface.models import State, Target
from ..registry.discovery import Plugin
from ..results.record import Record, read_record

FORMAT = 2


class SavedPlugin(Record):
    plugin: str
    options: dict[str, Any]

    @classmethod
    def of(cls, plugin: Plugin) -> "SavedPlugin":
        return cls(plugin=plugin.name, options=dict(plugin.options))


class SavedPart(Record):
    """One fit. A model that takes one target at a time has one for each. Its arrays are under its position."""

    model: SavedPlugin
    transforms: tuple[SavedPlugin, ...]
    targets: tuple[Target, ...]


class SavedView(Record):
    name: str
    """It is empty where the dataset had no `views`."""
    default: bool
    shape: ViewShape


class SavedModel(Record):
    format: int = FORMAT
    parts: tuple[SavedPart, ...]
    views: tuple[SavedView, ...]
    timeseries: bool = False
    confounds: tuple[Coding, ...]
    residualize: Literal["targets", "edges"]
    covariates: tuple[Coding, ...]
    labels: tuple[str, ...] = ()
    """The covariates that are classes even where they hold numbers."""
    subjects: int
    simulated: bool
    members: dict[str, "SavedModel"] = {}
    """By name, the models that it combines. Their arrays are under `member0/`, `member1/` and so on."""
    arrays_digest: str = ""
    """A member has none of its own."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, written: Any) -> Any:
        """Format 1 has one view, and at most one transform for all parts."""
        if not isinstance(written, dict) or written.get("format") != 1:
            return written
        transforms = [written["transform"]] if written["transform"] else []
        shape = ViewShape(tuple(written["kept_regions"]), written["region_names"], written.get("edge_size"))
        parts = [
            {**part, "model": _with_old_layers(part["model"]), "transforms": transforms} for part in written["parts"]
        ]
        return {**written, "parts": parts, "views": [{"name": "", "default": True, "shape": vars(shape)}]}


def _with_old_layers(model: dict[str, Any]) -> dict[str, Any]:
    """A saved model names its preset, and in format 1 two presets of the FNN stood for other layers."""
    presets = {"he2020-ukb-pairs": [415, 437], "he2020-ukb-fluid": [318, 357]}
    layers = presets.get(model["options"].get("preset")) if model["plugin"] == "fnn" else None
    return {**model, "options": {"layers": layers, **model["options"]}} if layers else model


_RENAMED_SINCE_FORMAT_1 = {"transform": "view0/transform0", "edge_confounds": "view0/confounds", "witness": REFERENCE}


def read_model(folder: Path) -> tuple[SavedModel, State]:
    try:
        saved = read_record(SavedModel, folder / "model.json")
        if file_digest(folder / "arrays.npz") != saved.arrays_digest:
            raise InputError(
                f"arrays.npz in {folder} is damaged, or is another model's. `harness bench` saves it anew."
            )
        with np.load(folder / "arrays.npz") as arrays:
            return saved, {_present_name(name) if saved.format == 1 else name: arrays[name] for name in arrays}
    except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{folder} is no saved model ({str(error).splitlines()[0]}). Give a folder such as "
            "results/models/BENCHMARK/MODEL, which `save` writes."
        ) from error


def _present_name(name: str) -> str:
    """Of an array of format 1."""
    steps = name.split("/")
    return "/".join([*steps[:1], *(_RENAMED_SINCE_FORMAT_1.get(step, step) for step in steps[1:2]), *steps[2:]])
