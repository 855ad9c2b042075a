"""The outer folds of a benchmark, with their inner splits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..cohort.columns import Column
from ..cohort.groups import straddlers
from ..cohort.sample import Sample, holdout_part
from ..interface.arrays import Indices, Mask
from ..interface.digests import derive_seed, digest
from ..interface.faults import InputError, listing
from ..interface.limits import check_memory
from ..spec.keys import Split
from .dealing import deal, distribution_features, matched_order
from .fold import TEST, TRAIN, UNUSED, Fold

INNER_FOLDS = 5
_PARTS = {"train": TRAIN, "validation": 0, "test": TEST}


@dataclass(frozen=True)
class Folds:
    design: Literal["folds", "holdout"]
    description: str
    all: tuple[Fold, ...]
    stratified_by: tuple[str, ...] = ()

    @property
    def first_repeat(self) -> tuple[Fold, ...]:
        return tuple(fold for fold in self.all if fold.repeat == 0)

    @property
    def fingerprint(self) -> str:
        return digest(*(fold.roles for fold in self.all))


class Splitter:
    """Its splits depend only on the seed, the subjects, their groups, the `split` table and the matched columns."""

    def __init__(self, sample: Sample, split: Split, seed: int) -> None:
        self.sample, self.split, self.seed = sample, split, seed
        names = [target.name for target in sample.targets] if split.match is None else split.match
        matched = [sample.columns[name] for name in sorted(names)]
        self._classes = [column for column in matched if column.kind == "class"]
        self._continuous = [column for column in matched if column.kind == "continuous"]

    @property
    def fold_count(self) -> int:
        """An upper bound, known before any fold is made."""
        if self.sample.given_split is not None:
            return len(self.sample.given_split.levels[0])
        return 1 if self.split.test or len(self.sample.datasets) > 1 else self.split.folds * self.split.repeats

    def folds(self) -> Folds:
        sample, split = self.sample, self.split
        if len(sample.datasets) > 1:
            roles = np.where(sample.external, TEST, TRAIN)
            self._check_whole_groups(roles, "Remove it from one dataset, or rename it if these are two groups.")
            return Folds("holdout", f'a test on another cohort, "{sample.datasets[1]}"', (self._holdout(roles),))
        if sample.given_split is not None:
            return self._given(sample.given_split)
        if split.test is not None:
            matched = tuple(column.name for column in (*self._classes, *self._continuous))
            description = "one holdout with matched distributions" if matched else "one random holdout"
            return Folds("holdout", description, (self._holdout(self._matched_roles()),), matched)
        groups = len(sample.group_names)
        if split.folds > groups:
            unit = "subjects" if groups == len(sample) else "groups"
            raise InputError(
                f"{split.folds:,} folds, and there are only {groups:,} {unit}. Use fewer folds.", key="folds"
            )
        strata = self._strata(np.ones(len(sample), bool))
        dealt = (deal(sample.groups, strata, split.folds, self.rng("outer", repeat)) for repeat in range(split.repeats))
        repeated = f", repeated {split.repeats:,} times" if split.repeats > 1 else ""
        folds = tuple(fold for repeat, parts in enumerate(dealt) for fold in self._k_folds(parts, repeat))
        stratified_by = tuple(column.name for column in (*self._classes, *(self._continuous if split.match else ())))
        return Folds("folds", f"{split.folds:,}-fold cross-validation{repeated}", folds, stratified_by)

    def with_inner_folds(self, training: Mask, test: Mask | bool = False, repeat: int = 0, number: int = 0) -> Fold:
        """Five group-safe inner folds, or one per group. No test subject's target is looked at."""
        groups = self.sample.groups[training]
        roles = np.where(test, TEST, np.full(len(training), UNUSED)).astype(np.int8)
        count = min(INNER_FOLDS, len(np.unique(groups)))
        if count:
            roles[training] = deal(groups, self._strata(training), count, self.rng("inner", repeat, number))
        return Fold(repeat, number, roles)

    def matched(self, among: Mask, count: int, *names: object) -> Indices:
        """Up to `count` subjects, in runs by group. Every prefix is matched to `among`, which alone is looked at."""
        rows = np.flatnonzero(among)
        continuous = [column.numbers[rows] for column in self._continuous]
        features = distribution_features(continuous, self._class_codes(among), len(rows))
        return rows[matched_order(self.sample.groups[rows], features, count, self.rng(*names))]

    def rng(self, *names: object) -> np.random.Generator:
        return np.random.default_rng(derive_seed(self.seed, "split", *names))

    def _class_codes(self, among: Mask) -> list[Indices]:
        return [column.levels[1][among] for column in self._classes]

    def _strata(self, among: Mask) -> list[Indices]:
        """Classes; and quartiles of a continuous column, where `match` names it."""
        named = self._continuous if self.split.match else []
        ranks = (np.argsort(np.argsort(column.numbers[among], kind="stable"), kind="stable") for column in named)
        return self._class_codes(among) + [4 * rank // len(rank) for rank in ranks]

    def _k_folds(self, parts: Indices, repeat: int) -> list[Fold]:
        sizes = np.bincount(parts)
        check_memory(len(parts) * len(sizes) * self.split.repeats, f"keeping {len(sizes):,} folds", "Use fewer folds")
        if 5 <= len(sizes) <= 20 and sizes.min() >= 10:
            # Counted on from the test fold, so that a model that uses one inner split uses another in each fold.
            following = ((parts - number) % len(sizes) - 1 for number in range(len(sizes)))
            return [
                Fold(repeat, k, np.where(roles < 0, TEST, roles).astype(np.int8)) for k, roles in enumerate(following)
            ]
        return [self.with_inner_folds(parts != k, parts == k, repeat, k) for k in range(len(sizes))]

    def _holdout(self, roles: Indices) -> Fold:
        if (roles == 0).any():
            return Fold(0, 0, roles.astype(np.int8), validated=True)
        return self.with_inner_folds(roles == TRAIN, roles == TEST)

    def _matched_roles(self) -> Indices:
        subjects = len(self.sample)
        shares = {"test": self.split.test, "validation": self.split.validation}
        counts = {
            part: share if isinstance(share, int) else max(1, round(share * subjects))
            for part, share in shares.items()
            if share is not None
        }
        if sum(counts.values()) >= subjects:
            raise InputError(
                f"it holds out {sum(counts.values()):,} subjects of {subjects:,}, and none would be left to train on. "
                "Hold out fewer."
            )
        roles = np.full(subjects, TRAIN)
        for part, count in counts.items():
            chosen = self.matched(roles == TRAIN, count, part)
            if not len(chosen):
                raise InputError(f"every group has more than {count:,} subjects. Hold out more.", key=part)
            roles[chosen] = _PARTS[part]
        return roles

    def _given(self, column: Column) -> Folds:
        labels, codes = column.levels
        source = f'the column "{column.name}"' if self.split.column else "a file"
        parts = [_PARTS.get(holdout_part(label) or "") for label in labels]
        if 0 < column.words.sum() <= min(2, len(codes) / 10):
            stray = listing(labels[code] for code in codes[column.words])
            raise InputError(f"its folds are numbers, but for {stray}. Correct that.")
        if "-1" in labels:
            raise InputError(
                'the label -1 means "never tested" to scikit-learn, and would be a test fold here. Write "train" and '
                '"test", or number the folds from 0.'
            )
        if all(part is None for part in parts):
            if len(labels) < 2:
                raise InputError("all selected subjects have the same label. A split needs two or more.")
            self._check_whole_groups(codes)
            return Folds("folds", f"{len(labels):,} folds given by {source}", tuple(self._k_folds(codes, 0)))
        if None in parts or not {TRAIN, TEST} <= set(parts):
            raise InputError(
                f'its labels are {listing(labels)}. A holdout has "train" and "test", and may have "validation"; '
                "folds have none of these."
            )
        roles = np.array(parts)[codes]
        self._check_whole_groups(roles)
        return Folds("holdout", f"one holdout given by {source}", (self._holdout(roles),))

    def _check_whole_groups(self, parts: Indices, advice: str = "Keep each group in one part.") -> None:
        broken: Sequence[int] = straddlers(self.sample.groups, parts).tolist()
        if broken:
            names = listing(self.sample.group_names[group] for group in broken)
            by = listing(self.sample.grouped_by) or "one person's scans"
            raise InputError(f"it puts the group {names} (by {by}) on both sides. {advice}")
