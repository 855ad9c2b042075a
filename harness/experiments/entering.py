"""Every fit that a benchmark asks of one model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..fits.job import Wanted
from ..fits.outcome import Failure
from ..fits.task import Entrant
from .fitting import Fitted, fit_folds
from .permutations import ScoresByPermutation, null_scores
from .plan import BenchmarkPlan
from .procedures import Procedure, together
from .seeds import Trained, train


@dataclass(frozen=True, eq=False)
class Entered:
    """A list is empty where its experiment was not asked for."""

    plan: BenchmarkPlan
    entrant: Entrant
    folds: Trained | Failure
    sizes: Mapping[int, Trained | Failure]
    nulls: list[ScoresByPermutation] | Failure
    saved: list[Fitted] | Failure

    @property
    def further_failures(self) -> Sequence[tuple[str, Failure]]:
        parts = {
            **{f"the learning curve at {size:,} subjects": fits for size, fits in self.sizes.items()},
            "the permutation test": self.nulls,
            "the refit to save": self.saved,
        }
        return [(name, part) for name, part in parts.items() if isinstance(part, Failure)]

    @property
    def spared(self) -> int:
        """How many of the planned fits it did not need, since its first two trainings agreed."""
        return sum(part.spared for part in (self.folds, *self.sizes.values()) if isinstance(part, Trained))


def enter(plan: BenchmarkPlan, entrant: Entrant) -> Procedure[Entered]:
    if not entrant.columns:
        return Entered(plan, entrant, Trained([], True), {}, [], [])
    everyone = [plan.everyone] if plan.everyone else []
    parts: list[Procedure[Any]] = [
        train(plan, entrant, plan.folds.all, Wanted(fitted=entrant.name in plan.table.explain)),
        together(train(plan, entrant, folds, Wanted()) for folds in plan.sizes.values()),
        null_scores(plan, entrant),
        fit_folds(plan, entrant, everyone, Wanted(state=True), columns=plan.saved_columns(entrant)),
    ]
    folds, sizes, *others = yield from together(parts)
    return Entered(plan, entrant, folds, dict(zip(plan.sizes, sizes, strict=True)), *others)
