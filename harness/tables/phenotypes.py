"""Reads tables that have one or more rows for each subject."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..interface.faults import Faults, InputError, listing, suggest
from ..interface.identifiers import without_affixes
from .cells import to_identifier, to_values, with_text
from .delimited import open_delimited
from .numbers import MISSING, DecimalMarks, decimal_mark
from .sheets import OPENERS, Sheet, as_text, check_format
from .text import reading, tidy

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

_DECIMAL_ADVICE = 'Write decimal = "." or decimal = "," on the dataset, or correct the table.'


@dataclass(frozen=True)
class Table:
    """An open table, of which only the header has been read. `open_table` returns it.

    Attributes:
        path: The file.
        identifier: The name of the column that identifies the subjects.
        names: The names of all columns, without surrounding spaces.
    """

    path: Path
    identifier: str
    names: tuple[str, ...]
    _sheet: Sheet
    _decimal: str

    def read(self, columns: Sequence[str], session: str | None = None) -> "pd.DataFrame":
        """Read some columns into a data frame with one row for each subject. A cell is a number, text or NaN.

        Args:
            columns: The columns to read. Those that the table does not have are left out.
            session: A column that names sessions. If it is given, the index is the identifier and the session.

        Raises:
            InputError: A subject has several rows that disagree. Rows that agree are merged.
        """
        frame = self._frame(columns, session, keep_text=False)
        if frame.index.is_unique:
            return frame
        by_subject = frame.groupby(level=list(range(frame.index.nlevels)), sort=False)
        if (conflicting := by_subject.nunique() > 1).any(axis=None):
            subjects = conflicting.index.get_level_values(0)[conflicting.any(axis=1)].unique()
            raise InputError(
                f"{self.path} has several rows for {listing(subjects)}, which disagree in "
                f"{listing(conflicting.columns[conflicting.any()])}. Keep one value for each subject."
            )
        return by_subject.first().fillna(np.nan)

    def rows(self, columns: Sequence[str], session: str | None = None) -> "pd.DataFrame":
        """Read `columns`, with an optional `session`, as `read` does, but do not merge a subject's rows.

        Use this for a `Cohort`, so that a benchmark's `where` can select rows. A cell may be a `WrittenNumber`.
        """
        return self._frame(columns, session, keep_text=True)

    def cells(self, name: str) -> list[str]:
        """Return the cells of the column `name` as text, in order and with repeats. Blank cells are left out."""
        [(cells, _)] = self._columns([name])
        return list(filter(None, map(tidy, cells.to_pylist())))

    def _frame(self, columns: Sequence[str], session: str | None, *, keep_text: bool) -> "pd.DataFrame":
        """Read the rows that have an identifier. All rows of a subject get the spelling of the first."""
        import pandas as pd

        keys, counts = [self.identifier] if session is None else [self.identifier, session], Counter(self.names)
        wanted = [name for name in dict.fromkeys(columns) if name in counts]
        names = list(dict.fromkeys([*keys, *wanted]))
        if twice := [name for name in names if counts[name] > 1]:
            raise InputError(f"{self.path} has more than one column called {listing(twice)}. Rename the others.")
        found = dict(zip(names, self._columns(names), strict=True))
        labels = {key: np.array(list(map(to_identifier, found[key][0].to_pylist())), object) for key in keys}
        kept = np.array([label.casefold() not in MISSING for label in labels[self.identifier]], bool)
        if not kept.any():
            raise InputError(f'{self.path} has no row with a value in "{self.identifier}". Export the table again.')
        first: dict[str, str] = {}
        labels[self.identifier][:] = [
            first.setdefault(without_affixes(label), label) for label in labels[self.identifier]
        ]
        values: dict[str, Any] = {key: column[kept] for key, column in labels.items()}
        faults = Faults()
        for name in (name for name in wanted if name not in keys):
            cells, typed = found[name][0].filter(kept), found[name][1]
            marks, place = DecimalMarks(self._sheet.usual_mark, self._decimal), f'{self.path}, column "{name}"'
            with faults.at():
                values[name] = to_values(cells, "." if typed else decimal_mark(cells, marks, place, _DECIMAL_ADVICE))
                if keep_text:
                    column = with_text(values[name], cells, self._sheet.value_labels.get(name, {}))
                    values[name] = pd.Series(column, dtype=object) if column.dtype == object else column
        faults.raise_any()
        index = pd.MultiIndex.from_arrays([values[key] for key in keys]) if session else pd.Index(values[keys[0]])
        frame = pd.DataFrame({name: values[name] for name in wanted}, pd.RangeIndex(len(index)))
        return frame.set_axis(index.set_names(keys))

    def _columns(self, names: Sequence[str]) -> "list[tuple[pa.Array, bool]]":
        """Return each column as text without surrounding spaces, and whether the file stores it as numbers."""
        import pyarrow as pa
        import pyarrow.compute as pc

        def as_strings(cells: Any) -> "tuple[pa.Array, bool]":
            kind = getattr(cells, "type", pa.null())
            typed = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
            if not typed and kind not in (pa.string(), pa.large_string()):
                cells = pa.array(map(as_text, cells if isinstance(cells, list) else cells.to_pylist()), pa.string())
            # Numbers are converted through text, because float32's 0.2 would otherwise become 0.20000000298.
            return pc.utf8_trim_whitespace(cells.cast(pa.string()).fill_null("")), typed

        positions = {name: position for position, name in reversed(list(enumerate(self.names)))}
        with reading(self.path):
            return list(map(as_strings, self._sheet.read([positions[name] for name in names])))


def open_table(path: Path, identifiers: Sequence[str], *, encoding: str = "utf-8-sig", decimal: str = "") -> Table:
    """Open a CSV, TSV, xlsx, Parquet, SPSS or Stata table, and read its header.

    Args:
        path: The file. A text file may be gzipped.
        identifiers: Possible names of the column that identifies the subjects. The first that exists is used.
        encoding: The encoding of a text file.
        decimal: The decimal mark, "." or ",", for columns whose numbers can be read in two ways.

    Raises:
        InputError: The file cannot be read, or has none of the `identifiers`.
    """
    check_format(path)
    with reading(path):
        opener = OPENERS.get(path.suffix.lower())
        sheet = opener(path, identifiers) if opener else open_delimited(path, identifiers, encoding)
    names = tuple(map(tidy, sheet.names))
    by_lowercase = {name.casefold(): name for name in names}
    exact = (name for name in identifiers if name in names)
    alike = (by_lowercase[key] for name in identifiers if (key := name.strip().casefold()) in by_lowercase)
    if (identifier := next(exact, None) or next(alike, None)) is None:
        advice = suggest(identifiers[0], (name[:40] for name in names if name))
        raise InputError(f'no column "{identifiers[0]}" in {path}, to identify its subjects. {advice}')
    return Table(path, identifier, names, sheet, decimal)


def read_table(path: Path, identifier: str, columns: Sequence[str], *, encoding: str = "utf-8-sig") -> "pd.DataFrame":
    """Read a CSV, TSV, xlsx, Parquet, SPSS or Stata table into a data frame with one row for each subject.

    Args:
        path: The file. A text file may be gzipped.
        identifier: The column that identifies the subjects. It becomes the index, as text.
        columns: The columns to read. Those that the table does not have are left out.
        encoding: The encoding of a text file.

    Raises:
        InputError: The file cannot be read, has no such identifier, or has rows of one subject that disagree.

    Example:
        >>> import harness
        >>> from pathlib import Path
        >>> _ = Path("people.csv").write_text("subject;age;site\\n007;31,5;Oslo\\n008;NA;Bergen\\n")
        >>> harness.read_table(Path("people.csv"), "subject", ["age"])["age"].to_dict()
        {'007': 31.5, '008': nan}
    """
    return open_table(path, [identifier], encoding=encoding).read(columns)
