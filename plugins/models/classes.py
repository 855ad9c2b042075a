"""The rule by which the built-in models turn scores into classes."""

from typing import Literal

import numpy as np

from harness import Floats

Criterion = Literal["balanced-accuracy", "accuracy"]


def best_threshold(scores: Floats, labels: Floats, criterion: Criterion) -> Floats:
    """The threshold on `scores` (subjects x ...) that best separates the `labels`.

    The labels are 0, 1 or NaN, and are broadcast to the scores. The threshold lies midway between two neighbouring
    scores. Among equally good thresholds it is the middle one.
    """
    order = np.argsort(scores, axis=0)
    ranked = np.take_along_axis(scores, order, axis=0)
    labels = np.take_along_axis(np.broadcast_to(labels, scores.shape), order, axis=0)
    below = [np.cumsum(np.concatenate([np.zeros_like(labels[:1]), labels == label]), axis=0) for label in (0, 1)]
    # The weights are whole numbers, so that ties are exact.
    weights = (below[1][-1], below[0][-1]) if criterion == "balanced-accuracy" else (1, 1)
    goodness = below[0] * weights[0] - below[1] * weights[1]
    goodness[1:-1][ranked[1:] == ranked[:-1]] = -np.inf
    best = np.cumsum(goodness == goodness.max(axis=0), axis=0)
    middle = np.argmax(2 * best >= best[-1], axis=0)
    thresholds = np.concatenate([ranked[:1] - 1, (ranked[1:] + ranked[:-1]) / 2, ranked[-1:] + 1])
    return np.take_along_axis(thresholds, middle[None], axis=0)[0, ...]


def decide(scores: Floats, threshold: float) -> Floats:
    """The class of each row of `scores` (subjects x classes): by the threshold for two, and the highest for more."""
    chosen = scores[:, 1] > threshold if scores.shape[1] == 2 else scores.argmax(axis=1)
    return chosen.astype(np.float64)
