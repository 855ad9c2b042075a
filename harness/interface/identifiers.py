"""Subject identifiers. They are text, and different tools spell the same identifier differently."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from .arrays import Indices

_NUMBER = re.compile(r"0*(\d+)(?:[.,]0+)?")
_WHOLE = re.compile(r"(\d+)[.,]0+")
_JOINER = re.compile(r"(?<=[a-z])[-_](?=[a-z\d])|(?<=\d)[-_](?=[a-z])")
"""The separators that BIDS removes from an identifier. One between digits stays: 1_12 and 11_2 are two subjects."""


def subject_key(identifier: str) -> str:
    """Return a form of `identifier` that is the same for all its usual spellings.

    Example:
        >>> import harness
        >>> {harness.subject_key(one) for one in ("sub-0050003", "0050003", "50003", "50003.0")}
        {'50003'}
        >>> harness.subject_key("NDAR_X") == harness.subject_key("sub-NDARX")
        True
    """
    bare = plain_spelling(identifier)
    return bare if bare.isalnum() else "_ses-".join(_JOINER.sub("", part) for part in bare.split("_ses-"))


def plain_spelling(identifier: str) -> str:
    """Return the identifier in lower case, without `sub-`, leading zeros or `.0`. Subjects are sorted by this."""
    bare = identifier.strip().casefold().removeprefix("sub-")
    if "_ses-" in bare:
        return "_ses-".join(map(plain_spelling, bare.split("_ses-")))
    number = _NUMBER.fullmatch(bare)
    return number[1] if number else bare


def may_identify(labels: int, subjects: int) -> bool:
    """Whether a column has so many distinct labels that they may identify people or families."""
    return labels > max(2, subjects / 10)


def match_subjects(wanted: Sequence[str], available: Sequence[str]) -> Indices:
    """Return the position in `available` of each identifier in `wanted`, or -1 if it is absent.

    Two spellings match if they have the same `subject_key`. But if `available` has several identifiers with one key,
    such as `01` and `001`, those match only as they are written, with or without `sub-` and `.0`.
    """
    as_written = {without_affixes(identifier): position for position, identifier in enumerate(available)}
    found = np.fromiter((as_written.get(without_affixes(name), -1) for name in wanted), np.intp, len(wanted))
    if others := np.flatnonzero(found < 0).tolist():
        keys = list(map(subject_key, as_written))
        spellings = Counter(keys)
        merged = {key: position for key, position in zip(keys, as_written.values(), strict=True) if spellings[key] == 1}
        found[others] = [merged.get(subject_key(wanted[position]), -1) for position in others]
    return found


def without_affixes(identifier: str) -> str:
    """Remove BIDS's `sub-` and a spreadsheet's `.0`, which never distinguish two people."""
    bare = identifier.strip().removeprefix("sub-")
    return whole[1] if bare.endswith("0") and (whole := _WHOLE.fullmatch(bare)) else bare


def in_natural_order(identifier: str) -> tuple[int, str, str]:
    """Return a sorting key that puts 2 before 10, however they are spelled."""
    key = plain_spelling(identifier)
    return len(key), key, identifier
