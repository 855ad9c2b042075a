"""Trains a stochastic model several times on a holdout, whose tests would take a lucky seed for a better method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..fits.job import RequestedOutputs
from ..fits.outcome import Failure
from ..folds.fold import Fold
from .fitting import Experiment, FinishedFit
from .plan import with_seeds

_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Trainings:
    fits: list[FinishedFit]
    deterministic: bool
    """By its traits, or because its first two trainings agreed."""
    unneeded: int = 0
    """How many fits were planned, and then not needed."""

    @property
    def folds(self) -> tuple[Fold, ...]:
        return tuple(dict.fromkeys(fit.fold for fit in self.fits))


async def train(experiment: Experiment, folds: Sequence[Fold], requested: RequestedOutputs) -> Trainings | Failure:
    most = experiment.plan.most_trainings(experiment.model)
    fits = await experiment.fit_folds(with_seeds(folds, range(min(most, 2))), requested)
    if isinstance(fits, Failure):
        return fits
    if most == 1:
        return Trainings(fits, experiment.plan.is_deterministic(experiment.model))
    first, second = fits[: len(fits) // 2], fits[len(fits) // 2 :]
    if all(map(_agree, first, second)):
        return Trainings(first, True, (most - 2) * sum(fit.effort.fits for fit in first))
    others = await experiment.fit_folds(with_seeds(folds, range(2, most)), requested)
    return others if isinstance(others, Failure) else Trainings(fits + others, False)


def _agree(one: FinishedFit, other: FinishedFit) -> bool:
    """To within rounding, beside how much the predictions differ between subjects."""
    first, second = one.outcome.predicted, other.outcome.predicted
    return bool((np.abs(first - second) <= _ROUNDING * np.ptp(first, axis=0) + 1e-12 * np.abs(first)).all())
