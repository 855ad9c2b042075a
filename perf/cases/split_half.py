"""The split-half design through the whole command, against sharp-cv. Both give two KRR models' r for age on ABIDE."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from harness_plugins.models.krr import LAMBDAS
from tests.inputs.abide import abide_options, read_abide
from tests.oracles.krr import unit

from ..inputs.cohorts import bench, read_scores, write_start
from ..measure import Case, Setting, Timed

_HALVINGS, _FOLDS, _FEWEST_HALVINGS = 30, 5, 2
_MODELS = '[models.by_error]\nplugin = "krr"\n[models.by_correlation]\nplugin = "krr"\nselect = "correlation"'
_FEW_LAMBDAS = 0.1, 1.0


def _ours(setting: Setting) -> Timed:
    write_start("abide", abide_options(setting.data), ["AGE_AT_SCAN"], setting)
    halves = _FEWEST_HALVINGS if setting.small else _HALVINGS
    seconds = bench(
        "abide", f'metrics = "r"\nsplit = {{ halves = {halves}, folds = {_FOLDS} }}', setting, _MODELS
    ).seconds
    return Timed(seconds, read_scores(setting).set_index("model")["value"][["by_error", "by_correlation"]].tolist())


def _nested(lambdas: tuple[float, ...], scoring: Any) -> Any:
    """The same search as ours: on the other folds of the half."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GridSearchCV, KFold

    return GridSearchCV(
        Ridge(), {"alpha": lambdas}, scoring=scoring, cv=KFold(_FOLDS - 1, shuffle=True, random_state=0)
    )


def _leave_one_out(lambdas: tuple[float, ...], scoring: Any) -> Any:
    """A cheaper search, which could not keep families whole."""
    from sklearn.linear_model import RidgeCV

    return RidgeCV(lambdas, scoring=scoring)


def _correlation(observed: Any, predicted: Any) -> float:
    return float(np.corrcoef(observed, predicted)[0, 1])


def _sharp_cv(search: Callable[..., Any], timed_halvings: int, setting: Setting) -> Timed:
    start = time.perf_counter()
    from sharp_cv import sharp_cross_val_test
    from sklearn.metrics import make_scorer
    from sklearn.model_selection import RepeatedKFold

    _, edges, ages = read_abide(setting.data)
    # sharp-cv takes no precomputed kernel. Ridge on this factor of it is the same model, on a seventh of the columns.
    features = unit(edges)
    features, r = np.linalg.cholesky(features @ features.T), make_scorer(_correlation)
    lambdas, halvings = (_FEW_LAMBDAS, _FEWEST_HALVINGS) if setting.small else (LAMBDAS, timed_halvings)
    models = search(lambdas, "neg_mean_squared_error"), search(lambdas, r)
    folds, between = RepeatedKFold(n_splits=_FOLDS, n_repeats=halvings), time.perf_counter()
    found = sharp_cross_val_test(*models, features, ages, cv=folds, scoring=r, random_state=0, n_jobs=-1)
    scale = 1 if setting.small else _HALVINGS / halvings
    note = f"sharp-cv: {halvings} of {_HALVINGS} halvings timed, and scaled" if scale > 1 else ""
    seconds = between - start + scale * (time.perf_counter() - between)
    return Timed(seconds, [found.score_1_AB.mean(), found.score_2_AB.mean()], note)


def _alike(ours: list[float], theirs: list[float]) -> None:
    """Each side draws its own halves."""
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=0.04)


_NAME = "SHARP, 30 x 5, two KRR models on ABIDE"
CASES = [
    Case(name, target, _ours, partial(_sharp_cv, search, halvings), f"sharp-cv with {library}", _alike, needs_data=True)
    for name, target, search, halvings, library in (
        (_NAME, "10x", _nested, 4, "GridSearchCV"),
        (f"{_NAME}, against leave-one-out", "2x", _leave_one_out, _HALVINGS, "RidgeCV"),
    )
]
