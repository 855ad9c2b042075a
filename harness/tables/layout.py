"""Finds the separator and the header row of a text table."""

import contextlib
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .numbers import is_word

HEADER_SEARCH_ROWS = 60
"""The number of rows in which to look for the header."""
_SEPARATORS = "\t;,|"
_SPACED_DECIMAL_COMMAS = re.compile(r"\d,\d+(?:[eE][-+]?\d+)? +-?\d")
_STARTS_WITH_NUMBERS = re.compile(r"-?\d[\d.e+-]*[\t, ]+-?\d+\.\d[\d.e+-]*[\t, ]")
"""The start of a file without a header. This is the usual case, and its long rows need not be split."""
_FRACTION = re.compile(r"\d[.,\N{FULLWIDTH FULL STOP}]\d")


class TableLayout(NamedTuple):
    separator: str
    """A space stands for any sequence of spaces and tabs."""
    header: int | None
    """The position of the line that names the columns."""
    body: int
    """The position of the first line of values."""


def find_layout(lines: Sequence[str], identifiers: Sequence[str] = ()) -> TableLayout:
    """Find the separator and the header. Titles and notes above the header are skipped.

    A table's header is the line that names one of the `identifiers`. Without `identifiers`, the file is a grid, and its
    header is the last line above the numbers.
    """
    last = next((line for line in reversed(lines) if re.search(r"\d", line) and not is_comment(line)), lines[-1])
    tail = (re.sub(r'"[^"]*"', "", last) if '"' in last else last)[-100:]
    separator = next((mark for mark in _SEPARATORS if mark in tail), " ")
    if separator == "," and _SPACED_DECIMAL_COMMAS.search(tail):
        separator = " "
    if not identifiers:
        return _grid_layout(lines, separator, last)
    wanted = [name.strip().casefold() for name in identifiers]
    mentions = [line if any(map(line.casefold().__contains__, wanted)) else "" for line in lines]
    found = []
    # Any sentence has spaces, so a space is the separator only if the rows hold no other.
    for mark in _SEPARATORS + " " * (separator == " "):
        if (header := header_among([split(line, mark) for line in mentions], identifiers)) is not None:
            found.append(TableLayout(mark, header, header + 1))
    return max(
        found, key=lambda one: one.separator in lines[one.body - 1].strip(), default=TableLayout(separator, None, 0)
    )


def header_among(candidates: Sequence[Sequence[str]], identifiers: Sequence[str]) -> int | None:
    """Of the rows that name an identifier, return the position of the first with the most filled cells."""
    wanted = {name.strip().casefold() for name in identifiers}
    names = ([cell.strip().casefold() for cell in row if cell.strip()] for row in candidates)
    cell_counts = {position: len(row) for position, row in enumerate(names) if wanted.intersection(row)}
    return max(cell_counts, key=cell_counts.__getitem__, default=None)


def usual_decimal_mark(separator: str) -> str:
    """Return the decimal mark that a separator suggests. Countries with decimal commas separate by semicolons."""
    return "," if separator == ";" else "."


def rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Yield the cells of each row. A quoted cell may hold separators and line ends."""
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def split(line: str, separator: str) -> list[str]:
    """Return the cells of one line, without surrounding spaces."""
    if '"' in line:
        with contextlib.suppress(csv.Error):  # A quote that is left open makes a cell too long.
            return list(map(str.strip, next(rows([line], separator))))
    return line.split() if separator == " " else list(map(str.strip, line.split(separator)))


def is_comment(line: str) -> bool:
    """Whether a line is a comment or the fence of a pasted code block. A spreadsheet's #N/A or #DIV/0! is neither."""
    return line.startswith(("#", "```")) and not re.match(r"#(N/|NV|[A-Z/0]+[!?])", line)


def _grid_layout(lines: Sequence[str], separator: str, last: str) -> TableLayout:
    if _STARTS_WITH_NUMBERS.match(lines[0]):
        return TableLayout(separator, None, 0)
    header, body, last_row = None, 0, split(last, separator)
    for position, line in enumerate(lines):
        names = split(line.lstrip("# ") if is_comment(line) else line, separator)
        if not is_comment(line) and _is_row_of_numbers(names, last_row):
            break
        # A single word is a title, and the same word in every cell is a unit. Neither is a header.
        distinct = len(set(names) - {""})
        if abs(len(names) - len(last_row)) < 2 and distinct > max(len(last_row) > 1, 2 * names.count("") - 2):
            header, body = position, position + 1
        elif len(last_row) > 1 and is_word(last_row[0]) and names[1:] == [""] * (len(last_row) - 1):
            continue  # Unless a header follows, it is the row of a region without signal.
        elif any(names):
            header, body = None if header is None or is_comment(lines[header]) else header, position + 1
    return TableLayout(separator, header, body)


def _is_row_of_numbers(cells: list[str], last_row: list[str]) -> bool:
    """Whether `cells` are data like the `last_row`. A row with a single word counts as data, and is refused later."""
    corner, *names = cells or [""]
    if len(last_row) == 1:
        return bool(corner) and (not is_word(corner) or corner[0] == "#" or any(map(_FRACTION.search, cells)))
    if len(set(names)) == len(names) > 1 and all(map(str.isdigit, names)) and not corner.startswith("#"):
        # Whole numbers are a header of region numbers if the first cell is a heading for labels, or is missing.
        blank_diagonal = not last_row[-1] and all(map(str.isdigit, last_row[:-1]))
        heads_numbers = is_word(corner) and not is_word(last_row[0])
        if len(cells) == len(last_row) - 1 or (heads_numbers if corner else not blank_diagonal):
            return False
    numbers = [cell for cell in cells if cell and not is_word(cell)]
    as_wide = len(cells) == len(last_row) and any(map(_FRACTION.search, numbers))
    return as_wide or 2 * len(numbers) > len(cells) - cells.count("")
