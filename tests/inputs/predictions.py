"""Stored results made from given or simulated predictions, without data or fits."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from harness import Comparator, Floats, Indices, Metric
from harness.leaderboard.board import Leaderboard
from harness.leaderboard.build import build_leaderboard
from harness.results.record import BenchmarkRecord, DatasetRecord, ModelRecord, Run, SplitRecord, TargetRecord
from harness.results.stored import PREDICTIONS, SCHEMAS, Stored
from harness_plugins.metrics import comparators, sharp
from harness_plugins.metrics.scores import harness_metrics

METRICS: dict[str, Metric] = {
    name: made for name, make in harness_metrics().items() if isinstance(made := make(), Metric)
}
COMPARATORS: dict[str, Comparator] = {
    name: made
    for module in (comparators, sharp)
    for name, make in module.harness_comparators().items()
    if isinstance(made := make(), Comparator)
}


def leaderboard_of(stored: Stored) -> Leaderboard:
    return build_leaderboard(stored, METRICS, COMPARATORS)


def store(
    observed: Mapping[str, Floats],
    predicted: Mapping[str, Mapping[str, Floats]],
    folds: Indices | None = None,
    *,
    groups: Indices | None = None,
    classes: Mapping[str, tuple[str, ...]] | None = None,
    metrics: Sequence[str] = ("r", "mae", "cod"),
    seed: int = 0,
    **benchmark: Any,
) -> Stored:
    """One benchmark, with `benchmark` in place of any fields of its record.

    `observed` is by target: [subjects], NaN where missing. `predicted` is by model and target: [repeats, subjects] or
    [subjects], and for a class target scores with a last axis of classes. `folds` is [repeats, subjects] or [subjects].
    Without it, the subjects are the test set of a holdout whose training mean is 0, and repeats are trainings.
    """
    classes, count = classes or {}, len(next(iter(observed.values())))
    subjects = pa.array([f"sub-{number:06}" for number in range(count)])
    families = subjects if groups is None else pa.array([f"family-{number}" for number in groups])
    tables = [PREDICTIONS.empty_table()]
    for model, by_target in predicted.items():
        for target, values in by_target.items():
            labels = classes.get(target, ())
            trainings = len(values) if values.ndim > 1 + bool(labels) else 1
            fold = np.zeros((trainings, count), int) if folds is None else np.atleast_2d(folds)
            repeat, subject = np.nonzero(np.broadcast_to(~np.isnan(observed[target]), fold.shape))
            order = np.lexsort((fold[repeat, subject], repeat))
            repeat, subject = repeat[order], subject[order]
            names = {"benchmark": benchmark.get("name", "simulated"), "model": model, "target": target}
            columns = {name: pa.repeat(value, len(subject)) for name, value in names.items()}
            columns |= {"repeat": repeat, "fold": fold[repeat, subject]}
            columns |= {"subject": subjects.take(subject), "group": families.take(subject)}
            truth = observed[target][subject]
            guess = np.broadcast_to(values, fold.shape + values.shape[-1:] * bool(labels))[repeat, subject]
            if labels:
                columns |= _class_columns(truth, guess, labels)
            else:
                means = np.zeros(len(truth)) if folds is None else _training_means(truth, repeat, columns["fold"])
                columns |= {"observed": truth, "predicted": guess, "training_mean": means}
            absent = pa.nulls(len(subject))
            tables.append(pa.table({name: columns.get(name, absent) for name in PREDICTIONS.names}).cast(PREDICTIONS))
    fields: dict[str, Any] = {
        "name": "simulated",
        "dataset": "cohort",
        "subjects": count,
        "dropped": {},
        "missing_edges": 0,
        "subjects_with_missing_edges": 0,
        "grouped_by": () if groups is None else ("family",),
        "groups": len(families.unique()),
        "confounds": (),
        "residualize": "targets",
        "targets": [
            TargetRecord(name=name, classes=classes.get(name, ()), subjects=np.sum(~np.isnan(values)))
            for name, values in observed.items()
        ],
        "split": _split(np.atleast_2d(np.zeros(count, int) if folds is None else folds), holdout=folds is None),
        "data_fingerprint": "simulated",
        "metrics": metrics,
        "baseline": next(iter(predicted), "none"),
        "models": [ModelRecord(name=name, plugin="simulated", status="done") for name in predicted],
    }
    dataset = DatasetRecord(name="cohort", plugin="simulated", regions=10, simulated=True)
    record = BenchmarkRecord(**fields | benchmark)
    run = Run(seed=seed, spec={}, versions={}, datasets=(dataset,), benchmarks=(record,))
    empty = {name: schema.empty_table() for name, schema in SCHEMAS.items()}
    return Stored(run, **empty | {"predictions": pa.concat_tables(tables)})


def simulate(
    subjects: int, targets: int, models: int, folds: int | None, repeats: int = 1, *, classes: int = 0, **options: Any
) -> Stored:
    """Predictions that get worse from each model to the next. Without `folds`, a holdout."""
    random = np.random.default_rng(0)
    labels = tuple(f"class {number}" for number in range(classes))
    names = [f"score_{number + 1}" for number in range(targets)]
    observed: dict[str, Floats] = {
        name: random.integers(classes, size=subjects).astype(float) if classes else random.normal(size=subjects)
        for name in names
    }

    def predict(truth: Floats, skill: float) -> Floats:
        signal = np.eye(classes)[truth.astype(int)] if classes else truth
        return skill * (skill * signal + random.normal(size=(repeats, *signal.shape)))

    predicted = {
        f"model_{number + 1}": {name: predict(observed[name], 0.4 * 0.9**number) for name in names}
        for number in range(models)
    }
    fold = np.stack([random.permutation(subjects) % folds for _ in range(repeats)]) if folds else None
    if classes:
        options = {"metrics": ("balanced-accuracy", "accuracy", "auc")} | options
    return store(observed, predicted, fold, classes=dict.fromkeys(names, labels), **options)


def _class_columns(truth: Floats, scores: Floats, labels: tuple[str, ...]) -> dict[str, Any]:
    names = pa.array(labels)
    columns = {"observed_class": names.take(truth.astype(int)), "predicted_class": names.take(scores.argmax(1))}
    return columns | ({"score": scores[:, 1] - scores[:, 0]} if len(labels) == 2 else {"scores": scores.tolist()})


def _training_means(truth: Floats, repeat: NDArray[Any], fold: NDArray[Any]) -> Floats:
    cell = repeat * (fold.max() + 1) + fold
    outside = [np.bincount(repeat, each)[repeat] - np.bincount(cell, each)[cell] for each in (truth, None)]
    return np.asarray(outside[0] / outside[1])


def _split(fold: Indices, *, holdout: bool) -> SplitRecord:
    folds, test = int(fold.max()) + 1, int(np.sum(fold[0] == 0))
    return SplitRecord(
        design="holdout" if holdout else "folds",
        description="one holdout" if holdout else f"{folds}-fold cross-validation",
        folds=folds,
        repeats=len(fold),
        train=fold.shape[1] - test,
        validation=0,
        test=test,
        fingerprint=f"{folds} x {len(fold)}",
    )
