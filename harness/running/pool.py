"""What the runner needs of this machine's workers, or of a cluster's."""

from concurrent.futures import Future
from typing import Protocol

from ..fits.job import Job
from ..fits.model_config import ModelConfig
from ..fits.outcome import Failure, Outcome
from ..interface.models import Device
from .queues import FitQueue, FitQueues, QueuedFit


class Pool(Protocol):
    may_have_gpu: bool

    def free_threads(self, queue: FitQueue, queues: FitQueues) -> int:
        """How many threads the first fit of the `queue` would get now. It is 0 where that fit must wait."""

    def start(self, queued: QueuedFit, job: Job, threads: int, queues: FitQueues) -> Future[Outcome | Failure]: ...

    def find_device(self, config: ModelConfig, device: Device) -> str: ...

    def close(self) -> None: ...
