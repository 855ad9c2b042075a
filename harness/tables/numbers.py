"""Converts cells of text to numbers. The decimal mark is found first, and then Arrow converts them."""

import contextlib
import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..interface.arrays import Floats, Mask
from ..interface.faults import InputError

if TYPE_CHECKING:
    import pyarrow as pa

MISSING = frozenset({
    "", "na", "n/a", "nan", "nat", "<na>", "<missing>", "<undefined>", "#null!",
    "#n/a", "#nv", "#n/d", "#n/b", "#i/t", "#saknas!", "#puuttuu!", "#н/д",
})  # fmt: skip
"""How R, pandas, MATLAB, SPSS and Excel (in several languages) write a missing value, in lower case."""

_THOUSANDS = {".": "[, '’]", ",": "[. '’]"}
_NUMBER = {
    mark: rf"(?i)^[-+]?((\d+[{mark}]?\d*|[{mark}]\d+)(e[-+]?\d+)?|[1-9]\d?\d?({thousands}\d{{3}})+([{mark}]\d*)?|inf)$"
    for mark, thousands in _THOUSANDS.items()
}
_NUMERIC = re.compile(r"[-+]?(?:[.,]?\d[\d.,'’\xa0\u202f]*(?:e[-+]?\d+)?|inf|infinity)", re.IGNORECASE)


class DecimalMarks(NamedTuple):
    """What decides how to read a number such as 1.234, if the other cells of its column do not."""

    usual: str = ""
    """The mark that the file's separator suggests. It applies only to numbers that are written with it."""
    stated: str = ""
    """The mark that the user gave in the option `decimal`."""


def is_word(cell: str) -> bool:
    """Whether a cell is text: neither a missing value nor a number in any country's notation."""
    return not _NUMERIC.fullmatch(cell.replace("−", "-")) and cell.casefold() not in MISSING


def decimal_mark(cells: "pa.Array", marks: DecimalMarks, place: str, advice: str) -> str:
    """Return the decimal mark of a column. Raise `InputError` if the column can be read in two ways."""
    import pyarrow.compute as pc

    if (marks.stated or marks.usual) == "." and not pc.any(pc.match_substring(cells, ",")).as_py():
        return "."
    cells = _in_plain_characters(cells.filter(pc.match_substring_regex(cells, "[.,]")))
    point, comma = (matches(cells, _NUMBER[mark]) for mark in ".,")
    has_point, has_comma = (matches(cells, f"[{mark}]") & (point | comma) for mark in ".,")
    written = "." * int(has_point.any()) + "," * int(has_comma.any())
    needed = "." * int((point & ~comma).any()) + "," * int((comma & ~point).any())
    # One 2,5 among numbers such as 12.345 may be a typing error. So two marks are accepted only if a number has both.
    if len(needed) == 1 and (len(written) == 1 or (has_point & has_comma).any()):
        return needed
    if marks.stated or not written or (written == marks.usual and not needed):
        return marks.stated or written or "."
    if needed:
        one, other = (cells[int(some.argmax())] for some in (point & has_point, comma & ~point | comma & has_comma))
        raise InputError(f'{place} has both "{one}" and "{other}", so its decimal mark is unclear. {advice}')
    cell = cells[int((point & comma).argmax())]
    raise InputError(
        f'{place}: the mark in "{cell}" may separate decimals or thousands, and no cell shows which. {advice}'
    )


def to_numbers(cells: "pa.Array", mark: str) -> tuple[Floats, Mask]:
    """Return the numbers, with NaN for all other cells, and a mask of the cells that are text and not missing."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if mark == ".":  # This is enough for nearly every column, and is ten times faster.
        blank = np.asarray(pc.binary_length(cells)) <= len("n/a")
        blank[blank] = pc.is_in(cells.filter(blank), pa.array(["", "NA", "n/a"]))
        with contextlib.suppress(pa.ArrowInvalid):
            return _cast(cells, ~blank), np.zeros(len(cells), bool)
    cells = _in_plain_characters(cells)
    is_number = matches(cells, _NUMBER[mark])
    is_missing = np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(MISSING)))
    digits = pc.replace_substring(pc.replace_substring_regex(cells, _THOUSANDS[mark], ""), ",", ".")
    return _cast(digits, is_number), ~is_number & ~is_missing


def matches(cells: "pa.Array", pattern: str) -> Mask:
    import pyarrow.compute as pc

    return np.asarray(pc.match_substring_regex(cells, pattern), bool)


def _in_plain_characters(cells: "pa.Array") -> "pa.Array":
    """Remove surrounding spaces, and replace full-width digits, no-break spaces and the typographic minus."""
    import pyarrow.compute as pc

    return pc.utf8_trim_whitespace(pc.replace_substring(pc.utf8_normalize(cells, "NFKC"), "−", "-"))


def _cast(cells: "pa.Array", wanted: Mask) -> Floats:
    numbers = np.full(len(cells), np.nan)
    numbers[wanted] = (cells if wanted.all() else cells.filter(wanted)).cast("float64")
    return numbers
