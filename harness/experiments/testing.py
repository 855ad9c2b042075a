"""Sets a fit's predictions beside what was observed."""

from collections.abc import Iterator

import numpy as np

from ..fits.confounds import known_mean
from ..fits.fit import Fit
from ..fits.outcome import Outcome, score_columns
from ..interface.metrics import Scored
from ..scoring.folds import TestFold


def as_test_folds(fit: Fit, outcome: Outcome) -> Iterator[TestFold]:
    """One for each of the fit's targets, with permutations as the leading axis."""
    values, targets = fit.values(), fit.targets
    observed, means = values[fit.fold.test], known_mean(values[fit.fold.final])
    subjects, permutations, count = observed.shape
    predicted = outcome.predicted[:, : permutations * count].reshape(observed.shape)
    classes = sum(len(target.classes) for target in targets)
    scores = outcome.predicted[:, permutations * count :].reshape(subjects, permutations, classes)
    for position, columns in enumerate(score_columns(targets)):
        known = ~np.isnan(observed[:, 0, position])
        own_scores = scores[known, :, columns.start - count : columns.stop - count].transpose(1, 2, 0)
        scored = Scored(
            observed[known, :, position].T, predicted[known, :, position].T, own_scores, np.ones(known.sum())
        )
        yield TestFold(scored, means[:, position])
