"""One frame of phenotypes from several tables."""

import glob
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from harness import Faults, Indices, InputError, Table, WrittenNumber, listing, match_subjects, subject_key

from .patterns import Scan, are_sessions, matching

if TYPE_CHECKING:
    import pandas as pd

_SUFFIXES = r"(?:csv|tsv|tab)(?:\.gz)?|xlsx|parquet|z?sav|dta"


@dataclass(frozen=True, eq=False)
class Phenotypes:
    frame: "pd.DataFrame"
    """A subject may have several rows."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """The file behind each column of `frame`."""
    available: Mapping[str, str] = field(default_factory=dict)
    """The file behind each column that could be read."""
    spellings: Sequence[str] = ()
    """Where `frame` is indexed by scan, the tables' own identifiers."""

    def adding(self, column: str, values: "pd.Series[Any]", source: str) -> "Phenotypes":
        """These phenotypes with one more column, whose `values` are indexed by identifier."""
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
    tables: Sequence[Table],
    columns: Sequence[str],
    scans: Sequence[Scan] = (),
    session: str | None = None,
    convert: Callable[["pd.DataFrame"], "pd.DataFrame"] = lambda frame: frame,
) -> Phenotypes:
    """The `columns` of all tables. Where `scans` are sessions, each row goes by its scan's name.

    `convert` is applied to each table's values before they are compared with another's.
    """
    parts, faults, asked = [], Faults(), headings(tables, columns)
    for table in used_tables(tables, asked.__contains__):
        with faults.at("phenotypes"):
            visit = next(iter(headings([table], [session])), None) if session and are_sessions(scans) else None
            frame = convert(table.rows(list(asked), visit).rename(columns=asked))
            spellings = list(frame.index.get_level_values(0)) if are_sessions(scans) else []
            frame = by_scan(frame, scans) if are_sessions(scans) else frame
            parts.append(Phenotypes(frame, dict.fromkeys(frame.columns, str(table.path)), {}, spellings))
    faults.raise_any()
    return merged(parts, column_sources(tables))


def headings(tables: Sequence[Table], columns: Sequence[str]) -> dict[str, str]:
    """For each heading in use, the name that asks for it. Letter case counts only where it tells headings apart."""
    by_lowercase = defaultdict(set)
    for name in column_sources(tables):
        by_lowercase[name.casefold()].add(name)
    found = {name: name for name in columns if name in by_lowercase[name.casefold()]}
    for name in columns:
        if len(by_lowercase[name.casefold()]) == 1:
            found.setdefault(min(by_lowercase[name.casefold()]), name)
    return found


def column_sources(tables: Sequence[Table]) -> dict[str, str]:
    return {name: str(table.path) for table in tables for name in table.names if name}


def used_tables(tables: Sequence[Table], is_wanted: Callable[[str], bool]) -> Sequence[Table]:
    """The tables with a wanted column, since others may be large. If there is none, the first lists the subjects."""
    return [table for table in tables if any(map(is_wanted, table.names))] or tables[:1]


def by_scan(frame: "pd.DataFrame", scans: Sequence[Scan]) -> "pd.DataFrame":
    """Each scan's rows of a frame that is indexed by subject, or by subject and session."""
    listed, rows = list(frame.index.get_level_values(0)), defaultdict[object, list[int]](list)
    if frame.index.nlevels == 1:
        distinct = list(dict.fromkeys(listed))
        keys: Sequence[object] = listed
        wanted: Sequence[object] = _matched([scan.subject for scan in scans], distinct)
    else:
        # Looked up among the scans, since each visit's rows may spell a person in their own way.
        owners = _matched(listed, list(dict.fromkeys(scan.subject for scan in scans)))
        keys = list(zip(owners, map(session_key, frame.index.get_level_values(1)), strict=True))
        wanted = [(scan.subject, session_key(scan.session or "")) for scan in scans]
    for row, key in enumerate(keys):
        rows[key].append(row)
    if twice := [listed[rows[key][0]] for key in wanted if len({listed[row] for row in rows[key]}) > 1]:
        raise InputError(
            f"{listing(twice)}: one session has rows under two spellings of its subject. Use one spelling."
        )
    names = [scan.name for scan, key in zip(scans, wanted, strict=True) for _ in rows[key]]
    return frame.iloc[[row for key in wanted for row in rows[key]]].set_axis(names)


def _matched(wanted: Sequence[str], available: Sequence[str]) -> list[str | None]:
    return [available[at] if at >= 0 else None for at in match_subjects(wanted, available)]


def session_key(session: str) -> str:
    """What `ses-01`, `01` and `1` have in common."""
    return subject_key(session.strip().casefold().removeprefix("ses-"))


def merged(parts: Sequence[Phenotypes], available: Mapping[str, str]) -> Phenotypes:
    """Joins the parts by identifier. Several may have one column, if they agree on the subjects that they share.

    A part with several rows for a subject keeps its rows apart, below the others, for `where` to pick among.
    """
    import pandas as pd

    if len(parts) == 1:
        return replace(parts[0], available=available)
    subjects: list[str] = []
    single, several = [], []
    # A part with both 01 and 1 goes first, so that they stay apart.
    for part in sorted(parts, key=lambda one: len(set(map(subject_key, one.frame.index))) == one.frame.index.nunique()):
        names = list(part.frame.index.unique())
        rows = match_subjects(names, subjects)
        subjects += [name for name, row in zip(names, rows, strict=True) if row < 0]
        rows[rows < 0] = np.arange(len(subjects) - (rows < 0).sum(), len(subjects))
        if part.frame.index.is_unique:
            single.append((part, rows))
        else:
            several.append(part.frame.rename(index={name: subjects[at] for name, at in zip(names, rows, strict=True)}))
    frame = _joined(single, subjects)
    sources = {name: source for part in reversed(parts) for name, source in part.sources.items()}
    spellings: list[str] = []
    for part in parts:
        unmatched = match_subjects(part.spellings, spellings) < 0
        spellings += [name for name, new in zip(part.spellings, unmatched, strict=True) if new]
    return Phenotypes(pd.concat([frame, *several]) if several else frame, sources, available, spellings)


def _joined(parts: Sequence[tuple[Phenotypes, Indices]], subjects: Sequence[str]) -> "pd.DataFrame":
    """A row for each subject. Each part comes with the position of each of its rows among the `subjects`."""
    import pandas as pd

    columns: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for part, rows in parts:
        for name in part.frame.columns:
            column = columns.setdefault(name, np.full(len(subjects), np.nan, object))
            values = part.frame[name].to_numpy(object)
            known, new = pd.notna(column[rows]), pd.notna(values)
            both = np.flatnonzero(known & new)
            if disputed := [subjects[rows[at]] for at in both if not _agree(column[rows[at]], values[at])]:
                raise InputError(
                    f'{sources[name]} and {part.sources[name]} disagree in "{name}" for {listing(disputed)}. Remove or '
                    "rename the column in one of them. If they are visits, put their rows in one table.",
                    key="phenotypes",
                )
            filled = ~known & (new | np.array([isinstance(value, WrittenNumber) for value in values], bool))
            column[rows[filled]] = values[filled]
            sources.setdefault(name, part.sources[name])
    frame = pd.DataFrame(columns, index=pd.Index(subjects, dtype=str), dtype=object)
    plain = [name for name, column in columns.items() if WrittenNumber not in set(map(type, column))]
    return pd.concat([frame[plain].infer_objects(), frame.drop(columns=plain)], axis=1)[list(columns)]


def _agree(one: object, other: object) -> bool:
    if isinstance(one, float) and isinstance(other, float):
        return abs(one - other) <= 1e-9 * abs(one)
    return subject_key(str(one)) == subject_key(str(other))
