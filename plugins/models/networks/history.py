"""The record of a training so far, and the choice of its best epoch."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from harness import Floats

from .weights import Weights


@dataclass
class History:
    """The record of one ensemble on one set of training subjects. Each list has an entry per epoch."""

    loss: list[float] = field(default_factory=list)
    score: list[float] = field(default_factory=list)
    probabilities: list[Floats] = field(default_factory=list)
    """The validation subjects' probabilities, for the thresholds of two-class targets."""
    kept: dict[int, Weights] = field(default_factory=dict)
    """The weights at each epoch that may yet be the best."""


def mean_curve(curves: Sequence[Sequence[float]]) -> Floats:
    """The mean of the curves, over the epochs that all of them have."""
    length = min(map(len, curves))
    return np.asarray(np.mean([curve[:length] for curve in curves], axis=0))


def smoothed(scores: Sequence[float] | Floats, width: int) -> Floats:
    """A centred moving average, over fewer epochs at the ends."""
    window, middle = np.ones(width), slice((width - 1) // 2, (width - 1) // 2 + len(scores))
    return np.convolve(scores, window)[middle] / np.convolve(np.ones(len(scores)), window)[middle]


def best_epoch(scores: Sequence[float] | Floats, width: int) -> int:
    """The epoch with the best smoothed score, counted from 0. A tie goes to the earliest."""
    return int(smoothed(scores, width).argmax())


def candidates(scores: Sequence[float], width: int) -> set[int]:
    """The epochs that may still turn out best: the best whose smoothed score is final, and all whose is not."""
    settled = max(len(scores) - (width - 1) // 2, 0)
    best = {int(smoothed(scores, width)[:settled].argmax())} if settled else set()
    return best | set(range(settled, len(scores)))
