"""Text files of numbers, with or without a header row and columns of labels."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..interface.arrays import Floats, Indices
from ..interface.faults import InputError
from ..interface.threads import in_threads
from .layout import find_layout, is_comment, split, usual_decimal_mark
from .numbers import DecimalMarks, decimal_mark, is_word, to_numbers
from .text import text_lines, tidy

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_CHARACTERS = 1 << 21
_BARE = re.compile(r"[-+.,;e\d\s]*")
_LABEL_HEADINGS = ("", "node", "region", "roi", "label", "index", "time", "volume")
_SPOILT = re.compile(r"#.+[!?]|[-.?]+|null|none", re.IGNORECASE)
"""What stands in place of a number, and is no label."""


@dataclass(frozen=True, eq=False)
class Grid:
    values: Floats
    """Rows x columns, NaN where missing."""
    rows: tuple[str, ...] = ()
    """The labels before the numbers, if it has them. They may only count. Of several columns, the most varied."""
    columns: tuple[str, ...] = ()
    """The labels above the numbers, likewise."""


@dataclass(frozen=True, eq=False)
class _Text:
    """A file's rows of numbers, apart from their labels and not yet converted."""

    path: Path
    lines: list[str]
    separator: str
    mark: str
    header: list[str]
    labels: list[str]
    label_columns: int
    ends_in_separator: bool


def read_grids(paths: Sequence[Path], *, encoding: str = "utf-8-sig", cores: int = 1) -> list[Grid]:
    """One grid per file. Small files are converted together, which is faster and lets other threads run meanwhile."""
    grids: list[Grid] = []
    for _, alike in groupby((_read_text(path, encoding) for path in paths), lambda text: (text.separator, text.mark)):
        texts = list(alike)
        grids += map(_grid, texts, _numbers(texts, cores))
    return grids


def _read_text(path: Path, encoding: str) -> _Text:
    lines = list(text_lines(path, encoding))
    if lines and lines[-1][-1] in "-+.0123456789eE" and _ends_early("".join(line[-5000:] for line in lines[-90:])):
        raise InputError(f"{path} is cut off within its last number. Write it again, or remove it.")
    for position, line in enumerate(lines):  # In place, since the file may be large.
        lines[position] = line.strip(" \n")
    if not any(map(str.strip, lines := list(filter(None, lines)))):
        raise InputError(f"{path} is empty. Write it again, or remove it.")
    separator, named, body = find_layout(lines)
    header = [] if named is None else [name.lstrip("#") for name in split(lines[named].lstrip("# "), separator)]
    lines = [line for line in lines[body:] if line[0] != "#" or not is_comment(line)]
    lines = list(filter(None, map(str.strip, lines))) if separator == " " else lines
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} has no rows of numbers. Write it again, or remove it.")
    mark = usual_decimal_mark(separator)
    if any('"' in line for line in lines):
        lines, separator = ["\t".join(split(line, separator)) for line in lines], "\t"
    ends_in_separator, labels = all(line.endswith(separator) for line in lines), list[str]()
    if count := _label_count(lines, separator, header):
        cut = [line.split(None if separator == " " else separator, count) for line in lines if line.strip(separator)]
        *before, numbers = zip(*(cells + [""] * (count + 1 - len(cells)) for cells in cut), strict=True)
        lines, labels = list(numbers), list(map(tidy, max(before[::-1], key=lambda column: len(set(column)))))
    if mark == "," or (separator != "," and any("," in line for line in lines)):
        advice = "Write plain digits with decimal points, and separate them by commas or tabs."
        mark = decimal_mark(_cells(lines, separator)[0], DecimalMarks(mark), str(path), advice)
    return _Text(path, lines, separator, mark, list(map(tidy, header)), labels, count, ends_in_separator)


def _ends_early(tail: str) -> bool:
    """Whether a text's last number has fewer decimals than the many before it, which all have the same."""
    numbers = re.findall(r"[-\d][-+.\deE]*", tail[-5000:])[1:] or [""]
    *before, last = (len(number.partition(".")[2]) for number in numbers)
    return len(before) > 80 and len(set(before)) == 1 and last < before[0]


def _label_count(lines: list[str], separator: str, header: list[str]) -> int:
    """How many leading columns are labels: those of words, and a first one that the header shows to be labels."""
    if not header and _BARE.fullmatch(lines[0][:40] + lines[-1][:40]):
        return 0
    sample = [row for line in lines[:: len(lines) // 12 + 1] if any(row := split(line[:600], separator)[:8])]
    columns = list(zip(*sample, strict=False))[:-1]
    worded = [
        2 * sum(is_word(cell) and not _SPOILT.fullmatch(cell) for cell in cells) > len(cells) for cells in columns
    ]
    if columns and not worded[0]:
        corner, *names = header or ["0"]
        unnamed = len(header) == len(split(lines[0].rstrip(separator), separator)) - 1  # As R writes row names.
        numbered = unnamed or any(worded[1:2]) or (is_word(corner) and all(map(str.isdigit, names)))
        worded[0] = corner.casefold() in _LABEL_HEADINGS or (numbered and all(map(str.isdigit, columns[0])))
    return [*worded, False].index(False)


def _cells(lines: list[str], separator: str) -> "tuple[pa.Array, Indices]":
    """All the cells, and where each line's start among them."""
    import pyarrow as pa
    import pyarrow.compute as pc

    text = pa.array(lines, pa.string())
    rows = pc.ascii_split_whitespace(text) if separator == " " else pc.split_pattern(text, separator)
    padded = separator != " " and any(" " in line for line in lines)
    return pc.ascii_trim_whitespace(rows.flatten()) if padded else rows.flatten(), np.asarray(rows.offsets)


def _numbers(texts: Sequence[_Text], cores: int) -> Iterator[Floats]:
    """Each text's rows x columns. The texts have one separator and one decimal mark."""
    lines = [line for text in texts for line in text.lines]
    step = max(1, _BATCH_CHARACTERS // max(1, *map(len, lines)))

    def convert(start: int) -> tuple[Floats, Indices]:
        cells, offsets = _cells(lines[start : start + step], texts[0].separator)
        numbers, words = to_numbers(cells, texts[0].mark)
        if words.any():
            row = int(offsets.searchsorted(cell := int(words.argmax()), "right")) - 1
            path, number = [(text.path, n) for text in texts for n in range(1, len(text.lines) + 1)][start + row]
            raise InputError(
                f'{path}: "{str(cells[cell])[:40]}" in row {number}, column '
                f"{cell - offsets[row] + 1} of its numbers is not a number. Correct it, or write NaN if it is missing."
            )
        return numbers, np.diff(offsets)

    starts = range(0, len(lines), step)
    parts = list(in_threads(convert, starts, cores) if cores > 1 and len(starts) > 1 else map(convert, starts))
    heights = [len(text.lines) for text in texts]
    for used in lines, *(text.lines for text in texts):
        used.clear()  # So that a large file's text and two copies of its numbers are never held together.
    numbers, widths = np.concatenate([part for part, _ in parts]), np.concatenate([part for _, part in parts]).tolist()
    row = cell = 0
    for text, height in zip(texts, heights, strict=True):
        own = widths[row : row + height]
        if len(set(own)) > 1:
            usual = int(np.bincount(own).argmax())
            odd = next(row for row, width in enumerate(own) if width != usual)
            raise InputError(
                f"{text.path}: row {odd + 1} of its numbers has {own[odd]:,} values where others have {usual:,}. It is "
                "cut off or damaged: write it again, or remove it."
            )
        yield numbers[cell : cell + height * own[0]].reshape(height, own[0])
        row, cell = row + height, cell + height * own[0]


def _grid(text: _Text, values: Floats) -> Grid:
    """With a first row or column of numbers as labels, where they can be nothing else."""
    header, labels, count = text.header, text.labels, text.label_columns
    filled = values[:, : values.shape[1] - text.ends_in_separator]
    headed = labels and labels[0].casefold() in _LABEL_HEADINGS and (np.diff(filled[0]) > 0).all()
    if not header and len(values) > 1 and (headed or _is_index(filled[0], filled[1:])):
        if len(filled) == filled.shape[1] and not labels and not _has_fractions(values):
            raise InputError(
                f"{text.path}: its first row counts up, so it may number the columns or be part of the matrix. Add a "
                "header row of names, in its place or above it."
            )
        values, header, labels = values[1:], [""] * count + _as_labels(filled[0]), labels[1:]
    if _is_index(values[:, 0], values[:, 1:]) and (len(values) != values.shape[1] or _has_fractions(values)):
        values, labels, count = values[:, 1:], labels or _as_labels(values[:, 0]), count + 1
    height, width = values.shape
    # A separator at the end of every line makes no column, unless the header names it or a square needs it.
    named = header and header[-1] and (len(header) == count + width or len(header) == width == height)
    if text.ends_in_separator and width > 1 and not (named if header else height == width):
        values, header, width = values[:, :-1], header if header and header[-1] else header[:-1], width - 1
    return Grid(values, tuple(labels), tuple(header[-width:]) if width <= len(header) <= width + count else ())


def _is_index(line: Floats, others: Floats) -> bool:
    """Whether a row or column counts, keeps time, or holds distinct whole numbers unlike all the others."""
    if len(line) < 3 or others.size < 2 * len(line):
        return False
    first, second, third = line[:3].tolist()
    if first.is_integer() and second.is_integer() and not _has_fractions(line) and np.isfinite(line).all():
        return bool((np.diff(line) == 1).all()) or (len(set(line)) == len(line) and _has_fractions(others))
    step = second - first
    ticks = len(line) > 10 and abs(third - second - step) < 1e-3 * step and step > 1e-3
    return ticks and np.allclose(np.diff(line), step, rtol=1e-3, atol=0)


def _has_fractions(values: Floats) -> bool:
    return bool((np.abs(np.modf(values)[0]) > 0).any())


def _as_labels(line: Floats) -> list[str]:
    return [f"{label:.15g}" for label in line]
