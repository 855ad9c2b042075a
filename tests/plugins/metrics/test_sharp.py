from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import Contrast, Estimate
from harness_plugins.metrics.sharp import sharp_interval, sharp_test

PAIRS = np.array([(0.02, 0.05), (0.04, 0.01), (0.03, 0.06), (0, 0.04), (0.05, 0.03)])


def estimate(folds):
    """From halvings x folds."""
    return Estimate(np.nanmean(folds), folds.ravel(), "plugin", folds.shape[1], repeats=len(folds), groups=100)


def evidence_of(difference):
    return sharp_test(Contrast("r", difference, None))


def test_the_worked_example():
    evidence = evidence_of(estimate(PAIRS))
    assert (evidence.statistic, evidence.p) == pytest.approx((1.718979, 0.085618), abs=1e-6)
    assert sharp_interval(estimate(PAIRS)) == pytest.approx((-0.014328, 0.080328), abs=1e-6)


@pytest.mark.parametrize("halvings", [2, 3, 5, 30, 200])
@settings(max_examples=12)
@given(seed=st.integers(0, 10**6), mean=st.floats(-4, 4), shared=st.floats(0, 5), scale=st.sampled_from([1e-4, 1, 1e4]))
def test_p_and_interval_equal_those_of_sharp_cv(halvings, seed, mean, shared, scale):
    oracle, random = pytest.importorskip("sharp_cv"), np.random.default_rng(seed)
    # `shared` moves the estimated correlation over its whole range.
    opposed = shared * random.normal(size=(halvings, 1, 1)) * np.array([[1], [-1]])
    folds = scale * (mean + opposed + random.normal(size=(halvings, 2, 3)))
    difference, pairs = estimate(folds.reshape(halvings, 6)), folds.mean(2)
    evidence = evidence_of(difference)
    assert (evidence.statistic, evidence.p) == pytest.approx(oracle.sharp_test(pairs), rel=1e-6, abs=1e-12)
    assert sharp_interval(difference) == pytest.approx(oracle.sharp_confint(pairs), abs=1e-6 * scale)


def test_folds_and_halvings_without_a_score_are_left_out():
    folds = np.vstack([PAIRS.repeat(2, axis=1), [np.nan, np.nan, 0.033, 0.033]])
    folds[0, 0] = np.nan
    assert evidence_of(replace(estimate(folds), value=PAIRS.mean())).p == pytest.approx(0.085618, abs=1e-6)


@pytest.mark.parametrize("difference", [estimate(PAIRS[:1]), replace(estimate(PAIRS), groups=24.9)])
def test_one_halving_or_few_groups_give_no_test_or_interval(difference):
    assert (evidence_of(difference), sharp_interval(difference)) == (None, None)


def test_a_score_that_never_varies_has_an_interval_of_no_width_and_the_smallest_p():
    constant = estimate(np.ones((8, 4)))
    assert sharp_interval(constant) == (1, 1)
    assert evidence_of(constant).statistic == pytest.approx(4)
