"""Reads files that list subjects."""

import re
from collections.abc import Iterable, Sequence
from itertools import dropwhile, zip_longest
from pathlib import Path
from typing import NamedTuple

from ..interface.faults import InputError
from .cells import to_identifier
from .layout import HEADER_SEARCH_ROWS, find_layout, is_comment, split
from .phenotypes import open_table
from .sheets import OPENERS, check_format
from .text import text_lines

SUBJECT_HEADINGS = (
    "participant_id", "subject_id", "sub_id", "subjectid", "subject", "subjects", "participant", "eid", "f.eid", "id",
    "ids", "participants", "participantid", "subj", "subj_id", "subjid", "subid", "sub", "src_subject_id", "subjectkey",
    "subject id", "participant id", "patient", "patient_id",
)  # fmt: skip
_TITLE = re.compile(r'"?[^\W\d_]+:? [^\t,;|]+[\t,;]*')
_DECIMAL_COMMA = re.compile(r"\d+,0+")


class SubjectSheet(NamedTuple):
    subjects: list[str]
    above: Sequence[str] = ()
    """The lines that were read as a title or a heading."""
    beside: Iterable[tuple[str, list[str]]] = ()
    """The name and the filled cells of each other named column. They can be iterated only once."""


def read_subjects(path: Path, *, encoding: str = "utf-8-sig") -> list[str]:
    """Read a list of subject identifiers.

    Args:
        path: A file with one identifier on each line or all on one line, or a table with a heading such as `subject`.
        encoding: The encoding of a text file.
    """
    return read_subject_sheet(path, encoding).subjects


def read_subject_sheet(path: Path, encoding: str) -> SubjectSheet:
    check_format(path)
    if path.suffix.lower() in OPENERS:
        table = open_table(path, SUBJECT_HEADINGS)
        others = ((name, table.cells(name)) for name in table.names if name not in ("", table.identifier))
        return SubjectSheet(list(map(to_identifier, table.cells(table.identifier))), (), others)
    written = [line for line in text_lines(path, encoding) if line.strip(' \t\n,;"') and not is_comment(line.lstrip())]
    lines = written = [line.partition(" #")[0].rstrip(" \n") for line in written]
    if not lines:
        return SubjectSheet([])
    if re.search(r"\d", lines[-1]) and " " not in lines[-1].replace(", ", ",").strip():
        lines = [*dropwhile(_TITLE.fullmatch, lines[:-1]), lines[-1]]
    if _DECIMAL_COMMA.fullmatch(lines[-1]) and "," not in _DECIMAL_COMMA.sub("", lines[0]):
        lines = [line.partition(",")[0] if _DECIMAL_COMMA.fullmatch(line) else line for line in lines]
    separator, header, body = find_layout(lines[:HEADER_SEARCH_ROWS], SUBJECT_HEADINGS)
    rows, beside = [split(line, separator) for line in lines[body:]], list[tuple[str, list[str]]]()
    names = [] if header is None else split(lines[header], separator)
    if len(names) > 1:
        headings = [name.casefold() for name in names]
        column = next(headings.index(name) for name in SUBJECT_HEADINGS if name in headings)
        if wrong := [row for row in rows if any(row[len(names) :]) or (column and len(row) < len(names))]:
            raise InputError(
                f"{path}: a row has {len(wrong[0])} cells, and the header has {len(names)}. Write one subject per row."
            )
        columns = enumerate(zip_longest(names, *rows, fillvalue=""))
        beside = [(name, list(filter(None, cells))) for at, (name, *cells) in columns if name and at != column]
        cells = [row[column] for row in rows]
    elif len(lines) == 1 and not names:
        cells = rows[0]
    else:
        cells = _single_column(rows, path, has_header=bool(names))
    above = [" ".join(filter(None, split(line, separator))) for line in written[: len(written) - len(cells)]]
    return SubjectSheet([to_identifier(cell) for cell in cells if cell], above if len(lines) > 1 else (), beside)


def _single_column(rows: list[list[str]], path: Path, *, has_header: bool) -> list[str]:
    """Return the identifiers without the heading and row numbers that R, pandas and MATLAB add. Other words stay."""
    if not has_header and len(rows) > 1:
        top, unlike_zero = rows[0], all(len(row[0]) > 2 for row in rows[1:])
        unnamed = (len(top) == 2 and not top[0] and rows[1][0]) or (top == ["0"] and unlike_zero)
        has_header = bool(unnamed) or (top in (["x"], ["V1"], ["Var1"]) and not rows[1][0].startswith("V"))
        rows = rows[has_header:]
    numbers = [row[0] for row in rows if len(row) == 2 and row[1]]
    if has_header and any(numbers == [str(first + row) for row in range(len(rows))] for first in (0, 1)):
        return [row[1] for row in rows]
    filled = [list(filter(None, row)) for row in rows]
    if wrong := [row for row in filled if len(row) != 1]:
        raise InputError(
            f'{path}: the line "{" ".join(wrong[0])[:60]}" is not one identifier. Write one per line, or name their '
            'column "subject".'
        )
    return [row[0] for row in filled]
