"""Runs a benchmarks file."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..experiments.entering import Entered, enter
from ..experiments.procedures import drive, together
from ..fits.outcome import Failure
from ..fits.task import Entrant
from ..interface.faults import Faults, InputError, listing, suggest
from ..interface.models import Device
from ..results.folder import ResultsFolder, as_file_name, make_private, publish
from ..results.sharing import add_writer
from ..running.cache import Cache
from ..running.pools import Demand, LocalPool, Pool
from ..running.runner import Means, Runner, Watcher
from ..spec.reading import Spec
from .models import CheckedModel
from .opening import opened, results_folder
from .planning import Plan, make_plan
from .results import Failed, Results
from .saving import write_model

_NO_GPU = (
    'no NVIDIA GPU is visible. Install its driver and the extra, with pip install ".[gpu]" in the project\'s folder, '
    "or use --device auto."
)


@dataclass(frozen=True)
class Settings:
    out: Path | None = None
    jobs: int | None = None
    device: Device = "auto"
    cluster: str | None = None
    fresh: bool = False
    only: Collection[str] = ()
    models: Collection[str] = ()

    def selects(self, entrant: Entrant) -> bool:
        return entrant.benchmark in (self.only or [entrant.benchmark]) and entrant.name in (
            self.models or [entrant.name]
        )


def run_benchmarks(file: Path, settings: Settings, watcher: Watcher) -> Results:
    results, resolved = results_folder(file, settings.out), file.resolve()
    with opened(file) as (spec, faults), contextlib.ExitStack() as stack:
        _check_settings(settings, spec, faults)
        pool: Pool = stack.enter_context(contextlib.closing(LocalPool(spec.home, settings.jobs)))
        if settings.device == "gpu" and not (settings.cluster or pool.may_have_gpu):
            faults.add(_NO_GPU, "--device")
        plan = make_plan(spec, faults, results, watcher, (lambda models: None) if settings.cluster else _warmer(pool))
        scratch = stack.enter_context(results.held(watcher.say))
        if replaced := add_writer(results, resolved):
            watcher.say(
                f"This run replaces the leaderboard of {replaced.name}, whose fits stay cached. Run that file to bring "
                "it back, or keep both with --out."
            )
        if settings.cluster:
            from ..running.cluster import ClusterPool

            pool = ClusterPool(settings.cluster, spec.home, scratch, watcher.say)
        # Closed before the lock is let go, and before the leaderboard needs the memory.
        with contextlib.closing(pool):
            cache = open_cache(plan, results)
            runner = Runner(
                cache,
                find_devices(plan, pool, settings.device),
                watcher,
                Means(pool, plan.edges, scratch, settings.selects, settings.fresh, _import_writers),
            )
            for benchmark in plan.benchmarks:
                cache.purge_withdrawn(benchmark.sample.datasets)
            watcher.planned({entrant: count for entrant, count in plan.fit_counts.items() if settings.selects(entrant)})
            entered = enter_all(plan, runner)
        return _write(plan, entered, results, scratch, runner, watcher)


def enter_all(plan: Plan, runner: Runner) -> list[Entered]:
    return drive(together(enter(one, entrant) for one in plan.benchmarks for entrant in one.entrants), runner.run)


def open_cache(plan: Plan, results: ResultsFolder) -> Cache:
    return Cache(results.cache, {name: source.withdrawals for name, source in plan.sources.items()})


def find_devices(plan: Plan, pool: Pool, device: Device) -> Mapping[str, str]:
    """By model. Only a worker may import a deep learning library, and none is asked where there is no GPU."""
    recipes = {one.name: one.recipe for one in plan.fit_counts if one.recipe.traits.uses_device}
    found: dict[object, str] = {}
    for name, recipe in recipes.items() if device != "cpu" and pool.may_have_gpu else ():
        try:
            found[recipe.model.source] = found.get(recipe.model.source) or pool.find_device(recipe, device)
        except InputError as error:
            raise InputError(*map(str, error.faults), key="--device") from error
        except Exception as error:
            raise InputError(
                f'"{name}" cannot look for a GPU ({error!r}). Use --device cpu.', key="--device"
            ) from error
    return {name: found.get(recipe.model.source, "cpu") for name, recipe in recipes.items()}


def _check_settings(settings: Settings, spec: Spec, faults: Faults) -> None:
    for key, names, valid in ("--only", settings.only, spec.benchmarks), ("--model", settings.models, spec.models):
        for name in (name for name in names if name not in valid):
            faults.add(f'nothing in the file is named "{name}". {suggest(name, valid)}', key)
    if settings.jobs is not None and settings.jobs < 1:
        faults.add("it must be 1 or more.", "--jobs")
    if settings.device not in ("auto", "cpu", "gpu"):
        faults.add(suggest(settings.device, ("auto", "cpu", "gpu")), "--device")


def _warmer(pool: Pool) -> Callable[[Sequence[CheckedModel]], None]:
    def warm_up(models: Sequence[CheckedModel]) -> None:
        first = max(models, key=lambda model: model.recipe.traits.shares_work).recipe
        pool.warm_up(first, Demand(fits=2, together=first.traits.shares_work))

    return warm_up


@functools.cache
def _import_writers() -> None:
    """While the first fits run, rather than before them or after the last."""
    for name in ("scipy.special", ".report", ".tables", "..leaderboard.page"):
        importlib.import_module(name, __package__)


def _write(
    plan: Plan, entered: Sequence[Entered], results: ResultsFolder, scratch: Path, runner: Runner, watcher: Watcher
) -> Results:
    from ..results.stored import write_stored
    from .report import stage_leaderboard
    from .tables import gather

    stored = gather(plan, entered, scratch)
    # Everything is written before anything is replaced, so a full disk leaves the earlier results whole.
    board, staged = stage_leaderboard(stored, plan.metrics, plan.comparators, scratch)
    moves = {make_private(scratch / "subjects"): results.subjects, staged: results.leaderboard}
    write_stored(stored, scratch / "subjects")
    for number, one in enumerate(entered):
        if one.saved and not isinstance(one.saved, Failure):
            (folder := scratch / f"model-{number}").mkdir()
            write_model(one.saved, plan.sources[one.plan.sample.datasets[0]], folder)
            moves[folder] = make_private(results.models) / as_file_name(one.plan.name) / as_file_name(one.entrant.name)
    failures = [failed for one in entered for failed in _log(one, results)]
    for source, destination in moves.items():
        publish(source, destination)
    if earlier := sorted({file.parent for file in results.models.glob("*/*/model.json")} - set(moves.values())):
        watcher.say(f"Saved by an earlier run, and not renewed: {listing(earlier)}. Delete what you no longer want.")
    return Results(board, stored, results.root, tuple(failures), runner.ran.total(), runner.cached.total())


def _log(entered: Entered, results: ResultsFolder) -> list[Failed]:
    benchmark, model = entered.plan.name, entered.entrant.name
    log = results.logs / f"{as_file_name(benchmark)}.{as_file_name(model)}.log"
    parts = [entered.folds, *(failure for _, failure in entered.further_failures)]
    failures = [part for part in parts if isinstance(part, Failure) and part.attempted]
    if not failures:
        log.unlink(missing_ok=True)
        return []
    make_private(results.logs)
    log.write_text("\n\n".join(dict.fromkeys(f"{one.reason}\n\n{one.log}" for one in failures)), "utf-8")
    return [Failed(benchmark, model, failures[0].reason, log)]
