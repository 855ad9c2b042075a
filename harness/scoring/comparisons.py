"""Tests a model against the baseline, and corrects for the number of tests."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..interface.arrays import Floats
from ..interface.metrics import Comparator, Contrast, Estimate, Evidence, Metric
from .equivalence import Equivalence, two_one_sided_tests
from .estimates import Result, effective_count

ROUNDING = 1e-10
"""Scores that agree to this share of their size are equal."""


@dataclass(frozen=True, eq=False)
class Compared:
    difference: Estimate
    test: str | None = None
    evidence: Evidence | None = None
    equivalence: Equivalence | None = None


def in_order_of_choice(comparators: Mapping[str, Comparator], named: Sequence[str] | None) -> dict[str, Comparator]:
    """Those that the benchmark names, and then the others by preference."""
    preferred = sorted(comparators, key=lambda name: (-comparators[name].preference, name))
    return {name: comparators[name] for name in (*(named or ()), *preferred)}


def compare(
    metric: str,
    model: Result,
    baseline: Result,
    comparators: Mapping[str, Comparator],
    *,
    mean: bool = False,
    margin: float | None = None,
) -> Compared:
    """Tests with the first comparator that is valid for the design and the metric, and gives a `p` for the data.

    With a `margin`, equivalence is tested by that comparator or an earlier one, and else by two one-sided tests.
    """
    difference = model.paired - baseline.paired
    # A t-test is blind to scale, and would find a difference in the rounding of two equivalent models.
    tolerance = ROUNDING * baseline.largest
    equal = abs(difference.value) <= tolerance and not (np.abs(difference.replicates) > tolerance).any()
    if equal:
        difference = replace(difference, value=0.0, replicates=np.abs(difference.replicates) * 0, added=())
    difference = _for_test(difference, model)
    if difference.scheme == "none":
        return Compared(difference)
    subjects = (model.scored, baseline.scored) if model.scored and baseline.scored else None
    contrast = Contrast(metric, difference, subjects, model.long_tail, (model.paired, baseline.paired), margin)
    design = baseline.design if baseline.design == "seeded-holdout" else model.design
    equivalence = None
    for name, comparator in comparators.items():
        if comparator.is_valid(design, metric, mean=mean) and (found := comparator.test(contrast)):
            if margin and not equivalence and found.p_equivalent is not None and not math.isnan(found.p_equivalent):
                equivalence = Equivalence(name, found.p_equivalent)
            if found.p is not None and (equal or not math.isnan(found.p)):
                if margin and not equivalence:
                    equivalence = two_one_sided_tests(contrast, margin, model, baseline, comparator.test)
                return Compared(difference, name, Evidence(0.0, 1.0) if equal else found, equivalence)
    return Compared(difference, equivalence=equivalence)


def p_against_chance(name: str, result: Result, metric: Metric, comparators: Mapping[str, Comparator]) -> float:
    """Two-sided, and 1 for a score that is worse than chance. NaN where there is no level of chance or no test."""
    score = result.own
    if metric.chance is None or not math.isfinite(score.value):
        return math.nan
    if score.scheme == "plugin":
        # Only a comparator knows this design's error. It gets a baseline that scores at chance in every fold.
        chance = replace(score, value=metric.chance, replicates=0 * score.replicates + metric.chance, added=())
        evidence = compare(name, replace(result, paired=score), replace(result, paired=chance), comparators).evidence
        p = math.nan if evidence is None or evidence.p is None else evidence.p
    else:
        p = _t_test(_for_test(score, result), metric.chance)
    gain = (score.value - metric.chance) * (1 if metric.higher_is_better else -1)
    return 1.0 if gain <= ROUNDING and not math.isnan(p) else p


def _t_test(estimate: Estimate, null: float) -> float:
    from scipy.special import stdtr

    if not math.isfinite(error := estimate.standard_error):
        return math.nan
    return float(2 * stdtr(estimate.degrees, -abs(estimate.value - null) / error)) if error else 0.0


def _for_test(estimate: Estimate, result: Result) -> Estimate:
    if not (result.long_tail or result.rare_class):
        return estimate
    return replace(estimate, most_degrees=min(estimate.most_degrees, 2 * effective_count(estimate)))


def benjamini_hochberg(p: Floats) -> Floats:
    """The q of each p in one family of tests (Benjamini and Hochberg, 1995)."""
    descending = p.argsort()[::-1]
    q = np.empty_like(p)
    q[descending] = np.minimum.accumulate(p[descending] * (len(p) / np.arange(len(p), 0, -1)))
    return q


def holm(p: Floats, omitted: int = 0) -> Floats:
    """Each p, corrected by Holm's (1979) method. `omitted` more tests of the family were not made, and count as 1."""
    ascending = p.argsort()
    q = np.empty_like(p)
    q[ascending] = np.maximum.accumulate(p[ascending] * (omitted + np.arange(len(p), 0, -1)))
    return np.minimum(q, 1)


def permutation_p(scores: Floats, *, standardise: bool) -> tuple[Floats, Floats]:
    """Each target's p, and its p against the best of all targets (Westfall and Young's maximum statistic).

    `scores` is targets x permutations, higher is better, and column 0 has the true targets. Scores with units must be
    standardised, or the target on the smallest scale would always be the best.
    """
    with np.errstate(all="ignore"):
        if standardise:
            known = np.isfinite(scores)
            spread = scores.std(1, keepdims=True, where=known)
            varies = spread > ROUNDING * np.abs(scores[:, :1])
            scores = (scores - scores.mean(1, keepdims=True, where=known)) / np.where(varies, spread, np.inf)
        # A tie counts against the model, and so does a permutation without a score.
        true = scores[:, :1] - ROUNDING * np.maximum(1, np.abs(scores[:, :1]))
        return np.mean(~(scores < true), axis=1), np.mean(~(scores.max(0) < true), axis=1)
