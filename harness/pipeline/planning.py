"""Checks the whole benchmarks file, its models and its data, and lists every fault at once."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..cohort.loading import Loaded, load_dataset
from ..cohort.sample import check_targets
from ..cohort.selection import used_columns
from ..experiments.plan import BenchmarkPlan
from ..fits.task import Entrant
from ..interface.datasets import Dataset, Request
from ..interface.digests import digest
from ..interface.faults import Faults
from ..interface.identifiers import subject_key
from ..interface.limits import check_memory
from ..interface.metrics import Comparator, Metric
from ..registry.code import Code, drop_stale_bytecode
from ..registry.discovery import Registry
from ..results.cohorts import dataset_folder, erase_withdrawn, note_subjects
from ..results.folder import ResultsFolder, default_results
from ..results.ownership import is_ours
from ..results.record import DatasetRecord
from ..running.containment import exits_refused, streams_kept
from ..running.edge_files import EdgeFiles
from ..running.machine import given_cores
from ..running.pools import WORKER_BYTES
from ..running.runner import Watcher
from ..spec.reading import PluginTable, Spec
from ..spec.tables import Benchmark, DatasetKeys
from .benchmarks import check_fit_count, plan_benchmark
from .measures import comparators, named_metrics
from .models import CheckedModel, check_model


@dataclass(frozen=True)
class Source:
    """What is kept of a dataset once its samples are drawn."""

    record: DatasetRecord
    best: Mapping[str, float]
    withdrawals: str
    """A fingerprint of who has withdrawn."""
    people: Sequence[str] = ()
    """The identifiers of its subjects, and of the persons whose scans they are."""


@dataclass(frozen=True, eq=False)
class Plan:
    spec: Spec
    sources: Mapping[str, Source]
    benchmarks: tuple[BenchmarkPlan, ...]
    comparators: Mapping[str, Comparator]
    edges: EdgeFiles

    @property
    def metrics(self) -> dict[str, Metric]:
        return {name: metric for benchmark in self.benchmarks for name, metric in benchmark.metrics.items()}

    @property
    def fit_counts(self) -> dict[Entrant, int]:
        return {entrant: one.fit_count(entrant) for one in self.benchmarks for entrant in one.entrants}


def open_registry(spec: Spec, watcher: Watcher) -> Registry:
    drop_stale_bytecode(spec.home.import_path if spec.home.files else ())
    with streams_kept():
        registry = Registry.of(spec.home)
    for source, why in registry.broken.items():
        watcher.say(f"The plugin {source.label} failed to load: {why}")
    return registry


def make_plan(
    spec: Spec,
    faults: Faults,
    results: ResultsFolder,
    watcher: Watcher,
    models_checked: Callable[[Sequence[CheckedModel]], None] = lambda models: None,
    *,
    fits_here: bool = True,
    held: bool = False,
) -> Plan:
    """Call it within `spec.home.entered()`, with the faults that reading the file found.

    `fits_here` is whether this machine's memory must hold the fits, and `held` whether the caller holds the folder.
    """
    for key, example in ("datasets", "simulated"), ("models", "krr"), ("benchmarks", "NAME"):
        if not getattr(spec, key):
            faults.add(f"there are no {key}. Add a table such as [{key}.{example}].")
    registry = open_registry(spec, watcher)
    models = _models(spec, registry, faults)
    if not faults:
        models_checked(list(models.values()))
    models = models if fits_here else {name: model.fitted_elsewhere() for name, model in models.items()}
    own_tables, made = dict[str, PluginTable[DatasetKeys]](), dict[str, object]()
    for name, dataset in spec.datasets.items():
        with faults.at(f"datasets.{name}"):
            if dataset:
                own_tables[name], made[name] = make_dataset(dataset, registry)
    tables, metrics, tests = {}, {}, dict[str, Comparator]()
    for name, table in ((name, table) for name, table in spec.benchmarks.items() if table):
        with faults.at(f"benchmarks.{name}.metrics"):
            metrics[name] = named_metrics(registry, table.metrics or ())
        with faults.at(f"benchmarks.{name}.comparators"):
            tests |= comparators(registry, table.comparators or ())
        with faults.at(f"benchmarks.{name}"):
            check_targets(expanded := _with_target_sets(table, made.get(table.dataset or "")))
            tables[name] = expanded
    entered = {
        name: [models[one] for one in table.models or spec.models if one in models] for name, table in tables.items()
    }
    loaded = {}
    for name, dataset in own_tables.items():
        users = [key for key, table in tables.items() if name in (table.dataset, table.test_dataset)]
        if users:
            covariates = [column for key in users for model in entered[key] for column in model.recipe.traits.columns]
            columns, labels = _columns([tables[key] for key in users], covariates)
            with faults.at(f"datasets.{name}"), dataset_folder(results, name) as cache:
                loaded[name] = load(dataset, made[name], columns, labels, spec, cache, watcher, faults)
    # Before any fault is raised, since no fault is a reason to keep a withdrawn participant's data.
    follow_withdrawals(loaded, results, spec, watcher, held=held)
    plans = []
    for name, table in tables.items():
        needed = [one for one in (table.dataset, table.test_dataset) if one]
        if all(one in loaded for one in needed):
            with faults.at(f"benchmarks.{name}"), exits_refused():
                datasets = [loaded[one] for one in needed]
                plans.append(
                    plan_benchmark(name, table, datasets, entered[name], metrics.get(name), registry, spec.seed)
                )
                if fits_here:
                    _check_fits_in_memory(plans[-1])
    with faults.at("benchmarks"):
        check_fit_count(sum(one.fit_count(entrant) for one in plans for entrant in one.entrants))
    faults.raise_any()
    for warning in dict.fromkeys(warning for one in plans for warning in _warnings(one)):
        watcher.say(warning)
    sources = {
        name: _source(loaded[name], table.plugin) for name, table in spec.datasets.items() if table and name in loaded
    }
    edges = EdgeFiles({name: dataset.edges for name, dataset in loaded.items()}, (one.sample for one in plans))
    return Plan(spec, sources, tuple(plans), tests, edges)


def make_dataset(table: PluginTable[DatasetKeys], registry: Registry) -> tuple[PluginTable[DatasetKeys], object]:
    """The table, with the keys that its plugin takes as options of its own, and what the plugin made of it."""
    entry = registry.entry("datasets", table.plugin)
    table = table.with_own_options(entry.options)
    return table, entry.make(table.options)


def load(
    table: PluginTable[DatasetKeys],
    made: object,
    columns: Iterable[str],
    labels: set[str],
    spec: Spec,
    cache: Path,
    watcher: Watcher,
    faults: Faults,
) -> Loaded:
    request = Request(tuple(columns), cache, spec.seed, given_cores(), partial(watcher.loading, table.name))
    with streams_kept(), exits_refused():
        return load_dataset(table.name, made, table.keys, request, labels, faults)


def follow_withdrawals(
    loaded: Mapping[str, Loaded], results: ResultsFolder, spec: Spec, watcher: Watcher, *, held: bool = False
) -> None:
    """Note whom the cache holds, and erase the withdrawn from it and from the default results folder."""
    people = {name: _people(dataset) for name, dataset in loaded.items()}
    for name in (name for name in loaded if results.parsed(name).exists() and is_ours(results.cache)):
        with contextlib.suppress(OSError):  # A disk that cannot be written to has cached nobody new.
            note_subjects(results, name, people[name])
    withdrawn = [subject for dataset in loaded.values() for subject in dataset.cohort.withdrawn]
    for folder in dict.fromkeys([results] if held else [results, default_results(spec.home.folder)]):
        erase_withdrawn(folder, withdrawn, people, contextlib.nullcontext() if held else folder.held(watcher.say))


def _warnings(plan: BenchmarkPlan) -> Iterator[str]:
    yield from plan.sample.warnings
    yield from (f"{plan.name}: {one.name}: {note}." for one in plan.entrants for note in plan.withholding(one))


def memory_of_fit(entrant: Entrant) -> int:
    return entrant.sample.edge_bytes + entrant.memory + WORKER_BYTES


def _check_fits_in_memory(plan: BenchmarkPlan) -> None:
    faults = Faults()
    for entrant in (entrant for entrant in plan.entrants if entrant.columns):
        with faults.at():
            check_memory(
                memory_of_fit(entrant),
                f'one fit of the model "{entrant.name}"',
                "Use fewer subjects or a smaller model",
            )
    faults.raise_any()


def _models(spec: Spec, registry: Registry, faults: Faults) -> dict[str, CheckedModel]:
    models, fingerprints = dict[str, CheckedModel](), dict[Code, str]()
    for name, table in spec.models.items():
        with faults.at(f"models.{name}"), streams_kept(), exits_refused():
            models |= {name: check_model(table, registry, spec.home, fingerprints)} if table else {}
    return models


def _with_target_sets(table: Benchmark, dataset: object) -> Benchmark:
    sets = dataset.target_sets if isinstance(dataset, Dataset) else {}
    expanded = {
        key: tuple(dict.fromkeys(column for name in getattr(table, key) for column in sets.get(name, [name])))
        for key in ("targets", "require")
    }
    return table.model_copy(update=expanded)


def _columns(tables: Sequence[Benchmark], covariates: Sequence[str]) -> tuple[list[str], set[str]]:
    """All the columns in use, and those among them that only label subjects."""
    values, labels = list(covariates), list[str]()
    for by_value, by_label in map(used_columns, tables):
        values += [column for names in by_value.values() for column in names]
        labels += [column for names in by_label.values() for column in names]
    return list(dict.fromkeys(values + labels)), set(labels) - set(values)


def _source(dataset: Loaded, plugin: str) -> Source:
    cohort, kept = dataset.cohort, dataset.edges.regions
    record = DatasetRecord(
        name=dataset.name,
        plugin=plugin,
        regions=int(kept.sum()),
        region_names=dataset.region_names,
        simulated=cohort.simulated,
        credit=cohort.credit,
    )
    withdrawn = digest(sorted({subject_key(subject) for subject in cohort.withdrawn}))[:12]
    return Source(record, dict(cohort.best), withdrawn, _people(dataset))


def _people(dataset: Loaded) -> Sequence[str]:
    return dataset.subjects if dataset.cohort.persons is None else [*dataset.subjects, *dataset.persons]
