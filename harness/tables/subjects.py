"""Files that list subjects."""

import re
from collections.abc import Iterable
from itertools import dropwhile, zip_longest
from pathlib import Path
from typing import NamedTuple

from ..interface.faults import InputError
from .cells import to_identifier
from .layout import find_layout, is_comment, split
from .phenotypes import open_table
from .sheets import BINARY_SUFFIXES
from .text import read_text, reading

SUBJECT_HEADINGS = (
    "participant_id", "subject_id", "sub_id", "subjectid", "subject", "subjects", "participant", "eid", "f.eid", "id",
    "ids",
)  # fmt: skip
_TITLE = re.compile(r'"?[^\W\d_]+:? [^\t,;|]+[\t,;]*')
_DECIMAL_COMMA = re.compile(r"\d+,0+")


class SubjectSheet(NamedTuple):
    subjects: list[str]
    beside: Iterable[tuple[str, list[str]]] = ()
    """Each other column that has a name, and its cells that are not blank. They are read on demand, once."""


def read_subjects(path: Path, *, encoding: str = "utf-8-sig") -> list[str]:
    """The identifiers in a file: one to a line, all on one line, or under a heading such as `subject`."""
    return read_subject_sheet(path, encoding).subjects


def read_subject_sheet(path: Path, encoding: str) -> SubjectSheet:
    if path.suffix.lower() in BINARY_SUFFIXES:
        table = open_table(path, SUBJECT_HEADINGS)
        others = ((name, table.cells(name)) for name in table.names if name not in ("", table.identifier))
        return SubjectSheet(list(map(to_identifier, table.cells(table.identifier))), others)
    lines = [line for line in read_text(path, encoding).split("\n") if line.strip(" \t,;") and not is_comment(line)]
    lines = [line.partition(" #")[0].rstrip(" ") for line in lines if not line.lstrip().startswith("# ")]
    if not lines:
        return SubjectSheet([])
    if re.search(r"\d", lines[-1]) and " " not in lines[-1].replace(", ", ",").strip():
        lines = [*dropwhile(_TITLE.fullmatch, lines[:-1]), lines[-1]]
    if _DECIMAL_COMMA.fullmatch(lines[-1]) and "," not in _DECIMAL_COMMA.sub("", lines[0]):
        lines = [line.partition(",")[0] if _DECIMAL_COMMA.fullmatch(line) else line for line in lines]
    with reading(path):
        separator, _, header = find_layout(lines[:60], SUBJECT_HEADINGS)
        return _from_lines(lines, separator, header, path)


def _from_lines(lines: list[str], separator: str, header: int | None, path: Path) -> SubjectSheet:
    def cells_of(line: str) -> list[str]:
        return [cell.strip() for cell in split(line, separator)]

    headings = [] if header is None else [cell.casefold() for cell in cells_of(lines[header])]
    column = next((headings.index(name) for name in SUBJECT_HEADINGS if name in headings), None)
    indexed = (len(top := cells_of(lines[0])) == 2 and not top[0]) or (len(top) == 1 and lines[-1].startswith('"'))
    beside: Iterable[tuple[str, list[str]]] = ()
    if indexed and _has_row_numbers(lines[1:], separator):
        cells = [cells_of(line)[1] for line in lines[1:]]
    elif header is not None and column is not None:
        rows = list(map(cells_of, lines[header:]))
        cells = [_under_heading(row, column, len(headings), path) for row in rows[1:]]
        beside = _other_columns(rows, column)
    elif len(lines) == 1:
        cells = cells_of(lines[0])
    else:
        cells = [line if line.isalnum() else _only_cell(cells_of(line), path) for line in lines]
        numbered = (re.search(r"\d", cell) for cell in cells)
        unnamed = cells[0] == "0" and min(map(len, cells[1:])) > 2  # pandas's heading for a series without a name.
        cells = cells[1:] if unnamed or (not next(numbered) and all(numbered)) else cells
    return SubjectSheet([to_identifier(cell) for cell in cells if cell], beside)


def _other_columns(rows: list[list[str]], column: int) -> Iterable[tuple[str, list[str]]]:
    for position, (name, *cells) in enumerate(zip_longest(*rows, fillvalue="")):
        if name and position != column:
            yield name, list(filter(None, cells))


def _has_row_numbers(lines: list[str], separator: str) -> bool:
    """As R and pandas write one column: each identifier after the number of its row."""
    return bool(lines) and any(
        all(
            len(row := split(line, separator)) == 2 and row[0] == str(number) and row[1].strip()
            for number, line in enumerate(lines, first)
        )
        for first in (0, 1)
    )


def _under_heading(row: list[str], column: int, width: int, path: Path) -> str:
    if width == 1:
        return _only_cell(row, path)
    if len(row) != width and (column or len(row) > width):
        raise InputError(f"{path}: a row has {len(row)} cells, and the header has {width}. Write one subject per row.")
    return row[column]


def _only_cell(row: list[str], path: Path) -> str:
    filled = [cell for cell in row if cell]
    if len(filled) != 1:
        raise InputError(
            f'{path}: the line "{" ".join(row)[:60]}" is not one identifier. Write one to a line, or name their '
            'column "subject".'
        )
    return filled[0]
