"""What is particular to CONN's first-level results."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness import InputError, listing

from .edges import Numbers
from .patterns import Scan

VARIABLES = {"Z", "names", "names2"}
NUMBERED = "resultsROI_Subject{subject}"
"""These files count CONN's subjects from 1, and know no identifier."""


def is_conn(variables: set[str], variable: str | None) -> bool:
    return variables >= VARIABLES and variable in (None, "Z")


def square(path: Path, values: Numbers, sources: list[str], targets: list[str]) -> Numbers:
    """Z is sources x targets (x subjects). Further targets are left out, and a region of zeros has no signal."""
    if absent := [name for name in sources if name not in targets]:
        raise InputError(f"{path}: the sources {listing(absent)} are not among the targets. Export a full matrix.")
    values = values[:, [targets.index(name) for name in sources]]
    silent = ((values == 0) | np.isnan(values)).all(axis=1)
    values[silent[:, None] | silent[None]] = np.nan
    return values


def identified(scans: Sequence[Scan], listed: Sequence[str]) -> list[Scan]:
    """The scans under the identifiers at their numbers."""
    if not all(scan.subject.isdecimal() and 0 < int(scan.subject) <= len(listed) for scan in scans):
        raise InputError(
            f"CONN numbers its files by position, up to {scans[-1].subject} here, and not by identifier. Name a file "
            "that lists all of its subjects, in its order.",
            key="subjects",
        )
    return [replace(scan, subject=listed[int(scan.subject) - 1]) for scan in scans]
