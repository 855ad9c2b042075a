"""Shares this machine's cores, memory and GPUs among workers."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Protocol

from ..fits.job import Job
from ..fits.model_config import ModelConfig
from ..fits.outcome import Failure, Outcome
from ..interface.limits import WORKER_BYTES, memory_limit
from ..interface.machine import given_cores, visible_gpus
from ..interface.models import Device
from ..registry.sources import Project
from . import inside
from .worker import NO_GPU, Worker

_WORKERS_PER_GPU = 2


@dataclass(frozen=True)
class Demand:
    """Fits that are about to be run."""

    fits: int
    together: bool
    """They share work, and are fastest in one worker with all the cores."""
    memory: int = 0
    """Of the largest."""
    cohort_bytes: int = 0
    on_gpu: bool = False


Submit = Callable[[Job], Future[Outcome | Failure]]


class Pool(Protocol):
    may_have_gpu: bool

    def warm_up(self, config: ModelConfig, demand: Demand) -> None: ...

    def prepare(self, demand: Demand) -> tuple[Submit, int]:
        """How to submit these fits, and how many to keep submitted."""

    def find_device(self, config: ModelConfig, device: Device) -> str: ...

    def close(self) -> None: ...


def gpus_for(device: Device) -> Sequence[str | None]:
    """What this machine's workers are given in turn."""
    return [NO_GPU] if device == "cpu" else visible_gpus() or [None]


class WorkerGroup:
    """Workers with equal shares of the cores."""

    def __init__(self, project: Project, size: int, cores: int, gpus: Sequence[str | None]) -> None:
        self.workers = [Worker(project, cores // size, gpus[number % len(gpus)]) for number in range(size)]
        self._idle: SimpleQueue[Worker] = SimpleQueue()
        for worker in self.workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(size)

    def submit(self, job: Job) -> Future[Outcome | Failure]:
        return self._threads.submit(self._run, job)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self.workers:
            worker.close()
        self._threads.shutdown()

    def _run(self, job: Job) -> Outcome | Failure:
        worker = self._idle.get()
        try:
            return worker.run(job)
        finally:
            self._idle.put(worker)


class LocalPool:
    def __init__(self, project: Project, jobs: int | None, device: Device = "auto") -> None:
        self._project, self._cores, self._jobs, self._device = project, given_cores(), jobs, device
        self._crews: dict[int, WorkerGroup] = {}
        self.may_have_gpu = bool(visible_gpus())

    def warm_up(self, config: ModelConfig, demand: Demand) -> None:
        for worker in self._crew(demand).workers:
            worker.submit(inside.warm_up, config)

    def prepare(self, demand: Demand) -> tuple[Submit, int]:
        crew = self._crew(demand)
        return crew.submit, len(crew.workers) + 1

    def find_device(self, config: ModelConfig, device: Device) -> str:
        worker = Worker(self._project, 1)
        try:
            return worker.submit(inside.find_device, config, device).result()
        finally:
            worker.close()

    def close(self) -> None:
        while self._crews:
            self._crews.popitem()[1].close()

    def _crew(self, demand: Demand) -> WorkerGroup:
        room = (memory_limit() - demand.cohort_bytes) // (demand.memory + WORKER_BYTES)
        wished = self._jobs or (_WORKERS_PER_GPU * len(visible_gpus()) if demand.on_gpu else self._cores)
        most = 1 if demand.together else max(1, min(wished, self._cores, room))
        needed = min(most, demand.fits)
        # Starting a worker can take seconds, so a crew that is large enough is kept.
        size = next((size for size in self._crews if needed <= size <= most), needed)
        if size not in self._crews:
            self._crews[size] = WorkerGroup(self._project, size, self._cores, gpus_for(self._device))
        for other in set() if demand.together else set(self._crews) - {size}:
            self._crews.pop(other).close()
        return self._crews[size]
