"""pandas objects that are given in memory: their subjects, their columns, and the order of their rows."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from harness import InputError, check_shape, listing, match_subjects

from .phenotypes import Phenotypes

if TYPE_CHECKING:
    import pandas as pd

_SOURCE = "the phenotypes"
_EXACT_BELOW = 10**15


def subjects_of(index: "pd.Index[Any]") -> list[str]:
    """The identifier of each row, as text."""
    if index.nlevels > 1:
        raise InputError("its index has several levels. Give it one identifier for each row, with `set_index`.")
    check_shape(len(index), 0)
    subjects = ["" if blank else _as_text(label) for label, blank in zip(index, index.isna(), strict=True)]
    if not subjects:
        raise InputError("it has no rows. Give it one row for each subject.")
    if "" in subjects:
        raise InputError(f"its index is blank at position {subjects.index('')}. Give every row an identifier.")
    if repeated := [name for name, count in Counter(subjects).items() if count > 1]:
        raise InputError(
            f"its index has {listing(repeated)} more than once. Give each row an identifier of its own. If one person "
            "has several rows, put the person in a column for `groups`."
        )
    return subjects


def subjects_of_rows(index: "pd.Index[Any]", subjects: Sequence[str]) -> Sequence[str]:
    """The subject of each row of a pandas object that has as many rows as there are `subjects`.

    An index that only counts from 0 names nobody, so the rows then go by position.
    """
    own, counting = subjects_of(index), list(map(str, range(len(subjects))))
    found = match_subjects(own, subjects).tolist()
    same_subjects, by_position = sorted(found) == list(range(len(subjects))), counting in (own, subjects)
    if found == list(range(len(subjects))) or (by_position and not same_subjects):
        return subjects
    if same_subjects and not by_position:
        return [subjects[row] for row in found]
    if same_subjects:
        raise InputError(
            "its index holds the same numbers as that of the phenotypes, in another order, so its rows could go by "
            "position or by index. Sort both with `sort_index()` to go by index, or reset both with "
            "`reset_index(drop=True)` to go by position."
        )
    strangers = [name for name, row in zip(own, found, strict=True) if row < 0] or own
    raise InputError(
        f"its index has {listing(strangers, 3)}, which the index of the phenotypes lacks. Give both the same subjects."
    )


def column_names(frame: "pd.DataFrame") -> list[str]:
    if frame.columns.nlevels > 1:
        raise InputError("its columns have several levels. Give each column one name.")
    return list(map(_as_text, frame.columns))


def refuse_repeated(names: Sequence[str]) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"it has more than one column called {listing(repeated)}. Rename the others.")


def frame_phenotypes(frame: "pd.DataFrame", subjects: Sequence[str], columns: Sequence[str]) -> Phenotypes:
    """Those of `columns` that the frame has, with each cell a number, text or NaN, as from a file."""
    import pandas as pd

    names = column_names(frame)
    refuse_repeated([name for name in names if name in columns])
    cells = {name: _cells(frame.iloc[:, names.index(name)], subjects) for name in columns if name in names}
    available = dict.fromkeys(names, _SOURCE)
    return Phenotypes(pd.DataFrame(cells, pd.Index(subjects)), dict.fromkeys(cells, _SOURCE), available)


def _cells(column: "pd.Series[Any]", subjects: Sequence[str]) -> "pd.Series[Any]":
    import pandas as pd

    values = column.to_numpy() if column.dtype.kind == "f" else column.to_numpy(object)
    cells = [np.nan if blank else _cell(value) for value, blank in zip(values, column.isna(), strict=True)]
    return pd.Series(cells, pd.Index(subjects), object if any(isinstance(cell, str) for cell in cells) else float)


def _cell(value: object) -> float | str:
    if isinstance(value, float | np.floating):
        return float(str(value))  # Through its shortest digits, or float32's 0.2 would be 0.20000000298.
    if isinstance(value, int | np.integer) and not isinstance(value, bool) and abs(int(value)) < _EXACT_BELOW:
        return float(value)
    return _as_text(value) or np.nan


def _as_text(value: object) -> str:
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    return value.decode(errors="replace").strip() if isinstance(value, bytes) else str(value).strip()
