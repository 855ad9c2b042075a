"""One view of a benchmark's subjects."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ..interface.arrays import Edges, Floats, Indices, Mask
from ..interface.digests import digest
from ..interface.faults import InputError, listing
from .columns import Column
from .copies import Copies, centred_edges, find_copies
from .loading import LoadedView
from .other_cohort import ViewShape

ViewParts = Sequence[tuple[LoadedView, Indices]]
"""A view in the training dataset and in any `test_dataset`, each with the positions of the benchmark's subjects."""

_FEWEST_VALUES = 10
"""Two people can have the same features by chance, where these take fewer distinct values."""
_SAME_COLUMN = 0.9999


@dataclass(frozen=True, eq=False)
class SampleView:
    name: str
    sources: tuple[tuple[str, str], ...]
    """The dataset and view that it comes from, and then those of the `test_dataset`."""
    rows: tuple[Indices, ...]
    """For each source, the positions of the benchmark's subjects in it."""
    shape: ViewShape
    region_names: tuple[str, ...]
    """Of all the dataset's regions: their names, or else their numbers from 1."""
    width: int
    """The number of edges or features."""
    missing: Indices
    """How many of them each subject lacks."""
    distances: Floats
    """About how far each subject lies from the mean one, in units of the typical distance."""
    how_read: tuple[str, ...]
    digest: str
    volumes: int
    """The length of the longest time series. It is 0 where there are none, or no model asked for them."""
    series_digest: str

    @classmethod
    def of(cls, parts: ViewParts) -> "SampleView":
        first, first_rows = parts[0]
        names = range(1, len(first.edges.regions) + 1) if first.cohort.regions is None else first.cohort.regions
        distances = np.linalg.norm(centred_edges(_sampled(parts)), axis=1).astype(float)
        series = [(view.series, rows) for view, rows in parts if view.series]
        series = series if len(series) == len(parts) else []
        return cls(
            name=first.view,
            sources=tuple((view.name, view.view) for view, _ in parts),
            rows=tuple(rows for _, rows in parts),
            shape=ViewShape.of(first, first_rows),
            region_names=tuple(map(str, names)) if len(first.edges.regions) else (),
            width=first.edges.edge_count,
            missing=np.concatenate([view.summary.missing[rows] for view, rows in parts]),
            distances=distances / (distances.mean() or 1),
            how_read=tuple(dict.fromkeys(sentence for view, _ in parts for sentence in view.cohort.how_read)),
            digest=digest(np.concatenate([view.summary.digests[rows] for view, rows in parts])),
            volumes=max((int(one.lengths(rows).max()) for one, rows in series), default=0),
            series_digest=digest(first.edges.regions, *(one.digests(rows) for one, rows in series)),
        )

    @property
    def kept_regions(self) -> Mask:
        return np.array(self.shape.kept_regions, bool)

    @property
    def regions(self) -> int:
        """How many are used. It is 0 for a table of features."""
        return sum(self.shape.kept_regions)

    @property
    def edge_bytes(self) -> int:
        return 4 * len(self.missing) * self.width

    def names_of(self, regions: Mask) -> tuple[str, ...]:
        return tuple(compress(self.region_names, regions))


def copies_in(parts: ViewParts) -> Copies | None:
    """None for features that are too coarse to tell one person from another."""
    sampled, is_table = _sampled(parts), not len(parts[0][0].edges.regions)
    if is_table and np.median([len(np.unique(row)) for row in sampled[:1000]]) < _FEWEST_VALUES:
        return None
    return find_copies(sampled, np.concatenate([view.summary.digests[rows] for view, rows in parts]))


def check_holds_no_target(parts: ViewParts, targets: Sequence[Column]) -> None:
    """Refuse a table of features with a target's column, under its own name or as the same values in other units."""
    if len((first := parts[0][0]).edges.regions):
        return
    names = first.region_names or ()
    table = np.vstack([chunk for view, rows in parts for chunk in view.edges.chunks(rows)])
    for target in targets:
        values = np.where(target.present, target.levels[1], np.nan) if target.words.any() else target.numbers
        named = [name.strip().casefold() == target.name.strip().casefold() for name in names]
        if held := list(compress(names, named | (np.abs(_correlations(table, values)) > _SAME_COLUMN))):
            where = f'the view "{first.view}"' if first.view else f'the dataset "{first.name}"'
            raise InputError(
                f'the features of {where} hold the target "{target.name}", in the column {listing(held)}. Remove that '
                "column from the table of features."
            )


def _correlations(table: Edges, values: Floats) -> Floats:
    """Of each column of subjects x features with the `values`, over those who have both. 0 where those are few."""
    known = ~(np.isnan(table) | np.isnan(values)[:, None])
    count = np.maximum(known.sum(axis=0), 1)
    one, other = (np.where(known, each, 0.0).astype(float) for each in (table, values[:, None]))
    one, other = (known * (each - each.sum(axis=0) / count) for each in (one, other))
    spread = np.sqrt(np.square(one).sum(axis=0) * np.square(other).sum(axis=0))
    return np.asarray((one * other).sum(axis=0) / np.where((spread > 0) & (count >= 20), spread, np.inf))


def _sampled(parts: ViewParts) -> Edges:
    return np.concatenate([view.summary.sampled[rows] for view, rows in parts])
