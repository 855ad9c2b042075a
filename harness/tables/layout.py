"""A text table's separator and header row."""

import contextlib
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .numbers import is_word

HEAD = 60
"""Rows in which to look for the header."""
_SEPARATORS = "\t;,|"
_SPACED_DECIMAL_COMMAS = re.compile(r"\d,\d+(?:[eE][-+]?\d+)? +-?\d")
_BARE = re.compile(r"-?\d[\d.e+-]*[\t, ]+-?\d+\.\d[\d.e+-]*[\t, ]")
"""The start of the usual file, whose long rows need not be split to find a header."""
_FRACTION = re.compile(r"\d[.,\N{FULLWIDTH FULL STOP}]\d")


class Layout(NamedTuple):
    separator: str
    """A space stands for any run of blanks."""
    header: int | None
    """The position of the line that names the columns."""
    body: int
    """The position of the first line of values."""


def find_layout(lines: Sequence[str], identifiers: Sequence[str] = ()) -> Layout:
    """A table's header is the line that names one of the `identifiers`, and a grid's the last above its numbers.

    Either way, titles and notes above it are passed over.
    """
    last = next((line for line in reversed(lines) if re.search(r"\d", line) and not is_comment(line)), lines[-1])
    tail = (re.sub(r'"[^"]*"', "", last) if '"' in last else last)[-100:]
    separator = next((mark for mark in _SEPARATORS if mark in tail), " ")
    if separator == "," and _SPACED_DECIMAL_COMMAS.search(tail):
        separator = " "
    if not identifiers:
        return _above_numbers(lines, separator, last)
    wanted = [name.strip().casefold() for name in identifiers]
    mentions = [line if any(map(line.casefold().__contains__, wanted)) else "" for line in lines]
    found = []
    # Any sentence splits at spaces, so they count only where the rows hold no other separator.
    for mark in _SEPARATORS + " " * (separator == " "):
        if (header := header_among([split(line, mark) for line in mentions], identifiers)) is not None:
            found.append(Layout(mark, header, header + 1))
    return max(found, key=lambda one: one.separator in lines[one.body - 1].strip(), default=Layout(separator, None, 0))


def header_among(candidates: Sequence[Sequence[str]], identifiers: Sequence[str]) -> int | None:
    """The first of the fullest rows that name an identifier."""
    wanted = {name.strip().casefold() for name in identifiers}
    names = ([cell.strip().casefold() for cell in row if cell.strip()] for row in candidates)
    fullness = {position: len(row) for position, row in enumerate(names) if wanted.intersection(row)}
    return max(fullness, key=fullness.__getitem__, default=None)


def usual_decimal_mark(separator: str) -> str:
    """Semicolons are the separator of locales with decimal commas."""
    return "," if separator == ";" else "."


def rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each row. A quoted cell may hold separators and line ends."""
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def split(line: str, separator: str) -> list[str]:
    """One line's cells, without surrounding spaces."""
    if '"' in line:
        with contextlib.suppress(csv.Error):  # A quote that is left open makes a cell too long.
            return list(map(str.strip, next(rows([line], separator))))
    return line.split() if separator == " " else list(map(str.strip, line.split(separator)))


def is_comment(line: str) -> bool:
    """The fence of a pasted code block is one too. A spreadsheet's #N/A or #DIV/0! is a cell."""
    return line.startswith(("#", "```")) and not re.match(r"#(N/|NV|[A-Z/0]+[!?])", line)


def _above_numbers(lines: Sequence[str], separator: str, last: str) -> Layout:
    if _BARE.match(lines[0]):
        return Layout(separator, None, 0)
    header, body, below = None, 0, split(last, separator)
    for position, line in enumerate(lines):
        names = split(line.lstrip("# ") if is_comment(line) else line, separator)
        if not is_comment(line) and _is_row_of_numbers(names, below):
            break
        # A word on its own is a title, and one word in every cell is a unit.
        if abs(len(names) - len(below)) < 2 and len(set(names) - {""}) > max(len(below) > 1, 2 * names.count("") - 2):
            header, body = position, position + 1
        elif len(below) > 1 and is_word(below[0]) and names[1:] == [""] * (len(below) - 1):
            continue  # Unless a header follows, it is the row of a region without signal.
        elif any(names):
            header, body = None if header is None or is_comment(lines[header]) else header, position + 1
    return Layout(separator, header, body)


def _is_row_of_numbers(cells: list[str], below: list[str]) -> bool:
    """Going by the table's last row, which is `below`. One that has a stray word counts, and is refused later."""
    corner, *names = cells or [""]
    if len(below) == 1:
        return bool(corner) and (not is_word(corner) or corner[0] == "#" or any(map(_FRACTION.search, cells)))
    if len(set(names)) == len(names) > 1 and all(map(str.isdigit, names)) and not corner.startswith("#"):
        # Regions' numbers head the columns if they stand beside the heading of a column of labels, or lack one.
        blank_diagonal = not below[-1] and all(map(str.isdigit, below[:-1]))
        heads_numbers = is_word(corner) and not is_word(below[0])
        if len(cells) == len(below) - 1 or (heads_numbers if corner else not blank_diagonal):
            return False
    numbers = [cell for cell in cells if cell and not is_word(cell)]
    as_wide = len(cells) == len(below) and any(map(_FRACTION.search, numbers))
    return as_wide or 2 * len(numbers) > len(cells) - cells.count("")
