"""From stored predictions to the leaderboard's scores, intervals and tests. Imports are not timed on either side."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..measure import Case, Setting, Timed

Answer = Mapping[tuple[str, str, str], tuple[float, float | None]]
"""The score and p, by model, target and metric."""


def _stored(design: dict[str, Any], setting: Setting) -> Any:
    from tests.inputs.predictions import simulate

    if setting.small:
        folds = design["folds"] and (40 if design["folds"] == design["subjects"] else 2)
        design = design | {"subjects": 40, "targets": 1, "models": 2, "folds": folds}
    return simulate(**design)


def _ours(design: dict[str, Any], setting: Setting) -> Timed:
    import scipy.special  # noqa: F401

    from tests.inputs.predictions import leaderboard_of

    stored = _stored(design, setting)
    start = time.perf_counter()
    [standings] = leaderboard_of(stored).benchmarks
    seconds = time.perf_counter() - start
    p = {(row.model, row.target, row.metric): row.p for row in standings.comparisons}
    scores = {(row.model, row.target, row.metric): row.value for row in standings.scores}
    return Timed(seconds, {key: (value, p.get(key)) for key, value in scores.items()})


def _loop(design: dict[str, Any], setting: Setting) -> Timed:
    from tests.oracles.scoring import bootstrap_loop, cross_validation_loop

    stored = _stored(design, setting)
    predictions, metrics = stored.predictions.to_pandas(), stored.run.benchmarks[0].metrics
    loop = (
        cross_validation_loop if design["folds"] else partial(bootstrap_loop, resamples=10 if setting.small else 1000)
    )
    start = time.perf_counter()
    found = loop(predictions, metrics)
    return Timed(time.perf_counter() - start, {key: (each.value, each.p) for key, each in found.items()})


def _agree(ours: Answer, loop: Answer) -> None:
    tested = [key for key, (_, p) in loop.items() if p is not None]
    for keys, part in ((loop, 0), (tested, 1)):
        np.testing.assert_allclose([ours[key][part] for key in keys], [loop[key][part] for key in keys], atol=1e-9)


def _case(name: str, **design: Any) -> Case:
    sides = partial(_ours, design), partial(_loop, design)
    return Case(f"scoring, {name}", "2x", *sides, "scikit-learn and scipy loop", agree=_agree, rounds=1)


CASES = [
    _case("4 models x 58 targets, 20 folds", subjects=953, targets=58, models=4, folds=20),
    # The loop tests no pairs. We test 435 of them on the mean of r, and 25,230 where mae ranks each target.
    _case("30 models x 58 targets, with all pairs", subjects=953, targets=58, models=30, folds=20, metrics=("r",)),
    _case("30 models, with all pairs on 58 targets", subjects=953, targets=58, models=30, folds=20, metrics=("mae",)),
    _case("2 models x 2,000 targets, 5 folds", subjects=953, targets=2_000, models=2, folds=5),
    _case("4 models, leave-one-out of 871", subjects=871, targets=2, models=4, folds=871, metrics=("mae", "cod")),
    _case("4 models, classes, 10 folds x 20", subjects=871, targets=2, models=4, folds=10, repeats=20, classes=2),
    _case("4 models x 2 targets, bootstrap of 1,000 subjects", subjects=1_000, targets=2, models=4, folds=None),
    _case("4 models, classes, bootstrap of 1,000 subjects", subjects=1_000, targets=1, models=4, folds=None, classes=2),
]
