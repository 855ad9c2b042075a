"""The order in which waiting fits start. Each model with a search has a queue of its own, beside one for the rest."""

import heapq
import itertools
import time
from collections.abc import Hashable
from dataclasses import dataclass, field
from pathlib import Path

from ..fits.benchmark_model import BenchmarkModel
from ..fits.fit import Fit

_TURN_SECONDS = 60
"""How long a search keeps its worker where there are more searches than workers. A change costs the worker its view."""


@dataclass(eq=False, slots=True)
class QueuedFit:
    fit: Fit
    entry: Path
    """Where its outcome is cached."""
    queue: "FitQueue"
    started: float = 0.0

    @property
    def model(self) -> BenchmarkModel:
        return self.fit.model

    @property
    def is_network(self) -> bool:
        return self.model.config.traits.uses_device


@dataclass(eq=False)
class FitQueue:
    on_gpu: bool
    shares_work: bool
    is_search: bool
    waiting: list[tuple[tuple[int, ...], QueuedFit]] = field(default_factory=list)
    """A heap, by rank."""
    waiting_networks: int = 0
    running: int = 0
    seconds: float = 0.0
    """The time that its fits have taken."""

    @property
    def first(self) -> QueuedFit:
        return self.waiting[0][1]

    @property
    def priority(self) -> tuple[object, ...]:
        """The lowest goes first. Work that folds share comes before all else, then the queue with fewest workers."""
        rank = self.waiting[0][0]
        if self.shares_work:
            return 0, rank
        return 1, self.running, not self.is_search, self.seconds // _TURN_SECONDS, rank


class FitQueues:
    def __init__(self) -> None:
        self.running: set[QueuedFit] = set()
        self._queues: dict[Hashable, FitQueue] = {}
        self._numbers: dict[Hashable, int] = {}
        self._model_ranks: dict[BenchmarkModel, tuple[int, ...]] = {}
        self._arrivals = itertools.count()

    @property
    def active(self) -> list[FitQueue]:
        return [queue for queue in self._queues.values() if queue.waiting or queue.running]

    def by_priority(self) -> list[FitQueue]:
        return sorted((queue for queue in self._queues.values() if queue.waiting), key=lambda queue: queue.priority)

    def add(self, fit: Fit, entry: Path, *, on_gpu: bool) -> None:
        model, is_search = fit.model, bool(fit.model.config.tuning)
        key = on_gpu, model.shares_work, is_search and model.name
        if key not in self._queues:
            self._queues[key] = FitQueue(on_gpu, model.shares_work, is_search)
        queued = QueuedFit(fit, entry, self._queues[key])
        heapq.heappush(queued.queue.waiting, (self._rank(fit), queued))
        queued.queue.waiting_networks += queued.is_network

    def take(self, queue: FitQueue) -> QueuedFit:
        _, queued = heapq.heappop(queue.waiting)
        queue.waiting_networks -= queued.is_network
        return queued

    def note_start(self, queued: QueuedFit) -> None:
        self.running.add(queued)
        queued.queue.running += 1
        queued.started = time.monotonic()

    def note_end(self, queued: QueuedFit) -> None:
        self.running.remove(queued)
        queued.queue.running -= 1
        queued.queue.seconds += time.monotonic() - queued.started

    def _rank(self, fit: Fit) -> tuple[int, ...]:
        """A worker keeps the views, features and local code of its last fit, so fits that can reuse them are adjacent.

        Networks come first, since they take longest and can use the most threads.
        """
        model, config = fit.model, fit.model.config
        if model not in self._model_ranks:
            self._model_ranks[model] = (
                not config.traits.uses_device,
                self._number(tuple(view.digest for view in model.views)),
                not config.tuning,
                self._number(repr([(one.name, one.options) for one in config.transforms])),
                -1 if config.code.is_built_in else self._number((config.code.packages, config.code.files)),
            )
        has_features = config.transforms or model.sample.residualize_edges
        fold = self._number(fit.fold.fingerprint) if has_features else -1
        return *self._model_ranks[model], fold, next(self._arrivals)

    def _number(self, key: Hashable) -> int:
        """In order of first appearance."""
        return self._numbers.setdefault(key, len(self._numbers))
