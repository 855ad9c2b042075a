"""BLAS cannot spread small matrices over threads, so we spread whole tasks."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


def side_by_side(task: Callable[[T], R], items: Sequence[T], threads: int) -> list[R]:
    """The results, in order. Threads that have no item of their own go to BLAS."""
    if threads == 1 or len(items) <= 1:
        return list(map(task, items))
    with _libraries().limit(limits=max(1, threads // len(items)), user_api="blas"), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(task, items))


def even_slices(count: int, threads: int, most: int) -> list[slice]:
    """Slices that cover `count` items, with about `most` each, and as many for every thread."""
    parts = min(count, threads * math.ceil(count / (threads * max(most, 1))))
    return [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)]


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
