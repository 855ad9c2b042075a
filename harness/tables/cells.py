"""What the cells of a table's column stand for: numbers, labels, or nothing."""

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
    """A number, or NaN, that keeps its cell's `text`, which may be a label: 1.10 is not 1.1, and NA may be a site."""

    text: str

    def __new__(cls, value: float, text: str = "") -> Self:
        number = super().__new__(cls, value)
        number.text = text
        return number


def to_identifier(cell: str) -> str:
    """An identifier as written, except that R's 1e+05 and numpy's 1.000000e+05 are 100000."""
    cell = tidy(cell)
    if _EXPONENT.fullmatch(cell) and (number := float(cell.replace(",", "."))).is_integer():
        return f"{number:.0f}"
    return cell


def to_values(cells: "pa.Array", mark: str) -> NDArray[Any]:
    """A column as numbers, words and NaN. Codes that numbers would merge or round, such as 01 and 1, stay text."""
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
    """Where the column may hold labels, each number or NaN whose text says more becomes a `WrittenNumber`.

    `labels` are the names that an SPSS or Stata file gives to values. They count if every value has one.
    """
    blank = values != values
    if labels and labels.keys() >= set(values[~blank]):
        return np.array([WrittenNumber(one, tidy(labels[one])) if one in labels else one for one in values], object)
    says_more = np.where(blank, matches(cells, "."), matches(cells, r"^-?\d*[.,]\d*[1-9]0+$"))
    if not says_more.any():
        return values
    spellings = len(cells.unique())
    # Numbers that seldom repeat, and are each spelled in one way, are a measure.
    if values.dtype != object and not blank.all() and len(values) / 2 < spellings == len(np.unique(values)):
        return values
    values, rows = values.astype(object), np.flatnonzero(says_more).tolist()
    for row, text in zip(rows, cells.take(rows).to_pylist(), strict=True):
        if isinstance(values[row], float):
            values[row] = WrittenNumber(values[row], text.replace(",", "."))
    return values
