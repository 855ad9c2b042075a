"""Ends the processes that a worker's fits started. Once the worker has died, they are nobody's children."""

import contextlib
import os
import signal
import sys

MARK = "HARNESS_WORKER"
"""An environment variable with a value of the worker's own, which children inherit."""


def _has_ended(worker: int) -> bool:
    import psutil

    try:
        return psutil.Process(worker).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def end_children(worker: int, mark: str) -> None:
    """`worker` leads a process group. It has ended, or is this process, which ends with them."""
    import psutil

    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            # The mark finds those that have left the worker's group, and the group those with another environment.
            if process.pid != os.getpid() and process.environ().get(MARK) == mark:
                process.kill()
    # If a process with the identifier is running now, it is another one.
    if sys.platform != "win32" and (worker == os.getpid() or _has_ended(worker)):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker, signal.SIGKILL)
