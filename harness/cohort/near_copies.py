"""What a benchmark does about copies: it refuses them, or keeps them on one side of every split."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..interface.arrays import Indices, Mask
from ..interface.faults import InputError, listing
from .copies import Copies
from .groups import link, straddlers

MAX_SEPARATED = 0.02
"""The share of a given split's test subjects who may have a near copy on its other side."""
_ALLOW = " To reproduce a published split, leak included, add allow_duplicates = true beside its `column` or `file`."


@dataclass(frozen=True, eq=False)
class Regrouped:
    groups: Indices
    duplicates: int
    """Subjects who share a connectome across groups, where that is allowed."""
    joined: int
    """Subjects whose groups were joined because they are near copies."""
    separated: int
    """Test subjects with a near copy in another part of a given split."""
    warnings: tuple[str, ...]


def regroup(
    subjects: Sequence[str], groups: Indices, copies: Copies, given: tuple[Indices, Mask] | None, *, allowed: bool
) -> Regrouped:
    """`given` has each subject's part in a split that we do not make, and who is tested in it."""
    duplicates = _across(copies.same, groups)
    if duplicates.any() and not allowed:
        raise InputError(
            "these subjects have the same connectome, to rounding, which could be both trained and tested on: "
            f"{_sets(subjects, copies.same, duplicates)}. Put the copies in a file for `exclude`, or in one group."
            + _ALLOW
            * (given is not None)
        )
    parts, tested = given or (np.zeros(len(groups), np.intp), np.zeros(len(groups), bool))
    within_parts = copies.near * (parts.max() + 1) + parts
    joined, apart = _across(within_parts, groups), _across(copies.near, parts) & _across(copies.near, groups)
    separated = apart & tested & ~duplicates
    warnings = [f"Near copies are kept in one group: {_sets(subjects, within_parts, joined)}."] if joined.any() else []
    if separated.any():
        sets = _sets(subjects, copies.near, apart)
        if separated.sum() > MAX_SEPARATED * tested.sum() and not allowed:
            raise InputError(
                f"{separated.sum():,} of the {tested.sum():,} test subjects have a near copy on the other side of the "
                f"split, as overlapping windows or one scan processed twice would: {sets}. Put each set in one part, "
                f"or all but one of it in a file for `exclude`.{_ALLOW}"
            )
        warnings.append(f"The split separates near copies: {sets}.")
    linked = link([groups, within_parts], len(groups))
    return Regrouped(linked, int(duplicates.sum()), int(joined.sum()), int(separated.sum()), tuple(warnings))


def _across(sets: Indices, parts: Indices) -> Mask:
    """Who is in a set that has members in several parts."""
    return np.isin(sets, straddlers(sets, parts))


def _sets(subjects: Sequence[str], sets: Indices, among: Mask) -> str:
    numbers = np.unique(sets[among])
    shown = (listing(subjects[row] for row in np.flatnonzero(sets == number).tolist()) for number in numbers[:5])
    return "; ".join(shown) + (f"; and {len(numbers) - 5:,} more sets" if len(numbers) > 5 else "")
