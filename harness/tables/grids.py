"""Text files of numbers, with or without a header row and columns of labels."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..interface.arrays import Floats, Indices
from ..interface.faults import InputError
from ..interface.threads import in_threads
from .grid_labels import Grid, Labels, as_grid, cut_labels
from .layout import find_layout, is_comment, split, usual_decimal_mark
from .numbers import DecimalMarks, decimal_mark, to_numbers
from .text import text_lines, tidy

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_CHARACTERS = 1 << 21


class _Text(NamedTuple):
    """A file's rows of numbers, apart from their labels and not yet converted."""

    path: Path
    lines: list[str]
    separator: str
    mark: str
    labels: Labels


def read_grids(paths: Sequence[Path], *, encoding: str = "utf-8-sig", cores: int = 1) -> list[Grid]:
    """One grid per file. Small files are converted together, which is faster and lets other threads run meanwhile."""
    grids: list[Grid] = []
    for _, alike in groupby((_read_text(path, encoding) for path in paths), lambda text: (text.separator, text.mark)):
        for text, values in zip(texts := list(alike), _numbers(texts, cores), strict=True):
            grids.append(as_grid(text.path, values, text.labels))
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
    header = [] if named is None else split(lines[named].lstrip("# "), separator)
    lines = [line for line in lines[body:] if line[0] not in "#`" or not is_comment(line)]
    lines = list(filter(None, map(str.strip, lines))) if separator == " " else lines
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} has no rows of numbers. Write it again, or remove it.")
    mark = usual_decimal_mark(separator)
    if any('"' in line for line in lines):
        lines, separator = ["\t".join(split(line, separator)) for line in lines], "\t"
    lines, labels = cut_labels(lines, separator, [tidy(name.lstrip("#")) for name in header])
    if mark == "," or (separator != "," and any("," in line for line in lines)):
        advice = "Write plain digits with decimal points, and separate them by commas or tabs."
        mark = decimal_mark(_cells(lines, separator)[0], DecimalMarks(mark), str(path), advice)
    return _Text(path, lines, separator, mark, labels)


def _ends_early(tail: str) -> bool:
    """Whether a text's last number has fewer decimals than the many before it, which all have the same."""
    numbers = re.findall(r"[-\d][-+.\deE]*", tail[-5000:])[1:] or [""]
    *before, last = (len(number.partition(".")[2]) for number in numbers)
    return len(before) > 80 and len(set(before)) == 1 and last < before[0]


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
