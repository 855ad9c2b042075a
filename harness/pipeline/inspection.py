"""Looks at a benchmarks file and its cache, without fitting."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..experiments.study import Study, plan_study
from ..fits.benchmark_model import BenchmarkModel
from ..interface.faults import InputError
from ..interface.reporter import Reporter
from ..results.cohorts import remove_other_datasets
from ..results.folder import ResultsFolder, as_file_name, results_folder
from ..results.sharing import writers
from ..running.cache import Cache
from ..running.devices import find_devices
from ..running.local_pool import LocalPool
from ..running.runner import Runner
from ..spec.opening import open_file
from .bench import open_cache


@dataclass(frozen=True)
class Checked:
    study: Study
    fits: Mapping[BenchmarkModel, int]
    """The most that each may need, less those that its cached fits show it not to."""
    cached: Mapping[BenchmarkModel, int]


def check(file: Path, out: Path | None, reporter: Reporter) -> Checked:
    results = results_folder(file.absolute().parent, out)
    with open_file(file, reporter) as (spec, faults):
        results.check_writable(faults, saves_models=spec.saves_models)
        study = plan_study(spec, faults, results, reporter)
        with contextlib.closing(LocalPool(spec.project, 1)) as pool:
            runner = Runner(open_cache(study, results), find_devices(study.all_models, pool, "auto"), Reporter())
        fits = study.fit_counts
        for found in runner.complete(study.fit_all) if results.cache.exists() else ():
            fits[found.model] -= found.unneeded
        cached = {model: sum(runner.cached[one] for one in model.with_all_members()) for model in fits}
        return Checked(study, fits, cached)


def clean(file: Path, out: Path | None, reporter: Reporter) -> tuple[int, int]:
    """The number of fits and of bytes removed. What another file in the same folder asks for stays."""
    results = results_folder(file.absolute().parent, out)
    if not results.cache.exists():
        with open_file(file, reporter) as (spec, faults):
            plan_study(spec, faults, results, reporter, fits_here=False)
        return 0, 0
    with results.locked(reporter.warn):
        fits, datasets = _in_use(file, results, reporter)
        for other in (other for other in writers(results) if other != file.resolve()):
            try:
                more_fits, more_datasets = _in_use(other, results, reporter)
            except InputError as error:
                advice = f"{other} has fits in the same cache, so nothing was removed. Mend that file, or delete it."
                raise InputError(*error.faults, advice) from error
            fits, datasets = fits | more_fits, datasets | more_datasets
        removed = Cache(results.cache, {}).remove_all_but(fits)
        remove_other_datasets(results, datasets)
        return removed


def _in_use(file: Path, results: ResultsFolder, reporter: Reporter) -> tuple[set[Path], set[str]]:
    """The cache's entries on every device, and its datasets' folders."""
    with open_file(file, reporter) as (spec, faults):
        study = plan_study(spec, faults, results, reporter, fits_here=False, held=True)
        cache, used = open_cache(study, results), set[Path]()
        networks = [one.name for one in study.all_models if one.config.traits.uses_device]
        for device in cache.devices():
            runner = Runner(cache, dict.fromkeys(networks, device), Reporter())
            runner.complete(study.fit_all)
            used |= runner.asked
        return used, set(map(as_file_name, spec.datasets))
