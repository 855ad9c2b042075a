"""Head motion, which comes apart from the phenotype tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from harness import InputError, Request, read_grids

from .cache import Parsed, cached
from .containers import refuse_array
from .edges import Numbers
from .faults import refuse

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("framewise_displacement", "FramewiseDisplacement")
"""In XCP-D's and fMRIPrep's tables. The second is the name in old versions of fMRIPrep."""


def motion_of_runs(runs: Sequence[tuple[str, Path]], encoding: str, request: Request) -> "pd.Series[float]":
    """Each subject's mean over runs, from a file per run that holds its mean or a value per volume."""
    import pandas as pd

    paths = [path for _, path in runs]

    def parse(_: object) -> Parsed:
        means, errors = np.full(len(paths), np.nan), {}
        for row, path in enumerate(paths):
            try:
                means[row] = pd.Series(_values(path, encoding)).mean()
            except InputError as error:
                errors[path] = error
            request.progress(row + 1, len(paths))
        refuse(errors, len(paths))
        return Parsed(means)

    means = pd.Series(np.array(cached(request.cache / "motion", paths, encoding, parse).edges, float))
    return means.groupby([subject for subject, _ in runs], sort=False).mean().dropna()


def motion_of_list(path: Path, subjects: Sequence[str], encoding: str) -> "pd.Series[float]":
    """From a file with one value for each listed subject, in the list's order."""
    import pandas as pd

    values = _values(path, encoding)
    if len(values) != len(subjects):
        raise InputError(f"{path} holds {len(values):,} values for {len(subjects):,} subjects. Write one for each.")
    return pd.Series(values, index=list(subjects), dtype=float)


def _values(path: Path, encoding: str) -> Numbers:
    refuse_array(path, "number")
    [grid] = read_grids([path], encoding=encoding)
    if named := [grid.columns.index(name) for name in _COLUMNS if name in grid.columns]:
        return grid.values[:, named[0]]
    if 1 not in grid.values.shape or grid.rows:
        raise InputError(
            f'{path} has several columns, and none is "{_COLUMNS[0]}". Give one column of numbers, or list a table in '
            "`phenotypes`."
        )
    return grid.values.ravel()
