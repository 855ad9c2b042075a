"""Warnings and progress, for a caller in Python."""

import importlib
import inspect
import sys
import time
import traceback
import warnings
from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING, Any, Self

from ..interface.reporter import ModelName, Reporter

if TYPE_CHECKING:
    from ..pipeline.results import Results

_SECONDS_BETWEEN_UPDATES = 0.2


class PythonReporter(Reporter):
    """Issues each message as a `UserWarning` from the caller's own line, and in a notebook shows a progress bar."""

    def __init__(self) -> None:
        self._display: Any = None
        self._shown_at, self._done, self._total = 0.0, 0, 0
        self._models: Mapping[ModelName, int] = {}
        # IPython is imported already wherever a notebook runs.
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        self._in_notebook = hasattr(shell, "kernel")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._display:
            self._display.update({"text/html": "", "text/plain": ""}, raw=True)

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=_depth_of_caller())

    def warn_of_failures(self, results: "Results") -> None:
        for failed in results.failures:
            where = failed.log or "the details in Results.failures"
            self.warn(f"{failed.model} failed in {failed.benchmark}: {failed.reason} (see {where})")

    def loading(self, dataset: str, done: int, total: int) -> None:
        self._show(done, total, f"Reading {dataset}")

    def downloading(self, dataset: str, done: int, total: int) -> None:
        self._show(done, total, f"Downloading {dataset}")

    def planned(self, fits: Mapping[ModelName, int]) -> None:
        self._models, self._total, self._shown_at = fits, sum(fits.values()), 0.0
        self._show(0, self._total, "Fits")

    def finished(self, model: ModelName, cached: bool) -> None:
        self._done += model in self._models
        self._show(self._done, self._total, "Fits")

    def status(self, model: ModelName, text: str) -> None:
        self._show(self._done, self._total, "Fits", f" ({model.model}: {text})" if text else "")

    def _show(self, done: int, total: int, what: str, more: str = "") -> None:
        if not self._in_notebook or time.monotonic() - self._shown_at < _SECONDS_BETWEEN_UPDATES:
            return
        self._shown_at, text = time.monotonic(), f"{what}: {done:,} of {total:,}{more}"
        bar = {"text/html": f'<progress value="{done}" max="{total}"></progress> {escape(text)}', "text/plain": text}
        if self._display:
            self._display.update(bar, raw=True)
        else:
            self._display = importlib.import_module("IPython.display").display(bar, raw=True, display_id=True)


def _depth_of_caller() -> int:
    """The `stacklevel` of the line that called into this package, however deep in the run a warning arises."""
    frames = traceback.walk_stack(inspect.currentframe())
    modules = [frame.f_globals.get("__name__", "") for frame, _ in frames]
    return max(depth for depth, name in enumerate(modules) if name.startswith(f"{__package__}.")) + 1
