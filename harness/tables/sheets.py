"""Reads tables whose cells have types: workbooks, and Parquet, SPSS and Stata files."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from ..interface.faults import InputError
from .layout import HEADER_SEARCH_ROWS, header_among


@dataclass(frozen=True)
class Sheet:
    """The header of a table in any format, and a function that reads its columns."""

    names: list[str]
    read: Callable[[Sequence[int]], Sequence[Any]]
    """Reads the columns at the given positions, each as an Arrow array or a list."""
    usual_mark: str = ""
    """The decimal mark that the file's separator suggests, if any."""
    value_labels: Mapping[str, Mapping[float, str]] = field(default_factory=dict)
    """For each column, the names that the file gives to values."""


def fullest_row(rows: Iterable[list[str]]) -> list[str]:
    """Return the row with the most filled cells. It is probably the header, so its names can be suggested."""
    return max(rows, key=lambda row: sum(bool(cell.strip()) for cell in row), default=[])


def as_text(value: object) -> str:
    """Write a typed cell as it would appear in a text table with decimal points."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case bytes():
            return value.decode()
        case float() if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        case float() if re.search(r"\.\d{3}$", str(value)):
            return f"{value}e0"  # The exponent shows that the point does not separate thousands.
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)


def _workbook(path: Path, identifiers: Sequence[str]) -> Sheet:
    """Open the worksheet that has an identifier column. There must be only one."""
    with _open_workbook(path) as book:
        heads = {
            one.title: [list(map(as_text, row)) for row in islice(one.values, HEADER_SEARCH_ROWS)]
            for one in book.worksheets
        }
    found = {title: row for title, head in heads.items() if (row := header_among(head, identifiers)) is not None}
    if len(found) > 1:
        raise InputError(f"{path} has subjects on the sheets {', '.join(found)}. Save each as a file, and list those.")
    if not found:
        return Sheet(fullest_row(row for head in heads.values() for row in head), lambda _: [])
    [(title, header)] = found.items()

    def read(positions: Sequence[int]) -> list[list[object]]:
        with _open_workbook(path) as book:
            body = book[title].iter_rows(min_row=header + 2, max_col=max(positions) + 1, values_only=True)
            kept = [[row[position] for position in positions] for row in body]
        return [[row[column] for row in kept] for column in range(len(positions))]

    return Sheet(heads[title][header], read)


@contextmanager
def _open_workbook(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore", category=UserWarning):
        book = load_workbook(stream, read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs record too small a range, which would hide rows.
        yield book


def _parquet(path: Path, identifiers: Sequence[str]) -> Sheet:
    from pyarrow import parquet

    with path.open("rb") as stream:
        schema = parquet.read_schema(stream)
    # pandas stores an index of evenly spaced numbers as only its start, stop and step.
    indexes = (schema.pandas_metadata or {}).get("index_columns", ())
    ranges = {one["name"]: one for one in indexes if isinstance(one, dict) and one["name"] not in (None, *schema.names)}
    names: list[str] = [*schema.names, *ranges]

    def read(positions: Sequence[int]) -> list[Any]:
        wanted = [names[position] for position in positions]
        with parquet.ParquetFile(path, page_checksum_verification=True) as file:
            table, rows = file.read(columns=list(set(wanted) - set(ranges))), range(file.metadata.num_rows)
        counted = {name: [one["start"] + row * one["step"] for row in rows] for name, one in ranges.items()}
        return [counted[name] if name in counted else table[name].combine_chunks() for name in wanted]

    return Sheet(names, read)


def _spss_or_stata(path: Path, identifiers: Sequence[str]) -> Sheet:
    """Open an SPSS or Stata file. The values that it declares as missing become blank."""
    import pyreadstat

    def load(**options: Any) -> Any:
        with path.open("rb") as stream:
            reader = pyreadstat.read_dta if path.suffix.lower() == ".dta" else pyreadstat.read_sav
            return reader(stream, output_format="dict", **options)

    metadata = load(metadataonly=True)[1]

    def read(positions: Sequence[int]) -> list[Any]:
        import pyarrow as pa

        wanted = [metadata.column_names[position] for position in positions]
        columns, single = load(usecols=wanted)[0], {"float": pa.float32()}
        return [pa.array(columns[name], single.get(metadata.readstat_variable_types[name])) for name in wanted]

    return Sheet(metadata.column_names, read, value_labels=metadata.variable_value_labels)


OPENERS = {
    ".xlsx": _workbook, ".xlsm": _workbook, ".parquet": _parquet, ".pq": _parquet, ".sav": _spss_or_stata,
    ".zsav": _spss_or_stata, ".dta": _spss_or_stata,
}  # fmt: skip
_OTHER_FORMATS = {
    ".xls", ".xlsb", ".ods", ".numbers", ".sas7bdat", ".xpt", ".por", ".rds", ".rda", ".rdata", ".feather", ".mat",
    ".h5", ".hdf5", ".npy", ".npz", ".pkl", ".pickle", ".json", ".zip", ".xz", ".bz2", ".pdf", ".docx",
}  # fmt: skip


def check_format(path: Path) -> None:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InputError(
            f"{path} is not in a format for tables and lists. Save it as text (CSV or TSV), or as an xlsx, Parquet, "
            "SPSS (.sav) or Stata (.dta) file."
        )
