"""A running average of a session's weights, which is steadier from epoch to epoch and from seed to seed."""

from collections.abc import Sequence

from .learner import EpochResult, Session
from .weights import Weights

_PREFIX = "average/"
_RECENCY = 4
"""An epoch's weight in the average grows about as its number cubed, so the last sixth of them make up half."""


class AveragedSession:
    """A session whose weights, as the trainer reads and assesses them, are the average over its epochs so far.

    It uses only arithmetic that every library's tensors have, so the weights stay on their device.
    """

    def __init__(self, session: Session, resumed: Weights | None) -> None:
        self._session = session
        stored = (resumed or {}).items()
        self._average = {name.removeprefix(_PREFIX): array for name, array in stored if name.startswith(_PREFIX)}

    @staticmethod
    def without_average(resumed: Weights | None) -> Weights | None:
        return resumed and {name: array for name, array in resumed.items() if not name.startswith(_PREFIX)}

    def train(self, epoch: int) -> None:
        self._session.train(epoch)
        share, before = _RECENCY / (epoch + _RECENCY), self._average
        # Counters and seeds are not averaged.
        self._average = {
            name: now + (now - before[name]) * (share - 1) if epoch and "float" in str(now.dtype) else now
            for name, now in self._session.read().items()
        }

    def assess(self, weights: Weights) -> Sequence[EpochResult]:
        return self._session.assess(weights)

    def read(self, with_optimizer: bool = False) -> Weights:
        if not with_optimizer:
            return self._average
        return self._session.read(True) | {_PREFIX + name: array for name, array in self._average.items()}
