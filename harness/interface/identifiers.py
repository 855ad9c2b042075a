"""Subject identifiers, which are text that different tools spell differently."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .arrays import Indices

_NUMBER = re.compile(r"0*(\d+)(?:[.,]0+)?")
_WHOLE = re.compile(r"(\d+)[.,]0+")
_JOINER = re.compile(r"(?<=[a-z])[-_](?=[a-z\d])|(?<=\d)[-_](?=[a-z])")
"""What BIDS drops from an identifier. Between digits it stays, since 1_12 and 11_2 are two subjects."""


def subject_key(identifier: str) -> str:
    """What `sub-0050003`, `0050003`, `50003` and `50003.0` have in common, or `NDAR_X` and BIDS's `sub-NDARX`."""
    bare = plain_spelling(identifier)
    return bare if bare.isalnum() else "_ses-".join(_JOINER.sub("", part) for part in bare.split("_ses-"))


def plain_spelling(identifier: str) -> str:
    """In lower case, without `sub-`, and without the zeros around a number. Subjects are sorted by it."""
    bare = identifier.strip().casefold().removeprefix("sub-")
    if "_ses-" in bare:
        return "_ses-".join(map(plain_spelling, bare.split("_ses-")))
    number = _NUMBER.fullmatch(bare)
    return number[1] if number else bare


def may_identify(labels: int, subjects: int) -> bool:
    """Whether a column with this many distinct labels may name people or families, who have few rows each."""
    return labels > max(2, subjects / 10)


def match_subjects(wanted: Sequence[str], available: Sequence[str]) -> Indices:
    """The position in `available` of each wanted subject, or -1.

    Spellings are merged by `subject_key`, except where that would merge two distinct entries of `available`, such
    as `01` and `001`. Those match as written, with or without `sub-` and `.0`.
    """
    as_written = {undecorated(identifier): position for position, identifier in enumerate(available)}
    found = np.fromiter((as_written.get(undecorated(name), -1) for name in wanted), np.intp, len(wanted))
    if others := np.flatnonzero(found < 0).tolist():
        keys = list(map(subject_key, as_written))
        spellings = Counter(keys)
        merged = {key: position for key, position in zip(keys, as_written.values(), strict=True) if spellings[key] == 1}
        found[others] = [merged.get(subject_key(wanted[position]), -1) for position in others]
    return found


def undecorated(identifier: str) -> str:
    """Without BIDS's `sub-` and a spreadsheet's `.0`, which never tell two people apart."""
    bare = identifier.strip().removeprefix("sub-")
    return whole[1] if bare.endswith("0") and (whole := _WHOLE.fullmatch(bare)) else bare


def in_natural_order(identifier: str) -> tuple[int, str, str]:
    """A key for sorting, which puts 2 before 10 however either is spelled."""
    key = plain_spelling(identifier)
    return len(key), key, identifier
