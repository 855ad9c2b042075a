"""Reads the benchmarks file, and gathers every fault in its form."""

import os
import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar

from ..interface.faults import Faults, InputError, suggest
from ..interface.limits import MOST_SPEC_BYTES
from ..interface.validation import parse
from ..registry.sources import Home
from .tables import Benchmark, DatasetKeys, ModelKeys, TopLevel

K = TypeVar("K", ModelKeys, DatasetKeys)


@dataclass(frozen=True)
class PluginTable(Generic[K]):
    name: str
    keys: K
    options: Mapping[str, Any]
    written: Mapping[str, Any]

    @property
    def plugin(self) -> str:
        return self.keys.plugin or self.name

    def with_own_options(self, declared: Collection[str] | None) -> "PluginTable[K]":
        """An option that the plugin declares wins over the core's key of the same name."""
        own = (self.keys.model_fields_set - {"plugin"}).intersection(declared or ())
        defaults = {key: type(self.keys).model_fields[key].default for key in own}
        options = {**self.options, **{key: self.written[key] for key in own}}
        return replace(self, keys=self.keys.model_copy(update=defaults), options=options)


@dataclass(frozen=True)
class Spec:
    """A table is None where it has a fault."""

    home: Home
    seed: int
    datasets: Mapping[str, PluginTable[DatasetKeys] | None]
    models: Mapping[str, PluginTable[ModelKeys] | None]
    benchmarks: Mapping[str, Benchmark | None]
    """With `dataset`, and the names of models, known to be in the file."""
    written: Mapping[str, Any]
    """Before `~` and `${NAME}` are expanded."""


def read_spec(path: Path, faults: Faults) -> Spec:
    """Raises only where nothing more can be checked."""
    written = _read_toml(path)
    top = parse(TopLevel, written, faults)
    if top is None:
        faults.raise_any()
    assert top is not None
    folder = path.absolute().parent.resolve()
    files = []
    for name in top.plugins:
        with faults.at("plugins"):
            file = (folder / _expanded(name)).resolve()
            if not file.is_file():
                raise InputError(f'no file "{name}". Paths are relative to the benchmarks file.')
            files.append(file)
    return Spec(
        Home(folder, tuple(dict.fromkeys(files))),
        top.seed,
        {name: _plugin_table(DatasetKeys, "datasets", name, table, faults) for name, table in top.datasets.items()},
        {name: _plugin_table(ModelKeys, "models", name, table, faults) for name, table in top.models.items()},
        {name: _benchmark(f"benchmarks.{name}", table, top, faults) for name, table in top.benchmarks.items()},
        written,
    )


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_SPEC_BYTES + 1)
        if len(content) > MOST_SPEC_BYTES:
            raise InputError("the file is over the limit of 1 MB. Put long lists of subjects in a file for `exclude`.")
        return tomllib.loads(content.decode("utf-8-sig"))
    except FileNotFoundError as error:
        raise InputError(
            "no such file. Give the path of a benchmarks file, or make one with `harness init`."
        ) from error
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}. Give the path of a benchmarks file.") from error
    except UnicodeDecodeError as error:
        raise InputError("the file is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = " Write a Windows path in single quotes." if "\\" in str(error) or "hex" in str(error) else ""
        raise InputError(f"not valid TOML: {error}.{advice}") from error


def _expanded(value: Any) -> Any:
    """With `~` and `${NAME}` replaced in all text, however deep."""
    if isinstance(value, dict):
        faults, table = Faults(), {}
        for key, inner in value.items():
            with faults.at(key):
                table[key] = _expanded(inner)
        faults.raise_any()
        return table
    if isinstance(value, list):
        return [_expanded(inner) for inner in value]
    if not isinstance(value, str):
        return value
    try:
        text = re.sub(r"\$\{(\w+)\}", lambda found: os.environ[found[1]], value)
    except KeyError as error:
        raise InputError(f"the environment variable {error.args[0]} is not set. Set it, or write the value.") from error
    return os.path.expanduser(text)  # noqa: PTH111  Path would also rewrite text that is no path.


def _plugin_table(
    kind: type[K], section: str, name: str, table: dict[str, Any], faults: Faults
) -> PluginTable[K] | None:
    with faults.at(f"{section}.{name}"):
        return split_table(kind, name, _expanded(table), faults, f"{section}.{name}")
    return None


def split_table(
    kind: type[K], name: str, table: Mapping[str, Any], faults: Faults, place: str = ""
) -> PluginTable[K] | None:
    """Into the core's keys and the plugin's options."""
    keys = parse(kind, {key: table[key] for key in table if key in kind.model_fields}, faults, place)
    options = {key: table[key] for key in table if key not in kind.model_fields}
    return None if keys is None else PluginTable(name, keys, options, table)


def _benchmark(key: str, table: dict[str, Any], top: TopLevel, faults: Faults) -> Benchmark | None:
    with faults.at(key):
        table = table | _expanded({name: table[name] for name in ("exclude", "split") if name in table})
    benchmark = parse(Benchmark, table, faults, key)
    if benchmark is None:
        return None

    def known(option: str, names: tuple[str | None, ...], valid: Mapping[str, Any], what: str) -> tuple[str, ...]:
        for name in names:
            if name is not None and name not in valid:
                faults.add(f'no {what} "{name}". {suggest(name, valid)}', f"{key}.{option}")
        return tuple(name for name in names if name in valid and name is not None)

    models = benchmark.models and known("models", benchmark.models, top.models, "model in this file is named")
    used = dict.fromkeys(models or top.models)
    what = "model of this benchmark is named"
    for option in ("explain", "save"):
        known(option, getattr(benchmark, option), used, what)
    known("baseline", (benchmark.baseline,), used, what)
    known("permutations.models", (benchmark.permutations and benchmark.permutations.models) or (), used, what)
    dataset = benchmark.dataset or (next(iter(top.datasets)) if len(top.datasets) == 1 else None)
    if dataset is None:
        faults.add(f"this key is required. {suggest('', top.datasets)}", f"{key}.dataset")
    if dataset is not None and dataset == benchmark.test_dataset:
        faults.add("it is the training dataset. Name another, or use split.", f"{key}.test_dataset")
        return None
    what = "dataset in this file is named"
    tested = known("test_dataset", (benchmark.test_dataset,), top.datasets, what)
    if not known("dataset", (dataset,), top.datasets, what) or (benchmark.test_dataset and not tested):
        return None
    return benchmark.model_copy(update={"dataset": dataset, "models": models or None})
