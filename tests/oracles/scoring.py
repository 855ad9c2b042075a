"""Scores and tests as loops of scikit-learn and scipy calls on `predictions.parquet`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import stats
from sklearn import metrics

from harness import Floats, Indices

if TYPE_CHECKING:
    from pandas import DataFrame

Key = tuple[str, str, str]
"""A model, a target and a metric."""


class Summary(NamedTuple):
    value: float
    standard_error: float
    p: float | None = None
    """Against the first model."""


class Rows(NamedTuple):
    """One model's predictions of one target, as plain arrays with the classes coded."""

    observed: Floats
    predicted: Floats
    training_mean: Floats
    scores: Floats

    @classmethod
    def of(cls, frame: "DataFrame") -> "Rows":
        mean, scores = frame.training_mean.to_numpy(), frame.score.to_numpy()
        if frame.observed.notna().all():
            return cls(frame.observed.to_numpy(), frame.predicted.to_numpy(), mean, scores)
        codes = np.unique([frame.observed_class, frame.predicted_class], return_inverse=True)[1].reshape(2, -1)
        return cls(codes[0], codes[1], mean, scores if frame.score.notna().all() else np.stack(frame.scores))

    def take(self, positions: Indices) -> "Rows":
        return Rows(*(column[positions] for column in self))


def score(metric: str, rows: Rows) -> float:
    """Of one test fold. For `cod`, its squared error."""
    match metric:
        case "r":
            return float(stats.pearsonr(rows.observed, rows.predicted).statistic)
        case "mae":
            return float(metrics.mean_absolute_error(rows.observed, rows.predicted))
        case "mse" | "cod":
            return float(metrics.mean_squared_error(rows.observed, rows.predicted))
        case "accuracy":
            return float(metrics.accuracy_score(rows.observed, rows.predicted))
        case "balanced-accuracy":
            return float(metrics.balanced_accuracy_score(rows.observed, rows.predicted))
    members = rows.observed if rows.scores.ndim == 1 else rows.observed[:, None] == np.arange(rows.scores.shape[1])
    return float(metrics.roc_auc_score(members, rows.scores))


def by_fold(predictions: "DataFrame", names: Sequence[str]) -> dict[Key, Floats]:
    """Each fold's score, with `cod` against the training mean's error over all folds."""
    found = {}
    for (model, target), frame in predictions.groupby(["model", "target"], sort=False):
        folds = list(map(Rows.of(frame).take, frame.groupby(["repeat", "fold"]).indices.values()))
        for name in names:
            scores = np.array([score(name, fold) for fold in folds])
            if name == "cod":
                scores = 1 - scores / np.mean([_reference(fold) for fold in folds])
            found[str(model), str(target), name] = scores
    return found


def corrected_error(scores: Floats, folds: int) -> float:
    return float(np.sqrt((1 / folds + 1 / (folds - 1)) * scores.var(ddof=1)))


def cross_validation_loop(predictions: "DataFrame", names: Sequence[str]) -> dict[Key, Summary]:
    scores, folds, baseline = by_fold(predictions, names), predictions.fold.nunique(), predictions.model.iloc[0]
    found = {}
    for (model, target, name), each in scores.items():
        difference, p = each - scores[baseline, target, name], None
        if model != baseline:
            p = float(2 * stats.t.sf(abs(difference.mean()) / corrected_error(difference, folds), folds - 1))
        found[model, target, name] = Summary(float(each.mean()), corrected_error(each, folds), p)
    return found


def bootstrap_loop(predictions: "DataFrame", names: Sequence[str], resamples: int = 1000) -> dict[Key, Summary]:
    """Of one test set, whose subjects are independent."""
    found = {}
    for (model, target), frame in predictions.groupby(["model", "target"], sort=False):
        random, rows = np.random.default_rng(0), Rows.of(frame)
        samples = map(rows.take, random.integers(len(frame), size=(resamples, len(frame))))
        scores = np.array([[holdout_score(name, sample) for name in names] for sample in samples])
        for name, error in zip(names, scores.std(0, ddof=1), strict=True):
            found[str(model), str(target), name] = Summary(holdout_score(name, rows), error)
    return found


def holdout_score(metric: str, rows: Rows) -> float:
    return 1 - score(metric, rows) / _reference(rows) if metric == "cod" else score(metric, rows)


def _reference(rows: Rows) -> float:
    return float(metrics.mean_squared_error(rows.observed, rows.training_mean))
