"""What `harness.bench` and `harness.evaluate` return."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ..interface.faults import InputError

if TYPE_CHECKING:
    from pandas import DataFrame

    from ..leaderboard.board import Leaderboard
    from ..results.stored import Stored


@dataclass(frozen=True)
class ModelFailure:
    """A model that failed in a benchmark.

    Attributes:
        benchmark: The name of the benchmark.
        model: The name of the model.
        reason: What went wrong.
        log: The file that holds the `details`, or None if `evaluate` kept nothing on disk.
        details: What the failed fits printed, with their tracebacks.
    """

    benchmark: str
    model: str
    reason: str
    log: Path | None
    details: str = field(repr=False)


@dataclass(frozen=True, eq=False)
class Results:
    """The results of a run. Each data frame has the columns of the results file with the same name.

    A notebook shows this object as the leaderboard.

    Attributes:
        leaderboard: The content of `leaderboard.json`.
        folder: The results folder, or None if `evaluate` kept nothing on disk.
        failures: The models that failed. Each has `benchmark`, `model`, `reason`, what it printed as `details`, and the
            path of its `log`.
        fits_run: The number of fits that were run.
        fits_cached: The number of fits that were found in the cache.
    """

    leaderboard: "Leaderboard" = field(repr=False)
    _stored: "Stored" = field(repr=False)
    folder: Path | None
    failures: tuple[ModelFailure, ...]
    fits_run: int
    fits_cached: int

    @property
    def scores(self) -> "DataFrame":
        """A row for each benchmark, model, target and metric, with the score and its 95% interval."""
        return self._frames["scores"]

    @property
    def comparisons(self) -> "DataFrame":
        """A row for each test of a model against the baseline, with the difference, `p` and `q`."""
        return self._frames["comparisons"]

    @property
    def pairs(self) -> "DataFrame":
        """A row for each pair of models in each ranking, with the columns of `comparisons`. `q` is Holm's."""
        return self._frames["pairs"]

    @property
    def curves(self) -> "DataFrame":
        """The learning curves: a row for each score at each training size. It is empty without `sizes`."""
        return self._frames["curves"]

    @property
    def permutations(self) -> "DataFrame":
        """A row for each permutation test. It is empty without `permutations`."""
        return self._frames["permutations"]

    @property
    def subgroups(self) -> "DataFrame":
        """The scores within each level of the `by` columns. It is empty without `by`."""
        return self._frames["subgroups"]

    @property
    def networks(self) -> "DataFrame":
        """Each pattern's mean in each pair of networks, with `p` and `q`. It needs `explain`, and known networks."""
        return self._frames["networks"]

    @property
    def regions(self) -> "DataFrame":
        """Each region's strength in each pattern, with a test of its mean edge. It is empty without `explain`."""
        return self._frames["regions"]

    @property
    def network_summary(self) -> "DataFrame":
        """Each network's strength in each pattern, and how many of its pairs were found."""
        return self._frames["network_summary"]

    @cached_property
    def predictions(self) -> "DataFrame":
        """A row for each prediction of a test subject's target. This is subjects' data, so do not publish it."""
        frame: DataFrame = self._stored.predictions.to_pandas()
        return frame

    @cached_property
    def patterns(self) -> "DataFrame":
        """A row for each edge in the pattern of each model and target. It is empty without `explain`."""
        frame: DataFrame = self._stored.patterns.to_pandas()
        return frame

    def export(self, out: "str | PathLike[str] | None" = None) -> Path:
        """Do what `harness export` does with these results, and return the manuscript's folder.

        `out` is that folder. By default it is `manuscript/` in the results folder.
        """
        from ..manuscript.export import check_out, export_board

        if out is None and self.folder is None:
            raise InputError('these results have no folder. Give one, as in results.export("paper").')
        folder = Path(out).expanduser() if out is not None else Path(self.folder or "", "manuscript")
        check_out(folder.resolve(), self.folder)
        return export_board(self.leaderboard, self._stored.patterns, folder.resolve(), warnings.warn)

    def _repr_html_(self) -> str:
        """Return the leaderboard as HTML, which a notebook shows."""
        from ..leaderboard.html import to_html
        from ..leaderboard.outline import outline

        return to_html(outline(self.leaderboard))

    @cached_property
    def _frames(self) -> Mapping[str, "DataFrame"]:
        from ..leaderboard.files import frames

        return frames(self.leaderboard)
