"""Shares this machine's cores, memory and GPUs among workers."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field

from ..fits.job import Job
from ..fits.model_config import ModelConfig
from ..fits.outcome import Failure, Outcome
from ..interface.limits import WORKER_BYTES, memory_limit
from ..interface.machine import given_cores, gpu_memory, visible_gpus
from ..interface.models import Device
from ..registry.sources import Project
from . import worker_tasks
from .memory import FitMemory, total_bytes
from .queues import FitQueue, FitQueues, QueuedFit
from .worker import Worker, gpus_for

_WORKERS_PER_GPU = 4
"""So that some use the GPU while others compile. Where its memory is not known, two share it."""


@dataclass(eq=False)
class _Place:
    """A worker, and the fit that it runs or last ran."""

    worker: Worker
    gpu: str | None
    last: QueuedFit | None = None
    threads: int = 0
    memory: FitMemory = field(default_factory=lambda: FitMemory(WORKER_BYTES, {}))
    gpu_share: float = 0
    """The largest share of its GPU that a fit has taken. The libraries keep it until the process ends."""

    @property
    def on_gpu(self) -> bool:
        return self.last is not None and self.last.queue.on_gpu

    def can_serve(self, on_gpu: bool) -> bool:
        return self.last is None or self.on_gpu == on_gpu

    @property
    def holds_shared_work(self) -> bool:
        return self.last is not None and self.last.queue.shares_work

    def similarity(self, queued: QueuedFit) -> tuple[bool, ...]:
        """The more alike its last fit, the more it has kept that this one needs."""
        last = self.last.model if self.last else None
        return (
            self.holds_shared_work == queued.queue.shares_work,
            last is None or last.config.code == queued.model.config.code,
            last is not None and last.views == queued.model.views,
            last is queued.model,
        )


class LocalPool:
    """Fits on the CPU and fits on GPUs have separate workers, and share only the memory."""

    def __init__(self, project: Project, jobs: int | None, device: Device = "auto") -> None:
        self._project, self._cores, self._gpus = project, given_cores(), gpus_for(device)
        self._cpu_workers = min(jobs or self._cores, self._cores)
        self._gpu_workers = min(self._cpu_workers, _WORKERS_PER_GPU * len(self._gpus))
        self._places: list[_Place] = []
        self.may_have_gpu = bool(visible_gpus())

    def warm_up(self, configs: Sequence[ModelConfig]) -> None:
        """Starts the workers that any run needs, before it is known how many fits there are."""
        first = max(configs, key=lambda config: config.traits.shares_work)
        count = 1 if first.traits.shares_work else min(2, self._cpu_workers)
        for _ in range(count):
            self._new_place(self._gpus).worker.warm_up(first, self._cores // count)

    def free_threads(self, queue: FitQueue, queues: FitQueues) -> int:
        busy = [place for place in self._places if place.last in queues.running]
        if not (room := self._room(queue, busy)):
            return 0
        cores = self._cores - sum(place.threads for place in busy if not place.on_gpu)
        if queue.on_gpu:
            # The GPU does the work, so they take no core that a fit on the CPU could use.
            spare = 0 if any(other.waiting and not other.on_gpu for other in queues.active) else cores
            return max(1, spare // min(self._gpu_workers, _gpu_fits(queues)))
        if cores <= 0:
            # Or a search would wait for a fit that has all the cores, and perhaps for the rest of that queue.
            return int(cores == 0 and queue.is_search and not queue.running)
        return max(1, cores // min(room, _competing_fits(queue, queues)))

    def start(self, queued: QueuedFit, job: Job, threads: int, queues: FitQueues) -> Future[Outcome | Failure]:
        idle = [place for place in self._places if place.last not in queues.running]
        place = self._choose_place(queued, idle)
        if place.holds_shared_work and not queued.queue.shares_work and place.memory.own > 2 * WORKER_BYTES:
            place.worker.end_process()  # The shared work would stay in memory, beside that of this fit.
        place.last, place.threads, place.memory = queued, threads, FitMemory.of(queued.model)
        place.gpu_share = max(place.gpu_share, _gpu_share(queued))
        # An idle worker still holds the features of its last fit, and its share of a GPU.
        others = [other for other in idle if other is not place]
        for other in others:
            if other.gpu == place.gpu and other.gpu_share and self._gpu_taken(place.gpu, self._places) > 1:
                other.worker.end_process()
                other.gpu_share = 0
        while others and total_bytes(one.memory for one in self._places) > memory_limit():
            self._places.remove(other := others.pop())
            other.worker.close()
        return place.worker.start(job, threads)

    def find_device(self, config: ModelConfig, device: Device) -> str:
        with closing(Worker(self._project)) as worker:
            return worker.call(worker_tasks.find_device, config, device)

    def close(self) -> None:
        while self._places:
            self._places.pop().worker.close()

    def _room(self, queue: FitQueue, busy: Sequence[_Place]) -> int:
        """How many fits like the first of the `queue` there are workers and memory for."""
        rivals = [place for place in busy if place.on_gpu == queue.on_gpu]
        workers = (self._gpu_workers if queue.on_gpu else self._cpu_workers) - len(rivals)
        if not workers or (queue.shares_work and any(place.holds_shared_work for place in rivals)):
            return 0
        if queue.on_gpu and min(self._gpu_taken(gpu, rivals) for gpu in self._gpus) + _gpu_share(queue.first) > 1:
            return 0
        needed = FitMemory.of(queue.first.model)
        left = memory_limit() - total_bytes([needed, *(place.memory for place in busy)])
        return max(0 if busy else 1, min(workers, 1 + left // needed.own))

    def _choose_place(self, queued: QueuedFit, idle: Sequence[_Place]) -> _Place:
        on_gpu = queued.queue.on_gpu
        suitable = [place for place in idle if place.can_serve(on_gpu)]
        if on_gpu:
            busy = [place for place in self._places if place not in idle]
            taken = {gpu: self._gpu_taken(gpu, busy) for gpu in self._gpus}
            # So that no GPU is given a second fit while another has none. Shared work stays where it is, if it can.
            most = 1 - _gpu_share(queued) if queued.queue.shares_work else min(taken.values())
            suitable = [
                place for place in suitable if taken[place.gpu] <= most and taken[place.gpu] + place.gpu_share <= 1
            ]
            if not suitable:
                return self._new_place([min(taken, key=taken.__getitem__)])
        return max(suitable, key=lambda place: place.similarity(queued)) if suitable else self._new_place(self._gpus)

    def _new_place(self, gpus: Sequence[str | None]) -> _Place:
        gpu = min(gpus, key=[place.gpu for place in self._places if not place.on_gpu].count)
        self._places.append(place := _Place(Worker(self._project, gpu), gpu))
        return place

    @staticmethod
    def _gpu_taken(gpu: str | None, places: Sequence[_Place]) -> float:
        return sum(place.gpu_share for place in places if place.gpu == gpu)


def _gpu_share(queued: QueuedFit) -> float:
    """The share of one GPU that the fit is given. One that could use more than all of it runs alone."""
    if not queued.queue.on_gpu:
        return 0
    whole = gpu_memory()
    return min(1, max(1 / _WORKERS_PER_GPU, queued.model.gpu_memory / whole)) if whole else 0.5


def _competing_fits(queue: FitQueue, queues: FitQueues) -> int:
    """Among how many waiting fits the free cores are divided.

    A network cannot take more threads once it has started, so it leaves none for other models, which are mostly quick.
    """
    if queue.shares_work:
        return 1
    others = [other for other in queues.active if not other.on_gpu]
    return sum(other.waiting_networks if queue.first.is_network else len(other.waiting) for other in others)


def _gpu_fits(queues: FitQueues) -> int:
    return sum(len(queue.waiting) + queue.running for queue in queues.active if queue.on_gpu)
