"""Scores under the null: the whole fit again, tuning included, on permuted targets."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..fits.job import RequestedOutputs
from ..fits.outcome import Failure
from ..fits.shuffling import Shuffle
from ..folds.splitting import Folds
from ..interface.arrays import Floats, Indices
from ..scoring.folds import TestFold, mean_score
from .awaiting import all_or_failure
from .fitting import Experiment, FinishedFit
from .plan import BenchmarkPlan
from .testing import as_test_folds

ScoresByPermutation = Mapping[tuple[str, str], Floats]
"""By target and metric."""


async def null_scores(experiment: Experiment) -> list[ScoresByPermutation] | Failure:
    plan, model = experiment.plan, experiment.model

    async def permuted(numbers: range) -> ScoresByPermutation | Failure:
        shuffle = Shuffle(within, plan.sample.groups, model.seed, numbers)
        fits = await experiment.fit_folds(plan.folds.first_repeat, RequestedOutputs(details=False), shuffle)
        return fits if isinstance(fits, Failure) else first_repeat_scores(plan, fits)

    within = blocks(plan.folds)
    return await all_or_failure(map(permuted, plan.permutations(model)))


def blocks(folds: Folds) -> Indices:
    """Values move only among subjects with the same part in each fold. Across stratified folds, the test is wrong."""
    codes = np.zeros(len(folds.all[0].roles), np.intp)
    for fold in folds.first_repeat:
        codes = np.unique(8 * codes + 4 * fold.training + 2 * fold.final + fold.test, return_inverse=True)[1]
    return codes


def first_repeat_scores(plan: BenchmarkPlan, fits: Sequence[FinishedFit]) -> ScoresByPermutation:
    by_target: dict[int, list[TestFold]] = {}
    for fit in (fit for fit in fits if fit.fold.repeat == 0):
        for column, fold in zip(fit.columns, as_test_folds(fit, fit.outcome), strict=True):
            by_target.setdefault(column, []).append(fold)
    return {
        (target.name, name): mean_score(metric, by_target[column])
        for column, target in enumerate(plan.sample.targets)
        for name, metric in plan.metrics.items()
        if column in by_target and metric.kind == target.kind
    }
