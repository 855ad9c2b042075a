"""XCP-D's censored volumes. In some modes it fills them by interpolation, and lists them beside the time series."""

import re
from dataclasses import replace
from pathlib import Path

from harness import InputError, read_grids

from .containers import Stored

_RUN_NAME = re.compile(r"(sub-.+?)_(?:space|res|den|seg|atlas)-.*_timeseries\.")
_COLUMN = "framewise_displacement"


def outliers_file(series: Path) -> Path | None:
    name = _RUN_NAME.match(series.name)
    return file if name and (file := series.with_name(f"{name[1]}_outliers.tsv")).is_file() else None


def censored(stored: Stored, series: Path) -> Stored:
    """Time x regions without the listed volumes. Series that XCP-D has already cut stay as they are."""
    if not (file := outliers_file(series)):
        return stored
    [grid] = read_grids([file])
    kept = grid.values[:, grid.columns.index(_COLUMN) if _COLUMN in grid.columns else 0] == 0
    if len(stored.values) not in (len(kept), kept.sum()):
        raise InputError(
            f"it has {len(stored.values):,} volumes, and {file} keeps {kept.sum():,} of {len(kept):,}. Write it again."
        )
    return replace(stored, values=stored.values[kept], rows=()) if len(stored.values) == len(kept) else stored
