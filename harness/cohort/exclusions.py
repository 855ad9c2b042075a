"""The files that a benchmark's `exclude` names."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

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


def read_excluded(path: Path, datasets: Sequence[Loaded]) -> list[str]:
    if not path.is_file():
        raise InputError(f'no file "{path}". Paths are relative to the benchmarks file.')
    sheet = read_subject_sheet(path, datasets[0].encoding)
    listed = sheet.subjects
    known = ((*one.subjects, *one.persons, *one.cohort.phenotypes.index, *one.cohort.withdrawn) for one in datasets)
    if listed and set(map(subject_key, listed)).isdisjoint(subject_key(label_of(one)) for one in chain(*known)):
        raise InputError(
            f"{path} lists {listing(listed, 3)}, and nobody in the dataset, whose subjects are like "
            f"{listing(datasets[0].subjects[:2])}. Spell them alike, or leave the file out."
        )
    _check_means_everyone(path, sheet, datasets[0])
    return listed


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
