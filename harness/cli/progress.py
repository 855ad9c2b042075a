"""Progress on standard error: bars on a terminal, and a line per model elsewhere."""

import contextlib
import sys
import time
from collections import Counter
from collections.abc import Mapping
from typing import Self

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from ..fits.task import Entrant
from ..leaderboard.blocks import printable
from ..running.runner import Watcher
from .terminal import console, say

_SECONDS_BETWEEN_LINES = 60


class ShownProgress(Watcher):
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
        self._totals: Mapping[Entrant, int] = {}
        self._done: Counter[Entrant] = Counter()
        self._ran: Counter[Entrant] = Counter()
        self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        # What plugins print must not land among the results.
        self._entered.enter_context(contextlib.redirect_stdout(sys.stderr))
        if self._console.is_terminal:
            self._entered.enter_context(self._bars)
        return self

    def __exit__(self, *error: object) -> None:
        self._entered.close()

    def say(self, message: str) -> None:
        say(message, "yellow", self._console)

    def loading(self, dataset: str, done: int, total: int) -> None:
        self._bars.update(
            self._bar(dataset, f"Reading {dataset}", total), completed=done, total=total, visible=done < total
        )

    def planned(self, fits: Mapping[Entrant, int]) -> None:
        self._totals = fits
        self._bar(None, "All fits", sum(fits.values()))

    def finished(self, entrant: Entrant, cached: bool) -> None:
        if entrant not in self._totals:
            return
        self._done[entrant] += 1
        self._ran[entrant] += not cached
        done, total = self._done[entrant], self._totals[entrant]
        if self._console.is_terminal:
            self._bars.advance(self._ids[None])
            if not cached or entrant in self._ids:
                self.status(entrant, "")
        elif self._ran[entrant] and (done == total or time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES):
            self._last_line = time.monotonic()
            say(f"{entrant.benchmark}: {entrant.name}: {done:,} of {total:,} fits", on=self._console)

    def status(self, entrant: Entrant, text: str) -> None:
        done, total = self._done[entrant], self._totals[entrant]
        bar = self._bar(entrant, f"{entrant.benchmark}: {entrant.name}", total)
        self._bars.update(bar, completed=done, status=text, visible=done < total)

    def _bar(self, key: object, description: str, total: int) -> TaskID:
        if key not in self._ids:
            self._ids[key] = self._bars.add_task(printable(description), total=total, status="")
        return self._ids[key]
