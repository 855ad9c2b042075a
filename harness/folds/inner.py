"""Gives outer folds their inner splits. No test subject's target is looked at."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..interface.arrays import Indices, Mask
from ..interface.splits import OuterFold, SplitSubjects
from .fold import TEST, TRAIN, UNUSED, Fold

INNER_FOLDS = 5
_REUSED_FOLDS = range(5, 21)
_FEWEST_IN_REUSED_FOLD = 10


def with_inner_splits(subjects: SplitSubjects, repeat: Sequence[OuterFold]) -> Iterator[Fold]:
    """The folds of one repeat. The inner splits are the validation set, or the other test folds, or new folds."""
    tested_in = np.full(subjects.count, len(repeat))
    for fold in repeat:
        tested_in[fold.test] = fold.number
    sizes = np.bincount(tested_in, minlength=len(repeat) + 1)
    for fold in repeat:
        roles = np.select([fold.test, fold.train], [TEST, TRAIN], UNUSED).astype(np.int8)
        if fold.validation is not None and fold.validation.any():
            roles[fold.validation] = 0
            yield Fold(fold.repeat, fold.number, roles, validated=True)
        elif len(others := _reusable_folds(fold, tested_in, sizes)):
            # Counted on from the test fold, so that a model that uses one inner split uses another in each fold.
            for split, number in enumerate(np.roll(others, -np.searchsorted(others, fold.number))):
                roles[tested_in == number] = split
            yield Fold(fold.repeat, fold.number, roles, reuses_folds=True)
        else:
            yield with_new_inner_folds(subjects, fold.train, fold.test, fold.repeat, fold.number)


def with_new_inner_folds(
    subjects: SplitSubjects, training: Mask, test: Mask | bool = False, repeat: int = 0, number: int = 0
) -> Fold:
    """Five inner folds of whole groups, or one per group where there are fewer."""
    roles = np.where(test, TEST, np.full(len(training), UNUSED)).astype(np.int8)
    if count := min(INNER_FOLDS, len(np.unique(subjects.groups[training]))):
        roles[training] = subjects.deal(count, "inner", repeat, number, among=training)[training]
    return Fold(repeat, number, roles)


def _reusable_folds(fold: OuterFold, tested_in: Indices, sizes: Indices) -> Indices:
    """The test folds that make up exactly this fold's training set, where their number and sizes suit inner folds.

    The last entry of `sizes` counts the subjects whom no fold of the repeat tests.
    """
    trained = np.bincount(tested_in[fold.train], minlength=len(sizes))
    others = np.flatnonzero(trained)
    exact = not trained[-1] and (trained[others] == sizes[others]).all()
    suitable = len(others) + 1 in _REUSED_FOLDS and sizes[[*others, fold.number]].min() >= _FEWEST_IN_REUSED_FOLD
    return others if exact and suitable else others[:0]
