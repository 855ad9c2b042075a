"""K-fold cross-validation, once or repeated."""

from collections.abc import Iterator

from pydantic import Field, StrictInt

from harness import Description, Factories, OuterFold, Split, SplitSubjects, SplitSummary, hookimpl

from .counts import check_enough_groups


class KFold(Split):
    """Each repeat deals whole groups into folds, and tests each fold on a model of the others."""

    design = "folds"
    preference = 3

    folds: StrictInt = Field(10, ge=2, description="The number of folds.")
    repeats: StrictInt = Field(1, ge=1, description="How often the folds are dealt.")

    def describe(self) -> Description:
        return Description(
            "K-fold cross-validation", "Subjects, or whole groups, were assigned to the folds at random."
        )

    def summary(self, subjects: SplitSubjects) -> SplitSummary:
        repeated = f", repeated {self.repeats:,} times" if self.repeats > 1 else ""
        description = f"{self.folds:,}-fold cross-validation{repeated}"
        return SplitSummary(description, self.folds, self.repeats, subjects.stratified_by)

    def make_folds(self, subjects: SplitSubjects) -> Iterator[OuterFold]:
        check_enough_groups(subjects.groups, self.folds)
        for repeat in range(self.repeats):
            part = subjects.deal(self.folds, "outer", repeat)
            for number in range(self.folds):
                yield OuterFold(repeat, number, train=part != number, test=part == number)


@hookimpl
def harness_splits() -> Factories:
    return {"k-fold": KFold}
