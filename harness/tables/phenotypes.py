"""Tables with a row per subject."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..interface.arrays import Floats
from ..interface.faults import Faults, InputError, listing, suggest
from ..interface.identifiers import undecorated
from .cells import MISSING, to_identifier, to_values
from .sheets import Sheet, open_sheet
from .text import reading

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Table:
    """A table whose header has been read."""

    path: Path
    identifier: str
    names: tuple[str, ...]
    """Its columns, without surrounding spaces."""
    _sheet: Sheet

    def read(self, columns: Sequence[str], session: str | None = None) -> "pd.DataFrame":
        """Those of `columns` that it has, indexed by identifier, or by identifier and `session` column.

        A cell is a number, text, or NaN. Rows without an identifier are left out, and repeated rows count once.
        """
        import pandas as pd

        keys = [self.identifier] if session is None else [self.identifier, session]
        counts, positions = Counter(self.names), {name: position for position, name in enumerate(self.names)}
        wanted = [name for name in dict.fromkeys(columns) if name in positions]
        names = list(dict.fromkeys([*keys, *wanted]))
        if twice := [name for name in names if counts[name] > 1]:
            raise InputError(f"{self.path} has more than one column called {listing(twice)}. Rename the others.")
        with reading(self.path):
            cells = dict(zip(names, self._sheet.read([positions[name] for name in names]), strict=True))
        labels = {key: list(map(to_identifier, cells[key])) for key in keys}
        kept = [row for row, label in enumerate(labels[self.identifier]) if label.casefold() not in MISSING]
        if not kept:
            raise InputError(f'{self.path} has no row with a value in "{self.identifier}". Export the table again.')
        labels = {key: [column[row] for row in kept] for key, column in labels.items()}
        faults = Faults()
        values: dict[str, Sequence[float | str]] = {}
        for name in wanted:
            with faults.at():
                place = f'{self.path}, column "{name}"'
                column = cells[name] if len(kept) == len(cells[name]) else [cells[name][row] for row in kept]
                values[name] = labels.get(name) or to_values(column, self._sheet.decimal, place)
        faults.raise_any()
        index = pd.MultiIndex.from_arrays(list(labels.values())) if session else pd.Index(labels[self.identifier])
        table = pd.DataFrame({name: _packed(column) for name, column in values.items()}, index=index.set_names(keys))
        if len(set(map(undecorated, labels[self.identifier]))) == len(table):
            return table
        return table.iloc[self._first_rows(zip(*labels.values(), strict=True), values)]

    def cells(self, name: str) -> list[str]:
        """A column's cells that are not blank, as text, in order, and with any repeats."""
        with reading(self.path):
            [cells] = self._sheet.read([self.names.index(name)])
        return [unicodedata.normalize("NFC", cell.strip()) for cell in cells if cell.strip()]

    def _first_rows(self, keys: Iterable[tuple[str, ...]], values: dict[str, Sequence[float | str]]) -> list[int]:
        """Each subject's first row, where any further rows agree with it."""
        first: dict[tuple[str, ...], int] = {}
        disputed: dict[str, str] = {}
        for row, key in enumerate(keys):
            earlier = first.setdefault((undecorated(key[0]), *key[1:]), row)
            for name, column in values.items() if earlier != row else ():
                if name != self.identifier and str(column[row]) != str(column[earlier]):
                    disputed.setdefault(key[0], name)
        if disputed:
            raise InputError(
                f"{self.path} has several rows for {listing(disputed)}, which disagree in "
                f"{listing(dict.fromkeys(disputed.values()))}. Keep one row per subject, or, if they are visits, "
                "name the column that tells them apart in the dataset's `session`."
            )
        return list(first.values())


def _packed(column: Sequence[float | str]) -> Sequence[float | str] | Floats:
    """pandas is slow to find that a list holds numbers alone."""
    return column if str in set(map(type, column)) else np.array(column)


def open_table(path: Path, identifiers: Sequence[str], *, encoding: str = "utf-8-sig", decimal: str = "") -> Table:
    """A CSV, TSV, xlsx or Parquet table, whose subjects are in the first of the `identifiers` that it has."""
    with reading(path):
        sheet = open_sheet(path, identifiers, encoding, decimal)
    names = tuple(name.strip() for name in sheet.names)
    by_lowercase = {name.casefold(): name for name in names}
    exact = (name for name in identifiers if name in names)
    alike = (by_lowercase[key] for name in identifiers if (key := name.strip().casefold()) in by_lowercase)
    if (identifier := next(exact, None) or next(alike, None)) is None:
        advice = suggest(identifiers[0], (name[:40] for name in names if name))
        raise InputError(f'no column "{identifiers[0]}" in {path}, to identify its subjects. {advice}')
    return Table(path, identifier, names, sheet)


def read_table(path: Path, identifier: str, columns: Sequence[str], *, encoding: str = "utf-8-sig") -> "pd.DataFrame":
    """Those of `columns` that the table has, indexed by its `identifier` column as text."""
    return open_table(path, [identifier], encoding=encoding).read(columns)
