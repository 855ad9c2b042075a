"""Which rows of the phenotypes belong to which connectome."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..interface.arrays import Indices
from ..interface.faults import InputError, listing
from ..interface.identifiers import match_subjects, subject_key


def row_owners(subjects: Sequence[str], rows: Sequence[str]) -> Indices:
    """For each row, the position of its subject, or -1. A subject may have several rows."""
    if repeated := [name for name, count in Counter(subjects).items() if count > 1]:
        raise InputError(f"subject {listing(repeated)} has more than one connectome. Keep one.")
    table = list(dict.fromkeys(rows))
    found = match_subjects(subjects, table)
    if table and (found < 0).all():
        raise InputError(
            f"no subject has both a connectome ({listing(subjects, 3)}) and phenotypes ({listing(table, 3)}). "
            "Check which column holds the identifiers."
        )
    unclaimed = {subject_key(table[row]) for row in np.setdiff1d(np.arange(len(table)), found).tolist()}
    if unsure := [subjects[at] for at in np.flatnonzero(found < 0).tolist() if subject_key(subjects[at]) in unclaimed]:
        raise InputError(
            f"subject {listing(unsure)} could be any of several rows of phenotypes, which differ in leading zeros, "
            "punctuation or letter case. Keep one row, or spell it as the connectome does."
        )
    shared = (found >= 0) & (np.bincount(found + 1)[found + 1] > 1)
    if shared.any():
        whose = listing(subjects[at] for at in np.flatnonzero(shared).tolist())
        raise InputError(
            f"the connectomes of {whose} match the same row of phenotypes, so one person would count twice. Keep one "
            "connectome, or give each its own row."
        )
    owners = {table[row]: subject for subject, row in enumerate(found.tolist()) if row >= 0}
    return np.array([owners.get(name, -1) for name in rows], np.intp)


def respelled(names: Sequence[str], table: Sequence[str]) -> list[str]:
    """Each name as the table spells it, so that results join to the table. Two names never become one."""
    distinct, table = list(dict.fromkeys(names)), list(dict.fromkeys(table))
    found = match_subjects(distinct, table).tolist()
    counts = Counter(found)
    spelled = {name: table[at] for name, at in zip(distinct, found, strict=True) if at >= 0 and counts[at] == 1}
    return [spelled.get(name, name) for name in names]
