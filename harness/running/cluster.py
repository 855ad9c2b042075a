"""The same fits on a Dask scheduler whose workers share our file system and environment."""

import contextlib
import itertools
import logging
import multiprocessing
import os
import socket
import threading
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
from ..interface.limits import WORKER_BYTES, memory_limit
from ..interface.models import Device
from ..registry.code import Code, library_versions
from ..registry.sources import Project
from . import inside
from .pools import Demand, Submit, gpus_for
from .worker import Worker

_CONNECT_SECONDS = 10
_IDLE_SECONDS = 120


@dataclass(frozen=True)
class _Run:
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
        self._run = _Run(project, scratch / os.urandom(8).hex(), library_versions(), _core_fingerprint(), device)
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
        answers = self._client.run(_check, self._run, on_error="return")
        if problems := [
            f"the worker at {worker} {_as_problem(answer)}" for worker, answer in answers.items() if answer
        ]:
            self._client.close()
            raise InputError(*problems, key="--cluster")
        if not answers:
            say(f"The scheduler at {address} has no workers yet. Fits will wait for them.")

    def warm_up(self, config: ModelConfig, demand: Demand) -> None:
        """Where the fits will go is not known yet."""

    def check_memory(self, needs: Mapping[str, int]) -> None:
        """`needs` are the bytes of one fit, by model. A worker that joins later checks for itself."""
        most = max(self._memory_limits().values(), default=None)
        if most and (
            faults := [_too_large(f'the model "{name}"', need, most) for name, need in needs.items() if need > most]
        ):
            raise InputError(*faults, key="--cluster")

    def prepare(self, demand: Demand) -> tuple[Submit, int]:
        limits, executor = self._memory_limits(), self._executor
        large = [worker for worker, limit in limits.items() if limit >= _needed(demand)]
        if 0 < len(large) < len(limits):
            # Others may take them only if all of these are lost, and then refuse them, rather than leave them waiting.
            executor = self._client.get_executor(pure=False, workers=large, allow_other_workers=True)
        # More than the workers can take, so that an adaptive cluster sees the demand.
        return partial(self._submit, executor, demand), 64 + 2 * sum(self._client.nthreads().values())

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

    def _submit(self, executor: Any, demand: Demand, job: Job) -> Future[Outcome | Failure]:
        settled: Future[Outcome | Failure] = Future()

        def settle(future: Future[Any]) -> None:
            error = CancelledError("the scheduler dropped its fits") if future.cancelled() else future.exception()
            if error is None:
                settled.set_result(future.result())
            elif type(error).__name__ == "KilledWorker":
                settled.set_result(Failure("the Dask workers that ran it died, as when memory runs out", ours=True))
            else:
                settled.set_exception(error if isinstance(error, InputError | OSError) else _lost(error))

        try:
            executor.submit(_execute, self._run, job, demand).add_done_callback(settle)
        except Exception as error:
            raise _lost(error) from error
        return settled


def _lost(error: BaseException) -> InputError:
    return InputError(f"the cluster was lost ({error}). Finished fits are cached: run again.", key="--cluster")


def _needed(demand: Demand) -> int:
    return demand.cohort_bytes + demand.memory + WORKER_BYTES


def _too_large(what: str, needed: int, limit: int) -> str:
    return (
        f"one fit of {what} needs about {needed / 1e9:,.1f} GB, and the cluster's workers have {limit / 1e9:,.1f} GB. "
        "Give them more memory, or use fewer subjects or a smaller model."
    )


def _as_problem(answer: object) -> str:
    failed = f"cannot run connectome-harness ({answer!r}). Start it from the same environment."
    return answer if isinstance(answer, str) else failed


def _core_fingerprint() -> str:
    return Code().fingerprint()


# The rest runs on Dask's workers. Each of their threads passes its fits to a process of ours, which is new for each
# run. So a crash or a timeout fails one fit, and a plugin that was edited between runs is imported again.

_workers: dict[tuple[Path, int], tuple[Worker, set[str]]] = {}
_reserved: dict[int, int] = {}
"""The bytes of each thread's fit."""
_freed = threading.Condition()


def _check(run: _Run) -> str | None:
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


def _worker(run: _Run, config: ModelConfig) -> Worker:
    place = run.token, threading.get_ident()
    if place not in _workers:
        if problem := _check(run):
            raise InputError(f"a worker {problem}", key="--cluster")
        multiprocessing.current_process().daemon = False  # Dask marks its workers as unable to have children.
        _workers[place] = Worker(run.project, 1, _next_gpu(run), _IDLE_SECONDS), set()
    worker, verified = _workers[place]
    if config.code_fingerprint not in verified:
        if worker.submit(inside.differs, config).result():
            raise InputError(
                f'a worker has other code or settings for "{config.plugin.name}". Start it from the same environment.',
                key="--cluster",
            )
        verified.add(config.code_fingerprint)
    return worker


def _next_gpu(run: _Run) -> str | None:
    """In turn among all the threads and Dask workers that see the same GPUs. Each claims a number with a file."""
    gpus = gpus_for(run.device)
    for number in itertools.count() if len(gpus) > 1 else ():
        with contextlib.suppress(FileExistsError):
            run.token.with_suffix(f".{digest(socket.gethostname(), gpus)}-{number}").touch(exist_ok=False)
            return gpus[number % len(gpus)]
    return gpus[0]


def _execute(run: _Run, job: Job, demand: Demand) -> Outcome | Failure:
    if _needed(demand) > memory_limit():
        raise InputError(_too_large("the largest model", _needed(demand), memory_limit()), key="--cluster")
    with _memory_reserved(demand):
        return _worker(run, job.config).run(job)


@contextlib.contextmanager
def _memory_reserved(demand: Demand) -> Iterator[None]:
    """Waits until the fits of the other threads leave room for this one. They all map one cohort."""
    with _freed:
        _freed.wait_for(lambda: sum(_reserved.values()) + _needed(demand) <= memory_limit())
        _reserved[threading.get_ident()] = demand.memory + WORKER_BYTES
    try:
        yield
    finally:
        with _freed:
            del _reserved[threading.get_ident()]
            _freed.notify_all()


def _find_device(run: _Run, config: ModelConfig, device: Device) -> str:
    return _worker(run, config).submit(inside.find_device, config, device).result()


def _finish(token: Path) -> None:
    for place in [place for place in _workers if place[0] == token]:
        _workers.pop(place)[0].close()
