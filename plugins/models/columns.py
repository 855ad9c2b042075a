"""Class targets for models that are regressions: a column of 0 and 1 for two classes, and one per class for more."""

from collections.abc import Callable, Iterator

import numpy as np

from harness import Connectomes, Floats, Indices, Predictions, Predictor, State, Target, Training

from .classes import Criterion, best_threshold, decide


def spans(targets: tuple[Target, ...]) -> Iterator[tuple[Target, slice]]:
    """Each target, and the columns that stand for it."""
    stop = 0
    for target in targets:
        start, stop = stop, stop + (len(target.classes) if len(target.classes) > 2 else 1)
        yield target, slice(start, stop)


def as_columns(targets: tuple[Target, ...], values: Floats) -> Floats:
    """Convert subjects x targets to subjects x columns. A missing value stays NaN."""
    return np.column_stack(
        [
            np.where(np.isnan(value[:, None]), np.nan, value[:, None] == np.arange(len(target.classes)))
            if len(target.classes) > 2
            else value
            for target, value in zip(targets, values.T, strict=True)
        ]
    )


def from_columns(targets: tuple[Target, ...], outputs: Floats, thresholds: Floats) -> Predictions:
    """`outputs` is subjects x columns. There is one threshold per target, used where it has two classes."""
    values, scores = [], {}
    for (target, span), threshold in zip(spans(targets), thresholds, strict=True):
        own = outputs[:, span]
        if target.classes:
            scores[target.name] = own if len(target.classes) > 2 else np.hstack([1 - own, own])
        values.append(decide(scores[target.name], threshold) if target.classes else own[:, 0])
    return Predictions(np.column_stack(values), scores)


class ColumnPredictor(Predictor):
    """`outputs(state, connectomes)` gives subjects x columns, and `state["thresholds"]` has one entry per target."""

    def __init__(
        self, outputs: Callable[[State, Connectomes], Floats], state: State, targets: tuple[Target, ...]
    ) -> None:
        self._outputs, self._state, self._targets = outputs, state, targets

    def predict(self, connectomes: Connectomes) -> Predictions:
        return from_columns(self._targets, self._outputs(self._state, connectomes), self._state["thresholds"])

    def state(self) -> State:
        return self._state


def fit_columns(training: Training, criterion: Criterion, fit: Callable[[Floats], tuple[State, Floats]]) -> State:
    """The state of a `ColumnPredictor`, for a regression whose only hyperparameter is the threshold of two classes.

    `fit` takes subjects x columns, and fits each column to the subjects who are not NaN in it. It returns arrays with
    one row per column, and every subject's outputs. The inner splits are further columns, so it is called once.
    """
    final = _only(training.final, as_columns(training.targets, training.values))
    binary = [position for position, target in enumerate(training.targets) if len(target.classes) == 2]
    labels = training.values[:, binary]
    state, outputs = fit(np.hstack([final, *(_only(split.train, labels) for split in training.splits)]))
    thresholds = np.zeros(len(training.targets))
    if binary:
        by_split = np.split(outputs[:, final.shape[1] :], len(training.splits), axis=1)
        held_out = [split.validation for split in training.splits]
        scores = np.vstack(
            [
                scored[split.validation] - _rates(labels[split.train])
                for scored, split in zip(by_split, training.splits, strict=True)
            ]
        )
        for position, score, label in zip(binary, scores.T, labels[np.concatenate(held_out)].T, strict=True):
            known, rate = ~np.isnan(label), _rates(training.values[training.final, position])
            thresholds[position] = cut_from_centred(score[known], label[known], rate, criterion) if known.any() else 0.5
    return {name: array[: final.shape[1]] for name, array in state.items()} | {"thresholds": thresholds}


def cut_from_centred(scores: Floats, labels: Floats, rates: Floats, criterion: Criterion) -> Floats:
    """The final fit's threshold, from inner scores (subjects x ...) minus the share of 1s in their training set.

    Without that centring, a weak model's scores would mostly be those shares, which reveal the validation subjects'
    classes. `rates` are the final fit's shares. Rounding lets the scores of a constant model tie.
    """
    return best_threshold(scores.round(12), labels, criterion) + rates


def _rates(labels: Floats) -> Floats:
    return np.asarray(np.nansum(labels, axis=0) / np.maximum((~np.isnan(labels)).sum(axis=0), 1))


def least_squares(features: Floats, column: Floats) -> Floats:
    """The intercept, then one slope per feature (subjects x features), on the subjects who are not NaN in `column`.

    A constant feature gets no weight, and collinear ones share theirs, whatever their units.
    """
    known = ~np.isnan(column)
    if not known.any():
        return np.zeros(1 + features.shape[1])
    features, column = features[known], column[known]
    means, widths = features.mean(axis=0), np.ptp(features, axis=0)
    widths[widths == 0] = np.inf
    slopes = np.linalg.lstsq((features - means) / widths, column - column.mean(), rcond=1e-10)[0] / widths
    return np.concatenate([[column.mean() - means @ slopes], slopes])


def _only(subjects: Indices, values: Floats) -> Floats:
    kept = np.full(values.shape, np.nan)
    kept[subjects] = values[subjects]
    return kept
