"""Checks that a benchmark's data can supply what a model needs, and estimates the memory of its fits."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ..cohort.coding import Coding, encode
from ..cohort.feature_tables import copies_of
from ..cohort.loading import LoadedView
from ..cohort.sample import Sample
from ..cohort.sample_view import SampleView
from ..fits.benchmark_model import BenchmarkModel
from ..fits.confounds import known_mean
from ..fits.features import with_own_columns
from ..fits.model_config import ModelConfig
from ..interface.connectomes import Connectomes
from ..interface.faults import InputError, listing
from ..interface.limits import check_memory, for_another_machine
from ..interface.metrics import Metric
from ..interface.models import Model, Traits, Workload
from ..interface.transforms import Transform
from ..spec.keys import Benchmark


def check_columns(config: ModelConfig, table: Benchmark, datasets: Sequence[LoadedView]) -> None:
    """A transform may use a confound, as `combat` keeps the effect of age. Nothing may use a target."""
    own = next(config.extremes()).make_model().traits.columns if config.transforms else config.traits.columns
    for role, names, columns in ("target", table.targets, config.traits.columns), ("confound", table.confounds, own):
        if both := [column for column in columns if column in names]:
            who = (
                f'the model "{config.name}" predicts from' if both[0] in own else f'a transform of "{config.name}" uses'
            )
            raise InputError(f"{who} {listing(both)}, a {role} here. Remove one of them.")
    for dataset in datasets:
        for column in config.traits.columns:
            dataset.cells(column)


def plan_model(
    benchmark: str,
    table: Benchmark,
    config: ModelConfig,
    sample: Sample,
    metrics: Mapping[str, Metric],
    seed: int,
    *,
    fits_here: bool,
    part_of: str = "",
) -> BenchmarkModel:
    """`config.views` must be named. `fits_here` is whether this machine's memory must hold the fits."""
    taken = [column for column, target in enumerate(sample.targets) if target.kind in config.traits.kinds]
    views = tuple(sample.views[name] for name in config.views)
    if not part_of:
        _check_requests(config, table, views, takes_targets=bool(taken))
    if config.tuning and {sample.targets[column].kind for column in taken} - {one.kind for one in metrics.values()}:
        raise InputError(
            f'the model "{config.name}" is tuned, so each kind of target needs a metric. Add one.', key="metrics"
        )
    try:
        codings = tuple(_coding(sample, column, config.traits) for column in config.traits.columns)
        with contextlib.nullcontext() if fits_here else for_another_machine():
            needs = [_memory(extreme, sample, views, len(taken)) for extreme in config.extremes() if taken]
    except InputError as error:
        raise InputError(*(f'the model "{config.name}": {fault}' for fault in error.faults), key="models") from error
    model = BenchmarkModel(
        benchmark=benchmark,
        config=config,
        sample=sample,
        views=views,
        # By name, so that the order of the list changes no network.
        columns=tuple(sorted(taken, key=lambda column: sample.targets[column].name)),
        codings=codings,
        covariates=encode(codings, [sample.columns[coding.column] for coding in codings], len(sample)),
        seed=seed,
        memory=max((own for own, _ in needs), default=0),
        gpu_memory=max((on_gpu for _, on_gpu in needs), default=0),
        members=tuple(
            plan_model(
                benchmark, table, one, sample, metrics, seed, fits_here=fits_here, part_of=part_of or config.name
            )
            for one in config.members
        ),
        part_of=part_of,
    )
    for target in (sample.targets[column].name for column in taken if codings):
        if copies := list(
            dict.fromkeys(compress(model.covariate_names, copies_of(sample.columns[target], model.covariates)))
        ):
            raise InputError(
                f'the model "{config.name}" would receive {listing(copies)}, which gives away the target "{target}". '
                "Remove that column.",
                key="models",
            )
    if taken and fits_here:
        check_memory(
            model.worker_bytes, f'one fit of the model "{model.name}"', "Use fewer subjects or a smaller model"
        )
    return model


def check_first_transform(model: BenchmarkModel, view: SampleView, sources: Sequence[LoadedView]) -> None:
    """Later transforms, and those of a table of features, receive what only a fit computes."""
    if not (model.config.transforms and view.regions):
        return
    transform, start = next(model.config.extremes()).make_transforms()[0], 0
    covariates = np.where(np.isnan(model.covariates), known_mean(model.covariates), model.covariates)
    try:
        for source, rows in zip(sources, view.rows, strict=True):
            done = 0
            for chunk in source.edges.chunks(rows):
                own = rows[done : (done := done + len(chunk))]
                series = source.series if transform.traits.timeseries else None
                subjects = Connectomes.of(
                    chunk,
                    covariates=covariates[start : (start := start + len(chunk))],
                    covariate_names=model.covariate_names,
                    timeseries=list(series.read(own, source.edges.kept)) if series else None,
                )
                transform.check(with_own_columns(subjects, transform.traits))
    except InputError as error:
        raise InputError(*(f'the transform of "{model.name}": {fault}' for fault in error.faults)) from error


def _check_requests(config: ModelConfig, table: Benchmark, views: Sequence[SampleView], *, takes_targets: bool) -> None:
    traits, label = config.traits, f'the model "{config.name}"'
    asked = {"models": table.models, "baseline": [table.baseline], "explain": table.explain, "save": table.save}
    for key in (key for key, names in asked.items() if not takes_targets and config.name in (names or ())):
        kinds = " or ".join(traits.kinds)
        raise InputError(f"{label} takes only {kinds} targets, and there are none. Remove it.", key=key)
    unsaved = {
        "it is transductive: it must see new subjects while it trains": traits.transductive,
        f"{'one of its members' if config.members else 'its plugin'} does not offer that": not traits.saves,
        "only this Python session knows its code, and no plugin file or package": any(
            one.code.objects for one in config.with_all_members()
        ),
    }
    for why in (why for why, holds in unsaved.items() if holds and config.name in table.save):
        raise InputError(f"{label} cannot be saved, since {why}. Remove it.", key="save")
    if config.name in table.explain and config.members:
        advice = "Explain its members instead."
        raise InputError(f"{label} sees predictions and no edges, so it has no pattern. {advice}", key="explain")
    if config.name in table.explain and not any(view.regions for view in views):
        fault = f"an edge pattern is drawn for a view of connectomes, and {label} has a table of features."
        raise InputError(f"{fault} Remove it.", key="explain")


def _coding(sample: Sample, name: str, traits: Traits) -> Coding:
    column = sample.columns[name]
    if name not in traits.labels:
        return Coding.of(column)
    if lacking := int((~column.present).sum()):
        raise InputError(f'it needs every subject\'s "{name}", and {lacking:,} lack it. Add "{name}" to `require`.')
    labels, codes = column.levels
    if alone := list(compress(labels, np.bincount(codes) == 1)):
        raise InputError(
            f'only one subject has the level {listing(alone)} of "{name}", so nothing can be estimated for it. Leave '
            "that subject out with `where`, or join the level to another with `recode`."
        )
    return Coding.of(replace(column, declared="class"))


def _memory(config: ModelConfig, sample: Sample, views: Sequence[SampleView], targets: int) -> tuple[int, int]:
    """The bytes of one fit, in memory and on a GPU.

    It also follows each view through the transforms, to refuse what cannot be supplied.
    """
    model, transforms = config.make_model(), config.make_transforms()
    if model.traits.timeseries and sample.residualize_edges:
        raise InputError(
            "it reads time series, from which confounds cannot be regressed. Regress them from the targets, or leave "
            "this model out."
        )
    outputs, features = [], 0
    for view in views:
        regions, width, widest = view.regions, view.width, view.width
        origin = f'the view "{view.name}"' if view.name else "the dataset"
        if config.traits.timeseries and not view.volumes:
            raise InputError(f"it needs time series, and {origin} has none. Give it a view that reads them.")
        for step, plugin in zip(
            list[Transform | Model]([*transforms, model]), [*config.transforms, config.plugin], strict=True
        ):
            if step.traits.matrices and not regions:
                raise InputError(f"{plugin.name} needs matrices, and {origin} gives features that are not edges.")
            if isinstance(step, Transform) and (made := int(step.output_width(width))) != width:
                regions, width, widest, origin = 0, made, max(widest, made), f"the transform {plugin.name}"
        steps = len(transforms) + sample.residualize_edges + (not view.regions)
        features += 4 * len(sample) * widest * (min(steps, 2) + 1 if steps else 0)
        outputs.append((width, regions))
    width, regions = max(outputs)
    workload = Workload(
        subjects=len(sample),
        regions=regions,
        targets=1 if model.traits.one_target else targets,
        features=0 if regions else width,
        views=len(views),
        volumes=max(view.volumes for view in views) if config.traits.timeseries else 0,
    )
    return model.memory(workload) + features, model.gpu_memory(workload) if model.traits.uses_device else 0
