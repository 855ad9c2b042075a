"""Finds the labels of a grid. Words are removed from its text, and numeric labels are found after conversion."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..interface.arrays import Floats
from ..interface.faults import InputError
from .layout import split
from .numbers import is_word
from .text import tidy

_HEADINGS = ("", "node", "region", "roi", "label", "index", "time", "volume")
_ONLY_NUMBERS = re.compile(r"[-+.,;e\d\s]*")
_ERROR_VALUE = re.compile(r"#.+[!?]|[-.?]+|null|none", re.IGNORECASE)
"""Text that stands in place of a number, such as #DIV/0!, and is not a label."""


@dataclass(frozen=True, eq=False)
class Grid:
    """The numbers in a text file, with the labels of their rows and columns. `read_grids` returns it.

    Attributes:
        values: Rows x columns, with NaN for a missing value.
        rows: The label of each row, or nothing if the file has none. They may be just row numbers. If there are several
            columns of labels, the one with the most distinct labels is used.
        columns: The label of each column, or nothing if the file has none.
    """

    values: Floats
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()


class GridLabels(NamedTuple):
    header: list[str]
    rows: list[str]
    leading: int
    """The number of leading columns that were removed."""
    ends_in_separator: bool


def remove_labels(lines: list[str], separator: str, header: list[str]) -> tuple[list[str], GridLabels]:
    """Separate the lines from their columns of words. Those come first, or last if they have a heading."""
    gap, step, rows = None if separator == " " else separator, len(lines) // 12 + 1, list[str]()
    while len(header) > 2 and _are_words([line.rsplit(gap, 1)[-1].strip() for line in lines[::step]]):
        cut = [[*line.rsplit(gap, 1), ""] for line in lines if line.strip(separator)]
        lines, last, header = [cells[0] for cells in cut], [tidy(cells[1]) for cells in cut], header[:-1]
        rows = last if set(last) == set(header) else rows
    ends_in_separator = all(line.endswith(separator) for line in lines)
    if count := _leading_count(lines[::step], separator, header):
        cut = [line.split(gap, count) + [""] * count for line in lines if line.strip(separator)]
        columns = ([tidy(cells[column]) for cells in cut] for column in reversed(range(count)))
        lines, rows = [cells[count] for cells in cut], max(columns, key=lambda column: len(set(column)))
    return lines, GridLabels(header, rows, count, ends_in_separator)


def _are_words(cells: Sequence[str]) -> bool:
    """Whether most cells are words. A region may be named 7 or NA, and one word among numbers is a fault."""
    return 2 * sum(is_word(cell) and not _ERROR_VALUE.fullmatch(cell) for cell in cells) > len(cells)


def _leading_count(sample: list[str], separator: str, header: list[str]) -> int:
    """Count the leading columns of labels: words, and a first column of numbers that is shown to hold labels."""
    if not header and _ONLY_NUMBERS.fullmatch(sample[0][:40] + sample[-1][:40]):
        return 0
    columns = list(zip(*filter(any, (split(line[:600], separator)[:8] for line in sample)), strict=False))[:-1]
    is_label = list(map(_are_words, columns))
    if columns and not is_label[0]:
        corner, *names = header or ["0"]
        unnamed = len(header) == len(split(sample[0].rstrip(separator), separator)) - 1  # As R writes row names.
        numbered = unnamed or any(is_label[1:2]) or (is_word(corner) and all(map(str.isdigit, names)))
        is_label[0] = corner.casefold() in _HEADINGS or (numbered and all(map(str.isdigit, columns[0])))
    return [*is_label, False].index(False)


def as_grid(path: Path, values: Floats, labels: GridLabels) -> Grid:
    """Make the grid. A first row or column of numbers becomes labels if it cannot be data."""
    header, rows, count, ends_in_separator = labels
    filled = values[:, : values.shape[1] - ends_in_separator]
    has_header = rows and rows[0].casefold() in _HEADINGS and (np.diff(filled[0]) > 0).all()
    if not header and len(values) > 1 and (has_header or _is_index(filled[0], filled[1:])):
        if len(filled) == filled.shape[1] and not rows and not _has_fractions(values):
            raise InputError(
                f"{path}: its first row counts up, so it may number the columns or be part of the matrix. Add a "
                "header row of names, in its place or above it."
            )
        values, header, rows = values[1:], [""] * count + _as_text(filled[0]), rows[1:]
    if _is_index(values[:, 0], values[:, 1:]) and (len(values) != values.shape[1] or _has_fractions(values)):
        values, rows, count = values[:, 1:], rows or _as_text(values[:, 0]), count + 1
    height, width = values.shape
    # A separator that ends every line adds no column, unless the header names it or it makes the grid square.
    named = header and header[-1] and (len(header) == count + width or len(header) == width == height)
    if ends_in_separator and width > 1 and not (named if header else height == width):
        values, header, width = values[:, :-1], header if header and header[-1] else header[:-1], width - 1
    return Grid(values, tuple(rows), tuple(header[-width:]) if width <= len(header) <= width + count else ())


def _is_index(line: Floats, others: Floats) -> bool:
    """Whether a row or column is a counter, evenly spaced times, or distinct whole numbers beside fractions."""
    if len(line) < 3 or others.size < 2 * len(line):
        return False
    first, second, third = line[:3].tolist()
    if first.is_integer() and second.is_integer() and np.isfinite(line).all() and not _has_fractions(line):
        return bool((np.diff(line) == 1).all()) or (len(set(line)) == len(line) and _has_fractions(others))
    step = second - first
    is_time = len(line) > 10 and abs(third - second - step) < 1e-3 * step and step > 1e-3
    return is_time and np.allclose(np.diff(line), step, rtol=1e-3, atol=0)


def _has_fractions(values: Floats) -> bool:
    return bool((np.abs(np.modf(values)[0]) > 0).any())


def _as_text(line: Floats) -> list[str]:
    return [f"{label:.15g}" for label in line]
