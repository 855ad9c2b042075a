"""Haufe et al.'s (2014) pattern: the covariance of each edge with a model's predictions on its training subjects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..fits.outcome import outputs_by_target
from ..interface.arrays import Floats, Mask
from ..interface.connectomes import Connectomes
from ..results.record import TargetRecord
from .exposure import rests_on_one
from .fitting import FinishedFit
from .plan import BenchmarkPlan


@dataclass(frozen=True, eq=False)
class Explained:
    """What one pattern explains in one fit: a continuous target, the last of two classes, or one of more."""

    name: str
    column: int
    """Its target's position among the sample's."""
    label: int | None
    """Its class's position among the target's."""
    subjects: Mask
    """Those of the fit's final training subjects who have the target."""
    predicted: Floats
    """Those subjects x permutations."""


@dataclass(frozen=True, eq=False)
class PatternWeights:
    by_name: dict[str, Floats]
    """Each subject's weight in the sum of connectomes that is the pattern."""
    withheld: tuple[str, ...]
    """The targets whose pattern would be close to one subject's connectome."""

    def patterns(self, cohort: Connectomes) -> Floats:
        """Patterns x edges."""
        weights = np.reshape(list(self.by_name.values()), (-1, len(cohort)))
        patterns = np.zeros((len(weights), cohort.edge_count))
        for part in cohort.chunks(at_least=len(weights)):
            patterns += weights[:, part] @ cohort[part].edges
        return patterns


def explained_in(fit: FinishedFit) -> Iterator[Explained]:
    trained, permutations = fit.fold.final & fit.learners, len(fit.shuffle.numbers) if fit.shuffle else 1
    outputs = outputs_by_target(fit.outcome.fitted, fit.targets, permutations)
    for column, target, (predicted, scores) in zip(fit.columns, fit.targets, outputs, strict=True):
        known = ~np.isnan(fit.model.sample.values[:, column])
        record = TargetRecord(name=target.name, classes=target.classes, subjects=int(known.sum())).published()
        for name, points_to in record.patterns.items():
            label = None if points_to is None else record.classes.index(points_to)
            own = predicted if label is None else scores[:, :, label]
            yield Explained(name, column, label, trained & known, own[known[trained]])


def haufe_weights(plan: BenchmarkPlan, fits: Sequence[FinishedFit]) -> PatternWeights:
    """Averaged over folds and trainings, so that all of them take one pass over the edges."""
    sample, by_target = plan.sample, dict[int, dict[str, list[Floats]]]()
    for one in (one for fit in fits for one in explained_in(fit)):
        # These sum to zero, so the edges need no centring.
        weights, predicted = np.zeros(len(sample)), one.predicted[:, 0]
        weights[one.subjects] = (predicted - predicted.mean()) / (len(predicted) - 1)
        by_target.setdefault(one.column, {}).setdefault(one.name, []).append(weights)
    kept, withheld = dict[str, Floats](), list[str]()
    for column, by_name in by_target.items():
        means = {name: np.mean(each, axis=0) for name, each in by_name.items()}
        if column in plan.exposing_targets or rests_on_one(np.column_stack([*means.values()]), sample.distances).any():
            withheld.append(sample.targets[column].name)
        else:
            kept |= means
    return PatternWeights(kept, tuple(withheld))
