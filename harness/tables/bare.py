"""The usual file of numbers, with nothing else in it. Small ones are parsed together, and a large one in parts."""

import os
from collections.abc import Sequence
from io import FileIO
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..interface.arrays import Floats, Indices
from ..interface.limits import check_memory
from ..interface.threads import in_threads
from .layout import bare_separator
from .numbers import NEWLINE, Text, parse_numbers
from .text import line_blocks

_MOST_BYTES = 1 << 23
_GLIMPSE = 200


def read_bare(paths: Sequence[Path], cores: int) -> list[Floats] | None:
    """Each file's rows x columns. None unless all are bare grids of one width, and so need no closer look."""
    try:
        if not (separator := _separator(paths[0])):
            return None
        text, starts = _joined(paths)
        if len(text) < _MOST_BYTES:
            return _small(text, starts)
        return [_large(paths[0], separator, cores)] if len(paths) == 1 else None
    except (OSError, ValueError):
        return None


def _separator(path: Path) -> str:
    with FileIO(path) as stream:
        return bare_separator(stream.read(_GLIMPSE).decode("latin-1"))


def _joined(paths: Sequence[Path]) -> tuple[Text, Indices]:
    """A newline and then the files' bytes, up to the limit; and where each file starts, and the last one ends."""
    text, starts = np.empty(_MOST_BYTES, np.uint8), [end := 1]
    text[0], room = NEWLINE, text.data
    for path in paths:
        with FileIO(path) as stream:
            while count := stream.readinto(room[end:]):
                end += count
        starts.append(end)
    return text[:end], np.array(starts)


def _small(text: Text, starts: Indices) -> list[Floats]:
    separator, *others = {bare_separator(str(text[start : start + _GLIMPSE].data, "latin-1")) for start in starts[:-1]}
    if others or not separator or (text[starts - 1] != NEWLINE).any() or (np.diff(starts) == 0).any():
        raise ValueError("the files are empty, unfinished or unalike")
    values, first_rows = _rectangle(text, separator), np.searchsorted(np.flatnonzero(text == NEWLINE), starts - 1)
    return [values[start:stop] for start, stop in pairwise(first_rows.tolist())]


def _large(path: Path, separator: str, cores: int) -> Floats:
    heights = []
    with path.open("rb", _MOST_BYTES // 8) as stream:
        for block in line_blocks(stream):
            heights.append(np.count_nonzero(np.frombuffer(block, np.uint8) == NEWLINE))
        stream.seek(-1, os.SEEK_END)
        if stream.read() != b"\n":
            raise ValueError("the last line may be cut off")
        width = _rectangle(np.frombuffer(b"\n" + block, np.uint8), separator).shape[1]
        check_memory(8 * sum(heights) * width, f"reading {path}", "Use a binary format such as .npy")
        values = np.empty((sum(heights), width))

        def fill(part: tuple[Floats, bytes]) -> None:
            rows, lines = part
            rows[:] = _rectangle(np.frombuffer(b"\n" + lines, np.uint8), separator).reshape(rows.shape)

        stream.seek(0)
        parts = zip(np.split(values, np.cumsum(heights[:-1], dtype=int)), line_blocks(stream), strict=True)
        list(in_threads(fill, parts, cores))
    return values


def _rectangle(text: Text, separator: str) -> Floats:
    if (text[np.flatnonzero(text == ord("\r")) + 1] != NEWLINE).any():
        raise ValueError("a line ends in a carriage return alone")
    values, widths = parse_numbers(text, separator)
    if not widths[0] or (widths != widths[0]).any() or np.isnan(values[widths[0] - 1 :: widths[0]]).all():
        raise ValueError("the lines differ in length, or end in a separator")
    return values.reshape(-1, widths[0])
