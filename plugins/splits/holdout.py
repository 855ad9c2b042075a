"""One test set, and optionally a validation set, with distributions that match the training set's."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from harness import Description, Factories, InputError, Mask, OuterFold, Split, SplitSubjects, SplitSummary, hookimpl


def _count_or_fraction(value: object) -> int | float:
    if (type(value) is int and value >= 1) or (type(value) is float and 0 < value < 1):
        return value
    raise ValueError(f"expected a count of subjects or a fraction between 0 and 1, and got {value!r}")


Share = Annotated[int | float, PlainValidator(_count_or_fraction)]


class Holdout(Split):
    """One test set, and optionally a validation set. With groups, a part may fall a little short of its count."""

    design = "holdout"
    preference = 2

    validation: Share | None = Field(None, description="The count or fraction of validation subjects.")
    test: Share | None = Field(None, description="The count or fraction of test subjects. It is required.")

    @model_validator(mode="after")
    def _has_a_test_set(self) -> Self:
        if self.test is None:
            raise ValueError(f"a {'validation set' if self.validation else 'holdout'} needs a test set. Add test")
        return self

    def describe(self) -> Description:
        detail = (
            "Held-out subjects, or whole groups, were added one at a time. Each was the best of a few random "
            "candidates at keeping any matched distributions close to the cohort’s."
        )
        return Description("a holdout", detail)

    def summary(self, subjects: SplitSubjects) -> SplitSummary:
        matched = tuple(subjects.columns)
        description = "one holdout with matched distributions" if matched else "one random holdout"
        return SplitSummary(description, stratified_by=matched)

    def make_folds(self, subjects: SplitSubjects) -> list[OuterFold]:
        counts = {
            part: share if isinstance(share, int) else max(1, round(share * subjects.count))
            for part, share in (("test", self.test), ("validation", self.validation))
            if share is not None
        }
        if sum(counts.values()) >= subjects.count:
            raise InputError(
                f"it holds out {sum(counts.values()):,} subjects of {subjects.count:,}, and none would be left to "
                "train on. Hold out fewer."
            )
        train, held = np.ones(subjects.count, bool), dict[str, Mask]()
        for part, count in counts.items():
            held[part] = subjects.matched(count, part, among=train)
            if not held[part].any():
                raise InputError(f"every group has more than {count:,} subjects. Hold out more.", key=part)
            train &= ~held[part]
        return [OuterFold(0, 0, train, held["test"], held.get("validation"))]


@hookimpl
def harness_splits() -> Factories:
    return {"holdout": Holdout}
