"""The columns of a benchmark's `by`, whose levels are scored apart."""

from dataclasses import replace

import numpy as np

from ..interface.faults import InputError
from ..interface.limits import FEWEST_IN_SUBGROUP, MAX_LEVELS
from .columns import Column


def as_subgroups(column: Column) -> Column:
    """The column as classes, even where its labels are numbers. A subject who lacks it is in no subgroup."""
    labels, codes = (column := replace(column, declared="class")).levels
    advice = "Use a column with a few classes, such as sex or site. For a measure such as age, add a column of bands."
    if len(labels) > MAX_LEVELS:
        raise InputError(f'"{column.name}" has {len(labels):,} levels, and the limit is {MAX_LEVELS}. {advice}')
    if np.bincount(codes[codes >= 0], minlength=1).max() < FEWEST_IN_SUBGROUP:
        raise InputError(
            f'no level of "{column.name}" has {FEWEST_IN_SUBGROUP} subjects, which is the fewest that are published. '
            + advice
        )
    return column
