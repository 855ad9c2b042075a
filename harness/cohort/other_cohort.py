"""Whether a model that was trained on one cohort can fairly be applied to another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..interface.arrays import Edges, Indices
from ..interface.faults import Faults, InputError, listing
from ..interface.identifiers import subject_key
from .columns import Column
from .common_regions import region_key
from .loading import LoadedView
from .selection import Selection

_MAX_SCALE_RATIO = 5
_MAX_DEVIATIONS = 10
_FEWEST_FOR_SPREAD = 20


def check_other_cohort(training: Selection, test: Selection, columns: Sequence[str], *, distinct: bool) -> None:
    """`distinct` says that equal identifiers are different people."""
    one, other = training.dataset, test.dataset
    for (trained_view, trained_rows), (view, rows) in zip(training.views, test.views, strict=True):
        ViewShape.of(trained_view, trained_rows).check_fits(ViewShape.of(view, rows), view.view)
    persons = [other.persons[row] for row in test.rows]
    trained = {subject_key(one.persons[row]) for row in training.rows}
    if not distinct and (both := [person for person in dict.fromkeys(persons) if subject_key(person) in trained]):
        raise InputError(
            f"subject {listing(both)} is in both datasets. Remove them from one, or, if these are other people, "
            "write distinct_subjects = true."
        )
    faults = Faults()
    for name in dict.fromkeys(columns):
        ours, theirs = training.column(name), test.column(name)
        joined = Column.joined([ours, theirs])
        if (
            theirs.positive is not None
            and (joined.is_among([theirs.positive]) != joined.is_among([joined.positive])).any()
        ):
            faults.add(f'the datasets name different `positive` classes for "{name}". Name the same one.')
        kind = joined.declared or ours.kind
        if joined.distinct > ours.distinct if kind == "class" else theirs.words.any():
            faults.add(
                f'"{name}" holds {listing(ours.levels[0])} in "{one.name}", and {listing(theirs.levels[0])} in '
                f'"{other.name}". Use the same labels in both cohorts, map them with `recode`, '
                "or leave out the values that training lacks."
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
    moments: tuple[tuple[float, float] | None, ...] = ()
    """For a table of features: each column's mean and standard deviation, or None where it is blank."""
    subjects: int = 0

    @classmethod
    def of(cls, view: LoadedView, subjects: Indices) -> "ViewShape":
        size = view.summary.typical_size(subjects) if len(subjects) else None
        is_table = len(subjects) and not len(view.edges.regions)
        moments = tuple(map(_moments, np.vstack(list(view.edges.chunks(subjects))).T)) if is_table else ()
        return cls(
            tuple(view.edges.regions.tolist()), view.region_names, size, view.cohort.measure, moments, len(subjects)
        )

    def check_fits(self, other: "ViewShape", view: str) -> None:
        """Refuse the `other` where a model that was trained on this one cannot be applied to it."""
        it, unit = f'its view "{view}"' if view else "it", "region" if self.kept_regions else "feature"
        same = "the same atlas" if self.kept_regions else "the same features"
        same_names = (
            self.names and other.names and list(map(region_key, self.names)) == list(map(region_key, other.names))
        )
        if self._count != other._count and not (same_names and bool(self.kept_regions) == bool(other.kept_regions)):
            by_name = ", or name the regions of both in `regions`, so that those in common are used"
            raise InputError(
                f"{it} has {other._count}, and the training data has {self._count}. "
                f"Use {same}{by_name * bool(self.kept_regions and other.kept_regions)}."
            )
        for ours, theirs in zip(self.names or (), other.names or (), strict=False):
            if region_key(ours) != region_key(theirs):
                raise InputError(
                    f'{it} has the {unit} "{theirs}" where the training data has "{ours}". Use {same} and order.'
                )
        if self.measure and other.measure and self.measure != other.measure:
            raise InputError(
                f'{it} has the measure "{other.measure}", and the training data has "{self.measure}". Use the same.'
            )
        for name, trained_on, given in zip(self.names or (), self.moments, other.moments, strict=False):
            # A few subjects may all lack one feature.
            if trained_on and not (
                _on_same_scale(trained_on, given, other.subjects) if given else other.subjects < _FEWEST_FOR_SPREAD
            ):
                found = "has the mean {:.3g} and the standard deviation {:.3g}".format(*given) if given else "is blank"
                raise InputError(
                    f'in {it}, the feature "{name}" {found}. In the training data, those are {trained_on[0]:.3g} and '
                    f"{trained_on[1]:.3g}. Give it in the same units."
                )
        trained, size = self.edge_size, other.edge_size
        if trained and size is not None and max(trained, size) > _MAX_SCALE_RATIO * min(trained, size):
            raise InputError(
                f"{it} has edges that are typically {size:.2g} in size, and those of the training data are "
                f"{trained:.2g}. Use one kind of connectivity for both: z-statistics, covariances and correlations "
                "do not mix."
            )

    @property
    def _count(self) -> str:
        return f"{len(self.kept_regions):,} regions" if self.kept_regions else f"{len(self.names or ()):,} features"


def _moments(values: Edges) -> tuple[float, float] | None:
    known = values[~np.isnan(values)].astype(float)
    return (float(known.mean()), float(known.std())) if len(known) else None


def _on_same_scale(trained: tuple[float, float], other: tuple[float, float], subjects: int) -> bool:
    """From each cohort's mean and standard deviation. A constant feature gets no weight, whatever its value."""
    (mean, spread), (other_mean, other_spread) = trained, other
    shifted = abs(other_mean - mean) > _MAX_DEVIATIONS * spread
    ratio = other_spread / spread if spread and other_spread and subjects >= _FEWEST_FOR_SPREAD else 1
    return not spread or not (shifted or max(ratio, 1 / ratio) > 3 * _MAX_DEVIATIONS)
