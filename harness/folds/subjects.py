"""The subjects as a split sees them, with the tools that deal and match whole groups."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..cohort.sample import Sample
from ..interface.arrays import Floats, Indices, Mask
from ..interface.digests import derive_seed
from .dealing import deal, distribution_features, matched_order


class GroupedSubjects:
    """The core's `SplitSubjects`. A tool looks at no value of a subject outside `among`."""

    def __init__(self, sample: Sample, match: Sequence[str] | None, seed: int) -> None:
        self.count, self.groups, self.seed = len(sample), sample.groups.copy(), seed
        self.groups.flags.writeable = False
        names = [target.name for target in sample.targets] if match is None else match
        matched = [sample.columns[name] for name in sorted(names)]
        self._classes = [column for column in matched if column.kind == "class"]
        self._continuous = [column for column in matched if column.kind == "continuous"]
        self._by_quartile = self._continuous if match else []
        self.stratified_by = tuple(column.name for column in (*self._classes, *self._by_quartile))

    @property
    def columns(self) -> Mapping[str, Floats]:
        coded = {column.name: np.where(column.present, column.levels[1], np.nan) for column in self._classes}
        return coded | {column.name: column.numbers.copy() for column in self._continuous}

    def rng(self, *names: object) -> np.random.Generator:
        # numpy's integers are written differently from Python's, and would give another seed.
        plain = (name.item() if isinstance(name, np.generic) else name for name in names)
        return np.random.default_rng(derive_seed(self.seed, "split", *plain))

    def deal(self, parts: int, *names: object, among: Mask | None = None) -> Indices:
        rows, dealt = self._rows(among), np.full(self.count, -1)
        ranks = (np.argsort(np.argsort(one.numbers[rows], kind="stable"), kind="stable") for one in self._by_quartile)
        strata = self._class_codes(rows) + [4 * rank // len(rank) for rank in ranks]
        dealt[rows] = deal(self.groups[rows], strata, parts, self.rng(*names))
        return dealt

    def matched(self, count: int, *names: object, among: Mask | None = None) -> Mask:
        chosen = np.zeros(self.count, bool)
        chosen[self.in_matched_order(count, *names, among=among)] = True
        return chosen

    def in_matched_order(self, count: int, *names: object, among: Mask | None = None) -> Indices:
        """The positions of up to `count` subjects, in runs by group. Every prefix is matched to `among`."""
        rows = self._rows(among)
        continuous = [column.numbers[rows] for column in self._continuous]
        features = distribution_features(continuous, self._class_codes(rows), len(rows))
        return rows[matched_order(self.groups[rows], features, count, self.rng(*names))]

    def _rows(self, among: Mask | None) -> Indices:
        return np.arange(self.count) if among is None else np.flatnonzero(among)

    def _class_codes(self, rows: Indices) -> list[Indices]:
        return [column.levels[1][rows] for column in self._classes]
