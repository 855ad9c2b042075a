"""Runs work in threads. This helps with work that releases Python's lock, such as parsing and decompressing."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MAX_THREADS = 8


def in_threads(function: Callable[[T], R], items: Iterable[T], cores: int) -> Iterator[R]:
    """Yield `function(item)` for each of the `items`, in order, using up to `cores` threads and at most eight.

    Only a few items and results are in memory at a time. BLAS is limited to one thread until the last result.
    """
    threads = min(cores, _MAX_THREADS)
    waiting: deque[Future[R]] = deque()
    with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
