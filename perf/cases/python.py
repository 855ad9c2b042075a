"""`harness.evaluate` against scikit-learn, in a session that has imported both."""

import time
from functools import partial

import numpy as np
import pandas as pd

import harness
from harness import Edges
from harness_plugins.datasets.simulated import Simulated
from harness_plugins.models.krr import LAMBDAS

from ..measure import Case, Setting, Timed


def _cohort(setting: Setting) -> tuple[Edges, pd.DataFrame]:
    """100 subjects x 100 regions, in ten given folds."""
    cohort = Simulated(subjects=100, regions=10 if setting.small else 100).load(harness.Request((), setting.folder))
    return cohort.edges, pd.DataFrame({"score": cohort.phenotypes["score_1"], "fold": np.arange(100) % 10})


def _lambdas(setting: Setting) -> tuple[float, ...]:
    return LAMBDAS[10:12] if setting.small else LAMBDAS


def _evaluate(setting: Setting) -> Timed:
    edges, people = _cohort(setting)
    models = {"krr": {"intercept": False, "lambdas": _lambdas(setting)}}
    times = []
    for _ in range(2):
        start = time.perf_counter()
        results = harness.evaluate(
            edges, people, targets="score", edge_order="tril", split={"column": "fold"}, models=models
        )
        times.append(time.perf_counter() - start)
    predicted = results.predictions.set_index("subject")["predicted"][people.index].to_numpy()
    return Timed(times[1], predicted, f"the session's first call takes {times[0]:.2f} s")


def _grid_search(setting: Setting) -> Timed:
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.model_selection import GridSearchCV, PredefinedSplit

    edges, people = _cohort(setting)
    score, folds, predicted = people["score"].to_numpy(), people["fold"].to_numpy(), np.empty(len(people))
    start, kernel = time.perf_counter(), np.corrcoef(edges)
    for test in (folds == fold for fold in range(10)):
        grid, inner = {"alpha": _lambdas(setting)}, PredefinedSplit(folds[~test])
        search = GridSearchCV(KernelRidge(kernel="precomputed"), grid, cv=inner, scoring="neg_mean_squared_error")
        mean = score[~test].mean()  # KernelRidge has no intercept.
        predicted[test] = mean + search.fit(kernel[~test][:, ~test], score[~test] - mean).predict(
            kernel[test][:, ~test]
        )
    return Timed(time.perf_counter() - start, predicted)


CASES = [
    Case(
        "evaluate, KRR, 100 x 100, in a running session",
        "5x",
        _evaluate,
        _grid_search,
        "nested GridSearchCV",
        agree=partial(np.testing.assert_allclose, atol=1e-4),
    )
]
