"""Runs a coroutine on a thread of its own, since the caller's may have an event loop already, as in a notebook."""

import asyncio
import contextlib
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
        self.interrupted = False
        """Whether the caller has given up. Work that keeps the loop busy for long must check it."""

    def run_in_thread(self, main: Callable[[], Awaitable[T]]) -> T:
        result: Future[T] = Future()
        task = self.create_task(_settle(main, result))
        thread = threading.Thread(target=self._run_and_close, args=[task], name="harness", daemon=True)
        thread.start()
        try:
            while not result.done() or self._for_caller:
                if self._for_caller:
                    self._for_caller.popleft()()
                elif self._wake_caller.wait(_SECONDS_BETWEEN_POSTS):
                    self._wake_caller.clear()
            return result.result()
        finally:
            self.interrupted = True
            with contextlib.suppress(RuntimeError):  # It has closed already.
                self.call_soon_threadsafe(task.cancel)
            thread.join()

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

    def run_forever(self) -> None:
        # A plugin's `sys.exit` stops the loop, but also stays in its task, from where it reaches the caller.
        while True:
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                return super().run_forever()

    def _run_and_close(self, task: asyncio.Task[None]) -> None:
        with asyncio.Runner(loop_factory=lambda: self) as runner:  # It cancels the tasks that are left.
            runner.run(asyncio.wait([task]))
            self._wake_caller.set()
            self.set_exception_handler(lambda loop, error: None)  # The caller gets the first error alone.


class _IdleSelector(selectors.DefaultSelector):
    """An event loop lets its selector block only when it has nothing else to run."""

    def __init__(self) -> None:
        super().__init__()
        self.waiting: list[asyncio.Future[None]] = []

    def select(self, timeout: float | None = None) -> Any:
        while timeout != 0 and self.waiting:
            if not (future := self.waiting.pop()).cancelled():
                future.set_result(None)
                timeout = 0
        return super().select(timeout)


async def _settle(main: Callable[[], Awaitable[T]], result: Future[T]) -> None:
    try:
        result.set_result(await main())
    except BaseException as error:
        result.set_exception(error)
