"""Checks one benchmark against its data, and lays out its folds and fits."""

import math
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from ..cohort.common_regions import with_common_regions
from ..cohort.loading import LoadedView
from ..cohort.sample import Sample, make_sample
from ..cohort.selection import select
from ..fits.benchmark_model import BenchmarkModel
from ..fits.confounds import explained, fit_confounds
from ..fits.model_config import ModelConfig
from ..folds.checks import check_folds
from ..folds.fold import Fold
from ..folds.splitting import Folds, Splitter
from ..folds.subsets import check_sizes, smaller_folds
from ..interface.faults import Faults, InputError, listing
from ..interface.limits import MAX_FITS, check_memory
from ..interface.metrics import Metric
from ..interface.models import Traits
from ..registry.discovery import Registry
from ..results.record import networks_of
from ..scoring.choosing import check_margins, default_metrics
from ..scoring.folds import why_not_given
from ..spec.keys import Benchmark
from ..spec.split_plugins import make_split
from .model_planning import check_columns, check_first_transform, plan_model
from .plan import BenchmarkPlan

_BYTES_PER_PREDICTION = 250


def plan_benchmark(
    name: str,
    table: Benchmark,
    views: Mapping[str, Sequence[LoadedView]],
    configs: Sequence[ModelConfig],
    named: Mapping[str, Metric] | None,
    registry: Registry,
    seed: int,
    *,
    fits_here: bool = True,
) -> BenchmarkPlan:
    """`views` has each view that the models name, in the training dataset and in any `test_dataset`."""
    faults, views = Faults(), {view: with_common_regions(sources) for view, sources in views.items()}
    every = [one for config in configs for one in config.with_all_members()]
    for config in every:
        with faults.at("models"):
            check_columns(config, table, next(iter(views.values())))
    with faults.at():
        selections = select(list(zip(*views.values(), strict=True)), table, registry)
    faults.raise_any()
    covariates = [column for config in every for column in config.traits.columns]
    labels = {column for column in covariates if all(_is_label(column, config.traits) for config in every)}
    sample = make_sample(selections, table, covariates, labels)
    kinds = {target.kind for target in sample.targets}
    metrics = named or default_metrics(registry, kinds)
    for metric in (metric for metric in metrics if metrics[metric].kind not in kinds):
        faults.add(f'"{metric}" is for {metrics[metric].kind} targets, and there are none. Remove it.', "metrics")
    with faults.at("confounds"):
        _check_something_is_left(sample)
    is_given = table.test_dataset or sample.given_split is not None
    splitter, models = Splitter(sample, table.split, None if is_given else make_split(table.split, registry), seed), []
    for config in configs:
        with faults.at():
            models.append(plan_model(name, table, config, sample, metrics, seed, fits_here=fits_here))
            for model in models[-1].with_all_members():
                for view in model.views:
                    check_first_transform(model, view, views[view.name])
    if models and not any(model.columns for model in models) and not faults:
        faults.add(f"no model takes {' or '.join(sorted(kinds))} targets. Add one that does.", "models")
    split_key = "test_dataset" if table.test_dataset else "split"
    with faults.at(split_key):
        _check_volume(table, splitter, models)
        folds = splitter.folds()
        check_folds(sample, folds.all, "Use other folds, or other subjects.")
        _check_meaning(named or {}, sample, folds, faults)
        sizes: dict[int, tuple[Fold, ...]] = {}
        with faults.at("sizes"):
            sizes = _sizes(table.sizes, splitter, folds)
    faults.raise_any()
    with faults.at("margin"):
        check_margins(table.margin, metrics, folds.design)
    faults.raise_any()
    plan = BenchmarkPlan(
        name=name,
        table=table,
        sample=sample,
        subjects=splitter.subjects,
        folds=folds,
        metrics=metrics,
        models=tuple(models),
        sizes=sizes,
        everyone=splitter.without_test(~sample.external) if table.save else None,
    )
    _check_pattern_memory(plan)
    return plan


def check_fit_count(fits: int) -> None:
    if fits > MAX_FITS:
        raise InputError(
            f"it needs {fits:,} fits or more, and the limit is {MAX_FITS:,}. "
            "Use fewer folds, repeats, targets, trials or permutations."
        )


def _check_something_is_left(sample: Sample) -> None:
    """A confound that is a target in other units would leave rounding errors, which models can predict."""
    if sample.confounds and not sample.residualize_edges:
        residuals = sample.values - explained(sample.design, fit_confounds(sample.design, sample.values))
        spent = np.nanstd(residuals, axis=0) < 1e-6 * np.nanstd(sample.values, axis=0)
        if names := listing(target.name for target in compress(sample.targets, spent)):
            raise InputError(f"they determine {names}, so nothing would be left to predict. Remove its copy.")


def _is_label(column: str, traits: Traits) -> bool:
    return column in traits.labels or column not in traits.columns


def _check_volume(table: Benchmark, splitter: Splitter, models: Sequence[BenchmarkModel]) -> None:
    """Before any fold is made, since making them would itself take long."""
    batches = sum(len(model.batches) for model in models if model.columns)
    folds = splitter.summary.folds * splitter.summary.repeats
    check_fit_count(folds * max(1, batches) * (1 + len(table.sizes)))
    predictions = len(splitter.sample) * sum(len(model.columns) for model in models)
    repeats = table.seeds if folds == 1 else splitter.summary.repeats
    rows = predictions * repeats * (1 + len(table.sizes))
    permuted = predictions * table.permutations.count if table.permutations else 0
    if table.permutations:
        check_fit_count(math.ceil(table.permutations.count / 100))
    check_memory(
        _BYTES_PER_PREDICTION * rows + 16 * permuted,
        f"keeping {rows + permuted:,} predictions",
        "Use fewer repeats, targets, models or permutations",
    )


def _check_pattern_memory(plan: BenchmarkPlan) -> None:
    """A null keeps each subject's fitted values, and then several copies of two statistics for each part."""
    needed = 0
    for model in plan.models:
        outputs = sum(1 + len(plan.sample.targets[column].classes) for column in model.columns)
        parts = sum(view.regions + math.comb(len(networks_of(view.atlas)) + 1, 2) for view in model.views)
        needed += plan.pattern_permutations(model) * outputs * (8 * len(plan.sample) + 40 * parts)
    check_memory(needed, "testing the patterns", "Use fewer targets, or lower pattern_permutations")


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
    by_fold = [smaller_folds(splitter.subjects, fold, sizes) for fold in folds.all]
    by_size = {size: tuple(smaller[size] for smaller in by_fold) for size in sorted(sizes)}
    for size, smaller in by_size.items():
        check_folds(splitter.sample, smaller, f"Use a size above {size:,}.")
    return by_size
