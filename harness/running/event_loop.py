"""Runs a coroutine on a thread of its own, since the caller's may have an event loop already, as in a notebook."""

import asyncio
import contextlib
import contextvars
import selectors
import threading
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_SECONDS_BETWEEN_POSTS = 0.1


class EventLoop(asyncio.SelectorEventLoop):
    """It is used once. Meanwhile the calling thread takes Ctrl-C, and runs the functions that are passed to it."""

    def __init__(self) -> None:
        self._idle_selector = _IdleSelector()
        super().__init__(self._idle_selector)
        self._for_caller: deque[Callable[[], object]] = deque()
        self._wake_caller = threading.Event()
        self._caller_left = False

    def run_in_thread(self, main: Callable[[], Awaitable[T]]) -> T:
        result: Future[T] = Future()
        run = partial(contextvars.copy_context().run, self._run_and_close, main, result)
        thread = threading.Thread(target=run, name="harness", daemon=True)
        thread.start()
        try:
            while not result.done() or self._for_caller:
                if self._for_caller:
                    self._for_caller.popleft()()
                elif self._wake_caller.wait(_SECONDS_BETWEEN_POSTS):
                    self._wake_caller.clear()
            return result.result()
        finally:
            self._caller_left = True
            with contextlib.suppress(RuntimeError):  # It has closed already.
                self.call_soon_threadsafe(self.stop)
            thread.join()

    def check_not_interrupted(self) -> None:
        """Call it often. It ends the loop at once, while `stop` waits for every coroutine that is ready to run."""
        if self._caller_left:
            raise KeyboardInterrupt

    def post_to_caller(self, function: Callable[..., object], *arguments: object) -> None:
        """The calling thread runs these in order, several at a time, since waking it for each would be slow."""
        self._for_caller.append(partial(function, *arguments))

    def run_in_caller(self, function: Callable[[], T]) -> Awaitable[T]:
        """For long work that Ctrl-C must be able to interrupt. An error in it ends the run."""
        result = self.create_future()
        self.post_to_caller(lambda: self.call_soon_threadsafe(result.set_result, function()))
        self._wake_caller.set()
        return result

    def idle(self) -> Awaitable[None]:
        """Done once every other coroutine has gone as far as it can."""
        self._idle_selector.waiting.append(future := self.create_future())
        return future

    def _run_and_close(self, main: Callable[[], Awaitable[T]], result: Future[T]) -> None:
        try:
            result.set_result(self.run_until_complete(main()))
        except BaseException as error:
            result.set_exception(error)
        self._wake_caller.set()
        # The caller gets the first error alone. Tasks that are left are closed, since cancelling many takes long.
        self.set_exception_handler(lambda loop, error: None)
        for coroutine in filter(None, (task.get_coro() for task in asyncio.all_tasks(self))):
            coroutine.close()
        self.close()


class _IdleSelector(selectors.DefaultSelector):
    """An event loop lets its selector block only when it has nothing else to run."""

    def __init__(self) -> None:
        super().__init__()
        self.waiting: list[asyncio.Future[None]] = []

    def select(self, timeout: float | None = None) -> Any:
        if timeout != 0 and self.waiting:
            self.waiting.pop().set_result(None)
            timeout = 0
        return super().select(timeout)
