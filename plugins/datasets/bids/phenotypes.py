"""The tables of a BIDS study: by participant, by session, and one of sessions for each participant."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harness import Faults, InputError, Table, WrittenNumber

from ..reading.patterns import Scan, are_sessions, entities
from ..reading.phenotypes import Phenotypes, by_scan, column_sources, headings, merged, open_tables, read_phenotypes

if TYPE_CHECKING:
    import pandas as pd

PARTICIPANT, SESSION = "participant_id", "session_id"
_SYNONYMS = {"sex": ("male", "female", "other"), "handedness": ("left", "right", "ambidextrous")}
"""BIDS lets each of these be written in any letter case, or as its first letter."""

Opener = Callable[..., Table]
"""Opens a table, given its path and the columns that may identify its rows."""


def study_tables(root: Path, open_table: Opener, scans: Sequence[Scan]) -> list[Path]:
    """The nearest participants.tsv that holds more than identifiers, and the other tables beside it."""
    found = [path for up in ("", "..", "../..") if (path := root / up / "participants.tsv").is_file()]
    if not found:
        raise InputError(f"there is no participants.tsv in {root} or just above it. Name it here.", key="phenotypes")
    nearest = next((path for path in found if len(open_table(path, PARTICIPANT).names) > 1), found[-1])
    patterns = ["phenotype/*.tsv", *(("sessions.tsv", "sub-*/sub-*_sessions.tsv") if are_sessions(scans) else ())]
    others = (path for pattern in patterns for path in sorted(nearest.parent.glob(pattern)))
    return [nearest, *(path for path in others if not path.name.startswith("."))]


def read_tables(
    patterns: Sequence[Path], open_table: Opener, columns: Sequence[str], scans: Sequence[Scan]
) -> Phenotypes:
    """A column that is given by session, such as the age at each, takes the place of the participants' own."""
    tables = open_tables(patterns, lambda path: open_table(path, PARTICIPANT, *[SESSION] * ("sub" in entities(path))))
    own = [table for table in tables if table.identifier.casefold() == SESSION]
    shared = [table for table in tables if table.identifier.casefold() != SESSION]
    visits = [table for table in shared if headings([table], [SESSION]) and are_sessions(scans)]
    people = [table for table in shared if table not in visits]
    by_session = set(headings([*own, *visits], columns).values()) - {PARTICIPANT}
    parts, convert = [], partial(_by_convention, spellings={})
    for some, sessions in (people, False), (visits, True):
        if some:
            wanted = [name for name in columns if (name in by_session) == sessions]
            parts.append(read_phenotypes(some, wanted, scans, SESSION, convert))
    if own:
        frame = convert(_own_sessions(own, columns, scans))
        parts.append(Phenotypes(frame, dict.fromkeys(frame.columns, "the sub-*_sessions.tsv files")))
    return merged(parts, column_sources(tables))


def _by_convention(frame: "pd.DataFrame", spellings: dict[str, str]) -> "pd.DataFrame":
    """With an age of 89+ as 89, and each sex or handedness in its most common spelling, which `spellings` keeps."""
    import pandas as pd

    frame = frame.copy()
    for name in frame.columns:
        same: dict[object, object] = {"89+": WrittenNumber(89, "89+")} if name.casefold() == "age" else {}
        for meaning in _SYNONYMS.get(name.casefold(), ()):
            counts = Counter(cell for cell in frame[name] if str(cell).casefold() in (meaning, meaning[0]))
            for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
                same[cell] = spellings.setdefault(meaning, cell)
        if any(cell in same for cell in frame[name]):
            frame[name] = pd.Series([same.get(cell, cell) for cell in frame[name]], frame.index, object)
    return frame


def _own_sessions(tables: Sequence[Table], columns: Sequence[str], scans: Sequence[Scan]) -> "pd.DataFrame":
    """The rows of each `sub-*_sessions.tsv`. Only the file's name gives their subject."""
    import pandas as pd

    frames, faults, asked = {}, Faults(), headings(tables, columns)
    for table in tables:
        with faults.at("phenotypes"):
            frames[f"sub-{entities(table.path)['sub']}"] = table.rows(list(asked)).rename(columns=asked)
    faults.raise_any()
    return by_scan(pd.concat(frames), scans)
