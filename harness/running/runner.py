"""Answers fits from the cache, and runs the others."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from pathlib import Path

from ..fits.outcome import NOT_RUN, Failure, Outcome
from ..fits.task import Entrant, Task
from .cache import Cache
from .edge_files import EdgeFiles
from .inside import Order
from .pools import Demand, Pool

_GIVE_UP_AFTER = 3


class Watcher:
    """Hears how a run goes. This one says nothing."""

    def say(self, message: str) -> None: ...

    def loading(self, dataset: str, done: int, total: int) -> None: ...

    def planned(self, fits: Mapping[Entrant, int]) -> None: ...

    def finished(self, entrant: Entrant, cached: bool) -> None: ...

    def status(self, entrant: Entrant, text: str) -> None: ...


@dataclass(frozen=True)
class Means:
    """What it takes to run fits."""

    pool: Pool
    edges: EdgeFiles
    scratch: Path
    selected: Callable[[Entrant], bool]
    fresh: bool
    meanwhile: Callable[[], object]
    """Called whenever the workers have all been given fits."""


class Runner:
    """Without `means`, it only looks fits up."""

    def __init__(self, cache: Cache, devices: Mapping[str, str], watcher: Watcher, means: Means | None = None) -> None:
        self._cache, self._devices, self._watcher, self._means = cache, devices, watcher, means
        self.asked: set[Path] = set()
        self.cached: Counter[Entrant] = Counter()
        self.ran: Counter[Entrant] = Counter()
        self._failed: Counter[Entrant] = Counter()
        self._working: set[Entrant] = set()

    def run(self, tasks: Sequence[Task]) -> list[Outcome | Failure]:
        entries = [self._cache.entry(task, self._device(task)) for task in tasks]
        results: dict[Path, Outcome | Failure] = {}
        waiting: dict[Path, Task] = {}
        for task, entry in zip(tasks, entries, strict=True):
            runs = self._means is not None and self._means.selected(task.entrant)
            if runs and self._means and self._means.fresh and entry not in self.asked:
                # Deleted, so that an interrupted fresh run is not completed from old fits.
                entry.unlink(missing_ok=True)
                entry.with_suffix(".checkpoint").unlink(missing_ok=True)
            self.asked.add(entry)
            if entry in waiting:
                self._watcher.finished(task.entrant, cached=True)
            elif found := results.get(entry) or self._cache.read(entry):
                results[entry] = found
                self.cached[task.entrant] += 1
                self._working.add(task.entrant)
                self._watcher.finished(task.entrant, cached=True)
            elif runs:
                waiting[entry] = task
        for together in (True, False):
            if self._means and (
                part := {entry: task for entry, task in waiting.items() if shares_work(task) == together}
            ):
                results.update(self._execute(self._means, part, together))
        return [results.get(entry) or _absent(entry) for entry in entries]

    def _device(self, task: Task) -> str:
        return self._devices.get(task.entrant.name, "cpu")

    def _execute(
        self, means: Means, tasks: Mapping[Path, Task], together: bool
    ) -> Iterator[tuple[Path, Outcome | Failure]]:
        entrants = {task.entrant for task in tasks.values()}
        places = {one.sample: means.edges.locate(one.sample, means.scratch) for one in entrants}
        for folder in {entry.parent for entry in tasks}:
            folder.mkdir(parents=True, exist_ok=True)
        submit, capacity = means.pool.prepare(
            Demand(
                fits=len(tasks),
                together=together,
                memory=max(one.memory for one in entrants),
                cohort_bytes=max(file.stat().st_size for file, _ in places.values()),
                on_gpu=any(self._devices.get(one.name, "cpu") != "cpu" for one in entrants),
            )
        )
        running: dict[Future[Outcome | Failure], Order] = {}
        for entry, task in tasks.items():
            while len(running) >= capacity:
                means.meanwhile()
                yield from self._collect(running, tasks)
            # A model that has only ever failed would waste the rest of its fits, each perhaps until its timeout.
            if task.entrant in self._working or self._failed[task.entrant] < _GIVE_UP_AFTER:
                job = task.job(*places[task.entrant.sample], "cpu" if self._device(task) == "cpu" else "gpu")
                model = repr((task.entrant.benchmark, task.entrant.name))
                order = Order(job, entry, means.scratch / f"{task.key}.log", task.entrant.timeout, model)
                running[submit(order)] = order
        while running:
            means.meanwhile()
            yield from self._collect(running, tasks)

    def _collect(
        self, running: dict[Future[Outcome | Failure], Order], tasks: Mapping[Path, Task]
    ) -> Iterator[tuple[Path, Outcome | Failure]]:
        done, others = wait(running, 0.5, FIRST_COMPLETED)
        for future in () if done else others:
            if running[future].log.exists():
                self._watcher.status(tasks[running[future].entry].entrant, running[future].read_status())
        for future in done:
            entry, result = running.pop(future).entry, future.result()
            task = tasks[entry]
            if isinstance(result, Failure) and task.fold.trial:
                entry.with_suffix(".failed").touch()
            if isinstance(result, Outcome):
                self._working.add(task.entrant)
            elif not task.fold.trial:
                self._failed[task.entrant] += 1
            self.ran[task.entrant] += 1
            self._watcher.finished(task.entrant, cached=False)
            yield entry, result


def _absent(entry: Path) -> Failure:
    """A search that is only looked up must pass over the trials that failed when it ran, to find its later ones."""
    return Failure("an error in an earlier run", ours=True) if entry.with_suffix(".failed").exists() else NOT_RUN


def shares_work(task: Task) -> bool:
    """Features that are estimated in each fold leave nothing to share."""
    return task.recipe.traits.shares_work and not (task.recipe.transform or task.entrant.sample.residualize_edges)
