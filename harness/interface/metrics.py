"""What metric and comparator plugins receive and return."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from .arrays import Floats
from .models import Kind

CORE_DESIGNS = "folds", "holdout", "grouped-holdout", "seeded-holdout"
Scheme = Literal["folds", "bootstrap", "jackknife", "plugin", "none"]


@dataclass(frozen=True, eq=False)
class Scored:
    """One target's test subjects in one fold. Classes are coded 0, 1, ... in sorted order."""

    observed: Floats
    predicted: Floats
    scores: Floats
    """Classes x subjects, each row rising with its class. It has no rows for a continuous target."""
    weights: Floats
    """How often each subject counts. All ones, unless the metric is `batched`."""


@dataclass(frozen=True)
class Metric:
    score: Callable[[Scored], float | Floats]
    kind: Kind = "continuous"
    higher_is_better: bool = True
    unitless: bool = False
    """Whether it can be averaged over targets."""
    needs_spread: bool = False
    """Whether it has no meaning in a fold with under four subjects, or with one observed value."""
    bounds: tuple[float, float] = (-math.inf, math.inf)
    relative: bool = False
    """Report 1 - `score` / the `score` of predicting each fold's training mean, both averaged over folds."""
    batched: bool = False
    """Whether `score` honours `weights`, and broadcasts over leading axes. Subjects are the last axis."""
    default: int | None = None
    """Its place among the metrics of a benchmark that names none."""
    chance: float | None = None
    """The most that predictions without information can expect. Edge patterns are drawn only for a score beyond it."""
    needs_short_tails: bool = False
    """Whether the few largest values of a long-tailed target decide it. It has no interval on such a target."""


class Variance(NamedTuple):
    """One source of an estimate's error."""

    value: float
    degrees: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score, or a difference between two, with the replicates that show its uncertainty."""

    value: float
    replicates: Floats
    """One per fold and repeat, bootstrap sample or left-out group. NaN where the metric has no meaning."""
    scheme: Scheme
    units: float
    """The number of folds scored in one repeat, or of groups in a holdout."""
    added: tuple[Variance, ...] = ()
    """What the replicates do not show: the variance between seeds, and an allowance for a rare class."""
    most_degrees: float = math.inf
    """A limit on the degrees of freedom, where a few subjects or groups make up most of the variance."""
    repeats: int = 1
    groups: float = math.nan
    interval_method: "IntervalMethod | None" = None

    @property
    def by_fold(self) -> Floats:
        """The replicates as repeats x folds, in any design but a holdout."""
        return self.replicates.reshape(self.repeats, -1)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return replace(
            self,
            value=self.value - other.value,
            replicates=self.replicates - other.replicates,
            added=self.added + other.added,
        )

    @property
    def degrees(self) -> float:
        """Degrees of freedom, by Satterthwaite's (1946) formula where variance is added. Repeats add none."""
        resampled = self._resampled
        if not any(part.value for part in self.added):
            return resampled.degrees
        total = self.standard_error**2
        noise = sum((part.value / total) ** 2 / part.degrees for part in (resampled, *self.added) if part.degrees > 0)
        return min(1 / noise if noise else math.inf, self.most_degrees)

    @property
    def standard_error(self) -> float:
        return math.sqrt(sum(part.value for part in (self._resampled, *self.added)))

    @property
    def _resampled(self) -> Variance:
        """For folds, with Nadeau and Bengio's (2003) correction for overlapping training sets."""
        known, degrees = self.replicates[np.isfinite(self.replicates)], self.units - 1
        if len(known) < 2 or degrees < 1 or self.scheme == "plugin":
            return Variance(math.nan, degrees)
        factor = {
            "folds": 1 / self.units + 1 / degrees,
            "bootstrap": self.units / degrees,
            "jackknife": (len(known) - 1) ** 2 / len(known),
        }[self.scheme]
        return Variance(factor * float(known.var(ddof=1)), min(degrees, self.most_degrees))

    def interval(self) -> tuple[float, float]:
        """The 95% t interval; NaN where there are too few folds or groups."""
        from scipy.special import stdtrit

        if self.interval_method:
            return self.interval_method.interval(replace(self, interval_method=None)) or (math.nan, math.nan)
        half = float(stdtrit(self.degrees, 0.975)) * self.standard_error
        return self.value - half, self.value + half


@dataclass(frozen=True)
class IntervalMethod:
    interval: Callable[[Estimate], tuple[float, float] | None]
    description: str
    needs: str = "more subjects or folds"


@dataclass(frozen=True, eq=False)
class Contrast:
    """A model against the baseline, on one target and metric."""

    metric: str
    difference: Estimate
    """Model minus baseline, paired by fold or by resample."""
    subjects: tuple[Scored, Scored] | None
    """The model's and the baseline's test subjects, for one target of a holdout where each was trained once."""
    long_tailed: bool = False
    """Whether the target's observed values have a much longer tail than a normal distribution."""
    scores: tuple[Estimate, Estimate] | None = None


@dataclass(frozen=True)
class Evidence:
    statistic: float
    """With the sign of model minus baseline."""
    p: float
    """Two-sided."""


@dataclass(frozen=True)
class Comparator:
    test: Callable[[Contrast], Evidence | None]
    """Returns None where it is undefined, and the next valid comparator is tried."""
    designs: tuple[str, ...]
    """A holdout is grouped where some of its test subjects share a group, and seeded where either model was trained
    under several seeds."""
    metrics: tuple[str, ...] | None = None
    """None stands for any metric, and for `(mean)`."""
    preference: int = 0
    """The highest among the valid ones is used. Built-in ones are positive, so installing yours changes no result."""
    intervals: IntervalMethod | None = None

    def is_valid(self, design: str, metric: str, *, mean: bool = False) -> bool:
        """Whether it may be used in this design for this metric, on one target or on the `mean` over targets."""
        return design in self.designs and (self.metrics is None or (metric in self.metrics and not mean))
