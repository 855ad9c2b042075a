"""Tests the parts of patterns against permuted targets.

With z a part's mean edge, y the target and f the model's predictions on its training subjects, a part must stand out
from the permutations in two statistics, each with the sign of the published pattern:

- r(z, y), the direct correlation.
- r(z, f) r(f, y), the share of it that the model carries, which is kept between 0 and r(z, y). The first factor is the
  pattern of predictions that are scaled to unit variance.

The first factor alone finds almost nothing: predictions of noise follow the edges' main components, and so correlate
with most parts. The share alone finds too much: a fit to noise shrinks the weak components away, so its null is too
narrow for the parts that lie in them.

The larger of the two p values is a valid p for "both hold" (Berger's intersection-union test).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..interface.arrays import Edges, Floats
from ..scoring.comparisons import benjamini_hochberg

_ROUNDING = 1e-5
"""Of a correlation in float32."""


class Significance(NamedTuple):
    """By part. NaN where permuting changes nothing, as for a constant part or a target that each site shares."""

    p: Floats
    q: Floats


def unit_columns(values: Floats, scale: Floats | None = None) -> Edges:
    """Subjects x columns, centred and of length 1. A column that is only the rounding error of its `scale` is 0."""
    centred = values - values.mean(axis=0)
    lengths, sizes = np.linalg.norm(centred, axis=0), np.linalg.norm(values if scale is None else scale, axis=0)
    return np.asarray(centred / np.where(lengths > 1e-12 * sizes, lengths, np.inf), np.float32)


def correlations(parts: Edges, predicted: Floats, observed: Floats) -> Edges:
    """2 x permutations x parts: the model's share, not yet limited, and the direct correlation, studentised.

    `parts` is subjects x parts, from `unit_columns`. The others are subjects x permutations.
    """
    fitted, target = unit_columns(predicted), unit_columns(observed)
    # Near 1, unless the same subjects vary most in both, as a noisy site's do (DiCiccio and Romano, 2017).
    spread = np.sqrt(len(parts) * (np.square(target).T @ np.square(parts)))
    direct = target.T @ parts / np.where(spread > 0, spread, np.inf)
    return np.stack([(fitted * (fitted * target).sum(axis=0)).T @ parts, direct])


def significance(statistics: Sequence[Edges], signs: Sequence[Floats]) -> list[Significance]:
    """For one family of tests: each pattern's `correlations`, whose permutation 0 has the true target, and its signs.

    A p is never below 1 / permutations, which would leave no q below 0.05 among many parts. So q is Benjamini and
    Hochberg's for p values against the permutations of all parts together, each in units of its direct null's spread.
    """
    deviations = [_standardised(one) for one in statistics]
    tested = [~np.isnan(one[1, 0]) for one in deviations]
    nulls = [np.abs(one[:, :, kept]) for one, kept in zip(deviations, tested, strict=True)]
    # A tie counts against the pattern.
    observed = [(one[:, 0] * sign)[:, kept] - 1e-3 for one, sign, kept in zip(deviations, signs, tested, strict=True)]
    own = [(null >= true[:, None]).mean(axis=1).max(axis=0) for null, true in zip(nulls, observed, strict=True)]
    p, q = np.full((2, sum(map(len, tested))), np.nan)
    if (known := np.concatenate(tested)).any():
        pooled = [_share_at_least([null[side] for null in nulls], np.hstack(observed)[side]) for side in (0, 1)]
        p[known] = np.concatenate(own)
        q[known] = np.maximum(benjamini_hochberg(np.maximum(*pooled)), p[known])
    starts = np.cumsum(list(map(len, tested)))[:-1]
    return list(map(Significance, np.split(p, starts), np.split(q, starts)))


def _standardised(statistics: Edges) -> Edges:
    """Less their mean over the permutations, which is not 0 where values move only within sites."""
    centred = statistics - statistics.mean(axis=1, keepdims=True, dtype=np.float64).astype(np.float32)
    centred[0] = centred[0].clip(centred[1].clip(max=0), centred[1].clip(min=0))
    spread = centred[1].std(axis=0)
    scaled: Edges = centred / np.where(spread > _ROUNDING, spread, np.nan)
    return scaled


def _share_at_least(nulls: Sequence[Edges], values: Floats) -> Floats:
    """For each of the `values`, the share of all the `nulls` that reach it."""
    pooled = np.concatenate([null.ravel() for null in nulls])
    pooled.sort()
    return (len(pooled) - np.searchsorted(pooled, values.astype(np.float32))) / len(pooled)
