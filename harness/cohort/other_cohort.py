"""Whether a model that was trained on one cohort can fairly be applied to another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..interface.arrays import Mask
from ..interface.faults import Faults, InputError, listing
from ..interface.identifiers import subject_key
from .columns import Column
from .loading import Loaded
from .missing_regions import with_regions
from .selection import Selection

_MOST_SCALE_RATIO = 5


def with_common_regions(datasets: Sequence[Loaded]) -> Sequence[Loaded]:
    """Without the regions that were removed from either cohort."""
    if len({len(dataset.edges.regions) for dataset in datasets}) > 1:
        return datasets  # `check_other_cohort` refuses them.
    kept = np.logical_and.reduce([dataset.edges.regions for dataset in datasets])
    if len(datasets) > 1 and kept.sum() < 2:
        raise InputError(
            'the cohorts have no two regions with signal in common. Use impute = "zero".', key="test_dataset"
        )
    narrowed = (with_regions(dataset.edges, dataset.survey, dataset.subjects, kept) for dataset in datasets)
    return [replace(one, edges=edges, survey=found) for one, (edges, found) in zip(datasets, narrowed, strict=True)]


def check_other_cohort(training: Selection, test: Selection, columns: Sequence[str]) -> None:
    one, other = training.dataset, test.dataset
    check_same_regions(one.edges.regions, one.region_names, other.edges.regions, other.region_names)
    check_same_scale(training.edge_size, test.edge_size)
    persons = [other.persons[row] for row in test.rows]
    trained = {subject_key(one.persons[row]) for row in training.rows}
    if both := [person for person in dict.fromkeys(persons) if subject_key(person) in trained]:
        raise InputError(
            f"subject {listing(both)} is in both datasets. Remove them from one, or, if these are other people, "
            "give them other identifiers."
        )
    faults = Faults()
    for name in dict.fromkeys(columns):
        ours, theirs = training.column(name), test.column(name)
        joined = Column.joined([ours, theirs])
        kind = joined.declared or ours.kind
        if joined.distinct > ours.distinct if kind == "class" else theirs.words.any():
            faults.add(
                f'"{name}" holds {listing(ours.levels[0])} in "{one.name}", and {listing(theirs.levels[0])} in '
                f'"{other.name}". Code it alike in both, or leave out the values that training lacks.'
            )
    faults.raise_any()


def check_same_regions(kept: Mask, names: Sequence[str] | None, other: Mask, other_names: Sequence[str] | None) -> None:
    if len(kept) != len(other):
        raise InputError(f"it has {len(other):,} regions, and the training data has {len(kept):,}. Use the same atlas.")
    for ours, theirs in zip(names or (), other_names or (), strict=False):
        if ours.casefold() != theirs.casefold():
            raise InputError(
                f'it has the region "{theirs}" where the training data has "{ours}". Use the same atlas and order.'
            )


def check_same_scale(trained: float, other: float) -> None:
    """From the typical size of each cohort's edges."""
    if max(trained, other) > _MOST_SCALE_RATIO * min(trained, other):
        raise InputError(
            f"its edges are typically {other:.2g} in size, and those of the training data {trained:.2g}. Use one kind "
            "of connectivity for both: z-statistics, covariances and correlations do not mix."
        )
