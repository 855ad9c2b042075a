"""Reads the table that a dataset's `atlas_labels` names."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..interface.arrays import Floats
from ..interface.faults import InputError, listing
from ..tables import Table, open_table
from .columns import Column, label_of

_NAMES = "name", "roi name", "roi_name", "label", "region"
_NETWORKS = "network", "network_label", "network_name"
_AXES = ("x", "y", "z"), ("r", "a", "s")
_NUMBERS = "index", "id", "number", "roi", "roi label", "roi_label", "label", "region"


@dataclass(frozen=True, eq=False)
class AtlasTable:
    """Each field has an entry for each row, in the file's order."""

    path: Path
    names: Sequence[str]
    networks: Sequence[str | None] | None
    """It is None where the table has no such column."""
    coordinates: Floats | None
    """Rows x 3, with NaN for a cell that is no number."""
    unsorted_by: str | None
    """A column that numbers the regions in another order than the rows'."""


def read_atlas_table(path: Path, encoding: str, decimal: str) -> AtlasTable:
    if not path.is_file():
        raise InputError(f'no file "{path}". Paths are relative to the benchmarks file.')
    table = open_table(path, _NAMES, encoding=encoding, decimal=decimal)
    network, axes, numbers = _present(table, _NETWORKS)[:1], _axes(table), _present(table, _NUMBERS)
    frame = table.rows([*network, *axes, *numbers])
    columns = {name: Column.of(name, frame[name].to_numpy(), frame[name].isna().to_numpy()) for name in frame.columns}
    return AtlasTable(
        path,
        list(map(label_of, frame.index)),
        _labels(columns[network[0]]) if network else None,
        np.column_stack([columns[axis].numbers for axis in axes]) if axes else None,
        next((name for name in numbers if _counts_out_of_order(columns[name].numbers)), None),
    )


def _present(table: Table, headings: Sequence[str]) -> list[str]:
    """Those of the `headings` that the table has beside its names, as it spells them."""
    spelled = {name.casefold(): name for name in table.names if name != table.identifier}
    return [spelled[heading] for heading in headings if heading in spelled]


def _axes(table: Table) -> list[str]:
    usual, other = (_present(table, headings) for headings in _AXES)
    if 0 < len(usual) < 3:
        raise InputError(f'{table.path} has {listing(usual)}, but not all of "x", "y" and "z". Add the others.')
    return usual or (other if len(other) == 3 else [])


def _labels(column: Column) -> list[str | None]:
    """Spellings of one label are joined, as those of a class are."""
    labels, codes = column.levels
    return [None if code < 0 else labels[code] for code in codes.tolist()]


def _counts_out_of_order(numbers: Floats) -> bool:
    return bool(np.isfinite(numbers).all() and len(np.unique(numbers)) == len(numbers) and (np.diff(numbers) < 0).any())
