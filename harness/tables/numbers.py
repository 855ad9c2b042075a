"""Lines of numbers, parsed where they lie, without a Python object per cell or row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..interface.arrays import Floats, Indices, Mask
from .cells import MISSING

Text = NDArray[np.uint8]
"""UTF-8, with a newline before the first line and after each."""

NEWLINE = ord("\n")


def parse_numbers(text: Text, separator: str) -> tuple[Floats, Indices]:
    """All the numbers, and how many each line has. Raises `ValueError` at a cell that is no number and not missing.

    A space as the separator stands for any run of blanks.
    """
    line_ends = np.flatnonzero(gaps := text == NEWLINE)
    gaps |= text == ord(separator)
    if separator == " ":
        gaps |= text == ord("\t")
    if separator == " " or not (gaps[1:] & gaps[:-1]).any():
        bounds = np.flatnonzero(gaps[1:] != gaps[:-1])
    else:
        bounds = np.flatnonzero(gaps).repeat(2)[1:-1]
        bounds[1::2] -= 1
    widths = np.diff(np.searchsorted(bounds[::2], line_ends))
    return _cells(text[1:], bounds.astype(np.int64, copy=False)), widths


def _cells(text: Text, bounds: NDArray[np.int64]) -> Floats:
    """`bounds` are where each cell starts and ends. Only those that end in no digit need a closer look."""
    import pyarrow as pa

    if not len(bounds):
        return np.empty(0)
    # A failing cast is slow. Most texts have no letter but an exponent's, and no blank cell.
    usual = None if text.max() <= ord("e") else text[bounds[1::2] - 1] - np.uint8(ord("0")) < 10
    try:
        numbers = _strings(text, bounds, usual).cast(pa.float64())
        values = np.frombuffer(numbers.buffers()[1], np.float64, len(numbers))[::2].copy()
        others = np.empty(0, np.intp) if usual is None else np.flatnonzero(~usual)
    except pa.ArrowInvalid:
        values, others = np.empty(len(bounds) // 2), np.arange(len(bounds) // 2)
    if len(others):
        values[others] = _spelled_out(_strings(text, bounds, None).take(2 * others))
    return values


def _strings(text: Text, bounds: NDArray[np.int64], wanted: Mask | None) -> Any:
    """Arrow sees the cells in place, with each gap, and each cell that is not wanted, as a null."""
    import pyarrow as pa

    if wanted is None:
        valid = np.full(len(bounds) // 8 + 1, 0b01010101, np.uint8)
    else:
        valid = np.packbits(wanted.astype("<u2").view(np.uint8), bitorder="little")
    return pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, list(map(pa.py_buffer, (valid, bounds, text))))


def _spelled_out(cells: Any) -> Floats:
    """With spaces around them, or a word for a missing value."""
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = pc.utf8_trim_whitespace(cells)
    missing = pc.is_in(pc.ascii_lower(cells), pa.array(sorted(MISSING), cells.type))
    return np.asarray(pc.if_else(missing, pa.scalar("nan", cells.type), cells).cast(pa.float64()).to_numpy())
