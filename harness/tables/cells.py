"""Converts the cells of a table's column to numbers, labels and missing values."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from .numbers import matches, to_numbers
from .text import tidy

if TYPE_CHECKING:
    import pyarrow as pa

_EXPONENT = re.compile(r"\d(?:[.,]\d+)?e\+\d\d", re.ASCII | re.IGNORECASE)
_EXACT_DIGITS = 15


class WrittenNumber(float):
    """A float that remembers the text of its cell, because the text may be a label.

    As labels, 1.10 and 1.1 differ, and NA may be the name of a site.

    Args:
        value: The number, or NaN.
        text: The cell as it was written.
    """

    text: str

    def __new__(cls, value: float, text: str = "") -> Self:
        number = super().__new__(cls, value)
        number.text = text
        return number


def to_identifier(cell: str) -> str:
    """Return an identifier as it is written, except that R's 1e+05 and numpy's 1.000000e+05 become 100000."""
    cell = tidy(cell)
    if _EXPONENT.fullmatch(cell) and (number := float(cell.replace(",", "."))).is_integer():
        return f"{number:.0f}"
    return cell


def to_values(cells: "pa.Array", mark: str) -> NDArray[Any]:
    """Convert a column to numbers, text and NaN. Codes stay text if numbers would merge (01 and 1) or round them."""
    numbers, is_text = to_numbers(cells, mark)
    if matches(cells, rf"^(0\d+|\d{{{_EXACT_DIGITS + 1},}})$").any():
        is_code = matches(cells, r"^\d+$")
        codes = [code.lstrip("0") for code in cells.filter(is_code).unique().to_pylist()]
        if len(set(codes)) < len(codes) or max(map(len, codes)) > _EXACT_DIGITS:
            is_text |= is_code
    if not is_text.any():
        return numbers
    values = numbers.astype(object)
    values[is_text] = list(map(tidy, cells.filter(is_text).to_pylist()))
    return values


def with_text(values: NDArray[Any], cells: "pa.Array", labels: Mapping[float, str]) -> NDArray[Any]:
    """Replace numbers and NaN by `WrittenNumber`s, if the column may hold labels that the number alone would lose.

    `labels` are the names that an SPSS or Stata file gives to values. They are used only if every value has one.
    """
    blank = values != values
    if labels and labels.keys() >= set(values[~blank]):
        return np.array([WrittenNumber(one, tidy(labels[one])) if one in labels else one for one in values], object)
    needs_text = np.where(blank, matches(cells, "."), matches(cells, r"^-?\d*[.,]\d*[1-9]0+$"))
    if not needs_text.any():
        return values
    spellings = len(cells.unique())
    # If the numbers seldom repeat, and each has only one spelling, they are measurements and not labels.
    if values.dtype != object and not blank.all() and len(values) / 2 < spellings == len(np.unique(values)):
        return values
    values, rows = values.astype(object), np.flatnonzero(needs_text).tolist()
    for row, text in zip(rows, cells.take(rows).to_pylist(), strict=True):
        if isinstance(values[row], float):
            values[row] = WrittenNumber(values[row], text.replace(",", "."))
    return values
