"""Writes down what was run, in aggregates."""

import importlib.metadata
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from ..experiments.entering import Entered
from ..experiments.fitting import Fitted
from ..experiments.plan import BenchmarkPlan
from ..fits.outcome import Failure
from ..fits.task import Entrant
from ..interface.digests import digest
from ..registry.code import library_versions
from ..results.record import (
    BenchmarkRecord,
    ChosenRecord,
    CurveRecord,
    ModelRecord,
    Run,
    SplitRecord,
    TargetRecord,
    TuningRecord,
)
from .planning import Plan
from .privacy import Censor, published_spec, without_folders

_MOST_CURVES = 12


def record_run(plan: Plan, entered: Sequence[Entered], withheld: Mapping[Entrant, Sequence[str]]) -> Run:
    """`withheld` has the targets whose patterns are not given."""
    censor = Censor(plan.benchmarks)
    models = {one.entrant: _model(one, withheld.get(one.entrant, ()), censor) for one in entered}
    return Run(
        seed=plan.spec.seed,
        spec=published_spec(plan.spec.written, plan.benchmarks),
        versions={"connectome-harness": importlib.metadata.version("connectome-harness"), **library_versions()},
        datasets=tuple(source.record for source in plan.sources.values()),
        benchmarks=tuple(
            _benchmark(plan, one, tuple(models[entrant] for entrant in one.entrants)) for one in plan.benchmarks
        ),
    )


def _benchmark(plan: Plan, benchmark: BenchmarkPlan, models: tuple[ModelRecord, ...]) -> BenchmarkRecord:
    sample, table, folds = benchmark.sample, benchmark.table, benchmark.folds
    source, first = plan.sources[sample.datasets[0]], folds.all[0]
    present = ~np.isnan(sample.values)
    known, scored = present.sum(axis=0).tolist(), present.any(axis=1)
    without_target = {} if scored.all() else {"no target": int((~scored).sum())}
    by_name = sorted(range(len(sample.targets)), key=lambda column: sample.targets[column].name)
    return BenchmarkRecord(
        name=benchmark.name,
        dataset=sample.datasets[0],
        test_dataset=table.test_dataset,
        subjects=int(scored.sum()),
        dropped={**sample.dropped, **without_target},
        missing_edges=int(sample.missing_edges[scored].sum()),
        subjects_with_missing_edges=int(np.count_nonzero(sample.missing_edges[scored])),
        dropped_regions=int((~sample.kept_regions).sum()),
        dropped_region_names=sample.names_of(~sample.kept_regions),
        regions=sample.regions,
        how_read=sample.how_read,
        duplicates=sample.duplicates,
        near_copies=sample.near_copies,
        separated_copies=sample.separated_copies,
        grouped_by=sample.grouped_by,
        groups=len(np.unique(sample.groups[scored])),
        confounds=table.confounds,
        residualize=table.residualize,
        targets=tuple(
            TargetRecord(name=target.name, classes=target.classes, subjects=count, best=source.best.get(target.name))
            for target, count in zip(sample.targets, known, strict=True)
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
        ),
        data_fingerprint=digest(sample.inputs_digest, sample.values[:, by_name]),
        metrics=tuple(benchmark.metrics),
        comparators=table.comparators,
        baseline=table.baseline or models[0].name,
        models=models,
        permutations=table.permutations.count if table.permutations else 0,
    )


def _model(entered: Entered, withheld: Sequence[str], censor: Censor) -> ModelRecord:
    entrant, trained = entered.entrant, entered.folds
    recipe = entrant.recipe
    record = ModelRecord(
        name=entrant.name,
        plugin=recipe.model.name,
        status="not applicable",
        reason=f"it takes only {' or '.join(recipe.traits.kinds)} targets",
        transductive=recipe.traits.transductive,
        transform=recipe.transform and recipe.transform.name,
        environment=recipe.traits.environment,
    )
    if isinstance(trained, Failure):
        left_out = {"status": "not run", "reason": "it was left out by --only or --model"}
        return record.model_copy(
            update={"status": "failed", "reason": censor.reason(trained)} if trained.attempted else left_out
        )
    if not (fits := trained.fits):
        return record
    searches = [fit.searched for fit in fits if fit.searched]
    return record.model_copy(
        update={
            "status": "done",
            "reason": "",
            "device": ", ".join(sorted({fit.outcome.device for fit in fits})),
            "fits": len(fits) + sum(search.fits for search in searches),
            "seconds": sum(fit.outcome.seconds for fit in fits) + sum(search.seconds for search in searches),
            "chosen": tuple(choice for fit in fits for choice in _chosen(entered, fit)),
            "curves": tuple(islice(_curves(fits), _MOST_CURVES)),
            "tuning": _tuning(entered, fits),
            "trainings": len(trained.folds) // len(entered.plan.folds.all),
            "deterministic": trained.deterministic,
            "notes": (*_notes(entered, fits, censor), *entered.plan.withholding(entrant, withheld)),
        }
    )


def _only_target(fit: Fitted) -> str | None:
    return fit.task.targets[0].name if len(fit.task.columns) == 1 else None


def _chosen(entered: Entered, fit: Fitted) -> Iterator[ChosenRecord]:
    only, repeat, fold = _only_target(fit), fit.task.fold.repeat, fit.task.fold.number
    choices = [(one.option, one.value, one.target or only, one.at_edge) for one in fit.outcome.chosen]
    for option, value in fit.searched.best.items() if fit.searched else ():
        choices.append((option, value, only, entered.plan.tuning[entered.entrant.name].space[option].at_edge(value)))  # type: ignore[arg-type]
    for option, value, target, at_edge in choices:
        yield ChosenRecord(
            option=option, value=without_folders(value), target=target, repeat=repeat, fold=fold, at_edge=at_edge
        )


def _curves(fits: Sequence[Fitted]) -> Iterator[CurveRecord]:
    for fit in (fit for fit in fits if fit.task.fold.repeat == 0 and fit.task.fold.number < 3):
        for curve in fit.outcome.curves:
            loss, validation = (
                [x if math.isfinite(x) else None for x in each] for each in (curve.loss, curve.validation)
            )
            target, fold = curve.target or _only_target(fit), fit.task.fold.number
            yield CurveRecord(
                fold=fold, target=target, score=curve.score, loss=tuple(loss), validation=tuple(validation)
            )


def _tuning(entered: Entered, fits: Sequence[Fitted]) -> TuningRecord | None:
    searches = [fit.searched for fit in fits if fit.searched]
    if not searches:
        return None
    tuning = entered.plan.tuning[entered.entrant.name]
    metric = next(name for name in entered.plan.metrics if any(name in search.validation for search in searches))
    return TuningRecord(
        method=tuning.method,
        trials=tuning.trials,
        failed=sum(search.failed for search in searches),
        stopped_early=sum(search.stopped for search in searches),
        seconds=sum(search.seconds for search in searches),
        metric=metric,
        validation=float(np.mean([search.validation[metric] for search in searches if metric in search.validation])),
    )


def _notes(entered: Entered, fits: Sequence[Fitted], censor: Censor) -> Iterator[str]:
    yield from islice(dict.fromkeys(censor.text(warning) for fit in fits for warning in fit.outcome.warnings), 3)
    if lacking := int(np.isnan(entered.entrant.covariates).any(axis=1).sum()):
        yield f"{lacking:,} subjects lack one of its columns, and were given the training subjects' mean"
    for name, failure in entered.further_failures:
        yield f"{name} failed: {censor.reason(failure)}" if failure.attempted else f"{name} was not run"
