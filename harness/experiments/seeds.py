"""Trains a stochastic model several times on a holdout, whose tests would take a lucky seed for a better method."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..fits.job import Wanted
from ..fits.outcome import Failure
from ..fits.task import Entrant
from ..folds.fold import Fold
from .fitting import Fitted, fit_folds
from .plan import BenchmarkPlan, with_seeds
from .procedures import Procedure

_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Trained:
    fits: list[Fitted]
    deterministic: bool
    """By its traits, or because its first two trainings agreed."""
    spared: int = 0
    """How many fits were planned, and then not needed."""

    @property
    def folds(self) -> tuple[Fold, ...]:
        return tuple(dict.fromkeys(fit.task.fold for fit in self.fits))


def train(plan: BenchmarkPlan, entrant: Entrant, folds: Sequence[Fold], wanted: Wanted) -> Procedure[Trained | Failure]:
    most = plan.most_trainings(entrant)
    fits = yield from fit_folds(plan, entrant, with_seeds(folds, range(min(most, 2))), wanted)
    if isinstance(fits, Failure):
        return fits
    if most == 1:
        return Trained(fits, plan.is_deterministic(entrant))
    first, second = fits[: len(fits) // 2], fits[len(fits) // 2 :]
    if all(map(_agree, first, second)):
        return Trained(first, True, (most - 2) * sum(1 + (fit.searched.fits if fit.searched else 0) for fit in first))
    others = yield from fit_folds(plan, entrant, with_seeds(folds, range(2, most)), wanted)
    return others if isinstance(others, Failure) else Trained(fits + others, False)


def _agree(one: Fitted, other: Fitted) -> bool:
    """To within rounding, beside how much the predictions differ between subjects."""
    first, second = one.outcome.predicted, other.outcome.predicted
    return bool((np.abs(first - second) <= _ROUNDING * np.ptp(first, axis=0) + 1e-12 * np.abs(first)).all())
