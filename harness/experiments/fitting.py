"""Fits a model in each fold, after a search over its options where it has one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..fits.benchmark_model import BenchmarkModel
from ..fits.fit import Fit
from ..fits.job import RequestedOutputs
from ..fits.outcome import Failure, Outcome, as_member_columns
from ..fits.shuffling import Shuffle
from ..folds.fold import Fold
from ..folds.nested import nested_folds
from ..interface.arrays import Floats
from .awaiting import RunFit, all_or_failure
from .plan import BenchmarkPlan
from .tuning import SearchResult, search_options


class FitEffort(NamedTuple):
    fits: int
    seconds: float


@dataclass(frozen=True, eq=False, kw_only=True)
class FinishedFit(Fit):
    outcome: Outcome
    search: SearchResult | None
    members: tuple[list["FinishedFit"], ...] = ()
    """For each of the model's members, its fits in the same fold."""
    effort: FitEffort
    """With that of its search and its members."""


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
        members = await all_or_failure(self._fit_member(member, fit) for member in self.model.members)
        if isinstance(members, Failure):
            return members
        outcome = await self.run(replace(fit, member_outputs=_member_outputs(fit, members)) if members else fit)
        if isinstance(outcome, Failure):
            return outcome
        parts = [(1, outcome.seconds), *(one.effort for fits in members for one in fits)]
        parts += [(search.fits, search.seconds)] if search else []
        return FinishedFit(
            *(fit.model, fit.fold, fit.columns, fit.shuffle, fit.requested, fit.options),
            outcome=outcome,
            search=search,
            members=tuple([one for one in fits if one.fold is fit.fold] for fits in members),
            effort=FitEffort(sum(fits for fits, _ in parts), sum(seconds for _, seconds in parts)),
        )

    async def _fit_member(self, member: BenchmarkModel, fit: Fit) -> list[FinishedFit] | Failure:
        """In the fit's own fold, as it is fitted for its own score, and in each of that fold's inner splits."""
        experiment = replace(self, model=member)
        columns = fit.columns if member.config.traits.one_target or fit.requested.state else member.columns
        nested = nested_folds(fit.fold, self.plan.subjects)
        found = await all_or_failure(
            experiment.fit_folds(folds, requested, fit.shuffle, columns)
            for folds, requested in (([fit.fold], fit.requested), (nested, RequestedOutputs(details=False)))
        )
        if isinstance(found, Failure):
            return replace(found, reason=f"one of its members failed: {found.reason}") if found.attempted else found
        return [one for fits in found for one in fits]


def _member_outputs(fit: Fit, members: Sequence[Sequence[FinishedFit]]) -> Floats:
    """All subjects x members x permutations x outputs, flattened. Each subject's come from the fit that tested them."""
    subjects, permutations = len(fit.model.sample), len(fit.shuffle.numbers) if fit.shuffle else 1
    blocks = []
    for fits in members:
        own = {one.name: np.zeros((subjects, permutations, len(one.classes) or 1)) for one in fit.targets}
        for one in fits:
            for name, columns in as_member_columns(one.outcome.predicted, one.targets, permutations).items():
                if name in own:
                    own[name][one.fold.test] = columns
        blocks.append(np.concatenate(list(own.values()), axis=2).reshape(subjects, -1))
    return np.hstack(blocks)
