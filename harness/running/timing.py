"""Times fits so that a model pays neither more nor less for its place in a worker's queue."""

import builtins
import functools
import importlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ..fits.fitter import Clock
from ..interface.connectomes import Connectomes
from ..interface.stopwatch import timed_seconds, untimed

T = TypeVar("T")


@dataclass(eq=False)
class _TimedWork(Generic[T]):
    value: T
    seconds: float
    parts: "list[_TimedWork[Any]]"
    """The other shared work that it used, which is not in `seconds`."""
    charged: set[str] = field(default_factory=set)
    """The models whose time includes it."""


class FairClock(Clock):
    """It stands still during imports, and charges work that models share to each of them once."""

    def __init__(self) -> None:
        self.model = ""
        self._offset = 0.0
        self._under_way: list[list[_TimedWork[Any]]] = []

    def stop_during_imports(self) -> None:
        """For the rest of the process, since a library may import its parts at any point of a fit."""
        builtins.__import__ = untimed(builtins.__import__)
        importlib.import_module = untimed(importlib.import_module)

    def now(self) -> float:
        return timed_seconds() + self._offset

    def share(self, make: Callable[[], T]) -> Callable[[], T]:
        parts: list[_TimedWork[Any]] = []
        start = self.now()
        self._under_way.append(parts)
        try:
            work = _TimedWork(make(), self.now() - start, parts)
        finally:
            self._under_way.pop()
        self._offset -= work.seconds
        return functools.partial(self._use, work)

    def watch(self, cohort: Connectomes) -> Connectomes:
        fields: dict[str, Any] = vars(cohort) | {"clock": self}
        return _Watched(**fields)

    def _use(self, work: _TimedWork[T]) -> T:
        if outer := self._under_way[-1:]:
            outer[0].append(work)
        else:
            self._charge(work)
        return work.value

    def _charge(self, work: _TimedWork[Any]) -> None:
        if self.model not in work.charged:
            work.charged.add(self.model)
            self._offset += work.seconds
            for part in work.parts:
                self._charge(part)


@dataclass(frozen=True, eq=False)
class _Watched(Connectomes):
    clock: FairClock = field(repr=False, kw_only=True)

    def shared(self, function: Callable[..., T], *arguments: Hashable) -> T:
        use: Callable[[], T] = super().shared(_share, self.clock, function, *arguments)
        return use()


def _share(cohort: Connectomes, clock: FairClock, function: Callable[..., T], *arguments: Hashable) -> Callable[[], T]:
    return clock.share(lambda: function(clock.watch(cohort), *arguments))
