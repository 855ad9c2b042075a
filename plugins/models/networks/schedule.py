"""The padded size of a batch, and the learning rate of each step."""

import numpy as np

from harness import Edges

from .network import Network
from .updates import ADAM_BETA


def padded(count: int) -> int:
    """`count` rounded up by at most an eighth, or to a multiple of 8, so that folds share their shapes."""
    unit = max(8, 1 << max(count.bit_length() - 4, 0))
    return -(-count // unit) * unit


def rates(network: Network, epoch: int, steps: int) -> Edges:
    """The learning rate of each step of an `epoch`, which is counted from 0."""
    done = epoch * steps + np.arange(steps)
    rate = network.learning_rate / (1 + network.decay * done)
    if network.step:
        rate /= 10 ** min(epoch // network.step, 2)
    if network.optimizer == "adam":
        rate *= np.sqrt(1 - ADAM_BETA ** (done + 1)) / (1 - network.momentum ** (done + 1))
    return rate.astype(np.float32)
