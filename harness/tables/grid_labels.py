"""Which rows and columns of a grid are labels. Words are cut from its text, and numbers told apart once converted."""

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
_NO_WORDS = re.compile(r"[-+.,;e\d\s]*")
_SPOILT = re.compile(r"#.+[!?]|[-.?]+|null|none", re.IGNORECASE)
"""What stands in place of a number, and is no label."""


@dataclass(frozen=True, eq=False)
class Grid:
    values: Floats
    """Rows x columns, NaN where missing."""
    rows: tuple[str, ...] = ()
    """The labels beside the numbers, if it has them. They may only count. Of several columns, the most varied."""
    columns: tuple[str, ...] = ()
    """The labels above the numbers, likewise."""


class Labels(NamedTuple):
    header: list[str]
    rows: list[str]
    leading: int
    """How many leading columns were cut off."""
    ends_in_separator: bool


def cut_labels(lines: list[str], separator: str, header: list[str]) -> tuple[list[str], Labels]:
    """The lines without their columns of words, which may come first, or last under a heading."""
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
    return lines, Labels(header, rows, count, ends_in_separator)


def _are_words(cells: Sequence[str]) -> bool:
    """A region may be called 7 or NA, and a stray word among numbers must be refused, so most cells decide."""
    return 2 * sum(is_word(cell) and not _SPOILT.fullmatch(cell) for cell in cells) > len(cells)


def _leading_count(sample: list[str], separator: str, header: list[str]) -> int:
    """The leading columns of words, and a first column that the header or those words show to be labels."""
    if not header and _NO_WORDS.fullmatch(sample[0][:40] + sample[-1][:40]):
        return 0
    columns = list(zip(*filter(any, (split(line[:600], separator)[:8] for line in sample)), strict=False))[:-1]
    worded = list(map(_are_words, columns))
    if columns and not worded[0]:
        corner, *names = header or ["0"]
        unnamed = len(header) == len(split(sample[0].rstrip(separator), separator)) - 1  # As R writes row names.
        numbered = unnamed or any(worded[1:2]) or (is_word(corner) and all(map(str.isdigit, names)))
        worded[0] = corner.casefold() in _HEADINGS or (numbered and all(map(str.isdigit, columns[0])))
    return [*worded, False].index(False)


def as_grid(path: Path, values: Floats, labels: Labels) -> Grid:
    """With a first row or column of numbers as labels, where they can be nothing else."""
    header, rows, count, ends_in_separator = labels
    filled = values[:, : values.shape[1] - ends_in_separator]
    headed = rows and rows[0].casefold() in _HEADINGS and (np.diff(filled[0]) > 0).all()
    if not header and len(values) > 1 and (headed or _is_index(filled[0], filled[1:])):
        if len(filled) == filled.shape[1] and not rows and not _has_fractions(values):
            raise InputError(
                f"{path}: its first row counts up, so it may number the columns or be part of the matrix. Add a "
                "header row of names, in its place or above it."
            )
        values, header, rows = values[1:], [""] * count + _as_text(filled[0]), rows[1:]
    if _is_index(values[:, 0], values[:, 1:]) and (len(values) != values.shape[1] or _has_fractions(values)):
        values, rows, count = values[:, 1:], rows or _as_text(values[:, 0]), count + 1
    height, width = values.shape
    # A separator at the end of every line makes no column, unless the header names it or a square needs it.
    named = header and header[-1] and (len(header) == count + width or len(header) == width == height)
    if ends_in_separator and width > 1 and not (named if header else height == width):
        values, header, width = values[:, :-1], header if header and header[-1] else header[:-1], width - 1
    return Grid(values, tuple(rows), tuple(header[-width:]) if width <= len(header) <= width + count else ())


def _is_index(line: Floats, others: Floats) -> bool:
    """Whether a row or column counts, keeps time, or holds distinct whole numbers unlike all the others."""
    if len(line) < 3 or others.size < 2 * len(line):
        return False
    first, second, third = line[:3].tolist()
    if first.is_integer() and second.is_integer() and np.isfinite(line).all() and not _has_fractions(line):
        return bool((np.diff(line) == 1).all()) or (len(set(line)) == len(line) and _has_fractions(others))
    step = second - first
    ticks = len(line) > 10 and abs(third - second - step) < 1e-3 * step and step > 1e-3
    return ticks and np.allclose(np.diff(line), step, rtol=1e-3, atol=0)


def _has_fractions(values: Floats) -> bool:
    return bool((np.abs(np.modf(values)[0]) > 0).any())


def _as_text(line: Floats) -> list[str]:
    return [f"{label:.15g}" for label in line]
