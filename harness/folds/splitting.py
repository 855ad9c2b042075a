"""The outer folds of a benchmark, with their inner splits."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ..cohort.sample import Sample
from ..interface.arrays import Mask
from ..interface.digests import digest
from ..interface.limits import check_memory
from ..interface.splits import OuterFold, Split, SplitSummary
from ..spec.keys import SplitKeys
from .fold import Fold
from .given import by_cohort, by_labels
from .inner import with_inner_splits, with_new_inner_folds
from .plugin_folds import checked_repeats, checked_summary
from .subjects import GroupedSubjects

_MASKS_PER_FOLD = 3


@dataclass(frozen=True)
class Folds:
    """All folds of a benchmark in order of repeat and number, with what the split says about them."""

    design: str
    description: str
    all: tuple[Fold, ...]
    stratified_by: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def first_repeat(self) -> tuple[Fold, ...]:
        return tuple(fold for fold in self.all if fold.repeat == 0)

    @property
    def fingerprint(self) -> str:
        return digest(*(fold.roles for fold in self.all))


class Splitter:
    """Makes folds, which depend only on the seed, the subjects, their groups, `split` and the matched columns."""

    def __init__(self, sample: Sample, keys: SplitKeys, plugin: Split | None, seed: int) -> None:
        """`plugin` is None where a column, a file or a second cohort gives the split."""
        self.sample, self.subjects = sample, GroupedSubjects(sample, keys.match, seed)
        self._keys, self._plugin = keys, plugin

    @cached_property
    def summary(self) -> SplitSummary:
        """It is known before any fold is made. For a given split, it has only an upper bound on the folds."""
        if self._plugin:
            return checked_summary(self._plugin, self.subjects)
        given = self.sample.given_split
        return SplitSummary("", 1 if given is None else len(given.levels[0]))

    def folds(self) -> Folds:
        sample, summary = self.sample, self.summary
        needed = len(sample) * summary.folds * (summary.repeats + _MASKS_PER_FOLD)
        check_memory(needed, f"keeping {summary.folds:,} folds", "Use fewer folds")
        if self._plugin:
            made = self._with_inner_splits(checked_repeats(self._plugin, summary, self.subjects, sample))
            return Folds(self._plugin.design, summary.description, made, summary.stratified_by, summary.notes)
        if (column := sample.given_split) is None:
            design, description, given = by_cohort(sample)
        else:
            source = f'the column "{column.name}"' if self._keys.column else "a file"
            design, description, given = by_labels(sample, column, source)
        return Folds(design, description, self._with_inner_splits([given]))

    def without_test(self, training: Mask) -> Fold:
        """A fold that only trains, for a model to save."""
        return with_new_inner_folds(self.subjects, training)

    def _with_inner_splits(self, repeats: Iterable[list[OuterFold]]) -> tuple[Fold, ...]:
        return tuple(fold for repeat in repeats for fold in with_inner_splits(self.subjects, repeat))
