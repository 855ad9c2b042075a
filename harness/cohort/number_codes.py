"""Tells a column of codes, such as sites numbered from 1, from a measure in whole numbers."""

from collections.abc import Sequence

import numpy as np

from ..interface.arrays import Floats, Indices
from ..interface.faults import InputError
from ..interface.missing import missing_patterns
from ..interface.models import Target
from .coding import as_numbers
from .columns import Column

_MAX_LEVELS = 200
_FEWEST_FOR_A_CURVE = 9
"""With this many levels, a measure such as age may act through a smooth curve, which numbered sites do not follow."""
_FALSE_ALARMS = 0.001
_LEAST_SHARE = 0.005


def check_not_a_code(column: Column, others: Floats, targets: Sequence[Target], values: Floats) -> None:
    """Refuse a confound or covariate whose levels explain clearly more of a target than a slope does.

    `others` is subjects x the other confounds, and `values` subjects x targets.
    """
    numbers = column.numbers[column.present]
    if column.declared or column.kind == "class" or not 2 < column.distinct <= _MAX_LEVELS or (numbers % 1).any():
        return
    names = [target.name for target in targets for _ in target.classes or "1"]
    outcomes = np.hstack([as_numbers(target, own) for target, own in zip(targets, values.T, strict=True)])
    for known, positions in missing_patterns(~np.isnan(outcomes) & column.present[:, None]):
        shares, p = lack_of_fit(column.numbers[known], others[known], outcomes[:, positions][known])
        if (clear := (p < _FALSE_ALARMS / len(targets)) & (shares > _LEAST_SHARE)).any():
            worst = int(np.argmax(shares * clear))
            raise InputError(
                f'"{column.name}" holds {column.distinct} whole numbers, which explain {shares[worst]:.0%} more of '
                f'"{names[positions[worst]]}" as labels than as one slope. If they are codes, as for sites, write '
                f'kinds = {{ "{column.name}" = "class" }} on the dataset. If they are a measure, write "continuous".'
            )


def lack_of_fit(numbers: Floats, others: Floats, outcomes: Floats) -> tuple[Floats, Floats]:
    """For each outcome, the share of its variance that the levels of `numbers` add to a slope, and the F test's p."""
    from scipy.special import fdtrc

    levels, codes = np.unique(numbers, return_inverse=True)
    degree = 3 if len(levels) >= _FEWEST_FOR_A_CURVE else 1
    between, within = len(levels) - 1 - degree, len(numbers) - len(levels) - others.shape[1]
    if min(between, within) < 1:
        return np.zeros(outcomes.shape[1]), np.ones(outcomes.shape[1])
    # Clipped, or one extreme subject who is alone in a level would pass for that level's effect.
    centred = outcomes - outcomes.mean(axis=0)
    spread = np.maximum(centred.std(axis=0), 1e-300)
    outcomes = np.clip(centred / spread, -3, 3)
    powers = np.vander((numbers - numbers.mean()) / numbers.std(), degree + 1)
    by_slope = _unexplained(np.hstack([powers, others]), outcomes)
    by_levels = _unexplained(_less_level_means(others, codes), _less_level_means(outcomes, codes))
    noise = np.maximum(by_levels / within, 1e-12)
    gain = np.maximum(by_slope - by_levels, 0)
    total = np.maximum(len(numbers) * outcomes.var(axis=0), 1e-12)
    return (gain - between * noise) / total, fdtrc(between, within, gain / between / noise)


def _less_level_means(values: Floats, codes: Indices) -> Floats:
    sums = np.zeros((codes.max() + 1, values.shape[1]))
    np.add.at(sums, codes, values)
    return np.asarray(values - (sums / np.bincount(codes)[:, None])[codes])


def _unexplained(design: Floats, outcomes: Floats) -> Floats:
    residuals = outcomes - design @ np.linalg.lstsq(design, outcomes)[0]
    return np.asarray(np.square(residuals).sum(axis=0))
