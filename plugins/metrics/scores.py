"""The built-in metrics. Each maps [..., subjects] to [...], counting a subject as often as their weight."""

from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from harness import Factories, Floats, Indices, Metric, Scored, hookimpl

from .descriptions import METRICS, described

T = TypeVar("T", bound=np.generic)


@hookimpl
def harness_metrics() -> Factories:
    batched = partial(Metric, batched=True)
    share = partial(batched, kind="class", unitless=True, bounds=(0, 1))
    of_positive = partial(share, needs_spread=True, of_positive_class=True)
    factories = {
        "r": lambda: batched(pearson_r, unitless=True, needs_spread=True, bounds=(-1, 1), default=0, chance=0),
        "mae": lambda: batched(absolute_error, higher_is_better=False, bounds=(0, np.inf), default=1),
        "mse": lambda: batched(squared_error, higher_is_better=False, bounds=(0, np.inf), needs_short_tails=True),
        "cod": lambda: batched(squared_error, unitless=True, relative=True, bounds=(-np.inf, 1), default=2, chance=0),
        "bias": lambda: batched(signed_error, higher_is_better=False, best_at_zero=True),
        "balanced-accuracy": lambda: share(balanced_accuracy, needs_spread=True, default=3),
        "accuracy": lambda: share(accuracy, default=4),
        "auc": lambda: share(area_under_curve, needs_spread=True, default=5, chance=0.5),
        "sensitivity": lambda: of_positive(sensitivity),
        "specificity": lambda: of_positive(specificity),
        "f1": lambda: of_positive(f1),
    }
    return described(factories, METRICS)


def pearson_r(scored: Scored) -> Floats:
    """Pearson's correlation, and 0 for a constant prediction."""
    return np.nan_to_num(correlation(scored.observed, scored.predicted, scored.weights))


def correlation(first: Floats, second: Floats, weights: Floats) -> Floats:
    """Pearson's correlation, and NaN where either is constant but for rounding."""
    total = weights.sum(-1)
    x, x_mean, x_variance = _moments(first, weights, total)
    y, y_mean, y_variance = _moments(second, weights, total)
    covariance = np.vecdot(weights, x * y) / total - x_mean * y_mean
    return np.asarray(np.clip(covariance / np.sqrt(x_variance * y_variance), -1, 1))


def absolute_error(scored: Scored) -> Floats:
    return _mean(np.abs(scored.predicted - scored.observed), scored.weights)


def squared_error(scored: Scored) -> Floats:
    return _mean((scored.predicted - scored.observed) ** 2, scored.weights)


def signed_error(scored: Scored) -> Floats:
    """Predicted minus observed, so it is positive where the model predicts too much."""
    return _mean(scored.predicted - scored.observed, scored.weights)


def accuracy(scored: Scored) -> Floats:
    return _mean(1.0 * (scored.predicted == scored.observed), scored.weights)


def balanced_accuracy(scored: Scored) -> Floats:
    """The mean, over the classes that are present, of the share of each that is predicted rightly."""
    right = scored.predicted == scored.observed
    members = [1.0 * (scored.observed == code) for code in range(int(scored.observed.max()) + 1)]
    sizes = [np.vecdot(scored.weights, member) for member in members]
    return _mean_of_ratios([np.vecdot(scored.weights, member * right) for member in members], sizes)


def sensitivity(scored: Scored) -> Floats:
    """The share of the positive class that is predicted as it, and NaN where it has no members."""
    member, called = _positives(scored)
    return np.asarray(np.vecdot(scored.weights, member * called) / np.vecdot(scored.weights, member))


def specificity(scored: Scored) -> Floats:
    """The share of the other classes that is not predicted as the positive one."""
    member, called = _positives(scored)
    return np.asarray(np.vecdot(scored.weights, (1 - member) * (1 - called)) / np.vecdot(scored.weights, 1 - member))


def f1(scored: Scored) -> Floats:
    """The harmonic mean of the positive class's sensitivity and precision, and NaN where it has no members."""
    member, called = _positives(scored)
    hits, members, calls = (np.vecdot(scored.weights, each) for each in (member * called, member, called))
    return np.where(members > 0, 2 * hits / (members + calls), np.nan)


def area_under_curve(scored: Scored) -> Floats:
    """The area under the ROC curve. With more than two classes, the mean of one against the rest, over those present.

    It is Mann and Whitney's U over the number of pairs, with a tie counting half.
    """
    classes = scored.scores.shape[-2]
    total = scored.weights.sum(-1)
    wins, pairs = [], []
    for code in range(1 if classes == 2 else 0, classes):
        scores = scored.scores[..., code, :]
        order = scores.argsort(-1)
        weights, member = _take(scored.weights, order), 1.0 * _take(scored.observed == code, order)
        members = np.vecdot(weights, member)
        wins.append(np.vecdot(weights * member, _midranks(_take(scores, order), weights)) - members**2 / 2)
        pairs.append(members * (total - members))
    return _mean_of_ratios(wins, pairs)


def _positives(scored: Scored) -> tuple[Floats, Floats]:
    """1 for each subject who is of the positive class, which is the last, and 1 for each who is predicted to be."""
    positive = scored.scores.shape[-2] - 1
    return 1.0 * (scored.observed == positive), 1.0 * (scored.predicted == positive)


def _mean(values: Floats, weights: Floats) -> Floats:
    return np.asarray(np.vecdot(weights, values) / weights.sum(-1))


def _moments(values: Floats, weights: Floats, total: Floats) -> tuple[Floats, Floats, Floats]:
    """The values on a scale where sums of squares neither cancel nor overflow, with their mean and variance there."""
    scaled = values / np.maximum(np.abs(values).max(-1, keepdims=True), np.finfo(float).tiny)
    centred = scaled - scaled.mean(-1, keepdims=True)
    mean, square = np.vecdot(weights, centred) / total, np.vecdot(weights, centred**2) / total
    variance = square - mean**2
    return centred, mean, np.where(variance > 1e-12 * square + 1e-30, variance, np.nan)


def _mean_of_ratios(numerators: list[Floats], denominators: list[Floats]) -> Floats:
    """The mean over classes, leaving out those whose denominator is 0."""
    ratios = sum(
        top / np.where(bottom > 0, bottom, np.inf) for top, bottom in zip(numerators, denominators, strict=True)
    )
    return np.asarray(ratios / sum(bottom > 0 for bottom in denominators))


def _midranks(ascending: Floats, weights: Floats) -> Floats:
    """For each subject, the weight of those with a lower score, plus half that of those with the same."""
    through: Floats = weights.cumsum(-1)
    rises = ascending[..., 1:] != ascending[..., :-1]
    if rises.all():
        return through - weights / 2
    position, end = np.arange(ascending.shape[-1]), np.ones((*rises.shape[:-1], 1), bool)
    first = np.maximum.accumulate(np.where(np.concatenate([end, rises], -1), position, 0), -1)
    ends = np.where(np.concatenate([rises, end], -1), position, position[-1])
    last = np.minimum.accumulate(ends[..., ::-1], -1)[..., ::-1]
    return (_take(through - weights, first) + _take(through, last)) / 2


def _take(values: NDArray[T], positions: Indices) -> NDArray[T]:
    """`take_along_axis` on the last axis, with the others broadcast."""
    if positions.ndim == 1:
        # Resamples share one order, and `take` is several times faster.
        return values.take(positions, -1)
    values, positions = np.broadcast_arrays(values, positions)
    return np.take_along_axis(values, positions, -1)
