"""Spreads work that releases Python's lock, such as parsing and unpacking, over threads."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 8


def in_threads(function: Callable[[T], R], items: Iterable[T], cores: int) -> Iterator[R]:
    """Results in order, with few items and results waiting in memory. Meanwhile BLAS has one thread of its own."""
    threads = min(cores, _MOST_THREADS)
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
