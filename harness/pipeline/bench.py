"""Runs a benchmarks file."""

import contextlib
import functools
import importlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..experiments.entering import Entered, enter
from ..experiments.procedures import drive, together
from ..fits.outcome import Failure
from ..fits.task import Entrant
from ..interface.faults import Faults, InputError, listing, suggest
from ..interface.models import Device
from ..results.cohorts import note_subjects
from ..results.folder import ResultsFolder, as_file_name, publish
from ..results.logs import write_log
from ..results.model_places import ModelPlaces
from ..results.ownership import check_leaderboard, claim
from ..results.sharing import add_writer
from ..running.cache import Cache
from ..running.pools import Demand, LocalPool, Pool
from ..running.runner import Means, Runner, Watcher
from ..spec.reading import Spec
from .models import CheckedModel
from .opening import check_results_writable, opened, results_folder
from .planning import Plan, make_plan, memory_of_fit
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
        check_results_writable(results, spec, faults)
        pool: Pool = stack.enter_context(contextlib.closing(LocalPool(spec.home, settings.jobs, settings.device)))
        if settings.device == "gpu" and not (settings.cluster or pool.may_have_gpu):
            faults.add(_NO_GPU, "--device")
        get_ready = functools.partial(_get_ready, results, None if settings.cluster else pool)
        plan = make_plan(spec, faults, results, watcher, get_ready, fits_here=not settings.cluster)
        _check_models_apply(settings, plan)
        scratch = stack.enter_context(results.held(watcher.say))
        places = ModelPlaces(results, resolved)
        if replaced := add_writer(results, resolved):
            watcher.say(
                f"This run replaces the leaderboard of {replaced.name}, whose fits stay cached. Run that file to bring "
                "it back, or keep both with --out."
            )
        if settings.cluster:
            pool = _connect(settings.cluster, settings, plan, scratch, watcher)
        # Closed before the lock is let go, and before the leaderboard needs the memory.
        with contextlib.closing(pool):
            cache = open_cache(plan, results)
            runner = Runner(
                cache,
                find_devices(plan, pool, settings.device),
                watcher,
                Means(pool, plan.edges, scratch, settings.selects, settings.fresh, _import_writers),
            )
            for datasets in {benchmark.sample.datasets for benchmark in plan.benchmarks}:
                cache.purge_withdrawn(datasets)
                people = [one for name in datasets for one in plan.sources[name].people]
                note_subjects(results, "+".join(datasets), people)
            watcher.planned({entrant: count for entrant, count in plan.fit_counts.items() if settings.selects(entrant)})
            entered = enter_all(plan, runner)
        return _write(plan, entered, results, places, scratch, runner, watcher)


def enter_all(plan: Plan, runner: Runner) -> list[Entered]:
    return drive(together(enter(one, entrant) for one in plan.benchmarks for entrant in one.entrants), runner.run)


def open_cache(plan: Plan, results: ResultsFolder) -> Cache:
    withdrawals = {name: source.withdrawals for name, source in plan.sources.items()}
    return Cache(results.cache, withdrawals, plan.spec.home.folder)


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
    chosen = [table for name, table in spec.benchmarks.items() if name in (settings.only or [name])]
    # A table with a fault of its own may use any model.
    used = {name for table in chosen for name in (table and table.models) or spec.models}
    for name in (name for name in settings.models if chosen and name in spec.models and name not in used):
        where = "none of the benchmarks in --only uses" if settings.only else "no benchmark uses"
        faults.add(f'{where} "{name}", so nothing would be fitted. Add it to a benchmark\'s `models`.', "--model")
    if settings.jobs is not None and settings.jobs < 1:
        faults.add("it must be 1 or more.", "--jobs")
    if settings.device not in ("auto", "cpu", "gpu"):
        faults.add(suggest(settings.device, ("auto", "cpu", "gpu")), "--device")


def _check_models_apply(settings: Settings, plan: Plan) -> None:
    fitted = {entrant.name for entrant in plan.fit_counts if entrant.columns and settings.selects(entrant)}
    if idle := [name for name in settings.models if name not in fitted]:
        advice = "so nothing would be fitted. Name a model that does."
        raise InputError(*(f'"{name}" takes none of the targets, {advice}' for name in idle), key="--model")


def _get_ready(results: ResultsFolder, pool: Pool | None, models: Sequence[CheckedModel]) -> None:
    """Before the data is read. What a dataset then caches lies in a marked folder, even if the run is killed."""
    claim(results.cache)
    if pool:
        first = max(models, key=lambda model: model.recipe.traits.shares_work).recipe
        pool.warm_up(first, Demand(fits=2, together=first.traits.shares_work))


def _connect(address: str, settings: Settings, plan: Plan, scratch: Path, watcher: Watcher) -> Pool:
    from ..running.cluster import ClusterPool

    fitted = sorted((one for one in plan.fit_counts if one.columns and settings.selects(one)), key=memory_of_fit)
    with contextlib.ExitStack() as on_fault:
        pool = ClusterPool(address, plan.spec.home, scratch, watcher.say, settings.device)
        on_fault.callback(pool.close)
        pool.check_memory({entrant.name: memory_of_fit(entrant) for entrant in fitted})
        on_fault.pop_all()
    return pool


@functools.cache
def _import_writers() -> None:
    """While the first fits run, rather than before them or after the last."""
    for name in ("scipy.special", ".report", ".tables", "..leaderboard.page"):
        importlib.import_module(name, __package__)


def _write(
    plan: Plan,
    entered: Sequence[Entered],
    results: ResultsFolder,
    places: ModelPlaces,
    scratch: Path,
    runner: Runner,
    watcher: Watcher,
) -> Results:
    from ..results.stored import write_stored
    from .report import stage_leaderboard
    from .tables import gather

    stored = gather(plan, entered, scratch)
    # Everything is written before anything is replaced, so a full disk leaves the earlier results whole.
    board, staged = stage_leaderboard(stored, plan.metrics, plan.comparators, scratch)
    check_leaderboard(results.leaderboard, staged)
    moves = {scratch / "subjects": claim(results.subjects), staged: results.leaderboard}
    (scratch / "subjects").mkdir()
    write_stored(stored, scratch / "subjects")
    notes = []
    for number, one in enumerate(entered):
        if one.saved and not isinstance(one.saved, Failure):
            (folder := scratch / f"model-{number}").mkdir()
            write_model(one.saved, plan.sources[one.plan.sample.datasets[0]], folder)
            usual = results.models / as_file_name(one.plan.name) / as_file_name(one.entrant.name)
            moves[folder] = places.take(usual, folder)
            if moves[folder] != usual:
                notes.append(
                    f"{usual} was not saved by this benchmarks file, and is kept. The new model is {moves[folder]}"
                )
    failures = [failed for one in entered for failed in _log(one, results)]
    for source, destination in moves.items():
        publish(source, destination)
    if earlier := sorted(set(places.saved_earlier()) - set(moves.values())):
        notes.append(f"Saved by an earlier run, and not renewed: {listing(earlier)}. Delete what you no longer want.")
    for note in notes:
        watcher.say(note)
    return Results(board, stored, results.root, tuple(failures), runner.ran.total(), runner.cached.total())


def _log(entered: Entered, results: ResultsFolder) -> list[Failed]:
    benchmark, model = entered.plan.name, entered.entrant.name
    log = results.logs / f"{as_file_name(benchmark)}.{as_file_name(model)}.log"
    parts = [entered.folds, *(failure for _, failure in entered.further_failures)]
    failures = [part for part in parts if isinstance(part, Failure) and part.attempted]
    if not failures:
        log.unlink(missing_ok=True)
        return []
    write_log(log, "\n\n".join(dict.fromkeys(f"{one.reason}\n\n{one.log}" for one in failures)))
    return [Failed(benchmark, model, failures[0].reason, log)]
