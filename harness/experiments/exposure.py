"""Finds where a pattern or a saved model would be one subject's data, or close to it.

Both are, or can be, sums of connectomes weighted by what is predicted. An outlier, a class of one, or a confound's
level of one gives a single subject most of that weight.
"""

from collections.abc import Sequence

import numpy as np

from ..cohort.coding import Coding, as_numbers
from ..cohort.sample import Sample
from ..fits.confounds import explained, fit_confounds
from ..interface.arrays import Floats, Mask

MAX_SHARE = 0.3
"""Of the squared weights. A sum correlates with one of its terms by about the root of that term's share."""


def rests_on_one(weights: Floats, distances: Floats) -> Mask:
    """For each of subjects x columns, less its mean, whether one subject has too large a share.

    Each subject counts once as they are, and once by the `distances` of their connectomes from the mean one.
    """
    known = ~np.isnan(weights)
    centred = np.where(known, weights - np.nansum(weights, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    squares = np.square([centred, centred * distances[:, None]])
    return np.asarray((squares.max(axis=1) > MAX_SHARE * squares.sum(axis=1)).any(axis=0))


def exposing_targets(sample: Sample) -> frozenset[int]:
    """The positions of the targets on which one training subject stands out, before or after the confounds' fit."""
    cohort, found = ~sample.external, set()
    design, distances = sample.design[cohort], sample.distances[cohort]
    for position, (target, values) in enumerate(zip(sample.targets, sample.values[cohort].T, strict=True)):
        columns = as_numbers(target, values)
        if sample.confounds:
            columns = np.hstack([columns, columns - explained(design, fit_confounds(design, columns))])
        if rests_on_one(columns, distances).any():
            found.add(position)
    return frozenset(found)


def exposing_input(sample: Sample, codings: Sequence[Coding], covariates: Floats) -> str | None:
    """A confound or covariate on which one training subject stands out. Its coefficients would be that subject's."""
    cohort, start = ~sample.external, 0
    inputs = np.hstack([sample.design, covariates])[cohort]
    for coding in (*sample.confounds, *codings):
        columns = inputs[:, start : (start := start + coding.width)]
        # The sum of the indicators stands for the first level, which has none.
        if rests_on_one(np.column_stack([columns, columns.sum(axis=1)]), sample.distances[cohort]).any():
            return coding.column
    return None
