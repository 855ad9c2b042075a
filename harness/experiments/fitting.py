"""Fits a model in each fold, after a search over its options where it has one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..fits.benchmark_model import BenchmarkModel
from ..fits.fit import Fit
from ..fits.job import RequestedOutputs
from ..fits.outcome import Failure, Outcome
from ..fits.shuffling import Shuffle
from ..folds.fold import Fold
from .plan import BenchmarkPlan
from .together import RunFit, all_or_failure
from .tuning import SearchResult, search_options


@dataclass(frozen=True, eq=False, kw_only=True)
class FinishedFit(Fit):
    outcome: Outcome
    search: SearchResult | None


@dataclass(frozen=True, eq=False)
class Experiment:
    """One model in one benchmark, with the means to run its fits."""

    plan: BenchmarkPlan
    model: BenchmarkModel
    run: RunFit

    async def fit_folds(
        self,
        folds: Iterable[Fold],
        requested: RequestedOutputs,
        shuffle: Shuffle | None = None,
        columns: tuple[int, ...] | None = None,
    ) -> list[FinishedFit] | Failure:
        """For these `columns` of the targets, or else all that the model takes."""
        batches = self.model.batches if columns is None else self.model.batches_of(columns)
        fits = (Fit(self.model, fold, batch, shuffle, requested) for fold in folds for batch in batches)
        return await all_or_failure(map(self._finish, fits))

    async def _finish(self, fit: Fit) -> FinishedFit | Failure:
        tuning = self.model.config.tuning
        search = await search_options(fit, tuning, self.plan.metrics, self.run) if tuning else None
        if isinstance(search, Failure):
            return search
        fit = replace(fit, options=search.best) if search else fit
        if isinstance(outcome := await self.run(fit), Failure):
            return outcome
        return FinishedFit(
            fit.model, fit.fold, fit.columns, fit.shuffle, fit.requested, fit.options, outcome=outcome, search=search
        )
