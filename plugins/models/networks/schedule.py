"""The padded size of a batch, and the learning rate of each step."""

import numpy as np

from harness import Edges, Floats

from .options import TrainedModel

ADAM_BETA = 0.999


def padded(count: int) -> int:
    """`count` rounded up by at most an eighth, or to a multiple of 8, so that folds share their shapes."""
    unit = max(8, 1 << max(count.bit_length() - 4, 0))
    return -(-count // unit) * unit


def rates(options: TrainedModel, epoch: int, steps: int) -> Floats:
    """The learning rate of each step of an `epoch`, which is counted from 0."""
    done, first, last = epoch * steps + np.arange(steps), options.learning_rate, options.final_learning_rate
    rate = first if last is None else last + (first - last) * (1 + np.cos(np.pi * done / (options.epochs * steps))) / 2
    falls = min(epoch // options.step, 2) if options.step else 0
    return np.asarray(rate / (1 + options.decay * done) / 10**falls)


def update_rates(options: TrainedModel, epoch: int, steps: int) -> Edges:
    """The same as our own updates take them, with Adam's correction for bias."""
    rate, number = rates(options, epoch, steps), epoch * steps + np.arange(1, steps + 1)
    if options.optimizer == "adam":
        rate *= np.sqrt(1 - ADAM_BETA**number) / (1 - options.momentum**number)
    return rate.astype(np.float32)
