"""A dataset's time series, read one subject at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import xxhash

from ..interface.arrays import Edges, Indices
from ..interface.faults import InputError, listing
from ..interface.limits import MAX_VOLUMES


@dataclass(frozen=True, eq=False)
class CleanSeries:
    """Some of a dataset's time series, read as float32. A region without signal is 0 throughout."""

    source: Sequence[Edges]
    rows: Indices
    _digests: dict[int, bytes] = field(default_factory=dict)
    """By row, as first read. The source may be mapped from a file that the user rewrites meanwhile."""

    def lengths(self, subjects: Indices) -> Indices:
        return np.array([len(self.source[row]) for row in self.rows[subjects].tolist()], np.intp)

    def digests(self, subjects: Indices) -> bytes:
        return b"".join(self._digests[row] for row in self.rows[subjects].tolist())

    def read(self, subjects: Indices, regions: Indices) -> Iterator[Edges]:
        """Volumes x the kept `regions`, for each subject."""
        for row in self.rows[subjects].tolist():
            with np.errstate(over="ignore"):
                series = np.array(self.source[row], np.float32, order="C")
            if self._digests.setdefault(row, now := xxhash.xxh3_128_digest(series.data)) != now:
                raise InputError("the time series changed while they were in use. Run again.")
            series[:, np.isnan(series).all(axis=0)] = 0
            yield series.take(regions, axis=1)


def clean_series(source: Sequence[Edges], rows: Indices, subjects: Sequence[str], regions: int) -> CleanSeries:
    """Checks them all, in one pass. `subjects` has the identifier of each of the `rows`."""
    if len(source) != len(rows):
        raise InputError(f"it has {len(rows):,} subjects and {len(source):,} time series. Give one each.")
    shapes = [np.shape(source[row]) for row in rows.tolist()]
    if odd := [row for row, shape in enumerate(shapes) if shape[1:] != (regions,) or not shape[0]]:
        raise InputError(
            f"the time series of subject {listing(subjects[row] for row in odd)} has the shape {shapes[odd[0]]}. "
            f"Give volumes x {regions:,} regions."
        )
    if (longest := max(shape[0] for shape in shapes)) > MAX_VOLUMES:
        raise InputError(f"a subject has {longest:,} volumes, and the limit is {MAX_VOLUMES:,}. Use fewer.")
    series = CleanSeries(source, rows)
    every = series.read(np.arange(len(rows)), np.arange(regions))
    if gapped := [subject for subject, one in zip(subjects, every, strict=True) if not np.isfinite(one).all()]:
        raise InputError(
            f"the time series of subject {listing(gapped)} has gaps or infinite values. Leave those volumes out."
        )
    return series
