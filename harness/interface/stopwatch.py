"""Measures a model's time, without the work that a process does only once."""

import functools
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class _Pauses:
    def __init__(self) -> None:
        self.threads: set[int] = set()
        self.started = self.seconds = 0.0


_pauses = _Pauses()


def timed_seconds() -> float:
    """Return the time in seconds, on a clock that stops during calls of `untimed` functions."""
    return time.perf_counter() - _pauses.seconds


def untimed(function: Callable[..., T]) -> Callable[..., T]:
    """Wrap `function`, so that its calls do not count in a model's published time.

    Use it for work that only the first fit in a worker does, such as compiling. Imports are already left out.
    """

    @functools.wraps(function)
    def paused(*arguments: Any, **keywords: Any) -> T:
        if (thread := threading.get_ident()) in _pauses.threads:
            return function(*arguments, **keywords)
        if not _pauses.threads:
            _pauses.started = time.perf_counter()
        _pauses.threads.add(thread)
        try:
            return function(*arguments, **keywords)
        finally:
            _pauses.threads.discard(thread)
            if not _pauses.threads:
                _pauses.seconds += time.perf_counter() - _pauses.started

    return paused
