"""How a run reports its progress to its caller."""

from collections.abc import Mapping
from typing import NamedTuple


class ModelName(NamedTuple):
    """A model's name, with the benchmark that it runs in."""

    benchmark: str
    model: str

    def __str__(self) -> str:
        return f"{self.benchmark}: {self.model}"


class Reporter:
    """Receives a run's warnings and progress. This base class shows nothing."""

    def warn(self, message: str) -> None:
        """Show a warning to the user."""

    def loading(self, dataset: str, done: int, total: int) -> None:
        """Show how many of a dataset's files have been read."""

    def downloading(self, dataset: str, done: int, total: int) -> None:
        """Show how many of a dataset's files have been downloaded."""

    def planned(self, fits: Mapping[ModelName, int]) -> None:
        """Receive the largest number of fits that each model may need."""

    def finished(self, model: ModelName, cached: bool) -> None:
        """Count one fit that has ended, or was found in the cache."""

    def status(self, model: ModelName, text: str) -> None:
        """Show the progress of a running fit."""
