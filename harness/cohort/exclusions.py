"""The files that a benchmark's `exclude` names."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, combinations
from pathlib import Path
from typing import NamedTuple

from ..interface.faults import InputError, listing
from ..interface.identifiers import subject_key
from ..tables.subjects import SubjectSheet, read_subject_sheet
from .columns import label_of
from .loading import Loaded

_FLAGS = {
    "0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n", "x", "pass", "fail", "ok", "good", "bad", "keep",
    "drop", "include", "exclude",
}  # fmt: skip
_VISITS = {"session", "session_id", "ses", "visit", "instance"}
_DIGITS = re.compile(r"\d+")
_MOST_PIECES = 30


class Excluded(NamedTuple):
    listed: list[str]
    strangers: list[str]
    """Those who are not in the dataset, as a list for a larger cohort has."""


def read_excluded(path: Path, datasets: Sequence[Loaded]) -> Excluded:
    if not path.is_file():
        raise InputError(f'no file "{path}". Paths are relative to the benchmarks file.')
    sheet = read_subject_sheet(path, datasets[0].encoding)
    names = ((*one.subjects, *one.persons, *one.cohort.phenotypes.index, *one.cohort.withdrawn) for one in datasets)
    known = {subject_key(name): name for name in map(label_of, chain(*names))}
    strangers = [name for name in sheet.subjects if subject_key(name) not in known]
    if strangers and len(strangers) == len(sheet.subjects):
        raise InputError(
            f"{path} lists {listing(strangers, 3)}, and nobody in the dataset, whose subjects are like "
            f"{listing(datasets[0].subjects[:2])}. Spell them alike, or leave the file out."
        )
    _check_means_everyone(path, sheet, datasets[0])
    if misspelt := _misspelt(strangers, known):
        raise InputError(
            f"{path} lists {listing(misspelt, 3)}, which is not how the dataset spells "
            f"{listing(misspelt.values(), 3)}. Spell them alike, or remove those lines."
        )
    return Excluded(sheet.subjects, strangers)


def _misspelt(strangers: Sequence[str], known: Mapping[str, str]) -> dict[str, str]:
    """Strangers whose form no subject has, and who hold a subject's letters and numbers, or its number alone."""
    forms = {_DIGITS.sub("0", key) for key in known} if strangers else set()
    odd = [name for name in strangers if _DIGITS.sub("0", subject_key(name)) not in forms]
    if not odd:
        return {}
    subjects = {_pieces(key): name for key, name in known.items()}
    numbers: dict[tuple[str, ...], str] = {
        pieces[1:]: name for pieces, name in subjects.items() if len(pieces) == 2 and pieces[1].isdigit()
    }
    found = {}
    for name in odd:
        pieces = _pieces(subject_key(name))[:_MOST_PIECES]
        runs = sorted((pieces[start:end] for start, end in combinations(range(len(pieces) + 1), 2)), key=len)
        if meant := next((subjects[run] for run in reversed(runs) if run in subjects), numbers.get(pieces)):
            found[name] = meant
    return found


def _pieces(key: str) -> tuple[str, ...]:
    """The runs of letters, and the numbers without leading zeros."""
    return tuple(map(subject_key, re.findall(r"\d+|[^\W\d_]+", key)))


def _check_means_everyone(path: Path, sheet: SubjectSheet, dataset: Loaded) -> None:
    """A sheet from quality control marks some of its rows, or some of a person's visits."""
    for name, cells in sheet.beside:
        if name.casefold() in _VISITS and dataset.cohort.persons is not None:
            raise InputError(
                f'{path} has the column "{name}", and would exclude every scan of those people. List scans as '
                f'"{dataset.subjects[0]}", or people without that column.'
            )
        marks = {cell.casefold() for cell in cells}
        if marks and marks <= _FLAGS and (len(marks) > 1 or len(cells) < len(sheet.subjects)):
            raise InputError(
                f'"{name}" in {path} marks some of its rows, and all of them would be excluded. List only those to '
                "exclude, or add the table to `phenotypes` and choose by `where`."
            )
