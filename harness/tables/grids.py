"""Reads text files of numbers, with or without a header row and columns of labels."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..interface.arrays import Floats, Indices
from ..interface.faults import InputError
from ..interface.threads import in_threads
from .grid_labels import Grid, GridLabels, as_grid, remove_labels
from .layout import find_layout, is_comment, split, usual_decimal_mark
from .numbers import DecimalMarks, decimal_mark, to_numbers
from .text import text_lines, tidy

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_CHARACTERS = 1 << 21


class _GridText(NamedTuple):
    """A file's rows of numbers as text, with the labels separated from them."""

    path: Path
    lines: list[str]
    separator: str
    mark: str
    labels: GridLabels


def read_grids(paths: Sequence[Path], *, encoding: str = "utf-8-sig", cores: int = 1) -> list[Grid]:
    """Read a `Grid` from each text file of numbers. Many small files are read faster in one call than in several.

    Args:
        paths: The files, which may be gzipped. The separator, header row and columns of labels are detected.
        encoding: The encoding of the text.
        cores: The number of threads to use.

    Raises:
        InputError: A file cannot be read, or is not a rectangle of numbers.
    """
    grids: list[Grid] = []
    for _, similar in groupby((_read_text(path, encoding) for path in paths), lambda text: (text.separator, text.mark)):
        for text, values in zip(texts := list(similar), _numbers(texts, cores), strict=True):
            grids.append(as_grid(text.path, values, text.labels))
    return grids


def _read_text(path: Path, encoding: str) -> _GridText:
    lines = list(text_lines(path, encoding))
    if lines and lines[-1][-1] in "-+.0123456789eE" and _ends_early("".join(line[-5000:] for line in lines[-90:])):
        raise InputError(f"{path} is cut off within its last number. Write it again, or remove it.")
    for position, line in enumerate(lines):  # In place, since the file may be large.
        lines[position] = line.strip(" \n")
    if not any(map(str.strip, lines := list(filter(None, lines)))):
        raise InputError(f"{path} is empty. Write it again, or remove it.")
    separator, named, body = find_layout(lines)
    header = [] if named is None else split(lines[named].lstrip("# "), separator)
    lines = [line for line in lines[body:] if line[0] not in "#`" or not is_comment(line)]
    lines = list(filter(None, map(str.strip, lines))) if separator == " " else lines
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} has no rows of numbers. Write it again, or remove it.")
    mark = usual_decimal_mark(separator)
    if any('"' in line for line in lines):
        lines, separator = ["\t".join(split(line, separator)) for line in lines], "\t"
    lines, labels = remove_labels(lines, separator, [tidy(name.lstrip("#")) for name in header])
    if mark == "," or (separator != "," and any("," in line for line in lines)):
        advice = "Write plain digits with decimal points, and separate them by commas or tabs."
        mark = decimal_mark(_cells(lines, separator)[0], DecimalMarks(mark), str(path), advice)
    return _GridText(path, lines, separator, mark, labels)


def _ends_early(tail: str) -> bool:
    """Whether the last number has fewer decimals than the many numbers before it, which all have equally many."""
    numbers = re.findall(r"[-\d][-+.\deE]*", tail[-5000:])[1:] or [""]
    *before, last = (len(number.partition(".")[2]) for number in numbers)
    return len(before) > 80 and len(set(before)) == 1 and last < before[0]


def _cells(lines: list[str], separator: str) -> "tuple[pa.Array, Indices]":
    """Return all the cells, and the position of each line's first cell."""
    import pyarrow as pa
    import pyarrow.compute as pc

    text = pa.array(lines, pa.string())
    rows = pc.ascii_split_whitespace(text) if separator == " " else pc.split_pattern(text, separator)
    padded = separator != " " and any(" " in line for line in lines)
    return pc.ascii_trim_whitespace(rows.flatten()) if padded else rows.flatten(), np.asarray(rows.offsets)


def _numbers(texts: Sequence[_GridText], cores: int) -> Iterator[Floats]:
    """Yield rows x columns for each text. All the texts have the same separator and decimal mark."""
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
        used.clear()  # Free the text, so that it is not in memory together with two copies of the numbers.
    numbers, widths = np.concatenate([part for part, _ in parts]), np.concatenate([part for _, part in parts]).tolist()
    row = cell = 0
    for text, height in zip(texts, heights, strict=True):
        own = widths[row : row + height]
        if len(set(own)) > 1:
            usual = int(np.bincount(own).argmax())
            wrong = next(row for row, width in enumerate(own) if width != usual)
            raise InputError(
                f"{text.path}: row {wrong + 1} of its numbers has {own[wrong]:,} values where others have {usual:,}. "
                "It is cut off or damaged: write it again, or remove it."
            )
        yield numbers[cell : cell + height * own[0]].reshape(height, own[0])
        row, cell = row + height, cell + height * own[0]
