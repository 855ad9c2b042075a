"""KRR through the whole command, at many shapes, against the script that a user would write for the same folds.

The script imports its libraries, reads the files, removes the confounds and fits. It computes no score or interval,
and writes nothing.
"""

import importlib
import json
import re
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from harness import Edges, Floats
from harness_plugins.models.krr import LAMBDAS
from tests.oracles.krr import Fold, himalaya_fold, unit

from ..inputs.cohorts import HOLDOUT, NESTED, bench, read_predictions, write_cohort
from ..measure import Case, Setting, Timed

if TYPE_CHECKING:
    from harness.experiments.plan import BenchmarkPlan

Answer = Mapping[tuple[int, str, str], float]
"""Predictions, or scores for classes, of the first repeat's first folds: by fold, subject and target."""

_COMPARED_FOLDS = 2


@dataclass(frozen=True)
class Shape:
    cohort: Mapping[str, Any]
    keys: str = ""
    timed_folds: int = 2
    """The script runs this many, and its time is scaled to all."""
    timed_targets: int | None = None
    """With missing values the script fits each target apart, and runs this many."""
    rounds: int = 1


def _ours(shape: Shape, setting: Setting) -> Timed:
    seconds, table = bench("cohort", _keys(shape, setting), setting).seconds, read_predictions(setting)
    first = table[(table["repeat"] == table["repeat"].min()) & (table["fold"].rank(method="dense") <= _COMPARED_FOLDS)]
    keys = zip(first["fold"].tolist(), first["subject"], first["target"], strict=True)
    answer = dict(zip(keys, first["predicted"].fillna(first["score"]), strict=True))
    return Timed(seconds, answer, f"our fits: {_record(setting)['seconds']:.2g} s")


def _record(setting: Setting) -> Any:
    """What our run recorded of KRR."""
    run = json.loads((setting.folder / "results" / "subjects" / "run.json").read_text())
    return run["benchmarks"][0]["models"][0]


def _keys(shape: Shape, setting: Setting) -> str:
    return re.sub(r"(folds|repeats) = \d+", r"\1 = 5", shape.keys) if setting.small else shape.keys


def plan_of_run(setting: Setting) -> "BenchmarkPlan":
    """That of our own run, so that the script gets the same outer and inner folds."""
    from harness.interface.reporter import Reporter
    from harness.pipeline.inspection import check

    return check(setting.folder / "benchmarks.toml", None, Reporter()).study.benchmarks[0]


def _start_script(library: str, setting: Setting) -> tuple[float, Edges]:
    """Seconds to start Python, import and read the files; and the edges."""
    import pandas as pd

    importlib.import_module(library)
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", f"import pandas, {library}"], check=True)
    pd.read_csv(setting.folder / "cohort.csv")
    edges = np.load(setting.folder / "cohort.npy")
    return time.perf_counter() - start, edges


def _himalaya(shape: Shape, setting: Setting) -> Timed:
    plan, (seconds, edges) = plan_of_run(setting), _start_script("himalaya.kernel_ridge", setting)
    sample, folds, targets = plan.sample, plan.folds.all, np.arange(len(plan.sample.targets))
    timed = folds[: 1 if setting.small else shape.timed_folds]
    batches = [targets] if shape.timed_targets is None else list(targets[: shape.timed_targets, None])
    start = time.perf_counter()
    kernel, design = np.corrcoef(edges), np.column_stack([np.ones(len(sample)), sample.design])
    answer, between = [], time.perf_counter()
    for fold in timed:
        for columns in batches:
            train = np.flatnonzero(fold.training & ~np.isnan(sample.values[:, columns[0]]))
            y, test = sample.values[np.ix_(train, columns)], np.flatnonzero(fold.test)
            if sample.confounds:
                y = y - design[train] @ np.linalg.lstsq(design[train], y)[0]
            splits = [(split.train, split.validation) for split in fold.splits(train)]
            answer.append((fold.number, test, columns, himalaya_fold(kernel, Fold(train, y, splits, test), LAMBDAS)))
    share = len(timed) / len(folds) * sum(map(len, batches)) / len(targets)
    fits = between - start + (time.perf_counter() - between) / share
    part = f"{len(timed)} of {len(folds)} folds" + (f", {len(batches)} targets" if shape.timed_targets else "")
    note = f"himalaya: {part} timed, and scaled" if share < 1 else f"himalaya's fits: {fits:.2g} s"
    return Timed(seconds + fits, as_answer(plan, answer), note)


def _ridge(shape: Shape, setting: Setting) -> Timed:
    """A search on a validation set refits at every λ, at one cost. Ours says which λ wins."""
    from sklearn.linear_model import Ridge

    plan, (seconds, edges) = plan_of_run(setting), _start_script("sklearn.linear_model", setting)
    [fold], choice = plan.folds.all, _record(setting)["chosen"][0]
    start = time.perf_counter()
    features, between = unit(edges), time.perf_counter()
    model = Ridge(choice["value"]).fit(features[fold.final], plan.sample.values[fold.final, 0])
    predicted = model.predict(features[fold.test])[:, None]
    seconds += between - start + (time.perf_counter() - between) * len(LAMBDAS)
    answer = as_answer(plan, [(fold.number, np.flatnonzero(fold.test), [0], predicted)])
    return Timed(seconds, answer, f"scikit-learn: 1 of {len(LAMBDAS)} λ timed, and scaled")


def as_answer(plan: "BenchmarkPlan", parts: list[tuple[int, Any, Any, Floats]]) -> Answer:
    sample = plan.sample
    return {
        (fold, sample.subjects[subject], sample.targets[column].name): value
        for fold, subjects, columns, predicted in parts[:_COMPARED_FOLDS]
        for subject, row in zip(subjects, predicted, strict=True)
        for column, value in zip(columns, row, strict=True)
        if not np.isnan(sample.values[subject, column])
    }


def check_agreement(ours: Answer, theirs: Answer) -> None:
    np.testing.assert_allclose([ours[key] for key in theirs], list(theirs.values()), rtol=0, atol=1e-6)


def _case(name: str, shape: Shape, target: str = "2x", *, primal: bool = False) -> Case:
    script, library = (_ridge, "scikit-learn Ridge") if primal else (_himalaya, "himalaya KernelRidgeCV")
    sides = partial(_ours, shape), partial(script, shape)
    prepare = partial(write_cohort, "cohort", **shape.cohort)
    return Case(f"KRR, {name}, whole command", target, *sides, library, check_agreement, prepare, shape.rounds)


_MIDDLING = {"subjects": 900, "regions": 100}

CASES = [
    _case("HCP-size, nested, 38 λ", Shape({"preset": "hcp"}, NESTED, 3, rounds=3), "25x; under 1.5 GB"),
    _case("100 x 1,000", Shape({"subjects": 100, "regions": 1_000}, timed_folds=10, rounds=5)),
    _case("30,000 x 100, holdout", Shape({"subjects": 30_000, "regions": 100, "targets": 1}, HOLDOUT), primal=True),
    _case("900 x 100, 2,000 targets", Shape({**_MIDDLING, "targets": 2_000}, timed_folds=1), "5x"),
    _case("400 x 100, leave-one-out", Shape({"subjects": 400, "regions": 100}, "split = { folds = 400 }", 20), "20x"),
    _case("900 x 100, 20 repeats", Shape(_MIDDLING, "split = { repeats = 20 }", 5)),
    _case("900 x 100, class targets", Shape({**_MIDDLING, "columns": ("diagnosis", "sex")}, timed_folds=5)),
    _case("900 x 100, 20 targets, 10% missing", Shape({**_MIDDLING, "targets": 20, "missing": 0.1}, "", 1, 4)),
]
