"""The smaller training sets of a learning curve."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..interface.arrays import Indices
from ..interface.faults import InputError
from .fold import TEST, TRAIN, UNUSED, Fold
from .inner import with_new_inner_folds
from .subjects import GroupedSubjects


def check_sizes(sizes: Sequence[int], folds: Sequence[Fold]) -> None:
    most = min(int(fold.training.sum()) for fold in folds)
    if max(sizes) > most:
        raise InputError(f"{max(sizes):,} is more than a fold's {most:,} training and validation subjects. Lower it.")


def smaller_folds(subjects: GroupedSubjects, fold: Fold, sizes: Sequence[int]) -> dict[int, Fold]:
    """By size: the same test subjects, and nested training subjects, in whole groups and matched on the target.

    As in section 2.12 of He et al. (2020), a validation set stays whole from three times its size upward. Below
    that, a quarter of the subjects validate.
    """
    groups, name = subjects.groups, ("size", fold.repeat, fold.number)
    total, validation = int(fold.training.sum()), int((fold.training & ~fold.final).sum())
    smaller = sorted(size for size in sizes if size < total)
    held = {
        size: validation if size >= 3 * validation else max(size // 4, size - total + validation) for size in smaller
    }
    counts = {size: size - held[size] for size in smaller}
    for larger, size in zip(smaller[::-1], smaller[-2::-1], strict=False):
        # Just under three times the validation set, three quarters would be more than the next size trains on.
        counts[size] = min(counts[size], counts[larger])
    order = subjects.in_matched_order(max(counts.values(), default=0), *name, among=fold.final)
    most_held = max((size - counts[size] for size in smaller if held[size] < validation), default=0)
    validators = (
        subjects.in_matched_order(most_held, *name, "validation", among=fold.training & ~fold.final)
        if most_held
        else order[:0]
    )
    folds = dict.fromkeys(sizes, fold)
    for size in smaller:
        roles = np.where(fold.test, TEST, UNUSED).astype(np.int8)
        roles[_whole_groups(order, groups, counts[size])] = TRAIN
        if fold.validated:
            whole = held[size] == validation
            roles[fold.roles == 0 if whole else _whole_groups(validators, groups, size - counts[size])] = 0
            folds[size] = replace(fold, roles=roles)
        else:
            folds[size] = with_new_inner_folds(subjects, roles == TRAIN, fold.test, fold.repeat, fold.number)
    return folds


def _whole_groups(order: Indices, groups: Indices, count: int) -> Indices:
    head = order[:count]
    return head if count >= len(order) else head[groups[head] != groups[order[count]]]
