"""The split-half design of Zeng et al. (2026), whose test is the comparator `sharp`."""

from collections.abc import Iterator

from pydantic import Field, StrictInt

from harness import Factories, OuterFold, Split, SplitSubjects, SplitSummary, hookimpl

from .counts import check_enough_groups


class SplitHalf(Split):
    """Each repeat halves the cohort and cross-validates within each half. The second half's folds are numbered last."""

    design = "split-half"
    preference = 1

    halves: StrictInt = Field(30, ge=2, description="How often the cohort is halved.")
    folds: StrictInt = Field(5, ge=2, description="The number of folds within each half.")

    def summary(self, subjects: SplitSubjects) -> SplitSummary:
        description = f"{self.halves:,} random halvings, with {self.folds:,}-fold cross-validation within each half"
        share = (
            f"Models train on {(self.folds - 1) / (2 * self.folds):.0%} of the cohort. Scores are therefore lower than "
            "with the whole cohort, which can disfavour models that need many subjects, such as networks."
        )
        return SplitSummary(description, 2 * self.folds, self.halves, subjects.stratified_by, (share,))

    def make_folds(self, subjects: SplitSubjects) -> Iterator[OuterFold]:
        for repeat in range(self.halves):
            halves = subjects.deal(2, "halves", repeat)
            for half in range(2):
                within = halves == half
                check_enough_groups(subjects.groups[within], self.folds, " in one half")
                part = subjects.deal(self.folds, "half", repeat, half, among=within)
                for fold in range(self.folds):
                    yield OuterFold(repeat, half * self.folds + fold, train=within & (part != fold), test=part == fold)


@hookimpl
def harness_splits() -> Factories:
    return {"split-half": SplitHalf}
