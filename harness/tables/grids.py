"""Text files of numbers, with or without a header row and a label column."""

import operator
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from ..interface.arrays import Floats
from ..interface.faults import InputError
from .bare import read_bare
from .cells import to_number
from .layout import find_layout, is_comment, is_word, split
from .numbers import parse_numbers
from .text import read_text

_BATCH_CHARACTERS = 1 << 21


@dataclass(frozen=True, eq=False)
class Grid:
    values: Floats
    """Rows x columns, NaN where missing."""
    rows: tuple[str, ...] = ()
    """The labels in the first column, if it holds labels."""
    columns: tuple[str, ...] = ()


@dataclass(eq=False)
class _Text:
    """A file's rows of numbers, not yet parsed."""

    path: Path
    lines: list[str]
    separator: str
    decimal: str
    header: list[str]
    labels: list[str]


def read_grids(paths: Sequence[Path], *, encoding: str = "utf-8-sig", cores: int = 1) -> list[Grid]:
    """One grid per file. The files are parsed together, which is faster and lets other threads run meanwhile."""
    if paths and encoding == "utf-8-sig" and (bare := read_bare(paths, cores)):
        return [_grid(values, [], []) for values in bare]
    texts = [_read_text(path, encoding) for path in paths]
    grids = []
    for (separator, decimal), alike in groupby(texts, lambda text: (text.separator, text.decimal)):
        together = list(alike)
        try:
            values, widths = _parse([line for text in together for line in text.lines], separator, decimal)
        except ValueError:
            raise _stray_cell(together) from None
        row = cell = 0
        for text in together:
            height, width = len(text.lines), _width(text.path, widths[row : row + len(text.lines)])
            grids.append(_assemble(text, values[cell : cell + height * width].reshape(height, width)))
            row, cell = row + height, cell + height * width
    return grids


def _read_text(path: Path, encoding: str) -> _Text:
    content = read_text(path, encoding)
    if not content.isascii():
        content = content.replace("−", "-")
    lines = _lines(content)
    lines = list(filter(None, [line.strip(" ") for line in lines] if " " in content else lines))
    quoted, commented = '"' in content, "#" in content
    if content[-1:].strip() and _ends_early(content[-5000:]):
        raise InputError(f"{path} is cut off within its last number. Write it again, or remove it.")
    del content
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} is empty. Write it again, or remove it.")
    separator, decimal, position = find_layout(lines)
    header = []
    if position is not None:
        header, lines = _names(lines[: position + 1], separator), lines[position + 1 :]
    if commented and "#" in "".join(lines):
        lines = [line for line in lines if not is_comment(line)]
    if not any(map(str.strip, lines)):
        raise InputError(f"{path} has no rows of numbers. Write it again, or remove it.")
    if quoted:
        lines, separator = ["\t".join(split(line, separator)) for line in lines], "\t"
    if separator == " ":
        lines = [line for line in map(str.strip, lines) if line]
    labels = []
    if _has_labels(lines, separator, header):
        cut = [(*line.split(None if separator == " " else separator, 1), "") for line in lines]
        labels, lines = [cells[0].strip() for cells in cut], [cells[1] for cells in cut]
    return _Text(path, lines, separator, decimal, header, labels)


def _lines(content: str) -> list[str]:
    """As `split`, which looks at each character in turn, and is several times slower on long lines."""
    lines, start = [], 0
    while (end := content.find("\n", start)) >= 0:
        lines.append(content[start:end])
        start = end + 1
    return [*lines, content[start:]]


def _names(above: list[str], separator: str) -> list[str]:
    """The last line's cells. One word in all of them is a unit or a padded title, so the names may be a line up."""
    rows = [[cell.strip().lstrip("#") for cell in split(line.lstrip("# "), separator)] for line in above[:-3:-1]]
    return next((row for row in rows if len(set(row) - {""}) > 1 or len(row) == 1), [])


def _ends_early(tail: str) -> bool:
    """Whether a text's last number has fewer decimals than the many before it, which all have the same."""
    *before, last = [len(number.partition(".")[2]) for number in re.findall(r"[-\d][-+.\deE]*", tail)[1:] or [""]]
    return tail[-1] in "-+.0123456789eE" and len(before) > 80 and len(set(before)) == 1 and last < before[0]


def _has_labels(lines: list[str], separator: str, header: list[str]) -> bool:
    def first_cell(line: str) -> str:
        return line[:200].split(None if separator == " " else separator, 1)[0].strip() if line else ""

    if is_word(first_cell(lines[-1])) or is_word(first_cell(lines[0])):
        sample = lines[:: max(1, len(lines) // 50)]
        return 2 * sum(is_word(first_cell(line)) for line in sample) > len(sample)
    if len(header) < 2:
        return False
    corner, *names = header
    numbered = is_word(corner) and len(names) > 1 and all(map(str.isdigit, names))
    repeated = len(names) == len(lines[: len(header)]) and all(map(operator.eq, names, map(first_cell, lines)))
    return not corner or numbered or repeated


def _parse(lines: list[str], separator: str, decimal: str) -> tuple[Floats, list[int]]:
    """As `parse_numbers`, a few megabytes at a time."""
    step = max(1, _BATCH_CHARACTERS // max(1, max(map(len, lines))))
    parts, widths = [], []
    for start in range(0, len(lines), step):
        text = "\n".join(["", *lines[start : start + step], ""])
        content = (text.replace(",", ".") if decimal == "," else text).encode()
        values, counts = parse_numbers(np.frombuffer(content, np.uint8), separator)
        parts.append(values)
        widths += counts.tolist()
    return parts[0] if len(parts) == 1 else np.concatenate(parts), widths


def _stray_cell(texts: Sequence[_Text]) -> InputError:
    """The first cell that `_parse` refuses."""
    for text in texts:
        for row, line in enumerate(text.lines, 1):
            if _parses(line, text):
                continue
            for column, cell in enumerate(line.split(None if text.separator == " " else text.separator), 1):
                if not _parses(cell, text):
                    grouped = to_number(cell.strip(), ".") is not None or to_number(cell.strip(), ",") is not None
                    advice = "Write it in plain digits" if grouped else "Correct it, or write NaN for a missing value"
                    return InputError(
                        f'{text.path}: "{cell.strip()[:40]}" in row {row}, column {column} of its numbers is not a '
                        f"number. {advice}."
                    )
    return InputError(f"{texts[0].path} holds characters that are not numbers. Write it again.")


def _parses(line: str, text: _Text) -> bool:
    try:
        _parse([line], text.separator, text.decimal)
    except ValueError:
        return False
    return True


def _width(path: Path, widths: list[int]) -> int:
    if widths.count(widths[0]) < len(widths):
        usual = Counter(widths).most_common(1)[0][0]
        odd = next(row for row, width in enumerate(widths) if width != usual)
        raise InputError(
            f"{path}: row {odd + 1} of its numbers has {widths[odd]:,} values where others have {usual:,}. It is cut "
            "off or damaged: write it again, or remove it."
        )
    return widths[0]


def _assemble(text: _Text, values: Floats) -> Grid:
    header, (height, width) = text.header, values.shape
    # A separator at the end of every line is no column, unless the header names it or a square needs it.
    unnamed = not header[-1] if header else height != width
    if width > 1 and unnamed and all(line.endswith(text.separator) for line in text.lines):
        values, header = values[:, :-1], header[:-1]
    return _grid(values, header, text.labels)


def _grid(values: Floats, header: list[str], labels: list[str]) -> Grid:
    if not labels and _numbers_rows(values):
        values, labels = values[:, 1:], [f"{label:.15g}" for label in values[:, 0]]
    header = header[1:] if labels and len(header) == values.shape[1] + 1 else header
    return Grid(values, tuple(labels), tuple(header) if len(header) == values.shape[1] else ())


def _numbers_rows(values: Floats) -> bool:
    """Whether the first column holds identifiers, an index or a clock, unlike any measurement."""
    height, width = values.shape
    if min(height, width) < 3 or height == width or not np.isfinite(first := values[:, 0]).all():
        return False
    steps = np.diff(first)
    if (first % 1 == 0).all() and len(set(first)) == height:
        return bool((steps == 1).all() or (np.modf(values[:, 1:])[0] > 0).any())
    return height > 10 and steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-3, atol=0)
