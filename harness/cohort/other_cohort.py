"""Whether a model that was trained on one cohort can fairly be applied to another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..interface.arrays import Indices
from ..interface.faults import Faults, InputError, listing
from ..interface.identifiers import subject_key
from .columns import Column
from .loading import LoadedView
from .missing_regions import with_regions
from .selection import Selection

_MOST_SCALE_RATIO = 5


def with_common_regions(datasets: Sequence[LoadedView]) -> Sequence[LoadedView]:
    """Without the regions that were removed from either cohort."""
    if len({len(dataset.edges.regions) for dataset in datasets}) > 1 or not len(datasets[0].edges.regions):
        return datasets  # They are features, or `check_other_cohort` refuses them.
    kept = np.logical_and.reduce([dataset.edges.regions for dataset in datasets])
    if len(datasets) > 1 and kept.sum() < 2:
        raise InputError(
            'the cohorts have no two regions with signal in common. Use impute = "zero".', key="test_dataset"
        )
    narrowed = (with_regions(dataset.edges, dataset.summary, dataset.subjects, kept) for dataset in datasets)
    return [replace(one, edges=edges, summary=found) for one, (edges, found) in zip(datasets, narrowed, strict=True)]


def check_other_cohort(training: Selection, test: Selection, columns: Sequence[str]) -> None:
    one, other = training.dataset, test.dataset
    for (trained_view, trained_rows), (view, rows) in zip(training.views, test.views, strict=True):
        ViewShape.of(trained_view, trained_rows).check_fits(ViewShape.of(view, rows), view.view)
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
                f'"{other.name}". Use the same labels in both, or leave out the values that training lacks.'
            )
    faults.raise_any()


@dataclass(frozen=True)
class ViewShape:
    """What a view must have in common with the one that a model was trained on."""

    kept_regions: tuple[bool, ...]
    """Which of the dataset's regions are used. It is empty for a table of features."""
    names: tuple[str, ...] | None
    """Of those regions where they have names, or of the features."""
    edge_size: float | None = None
    """The typical size of the edges."""
    measure: str = ""

    @classmethod
    def of(cls, view: LoadedView, subjects: Indices) -> "ViewShape":
        size = view.summary.typical_size(subjects) if len(subjects) else None
        return cls(tuple(view.edges.regions.tolist()), view.region_names, size, view.cohort.measure)

    def check_fits(self, other: "ViewShape", view: str) -> None:
        """Refuse the `other` where a model that was trained on this one cannot be applied to it."""
        it, unit = f'its view "{view}"' if view else "it", "region" if self.kept_regions else "feature"
        same = "the same atlas" if self.kept_regions else "the same features"
        if self._count != other._count:
            raise InputError(f"{it} has {other._count}, and the training data has {self._count}. Use {same}.")
        for ours, theirs in zip(self.names or (), other.names or (), strict=False):
            if ours.casefold() != theirs.casefold():
                raise InputError(
                    f'{it} has the {unit} "{theirs}" where the training data has "{ours}". Use {same} and order.'
                )
        if self.measure and other.measure and self.measure != other.measure:
            raise InputError(
                f'{it} has the measure "{other.measure}", and the training data has "{self.measure}". Use the same.'
            )
        trained, size = self.edge_size, other.edge_size
        if trained and size is not None and max(trained, size) > _MOST_SCALE_RATIO * min(trained, size):
            raise InputError(
                f"{it} has edges that are typically {size:.2g} in size, and those of the training data are "
                f"{trained:.2g}. Use one kind of connectivity for both: z-statistics, covariances and correlations "
                "do not mix."
            )

    @property
    def _count(self) -> str:
        return f"{len(self.kept_regions):,} regions" if self.kept_regions else f"{len(self.names or ()):,} features"
