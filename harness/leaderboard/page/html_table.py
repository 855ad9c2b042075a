"""The cells and tables that the templates lay out."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from ..numbers import duration, interval, number, probability
from ..section import MAX_ROWS

SIGNS = {"better": "▲", "worse": "▼", "equivalent": "◆", "better, equivalent": "▲◆", "worse, equivalent": "▼◆"}
"""For the verdicts that have one."""


class Cell(NamedTuple):
    text: str
    order: float | None = None
    """The number that it sorts by, and that a download has."""
    style: str = ""
    upper: float | None = None
    """The other end of an interval."""
    shade: float = 0
    note: str = ""
    """A second line."""
    link: str = ""


class HtmlTable:
    def __init__(
        self, title: str, heads: Sequence[str], rows: Iterable[Sequence[Cell | str]], total: int = 0, names: int = 1
    ) -> None:
        """Takes only as many of `rows` as the page has room for. `total` is how many there are.

        The first `names` columns say what a row is about, and stay in sight while the others scroll.
        """
        self.rows = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in islice(rows, MAX_ROWS)]
        self.title, self.heads, self.names = title, heads, names
        self.total = max(total, len(self.rows))
        self.numeric = [any(row[column].order is not None for row in self.rows) for column in range(len(heads))]

    def __bool__(self) -> bool:
        return bool(self.rows)


def value_cell(value: float | None, unitless: bool, *, signed: bool = False, style: str = "") -> Cell:
    return Cell(number(value, unitless=unitless, signed=signed), value, style)


def interval_cell(low: float | None, high: float | None, unitless: bool, *, signed: bool = False) -> Cell:
    return Cell(interval(low, high, unitless=unitless, signed=signed), low, "muted", high)


def probability_cell(p: float | None) -> Cell:
    return Cell(probability(p), p)


def count_cell(count: int) -> Cell:
    return Cell(f"{count:,}", count)


def time_cell(seconds: float) -> Cell:
    return Cell(duration(seconds), seconds)


def verdict_cell(verdict: str) -> Cell:
    return Cell(signed(verdict, verdict), style=verdict.partition(",")[0] if verdict in SIGNS else "muted")


def signed(text: str, verdict: str) -> str:
    """`text` after the verdict's sign."""
    return f"{SIGNS[verdict]} {text}" if verdict in SIGNS else text
