"""Every fit that a benchmark asks of one model."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..fits.benchmark_model import BenchmarkModel
from ..fits.job import RequestedOutputs
from ..fits.outcome import Failure
from .awaiting import RunFit, gather_all
from .fitting import Experiment, FinishedFit
from .pattern_null import null_fits
from .permutations import ScoresByPermutation, null_scores
from .plan import BenchmarkPlan
from .seeds import Trainings, train


@dataclass(frozen=True, eq=False)
class ModelFits:
    """A list is empty where its experiment was not asked for."""

    plan: BenchmarkPlan
    model: BenchmarkModel
    folds: Trainings | Failure
    sizes: Mapping[int, Trainings | Failure]
    nulls: list[ScoresByPermutation] | Failure
    pattern_null: list[FinishedFit] | Failure
    saved: list[FinishedFit] | Failure

    @property
    def further_failures(self) -> Sequence[tuple[str, Failure]]:
        parts = {
            **{f"the learning curve at {size:,} subjects": fits for size, fits in self.sizes.items()},
            "the permutation test": self.nulls,
            "the test of its patterns": self.pattern_null,
            "the refit to save": self.saved,
        }
        return [(name, part) for name, part in parts.items() if isinstance(part, Failure)]

    @property
    def unneeded(self) -> int:
        """How many of the planned fits it did not need, since its first two trainings agreed."""
        return sum(part.unneeded for part in (self.folds, *self.sizes.values()) if isinstance(part, Trainings))


async def fit_model(plan: BenchmarkPlan, model: BenchmarkModel, run: RunFit) -> ModelFits:
    if not model.columns:
        return ModelFits(plan, model, Trainings([], True), {}, [], [], [])
    experiment, everyone = Experiment(plan, model, run), [plan.everyone] if plan.everyone else []
    folds, sizes, nulls, pattern_null, saved = await asyncio.gather(
        train(experiment, plan.folds.all, RequestedOutputs(fitted=model.name in plan.table.explain)),
        gather_all(train(experiment, folds, RequestedOutputs()) for folds in plan.sizes.values()),
        null_scores(experiment),
        null_fits(experiment),
        experiment.fit_folds(everyone, RequestedOutputs(state=True), columns=plan.saved_columns(model)),
    )
    return ModelFits(plan, model, folds, dict(zip(plan.sizes, sizes, strict=True)), nulls, pattern_null, saved)
