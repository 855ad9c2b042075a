"""Relates the views of a dataset to each other, and to those of another dataset."""

from collections.abc import Collection, Sequence

import numpy as np

from ..interface.arrays import Indices
from ..interface.faults import Faults, InputError, suggest
from ..interface.identifiers import match_subjects
from ..spec.plugin_tables import NO_VIEW
from .columns import Column
from .loading import LoadedView


def named_views(asked: Sequence[str], dataset: str, views: Collection[str]) -> tuple[str, ...]:
    """The views that a model has `asked` for, or else the dataset's default."""
    for name in (name for name in asked if name not in views or name == NO_VIEW):
        advice = f"Add [datasets.{dataset}.views]." if NO_VIEW in views else suggest(name, views)
        raise InputError(f'the dataset "{dataset}" has no view "{name}". {advice}')
    return tuple(asked) or (next(iter(views)),)


def matching_view(view: str, is_default: bool, dataset: str, views: Collection[str]) -> str:
    """Which of another dataset's `views` stands for the one that a model was trained on."""
    if view == NO_VIEW or (is_default and NO_VIEW in views):
        return next(iter(views))
    return named_views([view], dataset, views)[0]


def positions_in(view: LoadedView, first: LoadedView) -> Indices:
    """For each subject of the `first` view, their position in this `view`, or -1."""
    if view.subjects == first.subjects:
        return np.arange(len(first.subjects))
    return match_subjects(first.subjects, view.subjects)


def check_same_phenotypes(first: LoadedView, other: LoadedView) -> None:
    """Otherwise a model's targets would depend on which other models are in the benchmark."""
    positions = positions_in(other, first)
    ours = np.flatnonzero(positions[first.owners] >= 0)
    ours = ours[np.argsort(positions[first.owners[ours]], kind="stable")]
    theirs = np.flatnonzero(np.isin(other.owners, positions))
    same_rows = np.array_equal(positions[first.owners[ours]], other.owners[theirs])
    faults = Faults()
    for name in sorted(first.columns.keys() | other.columns.keys()):
        one, two = first.columns.get(name), other.columns.get(name)
        if not (one and two and same_rows and _equal(one[ours], two[theirs])):
            faults.add(
                f'the phenotype "{name}" differs between the views "{first.view}" and "{other.view}". Views may differ '
                "only in their connectomes. Take it from a table that all of them share, or use two datasets."
            )
    faults.raise_any()


def _equal(one: Column, other: Column) -> bool:
    if one.words.any() or other.words.any():
        return np.array_equal(one.text, other.text)  # type: ignore[arg-type]
    return np.array_equal(one.numbers, other.numbers, equal_nan=True)
