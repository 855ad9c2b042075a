"""Looks at a benchmarks file and its cache, without fitting."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..fits.task import Entrant
from ..interface.faults import InputError
from ..results.cohorts import remove_other_datasets
from ..results.folder import ResultsFolder, as_file_name
from ..results.sharing import writers
from ..running.cache import Cache
from ..running.pools import LocalPool
from ..running.runner import Runner, Watcher
from .bench import enter_all, find_devices, open_cache
from .opening import check_results_writable, opened, results_folder
from .planning import Plan, make_plan


@dataclass(frozen=True)
class Checked:
    plan: Plan
    fits: Mapping[Entrant, int]
    """The most that each may need, less those that its cached fits show it not to."""
    cached: Mapping[Entrant, int]


def check(file: Path, out: Path | None, watcher: Watcher) -> Checked:
    results = results_folder(file, out)
    with opened(file) as (spec, faults):
        check_results_writable(results, spec, faults)
        plan = make_plan(spec, faults, results, watcher)
        with contextlib.closing(LocalPool(spec.home, 1)) as pool:
            runner = Runner(open_cache(plan, results), find_devices(plan, pool, "auto"), Watcher())
        fits = plan.fit_counts
        for entered in enter_all(plan, runner) if results.cache.exists() else ():
            fits[entered.entrant] -= entered.spared
        return Checked(plan, fits, runner.cached)


def clean(file: Path, out: Path | None, watcher: Watcher) -> tuple[int, int]:
    """The number of fits and of bytes removed. What another file in the same folder asks for stays."""
    results = results_folder(file, out)
    if not results.cache.exists():
        with opened(file) as (spec, faults):
            make_plan(spec, faults, results, watcher, fits_here=False)
        return 0, 0
    with results.held(watcher.say):
        fits, datasets = _in_use(file, results, watcher)
        for other in (other for other in writers(results) if other != file.resolve()):
            try:
                more_fits, more_datasets = _in_use(other, results, watcher)
            except InputError as error:
                advice = f"{other} has fits in the same cache, so nothing was removed. Mend that file, or delete it."
                raise InputError(*error.faults, advice) from error
            fits, datasets = fits | more_fits, datasets | more_datasets
        removed = Cache(results.cache, {}).remove_all_but(fits)
        remove_other_datasets(results, datasets)
        return removed


def _in_use(file: Path, results: ResultsFolder, watcher: Watcher) -> tuple[set[Path], set[str]]:
    """The cache's entries on every device, and its datasets' folders."""
    with opened(file) as (spec, faults):
        plan = make_plan(spec, faults, results, watcher, fits_here=False, held=True)
        cache, used = open_cache(plan, results), set[Path]()
        networks = [one.name for one in plan.fit_counts if one.recipe.traits.uses_device]
        for device in cache.devices():
            runner = Runner(cache, dict.fromkeys(networks, device), Watcher())
            enter_all(plan, runner)
            used |= runner.asked
        return used, set(map(as_file_name, spec.datasets))
