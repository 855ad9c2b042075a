"""Haufe et al.'s (2014) pattern: the covariance of each edge with a model's predictions on its training subjects."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..fits.outcome import score_columns
from ..interface.arrays import Floats
from ..interface.connectomes import Connectomes
from ..results.record import TargetRecord
from .exposure import rests_on_one
from .fitting import FinishedFit
from .plan import BenchmarkPlan


@dataclass(frozen=True, eq=False)
class Patterns:
    values: dict[str, Floats]
    """By the pattern's name: a value for each edge."""
    withheld: tuple[str, ...]
    """The targets whose pattern would be close to one subject's connectome."""


def haufe_patterns(plan: BenchmarkPlan, fits: Sequence[FinishedFit], cohort: Connectomes) -> Patterns:
    """Averaged over folds and trainings. Of two classes the last is explained, and of more, each."""
    sample, by_target = plan.sample, dict[int, list[Floats]]()
    for fit in fits:
        trained = fit.fold.final & fit.learners
        for position, (column, scores) in enumerate(zip(fit.columns, score_columns(fit.targets), strict=True)):
            outputs = list(range(scores.start, scores.stop)) or [position]
            known = ~np.isnan(sample.values[:, column])
            predicted = fit.outcome.fitted[:, outputs if len(outputs) > 2 else outputs[-1:]][known[trained]]
            # These sum to zero, so the edges need no centring, and all folds take one pass over them.
            weights = np.zeros((len(cohort), predicted.shape[1]))
            weights[trained & known] = (predicted - predicted.mean(axis=0)) / (len(predicted) - 1)
            by_target.setdefault(column, []).append(weights)
    names, kept, withheld = list[str](), [np.empty((len(cohort), 0))], list[str]()
    for column, each in by_target.items():
        target, weights = sample.targets[column], np.mean(each, axis=0)
        if column in plan.exposing_targets or rests_on_one(weights, sample.distances).any():
            withheld.append(target.name)
        else:
            subjects = int((~np.isnan(sample.values[:, column])).sum())
            names += TargetRecord(name=target.name, classes=target.classes, subjects=subjects).published().patterns
            kept.append(weights)
    mean, patterns = np.hstack(kept).T, np.zeros((len(names), cohort.edge_count))
    for part in cohort.chunks(at_least=len(mean)):
        patterns += mean[:, part] @ cohort[part].edges
    return Patterns(dict(zip(names, patterns, strict=True)), tuple(withheld))
