"""The cells of a table as text, from delimited text, a workbook or a Parquet file."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from ..interface.faults import InputError
from .layout import find_layout, header_among, rows, split
from .text import LONGEST_LINE, check_text, open_bytes
from .wide import read_wide

_HEAD = 60
"""Lines in which to look for the header."""
_WIDE = 500
"""Columns from which a table is worth `read_wide`, for a small part of them."""

_WORKBOOKS, _PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
BINARY_SUFFIXES = _WORKBOOKS + _PARQUET

Columns = list[list[str]]


@dataclass(frozen=True)
class Sheet:
    names: list[str]
    read: Callable[[Sequence[int]], Columns]
    """The cells of the columns at these positions."""
    decimal: str = ""
    """The mark of a column that shows none, or empty if that is not known."""


def open_sheet(path: Path, identifiers: Sequence[str], encoding: str, decimal: str) -> Sheet:
    """`decimal`, if not empty, is the mark of the numbers that are stored as text."""
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        sheet = _workbook(path, identifiers)
    elif suffix in _PARQUET:
        sheet = _parquet(path)
    elif suffix in (".xls", ".ods", ".sav", ".dta", ".rds", ".rdata", ".mat", ".pkl", ".pickle", ".npy", ".json"):
        raise InputError(f"{path} is not in a format for tables. Save it as CSV, TSV, xlsx or Parquet.")
    else:
        sheet = _delimited(path, identifiers, encoding)
    return replace(sheet, decimal=decimal or sheet.decimal)


def _delimited(path: Path, identifiers: Sequence[str], encoding: str) -> Sheet:
    with io.TextIOWrapper(open_bytes(path), encoding) as stream:
        head = list(islice(iter(partial(stream.readline, LONGEST_LINE), ""), _HEAD))
    check_text(path, "".join(head))
    while head and not head[-1].strip():
        head.pop()
    if not head:
        raise InputError(f"{path} is empty. Export the table again.")
    separator, decimal, header = find_layout(head, identifiers)
    header = header or 0
    names, *first = islice(rows(head[header:], separator), 2)
    # R's write.table gives its row names no heading.
    if separator != "," and first and len(first[0]) == len(names) + 1 and first[0][-1].strip():
        names = ["", *names]

    def read(positions: Sequence[int]) -> Columns:
        few = len(names) > _WIDE and 5 * len(positions) < len(names)
        if few and (columns := read_wide(path, encoding, separator, header + 1, len(names), positions)):
            return columns
        with io.TextIOWrapper(open_bytes(path), encoding) as stream:
            return _select(_checked_rows(path, stream, separator, header, names), positions)

    named = header_among([names], identifiers) is not None
    return Sheet(names if named else max((split(line, separator) for line in head), key=_filled), read, decimal)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _checked_rows(
    path: Path, lines: Iterable[str], separator: str, header: int, names: list[str]
) -> Iterator[list[str]]:
    """The rows under the header. One of another length would put values under the wrong names."""
    number = header
    least = max((position + 1 for position, name in enumerate(names) if name.strip()), default=0)

    def counted() -> Iterator[str]:
        nonlocal number
        for line in islice(lines, header, None):
            number += 1
            check_text(path, line)
            yield line

    try:
        for row in islice(rows(counted(), separator, strict=True), 1, None):
            if least <= len(row) and not _filled(row[len(names) :]):
                yield row
            elif _filled(row):
                raise InputError(
                    f"{path}: line {number} has {len(row):,} cells, and the header has {len(names):,}. Look there for "
                    "a note, a cut-off end, or a separator in a cell without quotes."
                )
    except csv.Error as error:
        raise InputError(f"{path}: a quote is misplaced at or before line {number} ({error}). Correct it.") from error


def _select(table: Iterable[Sequence[Any]], positions: Sequence[int]) -> list[list[Any]]:
    """The columns at these positions. A row that stops short of one is blank there."""
    needed, pick = max(positions, default=0) + 1, itemgetter(0, 0, *positions)  # With one item, it would give no tuple.
    kept = [pick(row if len(row) >= needed else [*row, *[""] * needed]) for row in table]
    return [list(column) for column in zip(*kept, strict=True)][2:] or [[] for _ in positions]


def _texts(table: Iterable[Sequence[object]], positions: Sequence[int]) -> Columns:
    return [list(map(_as_text, column)) for column in _select(table, positions)]


def _workbook(path: Path, identifiers: Sequence[str]) -> Sheet:
    """The one worksheet that has an identifier column."""
    tops = {title: _texts(top, range(max(map(len, top), default=0))) for title, top in _tops(path).items()}
    heads = {title: [list(row) for row in zip(*columns, strict=True)] for title, columns in tops.items()}
    found = {title: row for title, head in heads.items() if (row := header_among(head, identifiers)) is not None}
    if len(found) > 1:
        raise InputError(f"{path} has subjects on the sheets {', '.join(found)}. Save each as a file, and list those.")
    if not found:
        return Sheet(max((row for head in heads.values() for row in head), key=_filled, default=[]), lambda _: [])
    [(title, header)] = found.items()

    def read(positions: Sequence[int]) -> Columns:
        with _open_workbook(path) as book:
            return _texts(book[title].iter_rows(min_row=header + 2, values_only=True), positions)

    return Sheet(heads[title][header], read)


def _tops(path: Path) -> dict[str, list[Sequence[object]]]:
    with _open_workbook(path) as book:
        return {sheet.title: list(islice(sheet.iter_rows(values_only=True), _HEAD)) for sheet in book.worksheets}


@contextmanager
def _open_workbook(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore", category=UserWarning):
        book = load_workbook(stream, read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs record too small a range, which would hide rows.
        yield book


def _parquet(path: Path) -> Sheet:
    import pyarrow as pa
    from pyarrow import parquet

    with path.open("rb") as stream:
        schema = parquet.read_schema(stream)
    # pandas stores an index of evenly spaced numbers as its ends alone.
    indexes = (schema.pandas_metadata or {}).get("index_columns", ())
    ranges = {one["name"]: one for one in indexes if isinstance(one, dict) and one["name"] not in (None, *schema.names)}
    names: list[str] = [*schema.names, *ranges]

    def read(positions: Sequence[int]) -> Columns:
        wanted = [names[position] for position in positions]
        with parquet.ParquetFile(path, page_checksum_verification=True) as file:
            table, rows = file.read(columns=list(set(wanted) - set(ranges))), file.metadata.num_rows

        def values(name: str) -> Iterable[object]:
            if name in ranges:
                return (ranges[name]["start"] + row * ranges[name]["step"] for row in range(rows))
            # Through its shortest digits, or float32's 0.2 would be 0.20000000298.
            single = pa.types.is_float32(table[name].type)
            return list((table[name].cast(pa.string()).cast(pa.float64()) if single else table[name]).to_pylist())

        return [list(map(_as_text, values(name))) for name in wanted]

    return Sheet(names, read)


def _as_text(value: object) -> str:
    """A typed cell as a text table with decimal points would hold it."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value).upper()
        case bytes():
            return value.decode()
        case float() if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        case float() | Decimal() if re.search(r"\.\d{3}$", str(value)):
            return f"{value}0"  # So that the point cannot be taken to mark thousands.
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)
