"""The tables of a BIDS study: by participant, by session, and one of sessions for each participant."""

from collections.abc import Callable, Sequence
from pathlib import Path

from harness import Faults, InputError, Table

from ..reading.patterns import Scan, are_sessions, entities
from ..reading.phenotypes import Phenotypes, by_scan, column_sources, merged, open_tables, read_phenotypes

_PARTICIPANT, _SESSION = "participant_id", "session_id"

Opener = Callable[..., Table]
"""From a path, and the columns that may identify its rows."""


def study_tables(root: Path, open_table: Opener, scans: Sequence[Scan]) -> list[Path]:
    """Those beside the nearest participants.tsv that holds more than identifiers, as a pipeline's own may not."""
    found = [path for up in ("", "..", "../..") if (path := root / up / "participants.tsv").is_file()]
    if not found:
        raise InputError(f"there is no participants.tsv in {root} or just above it. Name it here.", key="phenotypes")
    nearest = next((path for path in found if len(open_table(path, _PARTICIPANT).names) > 1), found[-1])
    patterns = ["phenotype/*.tsv", *(("sessions.tsv", "sub-*/sub-*_sessions.tsv") if are_sessions(scans) else ())]
    others = (path for pattern in patterns for path in sorted(nearest.parent.glob(pattern)))
    return [nearest, *(path for path in others if not path.name.startswith("."))]


def read_tables(
    patterns: Sequence[Path], open_table: Opener, columns: Sequence[str], scans: Sequence[Scan]
) -> Phenotypes:
    """A column that is given by session, such as the age at each, takes the place of the participants' own."""
    tables = open_tables(patterns, lambda path: open_table(path, _PARTICIPANT, *[_SESSION] * ("sub" in entities(path))))
    own = [table for table in tables if table.identifier.casefold() == _SESSION]
    shared = [table for table in tables if table.identifier.casefold() != _SESSION]
    visits = [table for table in shared if _SESSION in table.names and are_sessions(scans)]
    people = [table for table in shared if _SESSION not in table.names or not are_sessions(scans)]
    by_session = column_sources([*own, *visits]).keys() - {_PARTICIPANT}
    parts = []
    if people:
        parts.append(read_phenotypes(people, [name for name in columns if name not in by_session], scans, _SESSION))
    if visits:
        parts.append(read_phenotypes(visits, [name for name in columns if name in by_session], scans, _SESSION))
    if own:
        parts.append(_own_sessions(own, columns, scans))
    return merged(parts, column_sources(tables))


def _own_sessions(tables: Sequence[Table], columns: Sequence[str], scans: Sequence[Scan]) -> Phenotypes:
    """From each `sub-*_sessions.tsv`, whose name alone says whose it is."""
    import pandas as pd

    frames, faults = {}, Faults()
    for table in tables:
        with faults.at("phenotypes"):
            frames[f"sub-{entities(table.path)['sub']}"] = table.read(columns)
    faults.raise_any()
    frame = by_scan(pd.concat(frames), scans)
    return Phenotypes(frame, dict.fromkeys(frame.columns, "the sub-*_sessions.tsv files"))
