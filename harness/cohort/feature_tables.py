"""Checks a view that is a table of features, and not connectomes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ..interface.arrays import Edges, Floats, Mask
from ..interface.datasets import Cohort
from ..interface.faults import InputError, listing
from ..interface.limits import MAX_FEATURES, check_memory, check_shape
from ..spec.keys import DatasetKeys, declared_for
from .columns import Column, as_number, label_of
from .outliers import NINES, far_values

_SAME_COLUMN = 0.9999


def check_features(names: Sequence[str], subjects: int, features: int) -> None:
    if len(names) != features or not features:
        raise InputError(f"it names {len(names):,} features, and its table has {features:,}. Name each column.")
    if features > MAX_FEATURES:
        raise InputError(f"it has {features:,} features, and the limit is {MAX_FEATURES:,}. Use fewer.")
    check_shape(subjects, 0)
    check_memory(4 * subjects * features, f"holding {subjects:,} subjects x {features:,} features", "Use fewer")


def without_missing_codes(cohort: Cohort, subjects: Sequence[str], keys: DatasetKeys) -> Cohort:
    """With the values in `missing` as NaN. An undeclared code, such as -999, is refused."""
    table, names = np.array(cohort.edges, np.float32), cohort.features or ()
    for position, name in enumerate(names) if keys.missing else ():
        codes = np.array(list(map(as_number, declared_for(keys.missing, name))), np.float32)
        table[np.isin(table[:, position], codes), position] = np.nan
    for position in np.flatnonzero(np.isin(table, list(NINES)).any(axis=0)).tolist():
        values, valid = (
            table[:, position].astype(float),
            list(map(as_number, declared_for(keys.valid, names[position]))),
        )
        if far := far_values(values[np.isfinite(values) & ~np.isin(values, valid)], codes=True, measured=False):
            codes_found = ", ".join(map(label_of, sorted(far)))
            raise InputError(
                f'the feature "{names[position]}" holds {codes_found} for subject '
                f'{listing(compress(subjects, np.isin(values, list(far))), 3)}, which looks like a code for "missing". '
                f"On the dataset, write missing = [{codes_found}], or valid = [{codes_found}] if it is a real value."
            )
    return replace(cohort, edges=table)


def copies_of(target: Column, table: Edges | Floats) -> Mask:
    """Which columns of subjects x features are the target in other units, or mark one of its classes."""
    forms = [target.numbers]
    if target.kind == "class":
        labels, codes = target.levels
        forms += [np.where(target.present, one, np.nan) for one in (codes, *(codes == k for k in range(len(labels))))]
    return np.asarray(np.any([np.abs(_correlations(table, values)) > _SAME_COLUMN for values in forms], axis=0))


def check_holds_no_target(table: Edges, names: Sequence[str], targets: Sequence[Column], where: str) -> None:
    """Refuse subjects x features that hold a target, under its own name or as a copy."""
    for target in targets:
        named = [name.strip().casefold() == target.name.strip().casefold() for name in names]
        if held := list(compress(names, named | copies_of(target, table))):
            raise InputError(
                f'the features of {where} hold the target "{target.name}", in the column {listing(held)}. Remove that '
                "column from the table of features."
            )


def can_tell_people_apart(table: Edges) -> bool:
    """Whether two different subjects would hardly ever have the same row, if the columns were independent."""
    shares = (np.unique(column, return_counts=True)[1] / len(table) for column in table.T)
    return bool(sum(-np.log(np.square(each).sum()) for each in shares) > np.log(1_000 * len(table) ** 2))


def _correlations(table: Edges | Floats, values: Floats) -> Floats:
    """Of each column of subjects x features with the `values`, over those who have both. 0 where those are few."""
    known = ~(np.isnan(table) | np.isnan(values)[:, None])
    count = np.maximum(known.sum(axis=0), 1)
    one, other = (np.where(known, each, 0.0).astype(float) for each in (table, values[:, None]))
    one, other = (known * (each - each.sum(axis=0) / count) for each in (one, other))
    spread = np.sqrt(np.square(one).sum(axis=0) * np.square(other).sum(axis=0))
    return np.asarray((one * other).sum(axis=0) / np.where((spread > 0) & (count >= 20), spread, np.inf))
