"""What split plugins and readers of split files receive and return."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from .arrays import Floats, Indices, Mask
from .descriptions import Description
from .options import Options


class SplitSubjects(Protocol):
    """What a split may know of a benchmark's subjects, with tools that keep their groups whole.

    Every array has one entry per subject. In the methods, `names` are any numbers or text that tell one random draw
    from another: the same seed and names always give the same draw. `among` is a mask of the subjects to use, which
    must hold whole groups. The default is all subjects.
    """

    @property
    def count(self) -> int:
        """The number of subjects."""

    @property
    def groups(self) -> Indices:
        """Each subject's group, numbered from 0. A subject in no group is a group of one."""

    @property
    def columns(self) -> Mapping[str, Floats]:
        """The columns in `match`, or else the targets. A class is coded 0, 1, ..., and a missing value is NaN."""

    @property
    def stratified_by(self) -> tuple[str, ...]:
        """The columns that `deal` balances: those with classes, and continuous ones that `match` names."""

    @property
    def seed(self) -> int:
        """The seed of the benchmarks file."""

    def rng(self, *names: object) -> np.random.Generator:
        """A random generator that depends only on the seed and the `names`."""

    def deal(self, parts: int, *names: object, among: Mask | None = None) -> Indices:
        """Each subject's part, from 0 to `parts` - 1, and -1 for those who are not `among` the dealt ones.

        The parts are random, and as even in size and in the columns of `stratified_by` as whole groups allow.
        The `names` tell one random draw from another.
        """

    def matched(self, count: int, *names: object, among: Mask | None = None) -> Mask:
        """A mask of `count` subjects, or as near below as whole groups allow, who resemble the rest in `columns`.

        They are drawn from the mask `among`, or from all. The `names` tell one random draw from another.
        """


@dataclass(frozen=True, eq=False)
class OuterFold:
    """One fold of a split. Each mask has one boolean per subject, and a subject in none of them is not used.

    Attributes:
        repeat: The number of its repeat, from 0. Within a repeat, a subject is tested at most once.
        number: Its number within the repeat, from 0.
        train: The mask of the training subjects.
        test: The mask of the test subjects.
        validation: The mask of a validation set, which is then the only inner split. Without one, the core makes
            inner folds of the training subjects.
    """

    repeat: int
    number: int
    train: Mask
    test: Mask
    validation: Mask | None = None


@dataclass(frozen=True)
class SplitSummary:
    """What a split will make. The core checks it against the limits before it asks for any fold.

    Attributes:
        description: Words that complete "The design was ...", such as "10-fold cross-validation".
        folds: The number of folds in each repeat.
        repeats: The number of repeats.
        stratified_by: The columns that the folds are stratified by or matched on.
        notes: Whole sentences that the leaderboard shows below the scores.
    """

    description: str
    folds: int = 1
    repeats: int = 1
    stratified_by: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


class Split(Options):
    """A way to divide subjects into folds. Its fields are the keys of a benchmark's `split` table.

    The keys `plugin`, `match`, `column`, `file` and `allow_duplicates` belong to the core. Either method may raise
    `InputError` to refuse a cohort.

    Attributes:
        design: The name of its design, which decides the valid comparators. With "folds", every repeat must test the
            same subjects, in two or more folds. With "holdout", there must be one fold. Any other name makes a new
            design, which has only the tests and intervals of the comparators that list it.
        preference: Where `split` names no `plugin`, the highest among the splits that take its keys is used.
            Built-in ones are positive and a subclass does not inherit it, so installing yours changes no result.

    Example:
        class Thirds(harness.Split):
            design = "folds"

            def summary(self, subjects):
                return harness.SplitSummary("three folds", folds=3)

            def make_folds(self, subjects):
                part = subjects.deal(3)
                return [harness.OuterFold(0, k, train=part != k, test=part == k) for k in range(3)]
    """

    design: ClassVar[str]
    preference: ClassVar[int] = 0

    def describe(self) -> Description | None:
        """Say how the folds are made, and cite the design. The methods give its details after the `summary`."""
        return None

    @abstractmethod
    def summary(self, subjects: SplitSubjects) -> SplitSummary:
        """Describe and count the folds of these `subjects`, without making them."""

    @abstractmethod
    def make_folds(self, subjects: SplitSubjects) -> Iterable[OuterFold]:
        """Give the folds that `summary` counted for the `subjects`, in order of repeat and then of number."""


@dataclass(frozen=True)
class GivenSplit:
    """What a reader of split files returns: the part of each subject.

    Attributes:
        labels: For each subject, a fold's number or name; or "train", "validation" or "test"; or None for a subject
            who is in no part.
        subjects: The subject identifier of each label. It is None where the labels follow the order of the dataset's
            own list of subjects.

    Example:
        harness.GivenSplit(["train", "train", "test"], subjects=["S1", "S2", "S3"])
    """

    labels: Sequence[str | int | None]
    subjects: Sequence[str] | None = None
