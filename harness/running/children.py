"""Ends the processes that a worker's fits started. Once the worker has died, they are nobody's children."""

import contextlib
import os
import signal
import sys

MARK = "HARNESS_WORKER"
"""An environment variable with a value of the worker's own, which children inherit."""


def lead_group() -> None:
    """Call in the worker. A child that is given another environment still joins its process group."""
    if sys.platform != "win32":
        os.setsid()  # A group in the terminal's own session would be stopped if a child touched the terminal.


def has_ended(worker: int) -> bool:
    import psutil

    try:
        return psutil.Process(worker).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def end_children(worker: int, mark: str) -> None:
    """`worker` is one that has ended, or this process, which ends with them."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            # The mark finds those that have left the worker's group.
            if process.pid != os.getpid() and process.environ().get(MARK) == mark:
                process.kill()
    # If a process with the identifier is running now, it is another one.
    if sys.platform != "win32" and (worker == os.getpid() or has_ended(worker)):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker, signal.SIGKILL)
