"""What metric and comparator plugins receive and return."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from .arrays import Floats
from .descriptions import Description
from .models import Kind

CORE_DESIGNS = "folds", "holdout", "grouped-holdout", "seeded-holdout"
Scheme = Literal["folds", "bootstrap", "jackknife", "plugin", "none"]


@dataclass(frozen=True, eq=False)
class Scored:
    """One target's test subjects in one fold. Classes are coded 0, 1, ... in sorted order.

    For a `batched` metric, each array may have further leading axes.

    Attributes:
        observed: The true values or classes, [subjects].
        predicted: The predicted values or classes, [subjects].
        scores: [classes, subjects], where each row rises with its class. It has no rows for a continuous target.
        weights: How often each subject counts, [subjects]. They are all ones, unless the metric is `batched`.
    """

    observed: Floats
    predicted: Floats
    scores: Floats
    weights: Floats


@dataclass(frozen=True)
class Metric:
    """A way to score the predictions in one test fold.

    Attributes:
        score: A function from `Scored` to a number.
        kind: The targets that it takes, "continuous" or "class".
        higher_is_better: Whether a higher score is a better one.
        unitless: Whether it can be averaged over targets.
        needs_spread: Whether it has no meaning in a fold with under four subjects, or with one observed value.
        bounds: Its least and greatest possible values.
        relative: Whether to report 1 - `score` / the `score` of predicting each fold's training mean, both averaged
            over folds.
        batched: Whether `score` honours `weights`, and broadcasts over leading axes. Subjects are the last axis.
        default: Its place among the metrics of a benchmark that names none. With None, it must be named.
        chance: The best score that predictions without information can expect. Edge patterns are drawn only for a
            score beyond it.
        needs_short_tails: Whether the few largest values of a long-tailed target decide it. It has no interval on
            such a target.
        best_at_zero: Whether it is a signed error. Models are then ranked and tuned by its size, and not tested by it.
        of_positive_class: Whether it is a share that refers to the last of a target's classes. A fold without that
            class is left out, and the leaderboard names the class. Only a holdout gives it intervals and tests.
        description: What it is, for the methods section. Without one, the methods give its name.

    Example:
        harness.Metric(lambda fold: np.median(abs(fold.predicted - fold.observed)), higher_is_better=False)
    """

    score: Callable[[Scored], float | Floats]
    kind: Kind = "continuous"
    higher_is_better: bool = True
    unitless: bool = False
    needs_spread: bool = False
    bounds: tuple[float, float] = (-math.inf, math.inf)
    relative: bool = False
    batched: bool = False
    default: int | None = None
    chance: float | None = None
    needs_short_tails: bool = False
    best_at_zero: bool = False
    of_positive_class: bool = False
    description: Description | None = None


class Variance(NamedTuple):
    """One source of an estimate's error."""

    value: float
    degrees: float


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score, or a difference between two, with the replicates that show its uncertainty.

    Attributes:
        value: The score or the difference.
        replicates: [replicates]: one for each fold of each repeat, for each bootstrap sample, or for each group that
            is left out. A replicate is NaN where the metric has no meaning.
        scheme: What the replicates are: "folds" of K-fold cross-validation, folds of a "plugin" design, "bootstrap"
            samples, a "jackknife", or "none" where there can be no interval.
        units: The number of folds scored in one repeat, or the number of groups in a holdout.
        added: Variances that the replicates do not show: that between seeds, and an allowance for a rare class.
        most_degrees: A limit on the degrees of freedom, where a few subjects or groups make up most of the variance.
        repeats: The number of repeats of the folds. It is 1 in a holdout.
        groups: In a plugin's design, how many groups of equal size the tested subjects count as. It is the squared
            sum of the groups' sizes, over the sum of their squares. In the other designs it is NaN.
        interval_method: In a plugin's design, what makes `interval()`. It is None where no comparator offers one.
    """

    value: float
    replicates: Floats
    scheme: Scheme
    units: float
    added: tuple[Variance, ...] = ()
    most_degrees: float = math.inf
    repeats: int = 1
    groups: float = math.nan
    interval_method: "IntervalMethod | None" = None

    @property
    def added_variance(self) -> float:
        """The sum of the variances in `added`."""
        return sum(part.value for part in self.added)

    @property
    def by_fold(self) -> Floats:
        """The replicates as [repeats, folds], in any design but a holdout."""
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
        """It includes the `added` variances. It is NaN in a plugin's design, and with too few folds or groups."""
        return math.sqrt(sum(part.value for part in (self._resampled, *self.added)))

    @cached_property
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
        """The ends of the 95% interval, by `interval_method` or else by t. They are NaN where there is none."""
        from scipy.special import stdtrit

        if self.interval_method:
            return self.interval_method.interval(replace(self, interval_method=None)) or (math.nan, math.nan)
        half = float(stdtrit(self.degrees, 0.975)) * self.standard_error
        return self.value - half, self.value + half


@dataclass(frozen=True)
class IntervalMethod:
    """How the intervals of scores and differences are made in a plugin's design.

    Attributes:
        interval: A function from an `Estimate` to the low and high ends of its 95% interval, or to None where it has
            none. The core cuts the ends to the metric's range.
        description: Words that complete "The 95% intervals ...".
        needs: Words that complete "That needs at least ...", for the leaderboard to say where there is no interval.
    """

    interval: Callable[[Estimate], tuple[float, float] | None]
    description: str
    needs: str = "two folds with a score, and enough subjects for this design"


@dataclass(frozen=True, eq=False)
class Contrast:
    """A model against the baseline, on one target and metric. In a pair, the model ranked lower is the baseline.

    Attributes:
        metric: The metric's name.
        difference: Model minus baseline, paired by fold or by resample.
        subjects: The model's and the baseline's test subjects, for one target of a holdout where each was trained
            once. Otherwise it is None.
        long_tailed: Whether the target's observed values have a much longer tail than a normal distribution.
        scores: The model's and the baseline's own scores. The core always gives them.
        margin: The largest difference that does not matter, where the benchmark gives one for this metric.
    """

    metric: str
    difference: Estimate
    subjects: tuple[Scored, Scored] | None
    long_tailed: bool = False
    scores: tuple[Estimate, Estimate] | None = None
    margin: float | None = None


@dataclass(frozen=True)
class Evidence:
    """The result of a comparator's test.

    Attributes:
        statistic: The test's statistic, with the sign of model minus baseline.
        p: The two-sided p for no difference. A small one says that the models differ. With None, the next valid
            comparator tests that.
        p_equivalent: The p for a difference as large as `Contrast.margin`, or larger. A small one says that the models
            are equivalent. Where none gives it before or with `p`, the core makes two one-sided tests.
    """

    statistic: float
    p: float | None = None
    p_equivalent: float | None = None


@dataclass(frozen=True)
class Comparator:
    """A statistical test of a model against the baseline.

    Attributes:
        test: A function from a `Contrast` to `Evidence`. Where it returns None, the next valid comparator is tried.
        designs: The designs that it is valid for: "folds", "holdout", "grouped-holdout", "seeded-holdout", or the
            `design` of a split plugin. A holdout is grouped where some of its test subjects share a group, and seeded
            where either model was trained under several seeds. Any other name is a fault.
        metrics: The names of the metrics that it is valid for. None stands for any metric, and for `(mean)`.
        preference: The highest among the valid ones is used, after those that the benchmark names. Built-in ones have
            1 or 2, so installing yours does not replace them.
        intervals: How to make intervals in a plugin's design. The first valid comparator that has one makes them.
            The core makes those of its own four designs.
        description: What it is, for the methods section.

    Example:
        def signs(contrast):
            model, baseline = (abs(each.predicted - each.observed) for each in contrast.subjects)
            higher, lower = int((model > baseline).sum()), int((model < baseline).sum())
            return harness.Evidence(higher - lower, scipy.stats.binomtest(higher, higher + lower).pvalue)

        harness.Comparator(signs, designs=("holdout",), metrics=("mae",))
    """

    test: Callable[[Contrast], Evidence | None]
    designs: tuple[str, ...]
    metrics: tuple[str, ...] | None = None
    preference: int = 0
    intervals: IntervalMethod | None = None
    description: Description | None = None

    def is_valid(self, design: str, metric: str, *, mean: bool = False) -> bool:
        """Whether it may be used in this `design` for this `metric`, on one target or on the `mean` over targets."""
        return design in self.designs and (self.metrics is None or (metric in self.metrics and not mean))
