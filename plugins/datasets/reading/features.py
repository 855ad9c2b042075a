"""A table of numbers, with a row for each subject or scan, in place of connectomes."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from harness import Edges, Faults, InputError, Request, Table, check_memory, check_shape, listing, subject_key

from .cache import Parsed, cached
from .options import TextDataset
from .patterns import Scan, are_sessions
from .phenotypes import by_scan, headings

if TYPE_CHECKING:
    import pandas as pd

_ROW_NUMBERS = re.compile(r"|Unnamed: \d+|__index_level_\d+__")
"""The headings under which R and pandas save a table's row numbers."""
_SESSION_PREFIX = re.compile(r"^ses-", re.IGNORECASE)
_MAX_NAMED = 10


@dataclass(frozen=True, eq=False)
class Features:
    scans: Sequence[Scan]
    """The subject of each row, with its session where the table gives one."""
    parsed: Parsed

    def of_scans(self, scans: Sequence[Scan]) -> "Features":
        """The rows of these scans. Where the table gives no sessions, a person's row serves for each of their scans."""
        import pandas as pd

        people, sessions = [scan.subject for scan in self.scans], [scan.session for scan in self.scans]
        index = pd.MultiIndex.from_arrays([people, sessions]) if are_sessions(self.scans) else pd.Index(people)
        rows = by_scan(pd.DataFrame({"row": np.arange(len(index))}, index), scans)["row"]
        if rows.empty:
            raise InputError(
                f'it has no row for any scan. It starts with "{self.scans[0].name}". Check its identifiers.',
                key="features",
            )
        if len(repeated := rows.index[rows.index.duplicated()]):
            raise InputError(f"it has several rows for {listing(repeated)}. Keep one of each.", key="features")
        found = set(rows.index)
        edges = self.parsed.edges[rows.to_numpy()]
        return Features([scan for scan in scans if scan.name in found], replace(self.parsed, edges=edges))


def table_scan(subject: str, session: str | None) -> Scan:
    """The scan that a table's row stands for. Its name is that of the same scan in a file name."""
    return Scan(subject, session and _SESSION_PREFIX.sub("", session))


def read_features(
    dataset: TextDataset,
    identifiers: Sequence[str],
    request: Request,
    session: str | None = None,
    *,
    by_session: bool = True,
    withdrawn: Collection[str] = (),
) -> Features:
    """Every column of the dataset's `features` but the identifier and the `session`.

    The table may lack that column, and its rows are those of subjects unless `by_session`. The `withdrawn`, each given
    by its `subject_key`, are neither returned nor cached.
    """
    assert dataset.features is not None
    faults = Faults()
    with faults.at():
        dataset.refuse_connectome_options()
    with faults.at("features"):
        table = dataset.open_table(dataset.features, *identifiers)
        parsed = _read(table, (dataset.encoding, dataset.decimal), request, session, by_session, withdrawn)
    faults.raise_any()
    return Features([table_scan(*row) for row in parsed.rows], parsed)


def _read(
    table: Table, options: object, request: Request, session: str | None, by_session: bool, withdrawn: Collection[str]
) -> Parsed:
    visit = next(iter(headings([table], [session])), None) if session else None
    names = [name for name in table.names if name not in (table.identifier, visit) and not _ROW_NUMBERS.fullmatch(name)]
    visit = visit if by_session else None

    def parse(_: object) -> Parsed:
        whole = table.read(names, visit)
        frame = whole[[subject_key(name) not in withdrawn for name in whole.index.get_level_values(0)]]
        rows = list(frame.index) if visit else [(name, None) for name in frame.index]
        if blank := [subject for subject, session in rows if session == ""]:
            raise InputError(f'{table.path} has no "{visit}" in a row of {listing(blank)}. Fill it in.')
        return replace(as_features(frame, str(table.path)), rows=rows, withdrawn=len(whole) - len(frame))

    return cached(request.cache, [table.path], (options, table.identifier, visit, names, sorted(withdrawn)), parse)


def as_features(frame: "pd.DataFrame", place: str) -> Parsed:
    """Subjects x features, with NaN for blank cells. Text and infinite values are refused, naming `place`."""
    if not frame.size:
        raise InputError(f"{place} has no features. Give it a row for each subject and a column for each feature.")
    check_shape(len(frame), 0)
    check_memory(12 * frame.size, f"holding {frame.shape[1]:,} features", "Use fewer features")
    names = tuple(map(str, frame.columns))
    _refuse_text(frame, place)
    with np.errstate(over="ignore"):
        plain = all(isinstance(kind, np.dtype) and kind.kind != "O" for kind in frame.dtypes)
        values: Edges = (frame if plain else frame.astype(object).fillna(np.nan)).to_numpy(np.float32)
    if (infinite := np.isinf(values)).any():
        row, column = np.argwhere(infinite)[0]
        raise InputError(
            f'{place}: the column "{names[column]}" is infinite or too large for {_subject(frame, row)}. Leave the '
            "cell blank if the value is missing."
        )
    blank = int(np.isnan(values).sum())
    how_read = f"A table gave {len(names):,} feature{'s' * (len(names) > 1)} in place of connectomes."
    return Parsed(values, names, (how_read, *[f"Of its cells, {blank:,} were blank."] * bool(blank)), features=True)


def _refuse_text(frame: "pd.DataFrame", place: str) -> None:
    faults = Faults()
    others = (column for column, kind in enumerate(frame.dtypes) if kind.kind not in "fiub")
    texts = [(column, row) for column in others if (row := _first_text(frame.iloc[:, column])) is not None]
    for column, row in texts[:_MAX_NAMED]:
        faults.add(
            f'{place}: the column "{frame.columns[column]}" holds text, such as "{frame.iat[row, column]!s}" for '
            f"{_subject(frame, row)}. Features are numbers. Remove the column, or leave a missing value blank."
        )
    if rest := [frame.columns[column] for column, _ in texts[_MAX_NAMED:]]:
        faults.add(f"{place}: the columns {listing(rest)} hold text too.")
    faults.raise_any()


def _first_text(column: "pd.Series[Any]") -> int | None:
    """The table reader keeps digits as text where they could be codes, such as 01 beside 1. Here they are numbers."""
    for row, (cell, present) in enumerate(zip(column, column.notna(), strict=True)):
        number = isinstance(cell, int | float | np.integer | np.floating | np.bool_)
        if present and not (number or (isinstance(cell, str) and cell.isdecimal())):
            return row
    return None


def _subject(frame: "pd.DataFrame", row: int) -> str:
    return f"subject {frame.index.get_level_values(0)[row]}"
