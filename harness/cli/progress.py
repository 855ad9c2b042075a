"""Progress on standard error: bars on a terminal, and a line per model elsewhere."""

import contextlib
import sys
import time
from collections import Counter
from collections.abc import Mapping
from typing import Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from ..interface.reporter import ModelName, Reporter
from ..leaderboard.blocks import printable
from .terminal import console, say

_SECONDS_BETWEEN_LINES = 60


class ShownProgress(Reporter):
    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[status]}", "dim", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=4,
        )
        self._entered = contextlib.ExitStack()
        self._ids: dict[object, TaskID] = {}
        self._totals: Mapping[ModelName, int] = {}
        self._done: Counter[ModelName] = Counter()
        self._ran: Counter[ModelName] = Counter()
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        # What plugins print must not land among the results.
        self._entered.enter_context(contextlib.redirect_stdout(sys.stderr))
        if self._console.is_terminal:
            self._entered.enter_context(self._bars)
        return self

    def __exit__(self, *error: object) -> None:
        self._entered.close()

    def warn(self, message: str) -> None:
        say(message, "yellow", self._console)

    def loading(self, dataset: str, done: int, total: int) -> None:
        self._bars.update(
            self._bar(dataset, f"Reading {dataset}", total), completed=done, total=total, visible=done < total
        )

    def downloading(self, dataset: str, done: int, total: int) -> None:
        description = f"Downloading {dataset}"
        if self._console.is_terminal:
            self._bars.update(self._bar(description, description, total), completed=done, visible=done < total)
        elif 10 * done // total > 10 * (done - 1) // total:
            say(f"{description}: {done:,} of {total:,} files", on=self._console)

    def planned(self, fits: Mapping[ModelName, int]) -> None:
        self._totals = fits
        self._bar(None, "All fits", sum(fits.values()))

    def finished(self, model: ModelName, cached: bool) -> None:
        if model not in self._totals:
            return
        self._done[model] += 1
        self._ran[model] += not cached
        done, total = self._done[model], self._totals[model]
        if self._console.is_terminal:
            self._bars.advance(self._ids[None])
            if not cached or model in self._ids:
                self.status(model, "")
        elif self._ran[model] and (done == total or time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES):
            self._last_line = time.monotonic()
            say(f"{model}: {done:,} of {total:,} fits", on=self._console)

    def status(self, model: ModelName, text: str) -> None:
        done, total = self._done[model], self._totals[model]
        bar = self._bar(model, str(model), total)
        self._bars.update(bar, completed=done, status=text, visible=done < total)

    def _bar(self, key: object, description: str, total: int) -> TaskID:
        if key not in self._ids:
            self._ids[key] = self._bars.add_task(printable(description), total=total, status="")
        return self._ids[key]
