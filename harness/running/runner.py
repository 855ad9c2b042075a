"""Answers fits from the cache, and runs the others."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

from ..cohort.view_files import MappedView, ViewFiles
from ..fits.benchmark_model import BenchmarkModel
from ..fits.fit import Fit
from ..fits.job import Job
from ..fits.outcome import NOT_RUN, Failure, Outcome
from ..interface.reporter import Reporter
from .cache import Cache
from .event_loop import EventLoop
from .pool import Pool
from .queues import FitQueues, QueuedFit

T = TypeVar("T")
_Answer = asyncio.Future[Outcome | Failure]

_GIVE_UP_AFTER = 3
_SECONDS_BETWEEN_STATUSES = 0.5


@dataclass(frozen=True)
class Resources:
    """What it takes to run fits."""

    pool: Pool
    files: ViewFiles
    scratch: Path
    selected: Callable[[BenchmarkModel], bool]
    fresh: bool
    meanwhile: Callable[[], object]
    """Called once, when the first fits have started."""


class Runner:
    """Without `resources`, it only looks fits up. It is used once."""

    def __init__(
        self, cache: Cache, devices: Mapping[str, str], reporter: Reporter, resources: Resources | None = None
    ) -> None:
        self._cache, self._devices, self._reporter, self._resources = cache, devices, reporter, resources
        self.asked: set[Path] = set()
        self.cached: Counter[BenchmarkModel] = Counter()
        self.ran: Counter[BenchmarkModel] = Counter()
        self._failed: Counter[BenchmarkModel] = Counter()
        self._succeeded: set[BenchmarkModel] = set()
        self._refitted: set[Path] = set()
        self._answers: dict[Path, _Answer] = {}
        """For the fits that are not cached and have not ended."""
        self._unselected: set[Path] = set()
        """Those of them that no selected model has asked for."""
        self._queues = FitQueues()
        self._running: dict[_Answer, tuple[QueuedFit, Job]] = {}
        self._new_models: dict[BenchmarkModel, Path] = {}
        """Those with a waiting fit and no views on disk, each with its folder in the cache."""
        self._views: dict[BenchmarkModel, tuple[MappedView, ...]] = {}
        self._status_shown = time.monotonic()

    def complete(self, work: Callable[[Callable[[Fit], Awaitable[Outcome | Failure]]], Awaitable[T]]) -> T:
        """The result of `work`, which is given the function that answers a fit."""

        async def main() -> T:
            experiments = asyncio.ensure_future(work(self._ask))
            if self._resources:
                await self._run_fits(self._resources, experiments)
            return await experiments

        self._loop = EventLoop()
        return self._loop.run_in_thread(main)

    def _ask(self, fit: Fit) -> _Answer:
        self._loop.check_not_interrupted()
        model, resources = fit.model, self._resources
        entry = self._cache.entry(fit, self._device(model))
        self.asked.add(entry)
        selected = resources is not None and resources.selected(model)
        if selected and resources and resources.fresh and entry not in self._refitted:
            # Deleted, so that an interrupted fresh run is not completed from old fits.
            self._refitted.add(entry)
            entry.unlink(missing_ok=True)
            entry.with_suffix(".checkpoint").unlink(missing_ok=True)
        if entry not in self._answers:
            answer = self._loop.create_future()
            if (found := self._look_up(model, entry)) or not resources:
                answer.set_result(found or _absent(entry))
                return answer
            self._answers[entry] = answer
            self._unselected.add(entry)
        if entry not in self._unselected:  # The same fit is waiting or running already.
            self._loop.post_to_caller(self._reporter.finished, model.full_name, True)
        elif selected:
            self._unselected.remove(entry)
            self._queues.add(fit, entry, on_gpu=self._device(model) != "cpu")
            if model not in self._views:
                self._new_models[model] = entry.parent
        return self._answers[entry]

    def _look_up(self, model: BenchmarkModel, entry: Path) -> Outcome | None:
        if found := self._cache.read(entry):
            self.cached[model] += 1
            self._succeeded.add(model)
            self._loop.post_to_caller(self._reporter.finished, model.full_name, True)
        return found

    def _device(self, model: BenchmarkModel) -> str:
        return self._devices.get(model.name, "cpu")

    async def _run_fits(self, resources: Resources, experiments: asyncio.Future[T]) -> None:
        try:
            while await self._gather_requests(resources, experiments):
                is_first = not (self._running or self.ran)
                while self._start_next(resources):
                    pass
                if is_first and self._running:
                    resources.meanwhile()  # On this thread, where Ctrl-C cannot leave an import half done.
                await self._collect_results()
        finally:
            for future in self._running:
                future.cancel()

    async def _gather_requests(self, resources: Resources, experiments: asyncio.Future[T]) -> bool:
        """Lets every experiment ask for its next fits, so that a search keeps its worker. False once all have ended."""
        await self._loop.idle()
        while self._unselected:
            while self._unselected:
                entry = self._unselected.pop()
                self._answers.pop(entry).set_result(_absent(entry))
            await self._loop.idle()
        while self._new_models and not experiments.done():
            model, folder = self._new_models.popitem()
            folder.mkdir(parents=True, exist_ok=True)
            self._views[model] = await self._loop.run_in_caller(partial(_write_views, model, resources))
        return not experiments.done()

    def _start_next(self, resources: Resources) -> bool:
        """Whether a fit has left its queue."""
        offers = ((queue, resources.pool.free_threads(queue, self._queues)) for queue in self._queues.by_priority())
        queue, threads = next((offer for offer in offers if offer[1]), (None, 0))
        if queue is None:
            return False
        queued = self._queues.take(queue)
        fit, entry = queued.fit, queued.entry
        # A model that has only ever failed would waste the rest of its fits, each perhaps until its timeout.
        if fit.model not in self._succeeded and self._failed[fit.model] >= _GIVE_UP_AFTER:
            self._answers.pop(entry).set_result(_absent(entry))
            return True
        log = resources.scratch / f"{fit.key}.log"
        job = fit.job(self._views[fit.model], "gpu" if queue.on_gpu else "cpu", entry, log)
        self._loop.check_not_interrupted()
        self._running[asyncio.wrap_future(resources.pool.start(queued, job, threads, self._queues))] = queued, job
        self._queues.note_start(queued)
        return True

    async def _collect_results(self) -> None:
        if not self._running:
            return
        done, _ = await asyncio.wait(
            self._running, timeout=_SECONDS_BETWEEN_STATUSES, return_when=asyncio.FIRST_COMPLETED
        )
        for future in done:
            self._finish(self._running.pop(future)[0], future.result())
        if time.monotonic() - self._status_shown >= _SECONDS_BETWEEN_STATUSES:
            self._status_shown = time.monotonic()
            for job in (job for _, job in self._running.values() if job.log.exists()):
                self._loop.post_to_caller(self._reporter.status, job.model, job.read_status())

    def _finish(self, queued: QueuedFit, result: Outcome | Failure) -> None:
        self._queues.note_end(queued)
        if isinstance(result, Outcome):
            self._succeeded.add(queued.model)
        elif queued.fit.fold.trial:
            queued.entry.with_suffix(".failed").touch()
        else:
            self._failed[queued.model] += 1
        self.ran[queued.model] += 1
        self._loop.post_to_caller(self._reporter.finished, queued.model.full_name, False)
        self._answers.pop(queued.entry).set_result(result)


def _write_views(model: BenchmarkModel, resources: Resources) -> tuple[MappedView, ...]:
    timeseries = model.config.traits.timeseries
    return tuple(resources.files.mapped(view, resources.scratch, timeseries=timeseries) for view in model.views)


def _absent(entry: Path) -> Failure:
    """A search that is only looked up must pass over the trials that failed when it ran, to find its later ones."""
    return Failure("an error in an earlier run", ours=True) if entry.with_suffix(".failed").exists() else NOT_RUN
