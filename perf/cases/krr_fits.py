"""KRR's fits alone. Neither side's imports or loading are timed."""

import time
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from harness import Connectomes, Edges, Floats, Indices, InnerSplit, Request, Target, Training
from harness_plugins.datasets.simulated import Simulated
from harness_plugins.models.krr import KRR, LAMBDAS
from tests.oracles.krr import Fold, himalaya_fold, ridge_cv

from ..measure import Case, Setting, Timed

_UKB_SUBJECTS = 8_868
_FOLDS, _TIMED_FOLDS = 20, 2


def _draw(setting: Setting, **options: Any) -> None:
    dataset = Simulated(**options | ({"subjects": 100, "regions": 12} if setting.small else {}))
    cohort = dataset.load(Request((), setting.folder))
    np.save(setting.folder / "edges.npy", cohort.edges)
    np.save(setting.folder / "y.npy", cohort.phenotypes[list(dataset.target_sets["scores"])].to_numpy(float))


def _load(setting: Setting) -> tuple[Edges, Floats]:
    return np.load(setting.folder / "edges.npy"), np.load(setting.folder / "y.npy")


def _training(connectomes: Connectomes, y: Floats, splits: Iterable[InnerSplit], final: Indices) -> Training:
    from loky import cpu_count

    targets = tuple(Target(str(number)) for number in range(y.shape[1]))
    return Training(connectomes, targets, y, tuple(splits), final, np.arange(len(y)), seed=0, threads=cpu_count())


def _nested(setting: Setting) -> Timed:
    edges, y = _load(setting)
    cohort, folds, seconds = Connectomes.of(edges), np.arange(len(y)) % _FOLDS, []
    for fold in range(_TIMED_FOLDS):
        inner, start = folds[train := folds != fold], time.perf_counter()
        splits = (InnerSplit(np.flatnonzero(inner != k), np.flatnonzero(inner == k)) for k in np.unique(inner))
        KRR().fit(_training(cohort[train], y[train], splits, np.arange(len(inner)))).predict(cohort[~train])
        seconds.append(time.perf_counter() - start)
    rest = (_FOLDS - _TIMED_FOLDS) * seconds[-1]
    return Timed(sum(seconds) + rest, note=f"{_TIMED_FOLDS} of {_FOLDS} folds timed, and the last scaled")


def _himalaya(setting: Setting) -> Timed:
    """A fold costs a refit and its inner splits, which cost alike. So it is timed with one split, and with two."""
    import himalaya.kernel_ridge  # noqa: F401

    edges, y = _load(setting)
    folds, marks = np.arange(len(y)) % _FOLDS, [time.perf_counter()]
    kernel = np.corrcoef(edges, dtype=edges.dtype).astype(float)
    del edges
    marks.append(time.perf_counter())
    train, test = np.flatnonzero(folds), np.flatnonzero(folds == 0)
    splits = [(np.flatnonzero(folds[train] != k), np.flatnonzero(folds[train] == k)) for k in (1, 2)]
    for count in (1, 2):
        # With every λ at once it needs over 24 GB.
        himalaya_fold(kernel, Fold(train, y[train], splits[:count], test), LAMBDAS, n_alphas_batch=5)
        marks.append(time.perf_counter())
    once, one, two = np.diff(marks)
    seconds = once + _FOLDS * (one + (_FOLDS - 2) * max(two - one, 0))
    return Timed(float(seconds), note=f"himalaya: 2 of a fold's {_FOLDS - 1} inner splits timed, and scaled")


def _validation_split(setting: Setting) -> tuple[Edges, Floats, InnerSplit]:
    """Training and validation subjects, in the paper's proportions."""
    edges, y = _load(setting)
    held = round(len(y) * 1_000 / _UKB_SUBJECTS)
    return edges[:-held], y[:-held], InnerSplit(*np.split(np.arange(len(y) - held), [-held]))


def _holdout(setting: Setting) -> Timed:
    import scipy.linalg  # noqa: F401

    edges, y, split = _validation_split(setting)
    cohort = Connectomes.of(edges)
    training = _training(cohort, y, [split], split.train)
    start = time.perf_counter()
    KRR().fit(training)
    seconds = time.perf_counter() - start

    # RidgeCV keeps only the best error over all targets, so that is what the two can be compared by.
    def error(value: float) -> float:
        predicted = KRR(lambdas=(value,)).fit(training).predict(cohort[split.validation]).values
        return float(np.mean((predicted - y[split.validation]) ** 2))

    return Timed(seconds, min(map(error, LAMBDAS)))


def _ridge_cv(setting: Setting) -> Timed:
    import sklearn.linear_model  # noqa: F401

    edges, y, split = _validation_split(setting)
    start = time.perf_counter()
    search = ridge_cv(edges, y, split.train, split.validation, LAMBDAS)
    return Timed(time.perf_counter() - start, -search.best_score_)


CASES = [
    Case(
        "KRR, UKB-size, 38 λ, the fit",
        "20x",
        _holdout,
        _ridge_cv,
        "scikit-learn RidgeCV",
        partial(np.testing.assert_allclose, rtol=0, atol=1e-6),
        partial(_draw, preset="ukb"),
    ),
    Case(
        "KRR, 9,530 x 419, nested, the fits",
        "80x; under 12 GB",
        _nested,
        _himalaya,
        "himalaya KernelRidgeCV",
        prepare=partial(_draw, preset="hcp", subjects=9_530),
        rounds=1,
    ),
]
