"""The folds in which a stack's members predict its training subjects."""

from dataclasses import replace

import numpy as np

from ..interface.splits import SplitSubjects
from .fold import TEST, UNUSED, Fold
from .inner import with_new_inner_folds

_FEWEST_INNER_SPLITS = 3


def nested_folds(fold: Fold, subjects: SplitSubjects) -> list[Fold]:
    """For each inner split, a fold that tests its validation subjects and has inner splits of its own.

    So no hyperparameter is chosen on the subjects who are predicted. The outer test subjects take no part.
    """
    return [_nested(fold, split, subjects) for split in range(fold.inner_count)]


def _nested(fold: Fold, split: int, subjects: SplitSubjects) -> Fold:
    tested, count = fold.roles == split, fold.inner_count
    if fold.validated or count <= _FEWEST_INNER_SPLITS:
        return with_new_inner_folds(subjects, fold.training & ~tested, tested, fold.repeat, fold.number)
    roles = np.select([tested, fold.training], [TEST, (fold.roles - split) % count - 1], UNUSED)
    return replace(fold, roles=roles.astype(np.int8))
