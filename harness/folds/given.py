"""Splits that the data gives: by a column, a file or a second cohort."""

import numpy as np

from ..cohort.columns import Column
from ..cohort.sample import Sample, holdout_part
from ..interface.faults import InputError, listing
from ..interface.splits import OuterFold
from .checks import check_whole_groups

GivenFolds = tuple[str, str, list[OuterFold]]
"""The design, its description, and the folds."""


def by_cohort(sample: Sample) -> GivenFolds:
    advice = "Remove it from one dataset, or rename it if these are two groups."
    check_whole_groups(sample, sample.external.astype(np.intp), advice)
    fold = OuterFold(0, 0, ~sample.external, sample.external)
    return "holdout", f'a test on another cohort, "{sample.datasets[1]}"', [fold]


def by_labels(sample: Sample, column: Column, source: str) -> GivenFolds:
    """`source` says in words where the labels come from."""
    labels, codes = column.levels
    parts = [holdout_part(label) or "" for label in labels]
    if 0 < column.words.sum() <= min(2, len(codes) / 10):
        stray = listing(labels[code] for code in codes[column.words])
        raise InputError(f"its folds are numbers, but for {stray}. Correct that.")
    if "-1" in labels:
        raise InputError(
            'the label -1 means "never tested" to scikit-learn, and would be a test fold here. Write "train" and '
            '"test", or number the folds from 0.'
        )
    if not any(parts):
        if len(labels) < 2:
            raise InputError("all selected subjects have the same label. A split needs two or more.")
        check_whole_groups(sample, codes)
        folds = [OuterFold(0, number, codes != number, codes == number) for number in range(len(labels))]
        return "folds", f"{len(labels):,} folds given by {source}", folds
    if not all(parts) or not {"train", "test"} <= set(parts):
        raise InputError(
            f'its labels are {listing(labels)}. A holdout has "train" and "test", and may have "validation"; '
            "folds have none of these."
        )
    part = np.array(parts)[codes]
    check_whole_groups(sample, np.unique(part, return_inverse=True)[1])
    fold = OuterFold(0, 0, part == "train", part == "test", part == "validation")
    return "holdout", f"one holdout given by {source}", [fold]
