"""What `harness.bench` and `harness.evaluate` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pandas import DataFrame

    from ..leaderboard.board import Leaderboard
    from ..results.stored import Stored


@dataclass(frozen=True)
class Failed:
    benchmark: str
    model: str
    reason: str
    log: Path | None
    """The file that holds the `details`. It is None where `evaluate` kept nothing on disk."""
    details: str = field(repr=False)
    """What the failed fits printed, with their tracebacks."""


@dataclass(frozen=True, eq=False)
class Results:
    """Each data frame has the columns of the file of its name."""

    leaderboard: "Leaderboard" = field(repr=False)
    _stored: "Stored" = field(repr=False)
    folder: Path | None
    """It is None where `evaluate` kept nothing on disk."""
    failures: tuple[Failed, ...]
    fits_run: int
    fits_cached: int

    @property
    def scores(self) -> "DataFrame":
        return self._frames["scores"]

    @property
    def comparisons(self) -> "DataFrame":
        return self._frames["comparisons"]

    @property
    def curves(self) -> "DataFrame":
        return self._frames["curves"]

    @property
    def permutations(self) -> "DataFrame":
        return self._frames["permutations"]

    @property
    def subgroups(self) -> "DataFrame":
        return self._frames["subgroups"]

    @cached_property
    def predictions(self) -> "DataFrame":
        frame: DataFrame = self._stored.predictions.to_pandas()
        return frame

    @cached_property
    def patterns(self) -> "DataFrame":
        frame: DataFrame = self._stored.patterns.to_pandas()
        return frame

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from ..leaderboard.html import to_html
        from ..leaderboard.outline import outline

        return to_html(outline(self.leaderboard))

    @cached_property
    def _frames(self) -> Mapping[str, "DataFrame"]:
        from ..leaderboard.files import frames

        return frames(self.leaderboard)
