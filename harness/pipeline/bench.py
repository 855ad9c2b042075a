"""Runs a study: plans it, fits what is not cached, and writes the results."""

import contextlib
import functools
import importlib
from collections.abc import Sequence
from pathlib import Path

from ..experiments.study import Study, plan_study
from ..fits.model_config import ModelConfig
from ..interface.faults import Faults
from ..interface.reporter import Reporter
from ..results.cohorts import record_subjects
from ..results.folder import ResultsFolder, results_folder
from ..results.model_folders import ModelFolders
from ..results.ownership import claim
from ..results.sharing import add_writer
from ..running.cache import Cache
from ..running.devices import find_devices
from ..running.local_pool import LocalPool
from ..running.pool import Pool
from ..running.runner import Resources, Runner
from ..spec.opening import open_file
from ..spec.reading import Spec
from .results import Results
from .settings import Settings

_NO_GPU = (
    'no NVIDIA GPU is visible. Install its driver and the extra, with pip install ".[gpu]" in the project\'s folder, '
    "or use --device auto."
)


def run_file(file: Path, settings: Settings, reporter: Reporter) -> Results:
    results, resolved = results_folder(file.absolute().parent, settings.out), file.resolve()
    with open_file(file, reporter) as (spec, faults):
        return run_study(spec, faults, results, resolved, settings, reporter)


def run_study(
    spec: Spec, faults: Faults, results: ResultsFolder, file: Path, settings: Settings, reporter: Reporter
) -> Results:
    """Call it while the spec is open. `file` tells this run's results from those of others in the same folder."""
    settings = settings.checked(spec, faults)
    results.check_writable(faults, saves_models=spec.saves_models)
    with contextlib.ExitStack() as stack:
        local = stack.enter_context(contextlib.closing(LocalPool(spec.project, settings.jobs, settings.device)))
        if settings.device == "gpu" and not (settings.cluster or local.may_have_gpu):
            faults.add(_NO_GPU, "--device")
        get_ready = functools.partial(_get_ready, results, None if settings.cluster else local)
        study = plan_study(spec, faults, results, reporter, get_ready, fits_here=not settings.cluster)
        settings.check_models_apply(study)
        scratch = stack.enter_context(results.locked(reporter.warn))
        places = ModelFolders(results, file)
        if replaced := add_writer(results, file):
            reporter.warn(
                f"This run replaces the leaderboard of {replaced.name}, whose fits stay cached. Run that file to bring "
                "it back, or keep both with --out."
            )
        pool = _connect(settings.cluster, settings, study, scratch, reporter) if settings.cluster else local
        # Closed before the lock is let go, and before the leaderboard needs the memory.
        with contextlib.closing(pool):
            cache, counts = open_cache(study, results), study.fit_counts
            meanwhile = functools.partial(_prepare_writers, with_page=not settings.temporary)
            resources = Resources(pool, study.files, scratch, settings.selects, settings.fresh, meanwhile)
            runner = Runner(cache, find_devices(study.all_models, pool, settings.device), reporter, resources)
            for datasets in {benchmark.sample.datasets for benchmark in study.benchmarks}:
                cache.purge_withdrawn(datasets)
                people = [one for name in datasets for one in study.datasets[name].people]
                record_subjects(results, "+".join(datasets), people)
            reporter.planned({model.full_name: count for model, count in counts.items() if settings.selects(model)})
            finished = runner.complete(study.fit_all)
        from .writing import score_results, write_results

        if settings.temporary:
            return score_results(study, finished, results, scratch, runner)
        return write_results(study, finished, results, places, scratch, runner, reporter)


def open_cache(study: Study, results: ResultsFolder) -> Cache:
    withdrawals = {name: dataset.withdrawals for name, dataset in study.datasets.items()}
    return Cache(results.cache, withdrawals, study.spec.project.folder)


def _get_ready(results: ResultsFolder, pool: LocalPool | None, models: Sequence[ModelConfig]) -> None:
    """Before the data is read. What a dataset then caches lies in a marked folder, even if the run is killed."""
    claim(results.cache)
    if pool:
        pool.warm_up(models)


def _connect(address: str, settings: Settings, study: Study, scratch: Path, reporter: Reporter) -> Pool:
    from ..running.cluster import ClusterPool

    fitted = [model for model in study.all_models if model.columns and settings.selects(model)]
    with contextlib.ExitStack() as on_fault:
        pool = ClusterPool(address, study.spec.project, scratch, reporter.warn, settings.device)
        on_fault.callback(pool.close)
        pool.check_memory({one.name: one.worker_bytes for one in sorted(fitted, key=lambda one: one.worker_bytes)})
        on_fault.pop_all()
    return pool


def _prepare_writers(*, with_page: bool) -> None:
    """While the first fits run, rather than before them or after the last."""
    for name in ("scipy.special", ".writing"):
        importlib.import_module(name, __package__)
    if with_page:
        from ..leaderboard.page import prepare_page

        prepare_page()
