"""The null of a model's patterns: one fit for each permutation of the targets, reduced to the patterns' parts."""

from collections.abc import Sequence

import numpy as np

from ..cohort.sample import Sample
from ..fits.confounds import explained, fit_confounds
from ..fits.job import RequestedOutputs
from ..fits.outcome import Failure
from ..fits.shuffling import Shuffle
from ..interface.arrays import Edges, Floats, Mask
from .awaiting import all_or_failure
from .fitting import Experiment, FinishedFit
from .pattern_statistics import correlations, unit_columns
from .patterns import explained_in


async def null_fits(experiment: Experiment) -> list[FinishedFit] | Failure:
    """In the order of their permutations, from the true targets on. Tuning is repeated in each."""
    plan, model = experiment.plan, experiment.model
    if not (batches := plan.pattern_batches(model)):
        return []
    fold, requested = plan.pattern_fold(model), RequestedOutputs(details=False, fitted=True)
    # Inner splits are stratified by the true targets, so values stay within them, and no test subject's gets in.
    blocks = np.unique(fold.roles, return_inverse=True)[1]
    shuffles = (Shuffle(blocks, plan.sample.groups, model.seed, numbers) for numbers in batches)
    found = await all_or_failure(experiment.fit_folds([fold], requested, shuffle) for shuffle in shuffles)
    return found if isinstance(found, Failure) else [fit for fits in found for fit in fits]


def null_correlations(sample: Sample, fits: Sequence[FinishedFit], means: Floats) -> dict[str, Edges]:
    """Each pattern's `correlations`, by its name. `means` is subjects x parts, so no pattern is formed edge by edge."""
    found, parts = dict[str, list[Edges]](), dict[bytes, Edges]()
    for fit in fits:
        values = fit.values()
        for one in explained_in(fit):
            if (key := one.subjects.tobytes()) not in parts:
                parts[key] = _without_confounds(sample, one.subjects, means)
            observed = values[one.subjects, :, fit.columns.index(one.column)]
            observed = observed if one.label is None else (observed == one.label).astype(float)
            found.setdefault(one.name, []).append(correlations(parts[key], one.predicted, observed))
    return {name: np.concatenate(each, axis=1) for name, each in found.items()}


def _without_confounds(sample: Sample, subjects: Mask, means: Floats) -> Edges:
    """Permuting classes breaks their link to the confounds, so a part must not be found through that link."""
    design, own = sample.design[subjects], means[subjects]
    return unit_columns(own - explained(design, fit_confounds(design, own)) if sample.confounds else own, own)
