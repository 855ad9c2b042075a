"""The program of a worker process. It calls each function that the main process sends, and sends back the result."""

import os
import pickle
import signal
import sys
import threading
import time
from pathlib import Path
from typing import BinaryIO, NoReturn

from . import children, messages, worker_tasks


def main() -> NoReturn:
    del sys.argv[1:]
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the main process's to handle.
    mark = os.environ[children.MARK]
    requests, replies = _take_pipes()
    try:
        replies.write(f"{mark}\n".encode())
        replies.flush()
        project, parent, threads, idle_seconds = pickle.loads(messages.receive(requests))
        if sys.platform != "win32":  # There a process keeps the identifier of a parent that has ended.
            threading.Thread(target=_exit_with_parent, args=[parent, mark], daemon=True).start()
        worker_tasks.prepare(threads)
        with project.entered():
            while True:
                messages.send(replies, _reply(_next_request(requests, idle_seconds, mark)))
    except (EOFError, BrokenPipeError):  # The main process has ended.
        _exit(mark)
    finally:
        os._exit(1)


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """They are moved away from standard input and output, which a model may use."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("r+b") as nothing:
        os.dup2(nothing.fileno(), 0)
        worker_tasks.redirect_output(nothing.fileno())
    return pipes


def _next_request(requests: BinaryIO, idle_seconds: float | None, mark: str) -> bytes:
    """A Dask worker outlives a run that was killed, so there the process ends by itself when it has long been idle."""
    if idle_seconds is None:
        return messages.receive(requests)
    (timer := threading.Timer(idle_seconds, _exit, [mark])).start()
    try:
        return messages.receive(requests)
    finally:
        timer.cancel()


def _reply(request: bytes) -> bytes:
    """The function's value and its error, one of which is None."""
    function, arguments = pickle.loads(request)
    try:
        return pickle.dumps((function(*arguments), None))
    except BaseException as error:
        try:
            pickle.loads(reply := pickle.dumps((None, error)))
        except Exception:  # A plugin's own error may not be fit for sending.
            reply = pickle.dumps((None, RuntimeError(repr(error))))
        return reply


def _exit_with_parent(parent: int, mark: str) -> None:
    """A killed main process cannot stop its workers, so they watch it."""
    while os.getppid() == parent:
        time.sleep(0.1)
    _exit(mark)


def _exit(mark: str) -> NoReturn:
    try:
        children.end_children(os.getpid(), mark)
    finally:
        os._exit(1)
