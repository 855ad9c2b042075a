"""Turns finished fits into the stored tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..cohort.sample import Sample
from ..experiments.fitting import FinishedFit
from ..experiments.model_fits import ModelFits
from ..experiments.patterns import haufe_weights
from ..experiments.permutations import first_repeat_scores
from ..experiments.plan import BenchmarkPlan
from ..experiments.seeds import Trainings
from ..experiments.study import Study
from ..fits.benchmark_model import BenchmarkModel
from ..fits.confounds import known_mean
from ..fits.fit import scored_values
from ..fits.outcome import Failure, score_columns
from ..folds.fold import Fold
from ..interface.arrays import Floats, Indices
from ..results.stored import SCHEMAS, Stored
from .pattern_tables import pattern_tables
from .recording import record_run


def gather(study: Study, done: Sequence[ModelFits], scratch: Path) -> Stored:
    parts: dict[str, list[pa.Table]] = {name: [] for name in SCHEMAS}
    tested: dict[tuple[tuple[Fold, ...], int], _TestSubjects] = {}
    withheld = {}

    def predictions(name: str, model: BenchmarkModel, folds: tuple[Fold, ...], trained: Trainings, **more: int) -> None:
        if (key := (folds, len(trained.folds))) not in tested:
            tested[key] = _TestSubjects.of(model.sample, trained.folds)
        parts[name].append(_table(name, model, _predictions(tested[key], model, trained.fits) | more))

    for one in done:
        if isinstance(one.folds, Failure) or not one.folds.fits:
            continue
        predictions("predictions", one.model, one.plan.folds.all, one.folds)
        for size, trained in one.sizes.items():
            if not isinstance(trained, Failure):
                predictions("curves", one.model, one.plan.sizes[size], trained, size=size)
        if one.nulls and not isinstance(one.nulls, Failure):
            for (target, metric), true in first_repeat_scores(one.plan, one.folds.fits).items():
                values = np.hstack([true, *(null[target, metric] for null in one.nulls)])
                columns = {"target": target, "metric": metric, "permutation": np.arange(len(values)), "value": values}
                parts["permutations"] += [_table("permutations", one.model, columns)] if np.isfinite(values[0]) else []
        if one.model.name in one.plan.table.explain:
            cohorts = {view: study.files.mapped(view, scratch).open() for view in one.model.views if view.regions}
            weights = haufe_weights(one.plan, one.folds.fits)
            for name, columns in pattern_tables(one, weights, cohorts):
                parts[name].append(_table(name, one.model, columns))
            withheld[one.model] = weights.withheld
    parts["levels"] = [table for plan in study.benchmarks for table in _levels(plan)]
    tables = {name: pa.concat_tables(parts[name] or [schema.empty_table()]) for name, schema in SCHEMAS.items()}
    return Stored(record_run(study, done, withheld), **tables)


@dataclass(frozen=True, eq=False)
class _TestSubjects:
    """The test subjects of all folds, end to end. It is made once, so that every model has the same."""

    starts: Mapping[tuple[int, int], int]
    """By repeat and fold."""
    subjects: Indices
    repeat: Indices
    fold: Indices
    observed: Floats
    training_mean: Floats

    @classmethod
    def of(cls, sample: Sample, folds: Sequence[Fold]) -> "_TestSubjects":
        subjects = [np.flatnonzero(fold.test) for fold in folds]
        counts, observed, means = list(map(len, subjects)), [], []
        for fold, rows in zip(folds, subjects, strict=True):
            values = scored_values(sample, fold, sample.values)
            observed.append(values[rows])
            means.append(known_mean(values[fold.final]))
        return cls(
            dict(
                zip(((fold.repeat, fold.number) for fold in folds), np.cumsum([0, *counts[:-1]]).tolist(), strict=True)
            ),
            np.concatenate(subjects),
            np.repeat([fold.repeat for fold in folds], counts),
            np.repeat([fold.number for fold in folds], counts),
            np.vstack(observed),
            np.repeat(means, counts, axis=0),
        )


def _predictions(tested: _TestSubjects, model: BenchmarkModel, fits: Sequence[FinishedFit]) -> dict[str, Any]:
    sample = model.sample
    predicted = np.full(tested.observed.shape, np.nan)
    classed = {
        column: sample.targets[column].classes for column in sorted(model.columns) if sample.targets[column].classes
    }
    scores = {column: np.empty((len(predicted), len(classes))) for column, classes in classed.items()}
    for fit in fits:
        outputs = fit.outcome.predicted
        start = tested.starts[fit.fold.repeat, fit.fold.number]
        rows = slice(start, start + len(outputs))
        predicted[rows, fit.columns] = outputs[:, : len(fit.columns)]
        for column, own in zip(fit.columns, score_columns(fit.targets), strict=True) if classed else ():
            if column in scores:
                scores[column][rows] = outputs[:, own]
    target, row = np.nonzero((~np.isnan(tested.observed) & ~np.isnan(predicted)).T)
    counts = np.array([len(one.classes) for one in sample.targets])
    classes, first_label = counts[target], (np.cumsum(counts) - counts)[target]
    labels = pa.array([label for one in sample.targets for label in one.classes], pa.string())
    score, listed = np.zeros(len(row)), [np.empty(0)]
    for column, own_scores in scores.items():
        span = slice(*np.searchsorted(target, [column, column + 1]))
        score[span] = own_scores[row[span], -1]
        listed += [own_scores[row[span]].ravel()] if own_scores.shape[1] > 2 else []
    offsets = np.concatenate([[0], np.cumsum(np.where(classes > 2, classes, 0))]).astype(np.int32)
    numbers = {"observed": tested.observed[row, target], "predicted": predicted[row, target]}
    codes = {name: np.where(classes > 0, first_label + values, 0).astype(np.intp) for name, values in numbers.items()}
    numbers["training_mean"] = tested.training_mean[row, target]
    return {
        "target": pa.array([one.name for one in sample.targets]).take(target),
        "repeat": tested.repeat[row],
        "fold": tested.fold[row],
        "subject": pa.array(sample.subjects).take(tested.subjects[row]),
        "group": pa.array(sample.group_names).take(sample.groups[tested.subjects[row]]),
        **{name: pa.array(values, mask=classes > 0) for name, values in numbers.items()},
        **{f"{name}_class": labels.take(pa.array(values, mask=classes == 0)) for name, values in codes.items()},
        "score": pa.array(score, mask=classes != 2),
        "scores": pa.ListArray.from_arrays(offsets, np.concatenate(listed), mask=pa.array(classes <= 2)),
    }


def _levels(plan: BenchmarkPlan) -> Iterator[pa.Table]:
    sample = plan.sample
    for name, column in sample.by.items():
        tested = np.any([fold.test for fold in plan.folds.all], axis=0) & ~np.isnan(sample.values).all(1)
        (labels, codes), rows = column.levels, np.flatnonzero(tested)
        columns = {
            "benchmark": pa.repeat(plan.name, len(rows)),
            "column": pa.repeat(name, len(rows)),
            "subject": pa.array(sample.subjects).take(rows),
            "group": pa.array(sample.group_names).take(sample.groups[rows]),
            "level": pa.array(labels, pa.string()).take(pa.array(codes[rows], mask=codes[rows] < 0)),
        }
        yield pa.table(columns).cast(SCHEMAS["levels"])


def _table(name: str, model: BenchmarkModel, columns: Mapping[str, Any]) -> pa.Table:
    """A column that is a single value is repeated."""
    columns = {"benchmark": model.benchmark, "model": model.name, **columns}
    rows = max(len(column) for column in columns.values() if not isinstance(column, str | int))
    whole = {
        key: pa.repeat(column, rows) if isinstance(column, str | int) else column for key, column in columns.items()
    }
    return pa.table(whole).select(SCHEMAS[name].names).cast(SCHEMAS[name])
