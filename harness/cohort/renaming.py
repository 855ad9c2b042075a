"""A dataset's `rename`, `recode` and `positive`, which give its columns and labels the names that the user wants."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..interface.datasets import Cohort
from ..interface.faults import Faults, InputError, listing, suggest
from ..spec.keys import Cell, DatasetKeys
from .columns import Column, as_number, label_of

K = TypeVar("K", str, str | None)
V = TypeVar("V")


def with_new_names(keys: DatasetKeys) -> DatasetKeys:
    """The keys may name a renamed column either way. Afterwards they all use its new name."""
    if repeated := [name for name, count in Counter(keys.rename.values()).items() if count > 1]:
        raise InputError(f"{listing(repeated)} is given two names. Keep one.", key="rename")
    new = {own: name for name, own in keys.rename.items()}
    # Where two columns swap names, only `recode` goes by the file's.
    either = {own: name for own, name in new.items() if own not in keys.rename}
    update = {key: _rekeyed(getattr(keys, key), either) for key in ("kinds", "missing", "valid", "positive")}
    return keys.model_copy(update={**update, "recode": _rekeyed(keys.recode, new)})


def renamed(cohort: Cohort, rename: Mapping[str, str]) -> Cohort:
    """A column loses its old name, so that a target cannot come back under it as a covariate."""
    if not rename:
        return cohort
    frame, faults, new = cohort.phenotypes, Faults(), {own: name for name, own in rename.items()}
    for name, own in rename.items():
        if own not in frame.columns:
            advice = suggest(own, [*frame.columns, *cohort.columns])
            if name in cohort.columns:
                advice = f'Write the new name first, as {own} = "{name}".'
            faults.add(f'the phenotypes have no column "{own}". {advice}', f"rename.{name}")
    faults.raise_any()
    replaced = [name for name in rename if name in frame.columns and name not in new]
    return replace(
        cohort,
        phenotypes=frame.drop(columns=replaced).rename(columns=new),
        columns=[new.get(name, name) for name in cohort.columns],
        groups=[new.get(name, name) for name in cohort.groups],
        sources=_rekeyed(cohort.sources, new),
        codes=_rekeyed(cohort.codes, new),
        best=_rekeyed(cohort.best, new),
    )


def recoded(column: Column, values: Mapping[str, Cell]) -> Column:
    """With these labels replaced, all at once. Other cells stay as they are."""
    if not values:
        return column
    cells = np.array(column.written, object)
    for old, new in values.items():
        rows = column.is_among([old])
        # A misspelt label would silently stay as it was. A number may simply not occur.
        if not rows.any() and (column.words.any() or np.isnan(as_number(old))):
            raise InputError(f'"{column.name}" has no label "{old}". {suggest(old, column.levels[0])}')
        cells[rows] = label_of(new)
    return replace(Column.of(column.name, cells, ~column.present), declared=column.declared)


def with_positive(column: Column, positive: Cell | None) -> Column:
    if positive is None:
        return column
    if column.kind != "class":
        raise InputError(f'"{column.name}" is continuous. Remove it here, or declare it a class in `kinds`.')
    if not column.is_among([positive]).any():
        label = label_of(positive)
        raise InputError(f'"{column.name}" has no class "{label}". {suggest(label, column.levels[0])}')
    return replace(column, positive=positive)


def _rekeyed(by_column: Mapping[K, V], new: Mapping[str, str]) -> dict[K, V]:
    # What is said of a renamed column wins over what is said of the column that it replaces.
    ordered = sorted(by_column.items(), key=lambda item: item[0] in new)
    return {key and new.get(key, key): value for key, value in ordered}
