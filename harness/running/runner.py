"""Answers fits from the cache, and runs the others."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ..cohort.view_files import ViewFiles
from ..fits.benchmark_model import BenchmarkModel
from ..fits.fit import Fit
from ..fits.job import Job
from ..fits.outcome import NOT_RUN, Failure, Outcome
from ..interface.models import Device
from ..interface.reporter import Reporter
from .cache import Cache
from .pools import Demand, Pool

T = TypeVar("T")

_GIVE_UP_AFTER = 3


@dataclass(frozen=True)
class Resources:
    """What it takes to run fits."""

    pool: Pool
    files: ViewFiles
    scratch: Path
    selected: Callable[[BenchmarkModel], bool]
    fresh: bool
    meanwhile: Callable[[], object]
    """Called whenever the workers have all been given fits."""


class Runner:
    """Without `resources`, it only looks fits up."""

    def __init__(
        self, cache: Cache, devices: Mapping[str, str], reporter: Reporter, resources: Resources | None = None
    ) -> None:
        self._cache, self._devices, self._reporter, self._resources = cache, devices, reporter, resources
        self.asked: set[Path] = set()
        self.cached: Counter[BenchmarkModel] = Counter()
        self.ran: Counter[BenchmarkModel] = Counter()
        self._failed: Counter[BenchmarkModel] = Counter()
        self._working: set[BenchmarkModel] = set()

    def complete(self, work: Callable[[Callable[[Fit], Awaitable[Outcome | Failure]]], Coroutine[Any, Any, T]]) -> T:
        """The result of `work`, which is given the function that answers a fit."""
        loop, asked = asyncio.new_event_loop(), dict[asyncio.Future[Outcome | Failure], Fit]()

        def ask(fit: Fit) -> Awaitable[Outcome | Failure]:
            asked[answer := loop.create_future()] = fit
            return answer

        async def settle() -> None:
            for _ in range(50):
                await asyncio.sleep(0)

        task = loop.create_task(work(ask))
        loop.run_until_complete(settle())
        while not task.done():
            for answer, result in zip(asked, self._run(list(asked.values())), strict=True):
                answer.set_result(result)
            asked.clear()
            loop.run_until_complete(settle())
        loop.close()
        return task.result()

    def _run(self, fits: Sequence[Fit]) -> list[Outcome | Failure]:
        entries = [self._cache.entry(fit, self._device(fit)) for fit in fits]
        results: dict[Path, Outcome | Failure] = {}
        waiting: dict[Path, Fit] = {}
        for fit, entry in zip(fits, entries, strict=True):
            runs = self._resources is not None and self._resources.selected(fit.model)
            if runs and self._resources and self._resources.fresh and entry not in self.asked:
                # Deleted, so that an interrupted fresh run is not completed from old fits.
                entry.unlink(missing_ok=True)
                entry.with_suffix(".checkpoint").unlink(missing_ok=True)
            self.asked.add(entry)
            if entry in waiting:
                self._reporter.finished(fit.model.full_name, cached=True)
            elif found := results.get(entry) or self._cache.read(entry):
                results[entry] = found
                self.cached[fit.model] += 1
                self._working.add(fit.model)
                self._reporter.finished(fit.model.full_name, cached=True)
            elif runs:
                waiting[entry] = fit
        for together in (True, False):
            if self._resources and (
                part := {entry: fit for entry, fit in waiting.items() if fit.model.shares_work == together}
            ):
                results.update(self._execute(self._resources, part, together))
        return [results.get(entry) or _absent(entry) for entry in entries]

    def _device(self, fit: Fit) -> str:
        return self._devices.get(fit.model.name, "cpu")

    def _execute(
        self, resources: Resources, fits: Mapping[Path, Fit], together: bool
    ) -> Iterator[tuple[Path, Outcome | Failure]]:
        models = {fit.model for fit in fits.values()}
        views = {
            one: tuple(
                resources.files.mapped(view, resources.scratch, timeseries=one.config.traits.timeseries)
                for view in one.views
            )
            for one in models
        }
        for folder in {entry.parent for entry in fits}:
            folder.mkdir(parents=True, exist_ok=True)
        submit, capacity = resources.pool.prepare(
            Demand(
                fits=len(fits),
                together=together,
                memory=max(one.memory for one in models),
                cohort_bytes=max(sum(view.edges.stat().st_size for view in own) for own in views.values()),
                on_gpu=any(self._devices.get(one.name, "cpu") != "cpu" for one in models),
            )
        )
        running: dict[Future[Outcome | Failure], Job] = {}
        for entry, fit in fits.items():
            while len(running) >= capacity:
                resources.meanwhile()
                yield from self._collect(running, fits)
            # A model that has only ever failed would waste the rest of its fits, each perhaps until its timeout.
            if fit.model in self._working or self._failed[fit.model] < _GIVE_UP_AFTER:
                device: Device = "cpu" if self._device(fit) == "cpu" else "gpu"
                job = fit.job(views[fit.model], device, entry, resources.scratch / f"{fit.key}.log")
                running[submit(job)] = job
        while running:
            resources.meanwhile()
            yield from self._collect(running, fits)

    def _collect(
        self, running: dict[Future[Outcome | Failure], Job], fits: Mapping[Path, Fit]
    ) -> Iterator[tuple[Path, Outcome | Failure]]:
        done, others = wait(running, 0.5, FIRST_COMPLETED)
        for future in () if done else others:
            if running[future].log.exists():
                self._reporter.status(fits[running[future].result].model.full_name, running[future].read_status())
        for future in done:
            entry, result = running.pop(future).result, future.result()
            fit = fits[entry]
            if isinstance(result, Failure) and fit.fold.trial:
                entry.with_suffix(".failed").touch()
            if isinstance(result, Outcome):
                self._working.add(fit.model)
            elif not fit.fold.trial:
                self._failed[fit.model] += 1
            self.ran[fit.model] += 1
            self._reporter.finished(fit.model.full_name, cached=False)
            yield entry, result


def _absent(entry: Path) -> Failure:
    """A search that is only looked up must pass over the trials that failed when it ran, to find its later ones."""
    return Failure("an error in an earlier run", ours=True) if entry.with_suffix(".failed").exists() else NOT_RUN
