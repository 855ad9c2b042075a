"""Finding the tables of head motion that belong to each scan."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from harness import InputError

from ..reading.patterns import Scan, entities, walk, without_combined

_NAMES = (r"_motion\.tsv$", r"_desc-confounds_(timeseries|regressors)\.tsv$")
"""XCP-D's, and else fMRIPrep's."""


def motion_tables(root: Path, files: Sequence[Path], scans: Sequence[Scan]) -> list[tuple[str, Path]]:
    """A table for each run of each scan, from the `files` of `root` or else from the folder `fmriprep` beside it."""
    beside = root.resolve().with_name("fmriprep")
    for paths, name in (*((files, name) for name in _NAMES), (walk(beside) if beside.is_dir() else (), _NAMES[1])):
        if found := _of_scans((path for path in paths if re.search(name, path.name)), scans):
            return found
    raise InputError(
        f'no table has the column "motion", and neither {root} nor {beside} holds a *_motion.tsv or '
        "*_desc-confounds_timeseries.tsv for these scans. Put them there, or add the column to a table.",
        key="phenotypes",
    )


def _of_scans(tables: Iterable[Path], scans: Sequence[Scan]) -> list[tuple[str, Path]]:
    def parts(path: Path, *keys: str) -> tuple[str | None, ...]:
        return tuple(map(entities(path).get, keys))

    by_run: dict[object, dict[tuple[str | None, ...], Path]] = defaultdict(dict)
    for path in sorted(tables, key=lambda path: len(path.name)):  # Of several for one run, the shortest name is used.
        by_run[parts(path, "sub", "ses", "task", "acq")].setdefault(parts(path, "dir", "run"), path)
    found = []
    for scan in scans:
        fitting = {
            table: None
            for path in scan.runs
            for run, table in by_run[parts(path, "sub", "ses", "task", "acq")].items()
            if all(None in pair or pair[0] == pair[1] for pair in zip(run, parts(path, "dir", "run"), strict=True))
        }
        found += [(scan.name, table) for table in without_combined(list(fitting))]
    return found
