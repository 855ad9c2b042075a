"""A benchmark, checked and ready to run."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..cohort.sample import Sample
from ..fits.benchmark_model import BenchmarkModel
from ..folds.fold import Fold
from ..folds.inner import with_new_inner_folds
from ..folds.nested import nested_folds
from ..folds.splitting import Folds
from ..interface.faults import listing
from ..interface.limits import FEWEST_PATTERN_PERMUTATIONS
from ..interface.metrics import Metric
from ..interface.splits import SplitSubjects
from ..spec.keys import Benchmark
from .exposure import exposing_input, exposing_targets

_PERMUTED_VALUES_PER_FIT = 2_000_000
# The default numbers of permutations for patterns. More tests need no more of them, since their nulls are pooled.
_IN_SMALL_STUDY, _IN_LARGE_STUDY, _AS_REFITS = 999, 199, 99
_SMALL_STUDY = 10_000
"""Subjects times targets."""


@dataclass(frozen=True, eq=False)
class BenchmarkPlan:
    name: str
    table: Benchmark
    sample: Sample
    subjects: SplitSubjects
    """For making further inner splits."""
    folds: Folds
    metrics: Mapping[str, Metric]
    models: tuple[BenchmarkModel, ...]
    sizes: Mapping[int, tuple[Fold, ...]]
    everyone: Fold | None
    """For saved models."""

    def permutations(self, model: BenchmarkModel) -> list[range]:
        """Those that each fit takes at once."""
        return self._in_batches(model, range(1, self._permutation_count(model) + 1))

    def pattern_permutations(self, model: BenchmarkModel) -> int:
        """How many its patterns are tested against."""
        if model.name not in self.table.explain:
            return 0
        if self.table.pattern_permutations is not None:
            return self.table.pattern_permutations
        as_columns = _IN_SMALL_STUDY if len(self.sample) * len(model.columns) <= _SMALL_STUDY else _IN_LARGE_STUDY
        if asked := self._permutation_count(model):
            return max(asked, FEWEST_PATTERN_PERMUTATIONS)
        return as_columns if _takes_columns(model) else _AS_REFITS

    def pattern_batches(self, model: BenchmarkModel) -> list[range]:
        """The permutations that each fit takes at once, from permutation 0, which is the true targets."""
        count = self.pattern_permutations(model)
        return self._in_batches(model, range(count + 1)) if count else []

    def pattern_fold(self, model: BenchmarkModel) -> Fold:
        """The one fit in which patterns are tested: on all who train in any fold, unless it needs a test set."""
        return self.folds.all[0] if len(self.folds.all) == 1 or model.config.traits.transductive else self._all_trained

    @cached_property
    def _all_trained(self) -> Fold:
        return with_new_inner_folds(self.subjects, np.any([fold.training for fold in self.folds.all], axis=0))

    def _permutation_count(self, model: BenchmarkModel) -> int:
        asked = self.table.permutations
        return 0 if asked is None or (asked.models and model.name not in asked.models) else asked.count

    def _in_batches(self, model: BenchmarkModel, numbers: range) -> list[range]:
        values = len(self.sample) * max(1, len(model.columns))
        step = math.ceil(_PERMUTED_VALUES_PER_FIT / values) if _takes_columns(model) else 1
        return [numbers[start : start + step] for start in range(0, len(numbers), step)]

    def is_deterministic(self, model: BenchmarkModel) -> bool:
        """As far as is known before any fit. A search draws its trials at random."""
        return model.config.traits.deterministic and not model.config.tuning

    def most_trainings(self, model: BenchmarkModel) -> int:
        """How often each fold is trained. Several folds already vary the seed."""
        return 1 if self.folds.design != "holdout" or self.is_deterministic(model) else self.table.seeds

    def saved_columns(self, model: BenchmarkModel) -> tuple[int, ...]:
        """The targets of its saved model."""
        if model.name not in self.table.save or self.exposing_input(model):
            return ()
        return tuple(column for column in model.columns if column not in self.exposing_targets)

    def withholding(self, model: BenchmarkModel, patterns: Sequence[str] = ()) -> Iterator[str]:
        """Why it is not saved for some targets, and why the `patterns` of these targets are not given."""
        why = "an outlier or a very small class would make it close to one subject’s data"
        if patterns:
            yield f"no edge pattern is given for {listing(patterns)}, since {why}"
        if model.name in self.table.save:
            if column := self.exposing_input(model):
                yield f'it is not saved, since in "{column}" {why}'
            elif left_out := sorted(self.exposing_targets.intersection(model.columns)):
                yield f"it is not saved for {listing(self.sample.targets[one].name for one in left_out)}, since {why}"

    def exposing_input(self, model: BenchmarkModel) -> str | None:
        found = (exposing_input(self.sample, one.codings, one.covariates) for one in model.with_all_members())
        return next(filter(None, found), None)

    @cached_property
    def exposing_targets(self) -> frozenset[int]:
        return exposing_targets(self.sample)

    def fit_count(self, model: BenchmarkModel) -> int:
        """The most that it may need."""
        folds = [*self.folds.all, *(fold for folds in self.sizes.values() for fold in folds)]
        trained = self.most_trainings(model) * sum(self._fits_in(fold, model, model.columns) for fold in folds)
        permutations = len(self.permutations(model))
        once = sum(self._fits_in(fold, model, model.columns) for fold in self.folds.first_repeat if permutations)
        saved = self._fits_in(self.everyone, model, self.saved_columns(model)) if self.everyone else 0
        return trained + permutations * once + saved + self.pattern_fit_count(model)

    def pattern_fit_count(self, model: BenchmarkModel) -> int:
        """Those of its fits that draw the null of its patterns."""
        batches = len(self.pattern_batches(model))
        return batches and batches * self._fits_in(self.pattern_fold(model), model, model.columns)

    def _fits_in(self, fold: Fold, model: BenchmarkModel, columns: tuple[int, ...]) -> int:
        """For these targets in one fold, with those of the model's search and members."""
        tuning, batches = model.config.tuning, model.batches_of(columns)
        count = 1 + (tuning.trials * min(tuning.inner, fold.inner_count) if tuning else 0)
        if model.members and batches:
            # The nested folds are alike in their number of inner splits, so the first stands for all.
            nested = nested_folds(fold, self.subjects)
            for member in model.members:
                count += self._fits_in(fold, member, batches[0]) + len(nested) * self._fits_in(
                    nested[0], member, batches[0]
                )
        return count * len(batches)


def _takes_columns(model: BenchmarkModel) -> bool:
    """Whether one fit can take many permutations, as further targets."""
    traits = model.config.traits
    return traits.independent and not traits.one_target and not model.config.tuning


def with_seeds(folds: Sequence[Fold], numbers: range) -> tuple[Fold, ...]:
    """A holdout once for each of these trainings, which `repeat` numbers and so seeds. Training 0 is the folds."""
    return tuple(replace(fold, repeat=number) if number else fold for number in numbers for fold in folds)
