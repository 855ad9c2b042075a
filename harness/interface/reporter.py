"""How a run tells its caller what it is doing."""

from collections.abc import Mapping
from typing import NamedTuple


class ModelName(NamedTuple):
    benchmark: str
    model: str

    def __str__(self) -> str:
        return f"{self.benchmark}: {self.model}"


class Reporter:
    """Receives a run's warnings and progress. This base class shows nothing."""

    def say(self, message: str) -> None:
        """A warning for the user."""

    def loading(self, dataset: str, done: int, total: int) -> None:
        """So many of a dataset's files have been read."""

    def planned(self, fits: Mapping[ModelName, int]) -> None:
        """The most fits that each model may need."""

    def finished(self, model: ModelName, cached: bool) -> None:
        """One fit has ended, or was found in the cache."""

    def status(self, model: ModelName, text: str) -> None:
        """How far a running fit has come."""
