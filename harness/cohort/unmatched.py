"""Identifiers in a benchmark's own files that match no subject."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, combinations

from ..interface.identifiers import plain_spelling, subject_key
from .columns import label_of
from .loading import LoadedView

_DIGITS = re.compile(r"\d+")
_MAX_PIECES = 30


def known_subjects(datasets: Sequence[LoadedView]) -> dict[str, str]:
    """By `subject_key`, everyone who has a connectome or phenotypes, or has withdrawn."""
    names = (
        (*one.cohort.withdrawn, *one.cohort.spellings, *one.cohort.phenotypes.index, *one.persons, *one.subjects)
        for one in datasets
    )
    return {subject_key(name): name for name in map(label_of, chain(*names))}


def misspelt(unmatched: Sequence[str], known: Mapping[str, str]) -> dict[str, str]:
    """Strangers whose form no subject has, and who hold a subject's letters and numbers, or its number alone."""
    forms = {_DIGITS.sub("0", key) for key in known} if unmatched else set()
    odd = [name for name in unmatched if _DIGITS.sub("0", subject_key(name)) not in forms]
    if not odd:
        return {}
    subjects = {_pieces(name): name for name in known.values()}
    numbers: dict[tuple[str, ...], str] = {
        pieces[1:]: name for pieces, name in subjects.items() if len(pieces) == 2 and pieces[1].isdigit()
    }
    found = {}
    for name in odd:
        pieces = _pieces(name)[:_MAX_PIECES]
        runs = sorted((pieces[start:end] for start, end in combinations(range(len(pieces) + 1), 2)), key=len)
        if meant := next((subjects[run] for run in reversed(runs) if run in subjects), numbers.get(pieces)):
            found[name] = meant
    return found


def _pieces(name: str) -> tuple[str, ...]:
    """The runs of letters, and the numbers without leading zeros."""
    return tuple(map(subject_key, re.findall(r"\d+|[^\W\d_]+", plain_spelling(name))))
