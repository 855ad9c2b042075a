"""One long-lived worker process. Each has a pool of its own, so that a crash fails one fit and no other."""

import contextlib
import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Future, wait
from dataclasses import replace
from typing import Any, TypeVar

from ..fits.job import Job
from ..fits.outcome import Failure, Outcome
from ..registry.sources import Project
from . import children, inside
from .loaded_code import HoldsOtherCode

T = TypeVar("T")

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "LOKY_MAX_CPU_COUNT",
    "TF_NUM_INTRAOP_THREADS",
    "NPROC",
)
_SETTINGS = {
    "PYTHONHASHSEED": "0",
    # numpy and scipy each bring an OpenBLAS, whose idle threads would spin on the cores that the other needs.
    "OPENBLAS_THREAD_TIMEOUT": "12",
}
_LOG_TAIL = 20_000
NO_GPU = ""


class Worker:
    def __init__(
        self, project: Project, threads: int, gpu: str | None = None, idle_seconds: float | None = None
    ) -> None:
        """`gpu` is the only one that it sees. With `NO_GPU` it sees none, and with None all of ours."""
        self._project, self._threads, self._idle_seconds = project, threads, idle_seconds
        self._mark = os.urandom(16).hex()
        self._environment = dict.fromkeys(_THREAD_VARIABLES, str(threads)) | _SETTINGS | {children.MARK: self._mark}
        if gpu is not None:
            self._environment["CUDA_VISIBLE_DEVICES"] = gpu
        self._pool: Any = None
        self._process: int | None = None
        """Its identifier, once it has been given a fit."""
        self._lock, self._closed = threading.Lock(), False

    def submit(self, function: Callable[..., T], *arguments: object) -> Future[T]:
        """Starts the process where there is none."""
        from loky import ProcessPoolExecutor

        with self._lock:
            if self._closed:
                raise CancelledError
            self._pool = self._pool or ProcessPoolExecutor(
                1,
                timeout=self._idle_seconds,
                initializer=inside.start,
                initargs=(self._project, os.getpid()),
                env=self._environment,
            )
            future: Future[T] = self._pool.submit(function, *arguments)
            return future

    def run(self, job: Job) -> Outcome | Failure:
        try:
            result = self._attempt(job)
            return replace(result, log=_tail(job)) if isinstance(result, Failure) else result
        finally:
            for file in (job.log, job.status):
                # On Windows, a process that the fit left running may hold it. It goes with the scratch folder then.
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    file.unlink()

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _attempt(self, job: Job, again: bool = True) -> Outcome | Failure:
        try:
            return self._execute(job)
        except HoldsOtherCode:
            self._stop()
            return self._attempt(job, again)
        except BrokenExecutor as error:
            self._stop()
            if again and not job.log.exists():  # It died before this fit, which is not to blame.
                return self._attempt(job, again=False)
            if job.config.timeout and "Timeout (" in _tail(job):
                return Failure(f"a fit passed its timeout of {job.config.timeout:g} s", ours=True)
            found = re.search(r"\{(\w+\(-?\d+\))\}", str(error))
            code = found[1] if found else "an unknown cause"
            advice = ", as when memory runs out. Try fewer --jobs" if "SIGKILL" in code else ""
            return Failure(f"its process {'exited' if 'EXIT' in code else 'was killed'} with {code}{advice}", ours=True)

    def _execute(self, job: Job) -> Outcome | Failure:
        process = self._process
        if process is None or self._idle_seconds:  # An idle process is replaced without notice.
            process = self._process = self.submit(os.getpid).result()
        future = self.submit(inside.execute, job, self._threads)
        while not wait([future], 1).done:
            # A forked child holds the pipe that would tell the pool of the worker's end.
            if children.has_ended(process):
                children.end_children(process, self._mark)
        return future.result()

    def _stop(self) -> None:
        with self._lock:
            pool, self._pool = self._pool, None
            process, self._process = self._process, None
        if pool:
            pool.shutdown(kill_workers=True)
        if process:
            children.end_children(process, self._mark)


def _tail(job: Job) -> str:
    if not job.log.exists():
        return ""
    with job.log.open("rb") as file:
        file.seek(max(0, job.log.stat().st_size - _LOG_TAIL))
        return file.read().decode(errors="replace")
