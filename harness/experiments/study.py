"""Checks the whole benchmarks file, its models and its data, and lists every fault at once."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ..cohort.datasets import DatasetNeeds, DatasetSummary, LoadedViews, follow_withdrawals, load_views
from ..cohort.sample import check_targets
from ..cohort.selection import used_columns
from ..cohort.view_files import ViewFiles
from ..cohort.views import matching_view, named_views
from ..fits.benchmark_model import BenchmarkModel
from ..fits.configuring import configure_model
from ..fits.members import with_members
from ..fits.model_config import ModelConfig
from ..interface.datasets import Dataset
from ..interface.faults import Faults, InputError
from ..interface.metrics import Comparator, Metric
from ..interface.reporter import Reporter
from ..registry.code import CodeDependencies
from ..registry.containment import preserve_streams, refuse_exit
from ..results.cohorts import dataset_folder
from ..results.folder import ResultsFolder
from ..scoring.choosing import comparators, named_metrics
from ..spec.keys import Benchmark
from ..spec.reading import Spec
from .awaiting import RunFit, gather_all
from .describing import Descriptions, describe_study
from .model_fits import ModelFits, fit_model
from .plan import BenchmarkPlan
from .planning import check_fit_count, plan_benchmark


@dataclass(frozen=True, eq=False)
class Study:
    """All the benchmarks of a file, checked and ready to run."""

    spec: Spec
    datasets: Mapping[str, DatasetSummary]
    benchmarks: tuple[BenchmarkPlan, ...]
    comparators: Mapping[str, Comparator]
    files: ViewFiles
    descriptions: Descriptions

    @property
    def metrics(self) -> dict[str, Metric]:
        return {name: metric for benchmark in self.benchmarks for name, metric in benchmark.metrics.items()}

    @property
    def fit_counts(self) -> dict[BenchmarkModel, int]:
        return {model: one.fit_count(model) for one in self.benchmarks for model in one.models}

    @property
    def all_models(self) -> list[BenchmarkModel]:
        """With their members."""
        return [each for one in self.benchmarks for model in one.models for each in model.with_all_members()]

    async def fit_all(self, run: RunFit) -> list[ModelFits]:
        return await gather_all(fit_model(one, model, run) for one in self.benchmarks for model in one.models)


@dataclass(frozen=True)
class _Asked:
    """What one benchmark asks for, as far as that is known without the data."""

    table: Benchmark
    models: Sequence[ModelConfig]
    """With their views named."""
    views: Mapping[str, Sequence[tuple[str, str]]]
    """For each view in use, the dataset and view that it trains on, and then any that it is tested on."""


def plan_study(
    spec: Spec,
    faults: Faults,
    results: ResultsFolder,
    reporter: Reporter,
    models_checked: Callable[[Sequence[ModelConfig]], None] = lambda models: None,
    *,
    fits_here: bool = True,
    held: bool = False,
) -> Study:
    """Call it while the spec is open, with the faults that reading it found.

    `fits_here` is whether this machine's memory must hold the fits, and `held` whether the caller holds the folder.
    """
    for key, example in ("datasets", "simulated"), ("models", "krr"), ("benchmarks", "NAME"):
        if not getattr(spec, key):
            faults.add(f"there are no {key}. Add a table such as [{key}.{example}].")
    models = _models(spec, faults)
    if not faults:
        models_checked(list(models.values()))
    target_sets = _check_datasets(spec, faults)
    asked, metrics, tests = dict[str, _Asked](), dict[str, dict[str, Metric]](), dict[str, Comparator]()
    for name, table in ((name, table) for name, table in spec.benchmarks.items() if table):
        with faults.at(f"benchmarks.{name}.metrics"):
            metrics[name] = named_metrics(spec.registry, table.metrics or ())
        with faults.at(f"benchmarks.{name}.comparators"):
            tests |= comparators(spec.registry, table.comparators or ())
        with faults.at(f"benchmarks.{name}"):
            check_targets(table := _with_target_sets(table, target_sets.get(table.dataset or "", {})))
            if all(spec.datasets[one] for one in (table.dataset, table.test_dataset) if one):
                asked[name] = _ask(name, table, models, spec, faults)
    loaded: dict[str, LoadedViews] = {}
    for name, needs in _needs(asked).items():
        with faults.at(f"datasets.{name}"), dataset_folder(results, name) as cache:
            loaded |= {name: views} if (views := load_views(name, needs, spec, cache, reporter, faults)) else {}
    # Before any fault is raised, since no fault is a reason to keep a withdrawn participant's data.
    follow_withdrawals(loaded, results, spec, reporter, held=held)
    plans = []
    for name, one in asked.items():
        if all(view in loaded.get(dataset, ()) for sources in one.views.values() for dataset, view in sources):
            with faults.at(f"benchmarks.{name}"), preserve_streams(), refuse_exit():
                used = {key: [loaded[dataset][view] for dataset, view in own] for key, own in one.views.items()}
                arguments = one.models, metrics.get(name), spec.registry, spec.seed
                plans.append(plan_benchmark(name, one.table, used, *arguments, fits_here=fits_here))
    with faults.at("benchmarks"):
        check_fit_count(sum(one.fit_count(model) for one in plans for model in one.models))
    faults.raise_any()
    for warning in dict.fromkeys(warning for one in plans for warning in _warnings(one)):
        reporter.warn(warning)
    summaries = {
        name: DatasetSummary.of(loaded[name], next(iter(views.values())).plugin.name)
        for name, views in spec.datasets.items()
        if views and name in loaded
    }
    files = ViewFiles(loaded, (view for one in plans for view in one.sample.views.values()))
    return Study(spec, summaries, tuple(plans), tests, files, describe_study(spec, plans, reporter.warn))


def _models(spec: Spec, faults: Faults) -> dict[str, ModelConfig]:
    models, fingerprints = dict[str, ModelConfig](), dict[CodeDependencies, str]()
    for name, table in ((name, table) for name, table in spec.models.items() if table):
        with faults.at(table.place), preserve_streams(), refuse_exit():
            models[name] = configure_model(name, table, spec.registry, spec.project, fingerprints)
    combined = {}
    for name, table in ((name, table) for name, table in spec.models.items() if table and name in models):
        with faults.at(table.place):
            combined[name] = with_members(models[name], models, spec.model_names)
    return {name: config for name, config in combined.items() if config}


def _check_datasets(spec: Spec, faults: Faults) -> dict[str, Mapping[str, tuple[str, ...]]]:
    """Checks the options of every view, used or not, without reading it. Returns each dataset's `target_sets`."""
    target_sets: dict[str, Mapping[str, tuple[str, ...]]] = {}
    for name, views in spec.datasets.items():
        for table in views.values() if views else ():
            with faults.at(table.place), preserve_streams(), refuse_exit():
                made = table.plugin.make()
                target_sets.setdefault(name, made.target_sets if isinstance(made, Dataset) else {})
    return target_sets


def _with_target_sets(table: Benchmark, sets: Mapping[str, tuple[str, ...]]) -> Benchmark:
    expanded = {
        key: tuple(dict.fromkeys(column for name in getattr(table, key) for column in sets.get(name, [name])))
        for key in ("targets", "require")
    }
    return table.model_copy(update=expanded)


def _ask(name: str, table: Benchmark, models: Mapping[str, ModelConfig], spec: Spec, faults: Faults) -> _Asked:
    dataset, configs = table.dataset or "", list[ModelConfig]()
    offered = list(spec.datasets[dataset] or ())
    for config in (models[one] for one in table.models or spec.models if one in models):
        try:
            configs.append(_with_named_views(config, dataset, offered))
        except InputError as error:
            faults.add(f'the model "{config.name}": {error}', f"benchmarks.{name}.models")
    used = {view for config in configs for one in config.with_all_members() for view in one.views} or {offered[0]}
    views = {view: [(dataset, view)] for view in offered if view in used}
    for view in views if (other := table.test_dataset or "") else ():
        try:
            views[view].append((other, matching_view(view, view == offered[0], other, spec.datasets[other] or ())))
        except InputError as error:
            raise InputError(*error.faults, key="test_dataset") from error
    return _Asked(table, configs, views)


def _with_named_views(config: ModelConfig, dataset: str, offered: Sequence[str]) -> ModelConfig:
    """A model with members needs no view of its own. It borrows one, so that no other is read for it."""
    members = tuple(_with_named_views(member, dataset, offered) for member in config.members)
    views = members[0].views[:1] if members else named_views(config.views, dataset, offered)
    return replace(config, views=views, members=members)


def _needs(asked: Mapping[str, _Asked]) -> dict[str, DatasetNeeds]:
    needs: dict[str, DatasetNeeds] = {}
    for one in asked.values():
        configs = [config for model in one.models for config in model.with_all_members()]
        for view, sources in one.views.items():
            timeseries = any(config.traits.timeseries and view in config.views for config in configs)
            for dataset, own in sources:
                needs.setdefault(dataset, DatasetNeeds()).add_view(own, timeseries=timeseries)
        values, labels = (
            [column for names in by_key.values() for column in names] for by_key in used_columns(one.table)
        )
        for traits in (config.traits for config in configs):
            values += [column for column in traits.columns if column not in traits.labels]
            labels += traits.labels
        for dataset in filter(None, (one.table.dataset, one.table.test_dataset)):
            needs[dataset].values += values
            needs[dataset].labels += labels
    return needs


def _warnings(plan: BenchmarkPlan) -> Iterator[str]:
    yield from plan.sample.warnings
    yield from (f"{plan.name}: {one.name}: {note}." for one in plan.models for note in plan.withholding(one))
