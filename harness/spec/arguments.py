"""Writes the arguments of `harness.evaluate` as the tables of a benchmarks file."""

import os
import re
from collections import UserList
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..interface.faults import Fault, Faults, InputError, suggest
from ..registry.objects import is_code
from .keys import Benchmark, DatasetKeys
from .reading import Spec

_DATASET, _BENCHMARK = "data", "benchmark"
_ARRAY_KEYS = "edge_order", "time_axis", "scale", "regions", "measure", "volumes"
_COLUMN_KEYS = "targets", "confounds", "groups", "require", "by"
_ONLY_IN_FILES = "dataset", "test_dataset", "distinct_subjects", "models"
_OUR_TABLE = re.compile(rf"^(?:datasets\.{_DATASET}|benchmarks\.{_BENCHMARK})(?:\.|$)|^--")


def as_tables(
    connectomes: object, phenotypes: object, models: object, seed: int, keys: Mapping[str, Any]
) -> dict[str, Any]:
    dataset: dict[str, Any] = {"plugin": "arrays", "phenotypes": phenotypes}
    if isinstance(connectomes, Mapping):
        dataset["views"] = {str(name): {"connectomes": _unlisted(view)} for name, view in connectomes.items()}
    else:
        dataset["connectomes"] = _unlisted(connectomes)
    top, benchmark, faults = dict[str, Any](), dict[str, Any](), Faults()
    places = {"plugins": top, **dict.fromkeys([*DatasetKeys.model_fields, *_ARRAY_KEYS], dataset)}
    places |= {key: benchmark for key in Benchmark.model_fields if key not in _ONLY_IN_FILES}
    for key, value in keys.items():
        if key not in places:
            faults.add(f"`evaluate` has no such argument. {suggest(key, places)}", key)
        elif key in _COLUMN_KEYS and isinstance(value, pd.Series | pd.DataFrame):
            faults.add("expected the names of columns of the phenotypes, and got their values. Give the names.", key)
        elif value is not None:
            with faults.at(key):
                places[key][key] = _plain(value)
    with faults.at("models"):
        top["models"] = _model_tables(models)
    faults.raise_any()
    # A categorical column holds classes, even where its labels are numbers.
    kinds_of = phenotypes.dtypes.items() if isinstance(phenotypes, pd.DataFrame) else ()
    classes = [str(name) for name, kind in kinds_of if kind == "category"]
    if classes and isinstance(kinds := dataset.get("kinds", {}), dict):
        dataset["kinds"] = dict.fromkeys(classes, "class") | kinds
    return {"seed": _plain(seed), "datasets": {_DATASET: dataset}, **top, "benchmarks": {_BENCHMARK: benchmark}}


def check_all_used(keys: Mapping[str, Any], spec: Spec, faults: Faults) -> None:
    """A view takes only the arguments that suit its kind, so one that suits no view would pass in silence."""
    views = (spec.datasets[_DATASET] or {}).values()
    for key in ("measure", "volumes", "scale"):
        if keys.get(key) is not None and views and not any(key in view.plugin.options for view in views):
            faults.add("it applies to none of the views. Remove it.", key)


def as_argument_error(error: InputError) -> InputError:
    """With the caller's own names for the arguments, in place of those of the tables that they went into."""
    return InputError(*(Fault(fault.message, _OUR_TABLE.sub("", fault.key)) for fault in error.faults))


def _unlisted(connectomes: object) -> object:
    """A list would be taken for part of the table, and published with it."""
    return _Subjects(connectomes) if isinstance(connectomes, list | tuple) else connectomes


class _Subjects(UserList[object]):
    """One array for each subject."""


def _model_tables(models: object) -> dict[str, Any]:
    names = [models] if isinstance(models, str) else models
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        return {name: {} for name in names}
    if not isinstance(models, Mapping):
        raise InputError('expected a dict of models by name, such as {"krr": {}, "ridge": Ridge()}.')
    tables, faults = {}, Faults()
    for name, model in models.items():
        with faults.at(str(name)):
            tables[str(name)] = _plain(model if isinstance(model, Mapping) else {"plugin": model}, may_be_code=True)
    faults.raise_any()
    return tables


def _plain(value: object, *, may_be_object: bool = False, may_be_code: bool = False) -> Any:
    """As TOML would give it, but for what is fingerprinted later.

    A plugin or a transform may be any object, and a model's own option may be a class or a function.
    """
    if isinstance(value, Mapping):
        faults, table = Faults(), {}
        for key, inner in value.items():
            with faults.at(str(key)):
                is_option = may_be_code and key not in ("transform", "tune")
                table[str(key)] = _plain(inner, may_be_object=key in ("plugin", "transform"), may_be_code=is_option)
        faults.raise_any()
        return table
    if isinstance(value, list | tuple | range):
        return [_plain(inner, may_be_object=may_be_object, may_be_code=may_be_code) for inner in value]
    if may_be_code and is_code(value):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.generic) or (hasattr(value, "tolist") and not may_be_object):
        return _plain(value.tolist())
    if may_be_object or isinstance(value, bool | int | float | str | None):
        return value
    ways = "give their class, or " * may_be_code + "give the whole model as an object"
    raise InputError(
        f"expected numbers, text, lists or dicts, and got a {type(value).__name__}. To use your own objects, {ways}."
    )
