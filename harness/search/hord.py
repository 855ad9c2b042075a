"""HORD: a radial basis surrogate with dynamic coordinate search (Regis and Shoemaker, 2013; Ilievski et al., 2017).

Points are rows in the unit cube, with one coordinate per dimension. A lower loss is better, and a failed trial has an
infinite loss.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

from ..interface.arrays import Floats

_CANDIDATES_PER_DIMENSION = 100
_SURROGATE_WEIGHTS = (0.3, 0.5, 0.8, 0.95)
_WIDEST_STEP, _NARROWEST_STEP = 0.2, 0.2 / 2**6
_SAME_POINT = 1e-9


@dataclass(frozen=True)
class _Axis:
    """Maps a distribution to [0, 1]. Each whole number or choice has an interval, so the ends are no less likely."""

    low: float
    high: float
    log: bool = False
    whole: bool = False
    choices: tuple[Any, ...] = ()

    @classmethod
    def of(cls, distribution: BaseDistribution) -> "_Axis":
        if isinstance(distribution, CategoricalDistribution):
            return cls(0, len(distribution.choices) - 1, whole=True, choices=tuple(distribution.choices))
        assert isinstance(distribution, IntDistribution | FloatDistribution)
        return cls(distribution.low, distribution.high, distribution.log, isinstance(distribution, IntDistribution))

    @property
    def cell(self) -> float:
        """The mean distance between neighbouring values."""
        return 1 / (self.high - self.low + 1) if self.whole else 0

    def positions(self, numbers: Floats) -> Floats:
        start, end = self._ends()
        return ((np.log(numbers) if self.log else numbers) - start) / (end - start)

    def numbers(self, positions: Floats) -> Floats:
        start, end = self._ends()
        scaled = start + positions * (end - start)
        numbers = np.exp(scaled) if self.log else scaled
        return np.clip(np.rint(numbers) if self.whole else numbers, self.low, self.high)

    def features(self, positions: Floats) -> Floats:
        """Return points x features. Choices become indicators, so that any two are equally far apart."""
        if self.choices:
            return np.where(self.numbers(positions)[:, None] == np.arange(len(self.choices)), 0.5, 0.0)
        return self.positions(self.numbers(positions))[:, None]

    def value(self, position: float) -> Any:
        number = self.numbers(np.array(position)).item()
        if not self.whole:
            # Round to five digits, so that machines with different rounding errors propose the same trial.
            digits = 4 - math.floor(math.log10(min(abs(number) or 1, self.high - self.low)))
            return min(max(round(number, digits), self.low), self.high)
        return self.choices[int(number)] if self.choices else min(max(int(number), self.low), self.high)

    def _ends(self) -> tuple[float, float]:
        start, end = self.low - self.whole / 2, self.high + self.whole / 2
        return (math.log(start), math.log(end)) if self.log else (start, end)


class HordSampler(BaseSampler):
    """An Optuna sampler for a fixed space and number of trials. It avoids running trials, so it suits batches."""

    def __init__(self, space: Mapping[str, BaseDistribution], trials: int, seed: int) -> None:
        self._space = dict(space)
        self._axes = [_Axis.of(distribution) for distribution in space.values()]
        self._trials, self._seed = trials, seed
        starts = min(max(2 * (len(space) + 1), 8), math.ceil(trials / 2))
        self._initial_points = _latin_hypercube(np.random.default_rng(seed), starts, len(space))

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        return self._space

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        earlier = [other for other in study.get_trials(deepcopy=False) if other.number < trial.number]
        numbers = np.array(
            [[self._space[name].to_internal_repr(other.params[name]) for other in earlier] for name in self._space]
        )
        points = np.column_stack([axis.positions(row) for axis, row in zip(self._axes, numbers, strict=True)])
        sign = -1 if study.direction == StudyDirection.MAXIMIZE else 1
        point = self._propose(points, np.array([_loss(other, sign) for other in earlier]))
        return {name: axis.value(at) for name, axis, at in zip(self._space, self._axes, point, strict=True)}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        raise ValueError(f'"{param_name}" is not in the space that the sampler was made with')

    def _propose(self, points: Floats, losses: Floats) -> Floats:
        """Return the next point, given the earlier `points`. The loss of a trial that is still running is NaN."""
        number, dimensions = points.shape
        rng = np.random.default_rng([self._seed, number])
        anywhere = rng.random((_CANDIDATES_PER_DIMENSION * dimensions, dimensions))
        guided = number >= len(self._initial_points) and np.isfinite(losses).sum() > 1
        nearby = (
            self._perturbed(rng, points, losses, len(anywhere)) if guided else self._initial_points[number : number + 1]
        )
        tried = self._features(points)
        for candidates in (nearby, anywhere):
            features = self._features(candidates)
            distances = cdist(features, tried).min(axis=1, initial=dimensions)
            if (new := distances > _SAME_POINT).any():
                break
        else:
            return np.asarray(anywhere[0])
        merit = _unit_scale(-distances[new])
        if guided:
            weight, finished = _SURROGATE_WEIGHTS[number % len(_SURROGATE_WEIGHTS)], ~np.isnan(losses)
            expected = _surrogate(tried[finished], losses[finished], features[new])
            merit = weight * _unit_scale(expected) + (1 - weight) * merit
        return np.asarray(candidates[new][merit.argmin()])

    def _perturbed(self, rng: np.random.Generator, points: Floats, losses: Floats, count: int) -> Floats:
        """Return copies of the best point with some coordinates moved: at least one, and fewer in later trials."""
        number, dimensions = points.shape
        starts = len(self._initial_points)
        spent = math.log(number - starts + 1) / math.log(max(self._trials - starts, 2))
        moved = rng.random((count, dimensions)) < min(20 / dimensions, 1) * (1 - spent)
        moved[np.arange(count), rng.integers(dimensions, size=count)] |= ~moved.any(axis=1)
        steps = np.maximum(_step(losses, starts, max(dimensions, 5)), [axis.cell for axis in self._axes])
        best = points[np.nanargmin(losses)]
        shifted = np.clip(best + steps * rng.standard_normal(moved.shape), 0, 1)
        unordered = [bool(axis.choices) for axis in self._axes]
        return np.where(moved, np.where(unordered, rng.random(moved.shape), shifted), best)

    def _features(self, points: Floats) -> Floats:
        return np.hstack([axis.features(column) for axis, column in zip(self._axes, points.T, strict=True)])


def _loss(trial: FrozenTrial, sign: int) -> float:
    if trial.state == TrialState.COMPLETE and trial.value is not None:
        return sign * trial.value
    return math.inf if trial.state.is_finished() else math.nan


def _latin_hypercube(rng: np.random.Generator, count: int, dimensions: int) -> Floats:
    strata = rng.permuted(np.tile(np.arange(count)[:, None], dimensions), axis=0)
    return np.asarray((strata + rng.random(strata.shape)) / count)


def _step(losses: Floats, starts: int, patience: int) -> float:
    """Return the step size. It doubles after three improvements in a row, and halves after `patience` without one."""
    step, streak = _WIDEST_STEP, 0
    for loss, best in zip(losses[starts:], np.fmin.accumulate(losses)[starts - 1 : -1], strict=True):
        if not np.isnan(loss):
            streak = max(streak, 0) + 1 if loss < best else min(streak, 0) - 1
        if streak in (3, -patience):
            step, streak = min(max(step * (2 if streak > 0 else 0.5), _NARROWEST_STEP), _WIDEST_STEP), 0
    return step


def _surrogate(tried: Floats, losses: Floats, candidates: Floats) -> Floats:
    """Estimate each candidate's loss by cubic radial basis interpolation with a linear tail."""
    # Losses are capped at their median. Otherwise one diverged trial would make the whole surface oscillate.
    losses = _unit_scale(np.minimum(losses, np.median(losses[np.isfinite(losses)])))
    # The linear tail needs points that span their space, which indicators and early trials do not.
    centre = tried.mean(axis=0)
    _, lengths, directions = np.linalg.svd(tried - centre, full_matrices=False)
    basis = directions[lengths > 1e-6].T
    if not basis.size:
        return np.zeros(len(candidates))
    surface = RBFInterpolator((tried - centre) @ basis, losses, kernel="cubic", degree=1, smoothing=1e-8)
    return np.asarray(surface((candidates - centre) @ basis), np.float64)


def _unit_scale(values: Floats) -> Floats:
    return np.asarray((values - values.min()) / (np.ptp(values) or 1))
