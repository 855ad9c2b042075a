"""The same fits on a Dask scheduler whose workers share our file system and environment."""

import contextlib
import itertools
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..fits.job import Job
from ..fits.model_config import ModelConfig
from ..fits.outcome import Failure, Outcome
from ..interface.digests import digest
from ..interface.faults import InputError
from ..interface.limits import memory_limit
from ..interface.models import Device
from ..registry.code import CodeDependencies, library_versions
from ..registry.sources import Project
from . import worker_tasks
from .memory import FitMemory, total_bytes
from .queues import FitQueue, FitQueues, QueuedFit
from .worker import Worker, gpus_for

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 120
_SECONDS_BETWEEN_COUNTS = 1


@dataclass(frozen=True)
class _ClusterRun:
    """What a Dask worker must find, for its fits to equal ours."""

    project: Project
    token: Path
    versions: dict[str, str]
    core: str
    device: Device


class ClusterPool:
    may_have_gpu = True

    def __init__(
        self, address: str, project: Project, scratch: Path, say: Callable[[str], None], device: Device = "auto"
    ) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError(
                'Dask is not installed. Install the extra: pip install ".[cluster]"', key="--cluster"
            ) from error
        self._run = _ClusterRun(project, scratch / os.urandom(8).hex(), library_versions(), _core_fingerprint(), device)
        self._run.token.touch()
        for name in ("distributed", "distributed.client"):  # They log tracebacks of what we report in words.
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except Exception as error:
            raise InputError(
                f"no Dask scheduler answers at {address} ({error}). Check the address, and that it runs.",
                key="--cluster",
            ) from error
        self._executor = self._client.get_executor(pure=False)
        self._threads: dict[str, int] = {}
        self._limits: dict[str, int] = {}
        self._counted = float("-inf")
        answers = self._client.run(_check, self._run, on_error="return")
        if problems := [
            f"the worker at {worker} {_as_problem(answer)}" for worker, answer in answers.items() if answer
        ]:
            self._client.close()
            raise InputError(*problems, key="--cluster")
        if not answers:
            say(f"The scheduler at {address} has no workers yet. Fits will wait for them.")

    def check_memory(self, needs: Mapping[str, int]) -> None:
        """`needs` are the bytes of one fit, by model. A worker that joins later checks for itself."""
        most = max(self._memory_limits().values(), default=None)
        if most and (faults := [_too_large(name, need, most) for name, need in needs.items() if need > most]):
            raise InputError(*faults, key="--cluster")

    def free_threads(self, queue: FitQueue, queues: FitQueues) -> int:
        self._count_workers()
        threads = sum(self._threads.values())
        # More than the workers can take, so that an adaptive cluster sees the demand.
        if len(queues.running) >= 64 + 2 * threads:
            return 0
        # Dask never interrupts a fit, so each search needs a thread that the other queues leave free.
        searches = sum(other.is_search and other is not queue for other in queues.active)
        return int(not searches or queue.running < max(1, threads - searches))

    def start(self, queued: QueuedFit, job: Job, threads: int, queues: FitQueues) -> Future[Outcome | Failure]:
        memory, executor = FitMemory.of(queued.model), self._executor
        large = [worker for worker, limit in self._limits.items() if limit >= total_bytes([memory])]
        if 0 < len(large) < len(self._limits):
            # Others may take it only if all of these are lost, and then refuse it, rather than leave it waiting.
            executor = self._client.get_executor(pure=False, workers=large, allow_other_workers=True)
        result: Future[Outcome | Failure] = Future()
        result.set_running_or_notify_cancel()
        try:
            executor.submit(_execute, self._run, job, memory).add_done_callback(partial(_pass_on, result))
        except Exception as error:
            raise _lost(error) from error
        return result

    def find_device(self, config: ModelConfig, device: Device) -> str:
        return str(self._executor.submit(_find_device, self._run, config, device).result())

    def close(self) -> None:
        with contextlib.suppress(Exception):  # The scheduler may be what went wrong.
            self._executor.shutdown(wait=False)
            if self._client.status == "running":
                self._client.run(_finish, self._run.token, on_error="ignore", callback_timeout=_CONNECT_SECONDS)
        self._client.close(timeout=_CONNECT_SECONDS)

    def _memory_limits(self) -> dict[str, int]:
        """Of each worker's machine, container or Slurm allocation."""
        return dict(self._client.run(_memory_limit, on_error="ignore"))

    def _count_workers(self) -> None:
        """They may join or leave at any time."""
        if time.monotonic() - self._counted < _SECONDS_BETWEEN_COUNTS:
            return
        try:
            if (threads := self._client.nthreads()) != self._threads:
                self._threads, self._limits = threads, self._memory_limits()
        except Exception as error:
            raise _lost(error) from error
        self._counted = time.monotonic()


def _pass_on(result: Future[Outcome | Failure], task: Future[Any]) -> None:
    from distributed import KilledWorker

    error = CancelledError("the scheduler dropped its fits") if task.cancelled() else task.exception()
    if error is None:
        result.set_result(task.result())
    elif isinstance(error, KilledWorker):
        result.set_result(Failure("the Dask workers that ran it died, as when memory runs out", ours=True))
    else:
        result.set_exception(error if isinstance(error, InputError | OSError) else _lost(error))


def _lost(error: BaseException) -> InputError:
    return InputError(f"the cluster was lost ({error}). Finished fits are cached: run again.", key="--cluster")


def _too_large(model: str, needed: int, limit: int) -> str:
    return (
        f'one fit of the model "{model}" needs about {needed / 1e9:,.1f} GB, '
        f"and the cluster's workers have {limit / 1e9:,.1f} GB. "
        "Give them more memory, or use fewer subjects or a smaller model."
    )


def _as_problem(answer: object) -> str:
    failed = f"cannot run connectome-harness ({answer!r}). Start it from the same environment."
    return answer if isinstance(answer, str) else failed


def _core_fingerprint() -> str:
    return CodeDependencies().fingerprint()


# The rest runs on Dask's workers. Each of their threads passes its fits to a process of ours, which is new for each
# run. So a crash or a timeout fails one fit, and a plugin that was edited between runs is imported again.

_workers: dict[tuple[Path, int], tuple[Worker, set[object]]] = {}
_reserved: dict[int, FitMemory] = {}
"""By thread."""
_freed = threading.Condition()


def _check(run: _ClusterRun) -> str | None:
    if not (run.token.exists() and run.project.folder.is_dir()):
        return f"cannot see the data in {run.token.parent}. Put the benchmarks and results on a shared file system."
    ours = library_versions()
    if other := [name for name in sorted({*ours, *run.versions}) if ours.get(name) != run.versions.get(name)]:
        pairs = ", ".join(
            f"{name} {ours.get(name, 'absent')} (here {run.versions.get(name, 'absent')})" for name in other
        )
        return f"has other versions: {pairs}. Start it from the same environment."
    if _core_fingerprint() != run.core:
        return "has another version of connectome-harness. Start it from the same environment."
    return None


def _memory_limit() -> int:
    return memory_limit()


def _worker(run: _ClusterRun, config: ModelConfig) -> Worker:
    place = run.token, threading.get_ident()
    if place not in _workers:
        if problem := _check(run):
            raise InputError(f"a worker {problem}", key="--cluster")
        _workers[place] = Worker(run.project, _next_gpu(run), _IDLE_SECONDS), set()
    worker, verified = _workers[place]
    if (model := (config.code_fingerprint, config.name)) not in verified:
        if worker.call(worker_tasks.differs, config):
            raise InputError(
                f'a worker has other code or settings for "{config.plugin.name}". Start it from the same environment.',
                key="--cluster",
            )
        verified.add(model)
    return worker


def _next_gpu(run: _ClusterRun) -> str | None:
    """In turn among all the threads and Dask workers that see the same GPUs. Each claims a number with a file."""
    gpus = gpus_for(run.device)
    for number in itertools.count() if len(gpus) > 1 else ():
        with contextlib.suppress(FileExistsError):
            run.token.with_suffix(f".{digest(socket.gethostname(), gpus)}-{number}").touch(exist_ok=False)
            return gpus[number % len(gpus)]
    return gpus[0]


def _execute(run: _ClusterRun, job: Job, memory: FitMemory) -> Outcome | Failure:
    if (needed := total_bytes([memory])) > memory_limit():
        raise InputError(_too_large(job.config.name, needed, memory_limit()), key="--cluster")
    with _memory_reserved(memory):
        return _worker(run, job.config).start(job).result()


@contextlib.contextmanager
def _memory_reserved(memory: FitMemory) -> Iterator[None]:
    """Waits until the fits of the other threads leave room for this one."""
    with _freed:
        _freed.wait_for(lambda: total_bytes([*_reserved.values(), memory]) <= memory_limit())
        _reserved[threading.get_ident()] = memory
    try:
        yield
    finally:
        with _freed:
            del _reserved[threading.get_ident()]
            _freed.notify_all()


def _find_device(run: _ClusterRun, config: ModelConfig, device: Device) -> str:
    return _worker(run, config).call(worker_tasks.find_device, config, device)


def _finish(token: Path) -> None:
    for place in [place for place in _workers if place[0] == token]:
        _workers.pop(place)[0].close()
