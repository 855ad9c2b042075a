"""Writes down what was run, in aggregates."""

import importlib.metadata
import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice

import numpy as np

from ..cohort.sample_view import SampleView
from ..experiments.describing import Descriptions
from ..experiments.fitting import FinishedFit
from ..experiments.model_fits import ModelFits
from ..experiments.plan import BenchmarkPlan
from ..experiments.study import Study
from ..fits.benchmark_model import BenchmarkModel
from ..fits.outcome import Failure
from ..interface.arrays import Floats, Mask
from ..interface.digests import digest
from ..interface.models import Target
from ..results.record import (
    BenchmarkRecord,
    ChosenRecord,
    CurveRecord,
    InputRecord,
    ModelRecord,
    Run,
    SplitRecord,
    TargetRecord,
    TuningRecord,
    ViewRecord,
)
from ..spec.plugin_tables import NO_VIEW
from .privacy import Redactor, published_spec, without_folders

_MAX_CURVES = 12
_SMALLEST_COUNTED_CLASS = 10


def record_run(study: Study, done: Sequence[ModelFits], withheld: Mapping[BenchmarkModel, Sequence[str]]) -> Run:
    """`withheld` has the targets whose patterns are not given."""
    redactor = Redactor(study.benchmarks)
    models = {one.model: _model(one, withheld.get(one.model, ()), redactor) for one in done}
    described = study.descriptions
    metrics = {name: one.description for name, one in study.metrics.items() if one.description}
    tests = {name: one.description for name, one in study.comparators.items() if one.description}
    versions = described.versions(*metrics.values(), *tests.values())
    return Run(
        seed=study.spec.seed,
        spec=published_spec(study.spec.written, study.benchmarks),
        versions={"connectome-harness": importlib.metadata.version("connectome-harness"), **versions},
        datasets=tuple(
            source.record.model_copy(update={"description": described.datasets.get(name)})
            for name, source in study.datasets.items()
        ),
        benchmarks=tuple(
            _benchmark(one, tuple(models[model] for model in one.models), described) for one in study.benchmarks
        ),
        date=datetime.now(UTC).date().isoformat(),
        metrics=metrics,
        comparators=tests,
    )


def _benchmark(benchmark: BenchmarkPlan, models: tuple[ModelRecord, ...], described: Descriptions) -> BenchmarkRecord:
    sample, table, folds = benchmark.sample, benchmark.table, benchmark.folds
    first, unnamed = folds.all[0], sample.views.get(NO_VIEW)
    present = ~np.isnan(sample.values)
    known, scored = present.sum(axis=0).tolist(), np.asarray(present.any(axis=1))
    without_target = {} if scored.all() else {"no target": int((~scored).sum())}
    by_name = sorted(range(len(sample.targets)), key=lambda column: sample.targets[column].name)
    inputs = [_input(view, scored, with_atlas=bool(table.explain)) for view in sample.views.values()]
    adjustments = sample.groups, sample.design, sample.residualize_edges
    # Named views have their own fingerprints, so that two runs that use different ones can be compared.
    data = digest(unnamed and unnamed.digest, *adjustments)
    return BenchmarkRecord(
        name=benchmark.name,
        dataset=sample.datasets[0],
        test_dataset=table.test_dataset,
        subjects=int(scored.sum()),
        dropped={**sample.dropped, **without_target},
        **inputs[0].model_dump(),
        views=tuple(
            ViewRecord(name=view.name, fingerprint=view.digest, **record.model_dump())
            for view, record in zip(sample.views.values(), inputs, strict=True)
            if view.name
        ),
        duplicates=sample.duplicates,
        near_copies=sample.near_copies,
        separated_copies=sample.separated_copies,
        grouped_by=sample.grouped_by,
        groups=len(np.unique(sample.groups[scored])),
        confounds=table.confounds,
        residualize=table.residualize,
        targets=tuple(
            TargetRecord(
                name=target.name,
                classes=target.classes,
                subjects=count,
                best=sample.best.get(target.name),
                class_sizes=_class_sizes(target, values),
            )
            for target, count, values in zip(sample.targets, known, sample.values.T, strict=True)
        ),
        split=SplitRecord(
            design=folds.design,
            description=folds.description,
            folds=len(folds.first_repeat),
            repeats=folds.all[-1].repeat + 1,
            train=int((first.final & scored).sum()),
            validation=int((first.training & ~first.final & scored).sum()),
            test=int((first.test & scored).sum()),
            fingerprint=folds.fingerprint,
            stratified_by=folds.stratified_by,
            notes=folds.notes,
            plugin_description=described.splits.get(benchmark.name),
            inner_folds=tuple(sorted({fold.inner_count for fold in folds.all})),
            reuses_folds=all(fold.reuses_folds for fold in folds.all),
        ),
        data_fingerprint=digest(data, sample.values[:, by_name]),
        phenotype_fingerprint=digest(*adjustments, sample.values[:, by_name]),
        metrics=tuple(benchmark.metrics),
        comparators=table.comparators,
        margin=table.margin,
        baseline=table.baseline or models[0].name,
        models=models,
        permutations=table.permutations.count if table.permutations else 0,
        recipes=described.recipes[benchmark.name],
    )


def _class_sizes(target: Target, values: Floats) -> tuple[int, ...]:
    if not target.classes:
        return ()
    sizes = np.bincount(values[~np.isnan(values)].astype(int), minlength=len(target.classes))
    return tuple(sizes.tolist()) if sizes.min() >= _SMALLEST_COUNTED_CLASS else ()


def _input(view: SampleView, scored: Mask, *, with_atlas: bool) -> InputRecord:
    return InputRecord(
        missing_edges=int(view.missing[scored].sum()),
        subjects_with_missing_edges=int(np.count_nonzero(view.missing[scored])),
        dropped_regions=int(view.without_signal.sum()),
        dropped_region_names=view.names_of(view.without_signal),
        unshared_regions=len(view.unshared),
        regions=view.regions,
        features=0 if view.regions else view.width,
        how_read=view.how_read,
        atlas=view.atlas if with_atlas else (),
        sketch=view.sketch,
    )


def _model(done: ModelFits, withheld: Sequence[str], redactor: Redactor) -> ModelRecord:
    model, trained = done.model, done.folds
    config = model.config
    record = ModelRecord(
        name=model.name,
        plugin=config.plugin.name,
        status="not applicable",
        reason=f"it takes only {' or '.join(config.traits.kinds)} targets",
        transductive=config.traits.transductive,
        transform=", ".join(step.name for step in config.transforms) or None,
        views=tuple(dict.fromkeys(view for one in config.with_all_members() for view in one.views if view)),
        members=tuple(member.name for member in config.members),
        varied=dict(config.varied),
        environment=config.traits.environment,
    )
    if isinstance(trained, Failure):
        left_out = {"status": "not run", "reason": "it was left out by --only or --model"}
        return record.model_copy(
            update={"status": "failed", "reason": redactor.reason(trained)} if trained.attempted else left_out
        )
    if not (fits := trained.fits):
        return record
    return record.model_copy(
        update={
            "status": "done",
            "reason": "",
            "device": ", ".join(sorted({fit.outcome.device for fit in fits})),
            "fits": sum(fit.effort.fits for fit in fits),
            "seconds": sum(fit.effort.seconds for fit in fits),
            "chosen": tuple(choice for fit in fits for choice in _chosen(fit)),
            "curves": tuple(islice(_curves(fits), _MAX_CURVES)),
            "tuning": _tuning(done, fits),
            "pattern_permutations": 0
            if isinstance(done.pattern_null, Failure)
            else done.plan.pattern_permutations(model),
            "trainings": len(trained.folds) // len(done.plan.folds.all),
            "deterministic": trained.deterministic,
            "notes": (*_notes(done, fits, redactor), *done.plan.withholding(model, withheld)),
        }
    )


def _only_target(fit: FinishedFit) -> str | None:
    return fit.targets[0].name if len(fit.columns) == 1 else None


def _chosen(fit: FinishedFit) -> Iterator[ChosenRecord]:
    only, repeat, fold = _only_target(fit), fit.fold.repeat, fit.fold.number
    choices = [(one.option, one.value, one.target or only, one.at_edge) for one in fit.outcome.chosen]
    for option, dimension in tuning.space.items() if (tuning := fit.config.tuning) else ():
        choices.append((option, fit.options[option], only, dimension.at_edge(fit.options[option])))  # type: ignore[arg-type]
    for option, value, target, at_edge in choices:
        yield ChosenRecord(
            option=option, value=without_folders(value), target=target, repeat=repeat, fold=fold, at_edge=at_edge
        )


def _curves(fits: Sequence[FinishedFit]) -> Iterator[CurveRecord]:
    for fit in (fit for fit in fits if fit.fold.repeat == 0 and fit.fold.number < 3):
        for curve in fit.outcome.curves:
            loss, validation = (
                [x if math.isfinite(x) else None for x in each] for each in (curve.loss, curve.validation)
            )
            target, fold = curve.target or _only_target(fit), fit.fold.number
            yield CurveRecord(
                fold=fold, target=target, score=curve.score, loss=tuple(loss), validation=tuple(validation)
            )


def _tuning(done: ModelFits, fits: Sequence[FinishedFit]) -> TuningRecord | None:
    searches = [fit.search for fit in fits if fit.search]
    if not (tuning := done.model.config.tuning):
        return None
    metric = next(name for name in done.plan.metrics if any(name in search.validation for search in searches))
    return TuningRecord(
        method=tuning.method,
        trials=tuning.trials,
        failed=sum(search.failed for search in searches),
        stopped_early=sum(search.stopped for search in searches),
        seconds=sum(search.seconds for search in searches),
        metric=metric,
        validation=float(np.mean([search.validation[metric] for search in searches if metric in search.validation])),
    )


def _notes(done: ModelFits, fits: Sequence[FinishedFit], redactor: Redactor) -> Iterator[str]:
    yield from islice(dict.fromkeys(redactor.text(warning) for fit in fits for warning in fit.outcome.warnings), 3)
    if lacking := int(np.isnan(done.model.covariates).any(axis=1).sum()):
        yield f"{lacking:,} subjects lack one of its columns, and were given the training subjects' mean"
    for name, failure in done.further_failures:
        yield f"{name} failed: {redactor.reason(failure)}" if failure.attempted else f"{name} was not run"
