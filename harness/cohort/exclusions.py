"""The files that a benchmark's `exclude` names."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..interface.faults import InputError, listing
from ..interface.identifiers import subject_key
from ..tables.subjects import SubjectSheet, read_subject_sheet
from .loading import LoadedView
from .unmatched import known_subjects, misspelt

_FLAGS = {
    "0", "1", "0.0", "1.0", "true", "false", "yes", "no", "y", "n", "x", "pass", "fail", "ok", "good", "bad", "keep",
    "drop", "include", "exclude",
}  # fmt: skip
_VISITS = {"session", "session_id", "ses", "visit", "instance"}


class Excluded(NamedTuple):
    listed: list[str]
    warnings: list[str]


def read_excluded(path: Path, datasets: Sequence[LoadedView]) -> Excluded:
    if not path.is_file():
        raise InputError(f'no file "{path}". Paths are relative to the benchmarks file.')
    sheet, known = read_subject_sheet(path, datasets[0].encoding), known_subjects(datasets)
    # What looks like a heading is a subject if the dataset has one of that name.
    listed = [*(line for line in sheet.above if subject_key(line) in known), *sheet.subjects]
    if not listed:
        return Excluded([], [f"{path} lists no subjects, so it excludes nobody."])
    unmatched = [name for name in listed if subject_key(name) not in known]
    if len(unmatched) == len(listed):
        raise InputError(
            f"{path} lists {listing(unmatched, 3)}, and nobody in the dataset, whose subjects are like "
            f"{listing(datasets[0].subjects[:2])}. Spell them alike, or leave the file out."
        )
    _check_means_everyone(path, sheet, datasets[0])
    if meant := misspelt(unmatched, known):
        raise InputError(
            f"{path} lists {listing(meant, 3)}, which is not how the dataset spells {listing(meant.values(), 3)}. "
            "Spell them alike, or remove those lines."
        )
    # A list for a larger cohort names subjects who are not in this one.
    warning = f"{path} excludes subjects who are not in the dataset: {listing(dict.fromkeys(unmatched))}."
    return Excluded(listed, [warning] if unmatched else [])


def _check_means_everyone(path: Path, sheet: SubjectSheet, dataset: LoadedView) -> None:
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
