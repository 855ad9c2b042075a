"""One view of a benchmark's subjects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from ..interface.arrays import Edges, Floats, Indices, Mask
from ..interface.digests import digest
from ..interface.sketches import sketch_of
from ..results.record import RegionRecord
from .columns import Column
from .copies import Copies, centred_edges, find_copies
from .feature_tables import can_tell_people_apart, check_holds_no_target
from .loading import LoadedView
from .other_cohort import ViewShape

ViewParts = Sequence[tuple[LoadedView, Indices]]
"""A view in the training dataset and in any `test_dataset`, each with the positions of the benchmark's subjects."""

_FEWEST_VALUES = 10
"""Two people can have similar features by chance, where these take fewer distinct values."""


@dataclass(frozen=True, eq=False)
class SampleView:
    name: str
    sources: tuple[tuple[str, str], ...]
    """The dataset and view that it comes from, and then those of the `test_dataset`."""
    rows: tuple[Indices, ...]
    """For each source, the positions of the benchmark's subjects in it."""
    kept: tuple[Indices, ...]
    """For each source, the positions of the regions that are used, in their order."""
    unshared: tuple[int, ...]
    """The regions that are left out because the `test_dataset` has none of that name."""
    shape: ViewShape
    region_names: tuple[str, ...]
    """Of all the dataset's regions: their names, or else their numbers from 1."""
    atlas: tuple[RegionRecord, ...]
    """The regions that are used."""
    width: int
    """The number of edges or features."""
    missing: Indices
    """How many of them each subject lacks."""
    distances: Floats
    """About how far each subject lies from the mean one, in units of the typical distance."""
    how_read: tuple[str, ...]
    digest: str
    sketch: tuple[float, ...]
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
        sums = np.concatenate([view.summary.sums[rows] for view, rows in parts])
        sizes = np.concatenate([view.summary.sizes[rows] for view, rows in parts])
        return cls(
            name=first.view,
            sources=tuple((view.name, view.view) for view, _ in parts),
            rows=tuple(rows for _, rows in parts),
            kept=tuple(view.edges.kept for view, _ in parts),
            unshared=first.unshared,
            shape=ViewShape.of(first, first_rows),
            region_names=tuple(map(str, names)) if len(first.edges.regions) else (),
            atlas=tuple(compress(first.atlas.regions, first.edges.regions)),
            width=first.edges.edge_count,
            missing=np.concatenate([view.summary.missing[rows] for view, rows in parts]),
            distances=distances / (distances.mean() or 1),
            how_read=tuple(dict.fromkeys(sentence for view, _ in parts for sentence in view.cohort.how_read)),
            digest=digest(np.concatenate([view.summary.digests[rows] for view, rows in parts])),
            sketch=sketch_of(sums, math.sqrt(first.edges.edge_count * np.square(sizes).sum())),
            volumes=max((int(one.lengths(rows).max()) for one, rows in series), default=0),
            series_digest=digest(*(view.edges.kept for view, _ in parts), *(one.digests(rows) for one, rows in series)),
        )

    @property
    def kept_regions(self) -> Mask:
        return np.array(self.shape.kept_regions, bool)

    @property
    def without_signal(self) -> Mask:
        """The regions that were removed because some subjects lack them."""
        return ~self.kept_regions & ~np.isin(np.arange(len(self.region_names)), self.unshared)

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
    digests = np.concatenate([view.summary.digests[rows] for view, rows in parts])
    if is_table and np.median([len(np.unique(row)) for row in sampled[:1000]]) < _FEWEST_VALUES:
        # Without any columns to compare, only exact copies are found.
        return find_copies(sampled[:, :0], digests) if can_tell_people_apart(sampled) else None
    return find_copies(sampled, digests)


def check_features_of(parts: ViewParts, targets: Sequence[Column]) -> None:
    if not len((first := parts[0][0]).edges.regions):
        table = np.vstack([chunk for view, rows in parts for chunk in view.edges.chunks(rows)])
        where = f'the view "{first.view}"' if first.view else f'the dataset "{first.name}"'
        check_holds_no_target(table, first.region_names or (), targets, where)


def _sampled(parts: ViewParts) -> Edges:
    return np.concatenate([view.summary.sampled[rows] for view, rows in parts])
