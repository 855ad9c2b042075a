"""Parses the tables of a benchmarks file, and gathers every fault in their form."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..interface.faults import Faults, suggest
from ..interface.validation import parse
from ..registry.discovery import Registry
from ..registry.sources import Project
from .keys import Benchmark, DatasetKeys, ModelKeys, SplitKeys, TopLevel
from .plugin_tables import PluginTable, model_tables, view_tables
from .split_plugins import make_split
from .text import expanded


@dataclass(frozen=True)
class Spec:
    """What the user asks for. A table is None where it has a fault."""

    project: Project
    registry: Registry
    seed: int
    datasets: Mapping[str, Mapping[str, PluginTable[DatasetKeys]] | None]
    """By dataset, and then by view."""
    models: Mapping[str, PluginTable[ModelKeys] | None]
    """With one for each combination in `each`."""
    model_names: Mapping[str, tuple[str, ...]]
    """The models that each name stands for: itself, or all those that its `each` makes."""
    benchmarks: Mapping[str, Benchmark | None]
    """With `dataset`, and the full names of models, known to be in the file."""
    written: Mapping[str, Any]
    """Before `~` and `${NAME}` are expanded."""

    @property
    def saves_models(self) -> bool:
        return any(table and table.save for table in self.benchmarks.values())


def parse_spec(top: TopLevel, written: Mapping[str, Any], project: Project, registry: Registry, faults: Faults) -> Spec:
    datasets = dict[str, Mapping[str, PluginTable[DatasetKeys]] | None].fromkeys(top.datasets)
    for name, table in top.datasets.items():
        with faults.at(f"datasets.{name}"):
            datasets[name] = view_tables(name, expanded(table), registry, faults)
    models, names = dict[str, PluginTable[ModelKeys] | None](), dict[str, tuple[str, ...]]()
    for name, table in top.models.items():
        made: Mapping[str, PluginTable[ModelKeys] | None] = {name: None}
        with faults.at(f"models.{name}"):
            made = model_tables(name, expanded(table), registry, faults)
        for twice in made.keys() & models.keys():
            faults.add(f'another table also makes a model named "{twice}". Rename one.', f"models.{name}")
        models |= made
        names |= {name: tuple(made), **{one: (one,) for one in made}}
    benchmarks = {
        name: _benchmark(f"benchmarks.{name}", table, top, names, registry, faults)
        for name, table in top.benchmarks.items()
    }
    return Spec(project, registry, top.seed, datasets, models, names, benchmarks, written)


def full_names(names: Iterable[str], model_names: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    """The models that these names stand for, each once. Unknown names are passed over."""
    return tuple(dict.fromkeys(model for name in names for model in model_names.get(name, ())))


def _benchmark(
    key: str,
    table: dict[str, Any],
    top: TopLevel,
    model_names: Mapping[str, tuple[str, ...]],
    registry: Registry,
    faults: Faults,
) -> Benchmark | None:
    with faults.at(key):
        table = table | expanded({name: table[name] for name in ("exclude", "split") if name in table})
    benchmark = parse(Benchmark, table, faults, key)
    if not _split_works(f"{key}.split", table.get("split", {}), registry, faults) or benchmark is None:
        return None

    def known(option: str, names: Iterable[str | None], valid: Mapping[str, Any], what: str) -> tuple[str, ...]:
        for name in names:
            if name is not None and name not in valid:
                faults.add(f'no {what} "{name}". {suggest(name, valid)}', f"{key}.{option}")
        return tuple(name for name in names if name in valid and name is not None)

    named = known("models", benchmark.models or (), model_names, "model in this file is named")
    models = full_names(named or model_names, model_names)
    used = {name: own for name, made in model_names.items() if (own := tuple(one for one in made if one in models))}

    def among_used(option: str, names: Iterable[str | None]) -> tuple[str, ...]:
        return full_names(known(option, names, used, "model of this benchmark is named"), used)

    update: dict[str, object] = {
        option: among_used(option, getattr(benchmark, option)) for option in ("explain", "save")
    }
    update |= {"baseline": next(iter(among_used("baseline", [benchmark.baseline])), None)}
    if (permutations := benchmark.permutations) and permutations.models:
        permuted = among_used("permutations.models", permutations.models)
        update["permutations"] = permutations.model_copy(update={"models": permuted})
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
    return benchmark.model_copy(update=update | {"dataset": dataset, "models": models if named else None})


def _split_works(key: str, table: object, registry: Registry, faults: Faults) -> bool:
    """Checks the plugin's options. Faults in the core's keys were recorded with the rest of the benchmark."""
    if isinstance(table, dict) and (keys := parse(SplitKeys, table, Faults())):
        with faults.at(key):
            make_split(keys, registry)
            return True
    return False
