"""The split-half design of Zeng et al. (2026), whose test is the comparator `sharp`."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field, StrictInt

from harness import Description, Factories, Indices, InputError, OuterFold, Split, SplitSubjects, SplitSummary, hookimpl

from ..metrics.sharp import FEWEST_GROUPS
from ..references import ZENG
from .counts import check_enough_groups

_FEW_HALVINGS = 10


class SplitHalf(Split):
    """Each repeat halves the cohort and cross-validates within each half. The second half's folds are numbered last."""

    design = "split-half"
    preference = 1

    halves: StrictInt = Field(30, ge=2, description="How often the cohort is halved.")
    folds: StrictInt = Field(5, ge=2, description="The number of folds within each half.")

    def describe(self) -> Description:
        return Description("the split-half design", "The two halves of a halving shared no subject.", [ZENG])

    def summary(self, subjects: SplitSubjects) -> SplitSummary:
        description = f"{self.halves:,} random halvings, with {self.folds:,}-fold cross-validation within each half"
        share = (
            f"Models train on {(self.folds - 1) / (2 * self.folds):.0%} of the cohort. Scores are therefore lower than "
            "with the whole cohort, which can disfavour models that need many subjects, such as networks."
        )
        few = f"With only {self.halves} halvings, the test has little power. About 30 are recommended."
        notes = (share, few) if self.halves < _FEW_HALVINGS else (share,)
        return SplitSummary(description, 2 * self.folds, self.halves, subjects.stratified_by, notes)

    def make_folds(self, subjects: SplitSubjects) -> Iterator[OuterFold]:
        _check_error_rate_holds(subjects.groups)
        for repeat in range(self.halves):
            halves = subjects.deal(2, "halves", repeat)
            for half in range(2):
                within = halves == half
                check_enough_groups(subjects.groups[within], self.folds, " in one half")
                part = subjects.deal(self.folds, "half", repeat, half, among=within)
                for fold in range(self.folds):
                    yield OuterFold(repeat, half * self.folds + fold, train=within & (part != fold), test=part == fold)


def _check_error_rate_holds(groups: Indices) -> None:
    """Without a valid test, the design would only cost fits and training subjects."""
    sizes = np.bincount(groups)
    if (worth := len(groups) ** 2 / np.sum(sizes**2)) < FEWEST_GROUPS:
        found = f"there are {len(sizes):,}"
        if int(worth) < len(sizes):
            found += f", which count as {int(worth):,} because their sizes differ"
        raise InputError(
            f"the split-half design needs {FEWEST_GROUPS} or more {'groups' if sizes.max() > 1 else 'subjects'}, and "
            f"{found}. With fewer, its test finds differences that are not there. Use K folds, such as "
            "split = { folds = 5 }."
        )


@hookimpl
def harness_splits() -> Factories:
    return {"split-half": SplitHalf}
