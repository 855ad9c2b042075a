"""A few columns of a very wide text table, such as the UK Biobank's, without splitting its other cells.

A block's separators become one bit each, so counting them checks every row's length and finds the wanted cells
(Langdale and Lemire, 2019). Anything irregular is left to the reader that goes row by row, and can say what is wrong.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..interface.arrays import Indices
from .text import LONGEST_LINE, line_blocks, open_bytes

Bits = NDArray[np.uint64]
"""One for each byte of a block, from the lowest bit of the first word."""


def read_wide(
    path: Path, encoding: str, separator: str, skipped: int, width: int, positions: Sequence[int]
) -> list[list[str]] | None:
    """The cells at `positions` below the `skipped` lines. None unless each row is one line of `width` cells."""
    encoding, marks = encoding.removesuffix("-sig"), f'{separator}"\n'
    if separator == " " or marks.encode(encoding) != marks.encode():
        return None
    cells: list[str] = []
    try:
        for block in _blocks(path, skipped):
            starts, stops = _cell_bounds(block, separator, width, np.array(positions))
            cells += [block[start:stop].decode(encoding) for start, stop in zip(starts, stops, strict=True)]
        cells = [_unquoted(cell) if '"' in cell or "\0" in cell else cell for cell in cells]
    except ValueError:
        return None
    return [cells[column :: len(positions)] for column in range(len(positions))]


def _blocks(path: Path, skipped: int) -> Iterator[bytes]:
    with open_bytes(path) as stream:
        if any(b"\r" in stream.readline(LONGEST_LINE).rstrip() for _ in range(skipped)):
            raise ValueError("its lines end in a carriage return")
        yield from line_blocks(stream)


def _cell_bounds(block: bytes, separator: str, width: int, positions: Indices) -> tuple[list[int], list[int]]:
    """Where the wanted cells start and stop, row by row."""
    text = np.frombuffer(block, np.uint8)
    ends = np.flatnonzero(text == ord("\n"))
    separators = _bits(text, separator)
    if b'"' in block:
        quoted = _between(_bits(text, '"'))
        if (quoted[ends // 64] >> _places(ends) & 1).any():
            raise ValueError("a quote spans lines")
        separators &= ~quoted
    # How many separators come before the end of each word, and of each line.
    by_word = np.bitwise_count(separators).cumsum(dtype=np.intp)
    by_line = by_word[ends // 64] - np.bitwise_count(separators[ends // 64] >> _places(ends))
    starts, ends = np.append(0, ends[:-1] + 1), ends - (text[ends - 1] == ord("\r"))
    filled = ends > starts
    if (np.diff(by_line, prepend=0)[filled] != width - 1).any():
        raise ValueError("the rows differ in length")
    closing = (by_line[filled, None] - (width - 1) + positions).ravel()
    before, after = (_find(separators, by_word, ranks).reshape(-1, len(positions)) for ranks in (closing - 1, closing))
    first = np.where(positions == 0, starts[filled, None], before + 1)
    last = np.where(positions == width - 1, ends[filled, None], after)
    return first.ravel().tolist(), last.ravel().tolist()


def _bits(text: NDArray[np.uint8], mark: str) -> Bits:
    packed = np.packbits(text == ord(mark), bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")


def _places(offsets: Indices) -> Bits:
    return (offsets % 64).astype(np.uint64)


def _between(quotes: Bits) -> Bits:
    """The bytes from each opening quote to its closing one: those after an odd number of quotes."""
    for shift in (1, 2, 4, 8, 16, 32):
        quotes ^= quotes << shift
    quotes[1:] ^= -np.bitwise_xor.accumulate(quotes[:-1] >> 63)
    return quotes


def _find(bits: Bits, by_word: Indices, ranks: Indices) -> Indices:
    """The offset of the set bit with each rank, counted from 0. A rank that no bit has gives any offset."""
    words = by_word.searchsorted(ranks, "right").clip(max=len(bits) - 1)
    within = ranks - by_word[words] + np.bitwise_count(bits[words])
    counts = np.unpackbits(bits[words, None].view(np.uint8), axis=1, bitorder="little").cumsum(axis=1, dtype=np.uint8)
    offsets: Indices = 64 * words + (counts > within[:, None]).argmax(axis=1)
    return offsets


def _unquoted(cell: str) -> str:
    if "\0" in cell or not cell.startswith('"') or not cell.endswith('"') or '"' in cell[1:-1].replace('""', ""):
        raise ValueError("a quote is misplaced, or a byte is zero")
    return cell[1:-1].replace('""', '"')
