"""One frame of phenotypes from several tables."""

import glob
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from harness import Faults, InputError, Table, listing, match_subjects, subject_key

from .patterns import Scan, are_sessions, matching

if TYPE_CHECKING:
    import pandas as pd

_SUFFIXES = r"(?:csv|tsv|tab)(?:\.gz)?|xlsx|parquet"


@dataclass(frozen=True, eq=False)
class Phenotypes:
    frame: "pd.DataFrame"
    sources: Mapping[str, str] = field(default_factory=dict)
    """The file behind each column of `frame`."""
    available: Mapping[str, str] = field(default_factory=dict)
    """The file behind each column that could be read."""

    def adding(self, column: str, values: "pd.Series[Any]", source: str) -> "Phenotypes":
        """With one more column, indexed by identifier."""
        return merged([self, Phenotypes(values.to_frame(column), {column: source})], self.available)


def open_tables(patterns: Iterable[Path], open_one: Callable[[Path], Table]) -> list[Table]:
    tables: list[Table] = []
    faults = Faults()
    for pattern in patterns:
        with faults.at("phenotypes"):
            tables += map(open_one, matching(pattern))
    faults.raise_any()
    return tables


def search_tables(root: Path, open_one: Callable[[Path], Table], wanted: str, also: str = "") -> list[Table]:
    """The tables in `root` and its folders that `open_one` accepts. `also` is an expression for further names."""
    tables, reasons = [], []
    names = (name for pattern in ("*", "*/*") for name in glob.iglob(pattern, root_dir=root))  # noqa: PTH207
    wanted_name = re.compile(rf"(?:.*/)?(?!~)(?:[^/]*\.(?:{_SUFFIXES})|{also})", re.IGNORECASE)
    for name in sorted(filter(wanted_name.fullmatch, names)):
        try:
            tables.append(open_one(root / name))
        except InputError as error:
            reasons.append(error.faults[0])
    if not tables:
        raise InputError(
            f"{root} holds no table of {wanted}. Put it there, or name it here.", *reasons[:5], key="phenotypes"
        )
    return tables


def read_phenotypes(
    tables: Sequence[Table], columns: Sequence[str], scans: Sequence[Scan] = (), session: str | None = None
) -> Phenotypes:
    """The `columns` of all tables. Where `scans` are sessions, there is a row for each, under the scan's name."""
    parts, faults = [], Faults()
    for table in used_tables(tables, set(columns).__contains__):
        with faults.at("phenotypes"):
            frame = table.read(columns, session if session in table.names and are_sessions(scans) else None)
            frame = by_scan(frame, scans) if are_sessions(scans) else frame
            parts.append(Phenotypes(frame, dict.fromkeys(frame.columns, str(table.path))))
    faults.raise_any()
    return merged(parts, column_sources(tables))


def column_sources(tables: Sequence[Table]) -> dict[str, str]:
    return {name: str(table.path) for table in tables for name in table.names if name}


def used_tables(tables: Sequence[Table], is_wanted: Callable[[str], bool]) -> Sequence[Table]:
    """Those with a wanted column, since the others may be large. With none, the first says who is in the cohort."""
    return [table for table in tables if any(map(is_wanted, table.names))] or tables[:1]


def by_scan(frame: "pd.DataFrame", scans: Sequence[Scan]) -> "pd.DataFrame":
    """Each scan's row of a frame that is indexed by subject, or by subject and session."""
    listed = list(frame.index.get_level_values(0))
    if frame.index.nlevels == 1:
        rows = match_subjects([scan.subject for scan in scans], listed)
    else:
        # Looked up among the scans, since each visit's rows may spell a person in their own way.
        persons = list(dict.fromkeys(scan.subject for scan in scans))
        owners = [persons[at] if at >= 0 else None for at in match_subjects(listed, persons)]
        keys = list(zip(owners, map(session_key, frame.index.get_level_values(1)), strict=True))
        visits = {key: row for row, key in enumerate(keys)}
        if twice := [listed[row] for row, key in enumerate(keys) if key[0] and visits[key] != row]:
            raise InputError(f"{listing(twice)}: one session is spelled in two ways. Keep one row for each.")
        rows = np.array([visits.get((scan.subject, session_key(scan.session or "")), -1) for scan in scans], np.intp)
    return frame.iloc[rows[rows >= 0]].set_axis([scan.name for scan, row in zip(scans, rows, strict=True) if row >= 0])


def session_key(session: str) -> str:
    """What `ses-01`, `01` and `1` have in common."""
    return subject_key(session.strip().casefold().removeprefix("ses-"))


def merged(parts: Sequence[Phenotypes], available: Mapping[str, str]) -> Phenotypes:
    """Joined by identifier. A column may be in several parts, so long as they agree on the subjects that they share."""
    import pandas as pd

    if len(parts) == 1:
        return replace(parts[0], available=available)
    subjects: list[str] = []
    places = []
    # A part with both 01 and 1 goes first, so that they stay apart.
    parts = sorted(parts, key=lambda part: len(set(map(subject_key, part.frame.index))) == len(part.frame))
    for position, part in enumerate(parts):
        names = list(part.frame.index)
        rows = match_subjects(names, subjects) if position else np.full(len(names), -1)
        subjects += [name for name, row in zip(names, rows, strict=True) if row < 0]
        rows[rows < 0] = np.arange(len(subjects) - (rows < 0).sum(), len(subjects))
        places.append(rows)
    columns: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for part, rows in zip(parts, places, strict=True):
        for name in part.frame.columns:
            column, values = (
                columns.setdefault(name, np.full(len(subjects), np.nan, object)),
                part.frame[name].to_numpy(object),
            )
            known, new = pd.notna(column[rows]), pd.notna(values)
            both = np.flatnonzero(known & new)
            if disputed := [subjects[rows[at]] for at in both if not _agree(column[rows[at]], values[at])]:
                raise InputError(
                    f'{sources[name]} and {part.sources[name]} disagree in "{name}" for {listing(disputed)}. Remove or '
                    "rename the column in one of them.",
                    key="phenotypes",
                )
            column[rows[new & ~known]] = values[new & ~known]
            sources.setdefault(name, part.sources[name])
    frame = pd.DataFrame(columns, index=pd.Index(subjects, dtype=str)).infer_objects()
    return Phenotypes(frame, sources, available)


def _agree(one: object, other: object) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) <= 1e-9 * abs(one)
    return subject_key(str(one)) == subject_key(str(other))
