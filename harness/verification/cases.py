"""Fits a model to a simulated cohort, through the core's own planning and in its workers."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ..cohort.loading import LoadedView, load_view
from ..cohort.view_files import MappedView, ViewFiles
from ..experiments.planning import plan_benchmark
from ..experiments.testing import as_test_folds
from ..fits.fit import Fit
from ..fits.job import RequestedOutputs
from ..fits.model_config import ModelConfig
from ..fits.outcome import Failure, Outcome, within
from ..interface.arrays import Floats
from ..interface.datasets import Request
from ..interface.faults import Faults
from ..interface.metrics import Scored
from ..interface.models import Target
from ..registry.containment import preserve_streams
from ..registry.discovery import Registry
from ..registry.sources import Project
from ..running.worker import Worker
from ..spec.keys import Benchmark, DatasetKeys, SplitKeys
from .cohorts import FAMILY, HOLDOUT, CohortVariant, simulate
from .probes import ProbedConfig


@dataclass(frozen=True)
class Case:
    """A benchmark with one fold."""

    targets: tuple[str, ...]
    cohort: CohortVariant = CohortVariant.FIRST
    split: str = HOLDOUT


@dataclass(frozen=True, eq=False)
class CaseResult:
    """A case's fits: one, or one per target."""

    fits: Sequence[tuple[Fit, Outcome]]

    @property
    def outputs(self) -> Floats:
        """Test subjects x outputs. The first is the prediction of the first target."""
        return np.hstack([outcome.predicted for _, outcome in self.fits])

    def scored(self) -> Iterator[tuple[Target, Scored]]:
        for fit, outcome in self.fits:
            for target, fold in zip(fit.targets, as_test_folds(fit, outcome), strict=True):
                one = fold.scored
                yield target, Scored(one.observed[0], one.predicted[0], one.scores[0], one.weights)

    def finding(self, probe: str) -> str:
        return max((str(within(outcome.state, "model/")[probe]) for _, outcome in self.fits), key=bool)


class CaseRunner:
    """Each numbered worker is a process of its own, which remembers whatever a model leaves in it."""

    def __init__(self, model: ModelConfig, registry: Registry, project: Project, regions: int) -> None:
        self.model, self._registry, self._project, self._regions = model, registry, project, regions
        self._config = ProbedConfig(**{name: getattr(model, name) for name in model.__match_args__})
        self._stack = contextlib.ExitStack()
        scratch = TemporaryDirectory(prefix="harness-verify-", ignore_cleanup_errors=True)
        self._scratch = Path(self._stack.enter_context(scratch))
        self._workers: dict[int, Worker] = {}
        self._cohorts: dict[CohortVariant, dict[str, LoadedView]] = {}
        self._mapped: dict[CohortVariant, tuple[MappedView, ...]] = {}
        self._results: dict[tuple[Case, int], CaseResult | Failure] = {}

    def start(self, worker: int) -> Worker:
        if worker not in self._workers:
            self._workers[worker] = self._stack.enter_context(contextlib.closing(Worker(self._project)))
            self._workers[worker].warm_up(self.model)
        return self._workers[worker]

    def run(self, case: Case, worker: int = 0) -> CaseResult | Failure:
        """A worker runs a case only once."""
        if (case, worker) not in self._results:
            self._results[case, worker] = self._fit(self._planned(case), self.start(worker), case.cohort)
        return self._results[case, worker]

    def close(self) -> None:
        self._stack.close()

    def _views(self, variant: CohortVariant) -> dict[str, LoadedView]:
        if variant not in self._cohorts:
            traits, self._cohorts[variant] = self.model.traits, {}
            for number, view in enumerate(self.model.views):
                cohort = simulate(variant, self._regions, traits, number)
                request = Request(tuple(cohort.phenotypes.columns), self._scratch, timeseries=traits.timeseries)
                self._cohorts[variant][view] = load_view(
                    variant.name, view, cohort, DatasetKeys(), request, (), Faults()
                )
        return self._cohorts[variant]

    def _planned(self, case: Case) -> list[Fit]:
        # Matched on no target, so that the inner splits are the same in every case.
        split = SplitKeys(column=case.split).model_copy(update={"match": ()})
        table = Benchmark(targets=case.targets, groups=(FAMILY,)).model_copy(update={"split": split})
        views = self._views(case.cohort)
        used = {name: [view] for name, view in views.items()}
        with preserve_streams():
            plan = plan_benchmark("verify", table, used, [self._config], None, self._registry, seed=0)
        (model,), (fold,) = plan.models, plan.folds.all
        if case.cohort is CohortVariant.OTHER_TEST_SUBJECTS:
            # Other test subjects shift the cohort's mean, which can change the near copies and the inner splits.
            fold = self._planned(replace(case, cohort=CohortVariant.FIRST))[0].fold
        if case.cohort not in self._mapped:
            (folder := self._scratch / case.cohort.name).mkdir()
            files, timeseries = ViewFiles({case.cohort.name: views}, model.views), self.model.traits.timeseries
            self._mapped[case.cohort] = tuple(files.mapped(one, folder, timeseries=timeseries) for one in model.views)
        return [Fit(model, fold, columns, requested=RequestedOutputs(state=True)) for columns in model.batches]

    def _fit(self, planned: Sequence[Fit], worker: Worker, cohort: CohortVariant) -> CaseResult | Failure:
        fits = []
        for fit in planned:
            job = fit.job(self._mapped[cohort], "cpu", self._scratch / "fit.npz", self._scratch / "fit.log")
            result = worker.start(job).result()
            if isinstance(result, Failure):
                return result
            fits.append((fit, result))
        return CaseResult(fits)
