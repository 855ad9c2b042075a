"""Checks one benchmark against its data, and lays out its folds and fits."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from ..cohort.coding import Coding, encode
from ..cohort.loading import Loaded
from ..cohort.other_cohort import with_common_regions
from ..cohort.sample import Sample, make_sample
from ..cohort.selection import select
from ..experiments.plan import BenchmarkPlan
from ..fits.confounds import explained, fit_confounds
from ..fits.task import Entrant
from ..folds.checks import check_folds
from ..folds.fold import Fold
from ..folds.splitting import Folds, Splitter
from ..folds.subsets import check_sizes, smaller_folds
from ..interface.connectomes import Connectomes
from ..interface.faults import Faults, InputError, listing
from ..interface.limits import MOST_FITS, check_memory
from ..interface.metrics import Metric
from ..interface.models import Workload
from ..registry.discovery import Registry
from ..scoring.folds import why_not_given
from ..spec.tables import Benchmark
from .measures import default_metrics
from .models import CheckedModel

_BYTES_PER_PREDICTION = 250


def plan_benchmark(
    name: str,
    table: Benchmark,
    datasets: Sequence[Loaded],
    models: Sequence[CheckedModel],
    named: Mapping[str, Metric] | None,
    registry: Registry,
    seed: int,
) -> BenchmarkPlan:
    faults, datasets = Faults(), with_common_regions(datasets)
    for model in models:
        with faults.at("models"):
            _check_covariates(model, table, datasets)
    with faults.at():
        selections = select(datasets, table, registry)
    faults.raise_any()
    sample = make_sample(selections, table, [column for model in models for column in model.recipe.traits.columns])
    kinds = {target.kind for target in sample.targets}
    metrics = named or default_metrics(registry, kinds)
    for metric in (metric for metric in metrics if metrics[metric].kind not in kinds):
        faults.add(f'"{metric}" is for {metrics[metric].kind} targets, and there are none. Remove it.', "metrics")
    with faults.at("confounds"):
        _check_something_is_left(sample)
    splitter, entrants = Splitter(sample, table.split, seed), []
    for model in models:
        with faults.at():
            entrants.append(_entrant(name, table, model, sample, metrics, seed))
            _check_transform(model, datasets, sample)
    if entrants and not any(entrant.columns for entrant in entrants) and not faults:
        faults.add(f"no model takes {' or '.join(sorted(kinds))} targets. Add one that does.", "models")
    split_key = "test_dataset" if table.test_dataset else "split"
    with faults.at(split_key):
        _check_volume(table, splitter, entrants)
        folds = splitter.folds()
        check_folds(sample, folds.all, "Use other folds, or other subjects.")
        _check_meaning(named or {}, sample, folds, faults)
        sizes: dict[int, tuple[Fold, ...]] = {}
        with faults.at("sizes"):
            sizes = _sizes(table.sizes, splitter, folds)
    faults.raise_any()
    return BenchmarkPlan(
        name=name,
        table=table,
        sample=sample,
        folds=folds,
        metrics=metrics,
        entrants=tuple(entrants),
        tuning={model.name: model.tuning for model in models if model.tuning},
        sizes=sizes,
        everyone=splitter.with_inner_folds(~sample.external) if table.save else None,
    )


def check_fit_count(fits: int) -> None:
    if fits > MOST_FITS:
        raise InputError(
            f"it needs {fits:,} fits or more, and the limit is {MOST_FITS:,}. "
            "Use fewer folds, repeats, targets, trials or permutations."
        )


def _check_something_is_left(sample: Sample) -> None:
    """A confound that is a target in other units would leave rounding errors, which models can predict."""
    if sample.confounds and not sample.residualize_edges:
        residuals = sample.values - explained(sample.design, fit_confounds(sample.design, sample.values))
        spent = np.nanstd(residuals, axis=0) < 1e-6 * np.nanstd(sample.values, axis=0)
        if names := listing(target.name for target in compress(sample.targets, spent)):
            raise InputError(f"they determine {names}, so nothing would be left to predict. Remove its copy.")


def _check_covariates(model: CheckedModel, table: Benchmark, datasets: Sequence[Loaded]) -> None:
    columns = model.recipe.traits.columns
    for role, names in ("target", table.targets), ("confound", table.confounds):
        if both := [column for column in columns if column in names]:
            raise InputError(
                f'the model "{model.name}" predicts from {listing(both)}, a {role} here. Remove one of them.'
            )
    for dataset in datasets:
        for column in columns:
            dataset.cells(column)


def _entrant(
    benchmark: str, table: Benchmark, model: CheckedModel, sample: Sample, metrics: Mapping[str, Metric], seed: int
) -> Entrant:
    traits, label = model.recipe.traits, f'the model "{model.name}"'
    taken = [column for column, target in enumerate(sample.targets) if target.kind in traits.kinds]
    asked = {"models": table.models, "baseline": [table.baseline], "explain": table.explain, "save": table.save}
    for key in (key for key, names in asked.items() if not taken and model.name in (names or ())):
        raise InputError(
            f"{label} takes only {' or '.join(traits.kinds)} targets, and there are none. Remove it.", key=key
        )
    if model.name in table.save and (traits.transductive or not traits.saves):
        why = (
            "it is transductive: it must see new subjects while it trains"
            if traits.transductive
            else "its plugin does not offer that"
        )
        raise InputError(f"{label} cannot be saved, since {why}. Remove it.", key="save")
    if model.tuning and {sample.targets[column].kind for column in taken} - {
        metric.kind for metric in metrics.values()
    }:
        raise InputError(f"{label} is tuned, so each kind of target needs a metric. Add one.", key="metrics")
    workload = Workload(len(sample), sample.regions, 1 if traits.one_target else len(taken))
    cohort, memory = sample.edge_bytes, 0
    if taken:
        try:
            memory = max(variant.memory(workload) for variant in model.variants)
        except InputError as error:
            raise InputError(*(f"{label}: {fault}" for fault in error.faults), key="models") from error
        memory += 2 * cohort if model.transform or sample.residualize_edges else 0
    codings = tuple(Coding.of(sample.columns[column]) for column in traits.columns)
    return Entrant(
        benchmark=benchmark,
        name=model.name,
        recipe=model.recipe,
        sample=sample,
        # By name, so that the order of the list changes no network.
        columns=tuple(sorted(taken, key=lambda column: sample.targets[column].name)),
        codings=codings,
        covariates=encode(codings, [sample.columns[column] for column in traits.columns], len(sample)),
        seed=seed,
        memory=memory,
        timeout=model.timeout,
    )


def _check_transform(model: CheckedModel, datasets: Sequence[Loaded], sample: Sample) -> None:
    if model.transform:
        try:
            for dataset, rows in zip(datasets, sample.rows, strict=True):
                for chunk in dataset.edges.chunks(rows):
                    model.transform.check(Connectomes.of(chunk))
        except InputError as error:
            raise InputError(*(f'the transform of "{model.name}": {fault}' for fault in error.faults)) from error


def _check_volume(table: Benchmark, splitter: Splitter, entrants: Sequence[Entrant]) -> None:
    """Before any fold is made, since making them would itself take long."""
    batches = sum(len(entrant.batches) for entrant in entrants if entrant.columns)
    check_fit_count(splitter.fold_count * max(1, batches) * (1 + len(table.sizes)))
    predictions = len(splitter.sample) * sum(len(entrant.columns) for entrant in entrants)
    repeats = table.seeds if splitter.fold_count == 1 else table.split.repeats
    rows = predictions * repeats * (1 + len(table.sizes))
    permuted = predictions * table.permutations.count if table.permutations else 0
    if table.permutations:
        check_fit_count(math.ceil(table.permutations.count / 100))
    check_memory(
        _BYTES_PER_PREDICTION * rows + 16 * permuted,
        f"keeping {rows + permuted:,} predictions",
        "Use fewer repeats, targets, models or permutations",
    )


def _check_meaning(metrics: Mapping[str, Metric], sample: Sample, folds: Folds, faults: Faults) -> None:
    demanding = {name: metric for name, metric in metrics.items() if metric.needs_spread}
    tested = [np.flatnonzero(fold.test) for fold in folds.all] if demanding else []
    for name, metric in demanding.items():
        for target, values in zip(sample.targets, sample.values.T, strict=True):
            if target.kind == metric.kind and (why := why_not_given(name, metric, [values[rows] for rows in tested])):
                faults.add(f'for "{target.name}", {why}', "metrics")
                break


def _sizes(sizes: Sequence[int], splitter: Splitter, folds: Folds) -> dict[int, tuple[Fold, ...]]:
    if not sizes:
        return {}
    check_sizes(sizes, folds.all)
    by_fold = [smaller_folds(splitter, fold, sizes) for fold in folds.all]
    by_size = {size: tuple(smaller[size] for smaller in by_fold) for size in sorted(sizes)}
    for size, smaller in by_size.items():
        check_folds(splitter.sample, smaller, f"Use a size above {size:,}.")
    return by_size
