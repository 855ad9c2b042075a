"""XCP-D's censored volumes. In some modes it fills them by interpolation, and lists them beside the time series."""

import re
from pathlib import Path

import numpy as np

from harness import InputError, read_grids

from .edges import Numbers

_RUN_NAME = re.compile(r"(sub-.+?)_(?:space|res|den|seg|atlas)-.*_timeseries\.")
_COLUMN = "framewise_displacement"


def outliers_file(series: Path) -> Path | None:
    name = _RUN_NAME.match(series.name)
    return file if name and (file := series.with_name(f"{name[1]}_outliers.tsv")).is_file() else None


def censored(series: Numbers, path: Path | None) -> Numbers:
    """Time x regions without the volumes that are listed, or NaN throughout. XCP-D may have cut them already."""
    kept = ~np.isnan(series).all(axis=1)
    if path and (file := outliers_file(path)):
        [grid] = read_grids([file])
        listed = grid.values[:, grid.columns.index(_COLUMN) if _COLUMN in grid.columns else 0] == 0
        if len(series) not in (len(listed), listed.sum()):
            raise InputError(
                f"it has {len(series):,} volumes, and {file} keeps {listed.sum():,} of {len(listed):,}. Write it again."
            )
        kept &= listed if len(series) == len(listed) else True
    return series if kept.all() else series[kept]
