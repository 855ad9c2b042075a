"""Sets a fit's predictions beside what was observed."""

from collections.abc import Iterator

import numpy as np

from ..fits.confounds import known_mean
from ..fits.fit import Fit
from ..fits.outcome import Outcome, outputs_by_target
from ..interface.metrics import Scored
from ..scoring.folds import TestFold


def as_test_folds(fit: Fit, outcome: Outcome) -> Iterator[TestFold]:
    """One for each of the fit's targets, with permutations as the leading axis."""
    values = fit.values()
    observed, means = values[fit.fold.test], known_mean(values[fit.fold.final])
    for position, (predicted, scores) in enumerate(outputs_by_target(outcome.predicted, fit.targets, values.shape[1])):
        known = ~np.isnan(observed[:, 0, position])
        own = observed[known, :, position].T, predicted[known].T, scores[known].transpose(1, 2, 0)
        yield TestFold(Scored(*own, np.ones(known.sum())), means[:, position])
