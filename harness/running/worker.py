"""One long-lived worker process, as the main process sees it. A crash fails one fit and no other."""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ..fits.job import Job
from ..fits.model_config import ModelConfig
from ..fits.outcome import Failure, Outcome
from ..interface.machine import visible_gpus
from ..interface.models import Device
from ..registry.sources import Project
from . import children, messages, worker_main, worker_tasks
from .loaded_code import NeedsNewProcess
from .thread_limits import thread_variables

T = TypeVar("T")

# Unlike `multiprocessing`, this never runs the caller's `__main__` again.
_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; from {worker_main.__name__} import main; main()"
_FIRST_FOLDER = str(Path.cwd())
"""What an empty entry of `sys.path` meant before a run moved to its project's folder."""
_SETTINGS = {
    "PYTHONHASHSEED": "0",
    # numpy and scipy each bring an OpenBLAS, whose idle threads would spin on the cores that the other needs.
    "OPENBLAS_THREAD_TIMEOUT": "12",
}
_LOG_TAIL = 20_000
_NO_GPU = ""


def gpus_for(device: Device) -> Sequence[str | None]:
    """The values of `gpu` that this machine's workers are given in turn."""
    return [_NO_GPU] if device == "cpu" else visible_gpus() or [None]


class WorkerDied(Exception):
    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status

    def __str__(self) -> str:
        if self.status >= 0:
            return f"its process exited with status {self.status}"
        name = next((one.name for one in signal.Signals if one == -self.status), f"signal {-self.status}")
        advice = ", as when memory runs out. Try fewer --jobs" if name == "SIGKILL" else ""
        return f"its process was killed by {name}{advice}"


class Worker:
    """Its process starts when it is first needed, and again after it has ended."""

    def __init__(self, project: Project, gpu: str | None = None, idle_seconds: float | None = None) -> None:
        """`gpu` is the only one that it sees. If that is empty it sees none, and if None all of ours."""
        self._project, self._idle_seconds = project, idle_seconds
        self._environment = _SETTINGS | ({} if gpu is None else {"CUDA_VISIBLE_DEVICES": gpu})
        self._process: _Process | None = None
        self._thread = ThreadPoolExecutor(1, "harness-worker")
        self._lock, self._closed = threading.Lock(), False

    def warm_up(self, config: ModelConfig, threads: int = 1) -> None:
        """Imports the model in the background. An error in that is left for its first fit to show."""
        self._thread.submit(self._call, threads, worker_tasks.warm_up, config)

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        return self._thread.submit(self._call, 1, function, *arguments).result()

    def start(self, job: Job, threads: int = 1) -> Future[Outcome | Failure]:
        return self._thread.submit(self._run, job, threads)

    def end_process(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            process.kill()

    def close(self) -> None:
        self._closed = True
        self.end_process()
        self._thread.shutdown(cancel_futures=True)

    def _run(self, job: Job, threads: int) -> Outcome | Failure:
        try:
            result = self._attempt(job, threads)
            if isinstance(result, Failure):
                return replace(result, log=_tail(job.log) + _tail(worker_tasks.timeout_file(job)))
            return result
        finally:
            for file in (job.log, job.status, worker_tasks.timeout_file(job)):
                # On Windows, a process that the fit left running may hold it. It goes with the scratch folder then.
                with contextlib.suppress(FileNotFoundError, PermissionError):
                    file.unlink()

    def _attempt(self, job: Job, threads: int, again: bool = True) -> Outcome | Failure:
        try:
            return self._call(threads, worker_tasks.execute, job, threads)
        except NeedsNewProcess:
            self.end_process()
            return self._attempt(job, threads, again)
        except WorkerDied as error:
            if again and not job.log.exists():  # It died before this fit, which is not to blame.
                return self._attempt(job, threads, again=False)
            if _tail(worker_tasks.timeout_file(job)):
                return Failure(f"a fit passed its timeout of {job.config.timeout:g} s", ours=True)
            return Failure(str(error), ours=True)

    def _call(self, threads: int, function: Callable[..., T], *arguments: object) -> T:
        """`threads` is for a process that has to be started."""
        with self._lock:
            if self._closed:
                raise CancelledError
            if self._process is None or self._process.has_ended():
                environment = self._environment | thread_variables(threads)
                self._process = _Process(environment, (self._project, os.getpid(), threads, self._idle_seconds))
            process = self._process
        return process.call(function, *arguments)


class _Process:
    def __init__(self, environment: dict[str, str], settings: tuple[object, ...]) -> None:
        """`settings` are what `worker_main.main` reads first."""
        self._mark, self._settings = os.urandom(16).hex(), settings
        self._popen = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *(str(folder) or _FIRST_FOLDER for folder in sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | environment | {children.MARK: self._mark},
            # So that Ctrl-C reaches the main process alone, and the worker's children form a process group.
            start_new_session=True,
        )
        self._in_use = threading.Lock()
        self._watcher = threading.Thread(target=self._clean_up_after_exit, daemon=True)
        self._watcher.start()

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        import cloudpickle

        request = cloudpickle.dumps((function, arguments))
        try:
            with self._in_use:
                reply = self._exchange(request)
        except (EOFError, OSError):
            self._watcher.join()
            raise WorkerDied(self._popen.returncode) from None
        value: T
        value, error = pickle.loads(reply)
        if error:
            raise error
        return value

    def has_ended(self) -> bool:
        return self._popen.returncode is not None

    def kill(self) -> None:
        self._popen.kill()
        self._watcher.join()

    def _exchange(self, request: bytes) -> bytes:
        requests, replies = self._popen.stdin, self._popen.stdout
        if not (requests and replies) or requests.closed:
            raise EOFError
        if self._settings:
            # Python may have printed something as it started. The worker's mark ends that.
            any(line.rstrip().endswith(self._mark.encode()) for line in replies)
            messages.send(requests, pickle.dumps(self._settings))
            self._settings = ()
        messages.send(requests, request)
        return messages.receive(replies)

    def _clean_up_after_exit(self) -> None:
        self._popen.wait()
        # A forked child holds the pipes, and would keep `call` waiting.
        children.end_children(self._popen.pid, self._mark)
        with self._in_use:
            for pipe in filter(None, (self._popen.stdin, self._popen.stdout)):
                with contextlib.suppress(OSError):
                    pipe.close()


def _tail(path: Path) -> str:
    if not path.exists():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LOG_TAIL))
        return file.read().decode(errors="replace")
