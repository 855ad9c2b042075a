"""Runs experiments side by side. Each awaits its own fits, and goes on as soon as they have finished."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from ..fits.fit import Fit
from ..fits.outcome import Failure, Outcome

T = TypeVar("T")

RunFit = Callable[[Fit], Awaitable[Outcome | Failure]]
"""Answers a fit from the cache, or from a worker."""


async def gather_all(parts: Iterable[Awaitable[T]]) -> list[T]:
    return list(await asyncio.gather(*parts))


async def all_or_failure(parts: Iterable[Awaitable[T | Failure]]) -> list[T] | Failure:
    """A model with a failed fold gets no score from the rest."""
    results = await gather_all(parts)
    return first_failure(results) or [result for result in results if not isinstance(result, Failure)]


def first_failure(results: Iterable[object]) -> Failure | None:
    """One that was attempted, where there is one."""
    failures = (result for result in results if isinstance(result, Failure))
    return min(failures, key=lambda failure: not failure.attempted, default=None)
