from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

from harness import Comparator, Evidence
from harness.leaderboard.build import build_leaderboard
from harness.results.stored import SCHEMAS
from harness.scoring.comparisons import benjamini_hochberg, permutation_p
from tests.inputs.predictions import COMPARATORS, METRICS, simulate, store

CONTINUOUS, CLASS = ("r", "mae", "mse", "cod"), ("accuracy", "balanced-accuracy", "auc")


def standings(stored, **comparators):
    return build_leaderboard(stored, METRICS, COMPARATORS | comparators).benchmarks[0]


def chosen_tests(stored, **comparators):
    return {(row.target, row.metric): row.test for row in standings(stored, **comparators).comparisons}


def test_a_holdout_of_independent_subjects_gets_each_metrics_own_test():
    found = chosen_tests(simulate(60, 2, 2, None, metrics=CONTINUOUS))
    found |= chosen_tests(simulate(60, 2, 2, None, classes=2))
    expected = ["steiger", "paired-t", "paired-t", "paired-t", "mcnemar", "bootstrap", "bootstrap"]
    assert [found["score_1", metric] for metric in (*CONTINUOUS, *CLASS)] == expected
    assert {test for (target, _), test in found.items() if target == "(mean)"} == {"bootstrap"}


@pytest.mark.parametrize(
    ("folds", "groups", "test"),
    [(5, 30, "corrected-t"), (None, 30, "bootstrap"), (None, 29, "jackknife"), (None, 5, "jackknife")],
)
@pytest.mark.parametrize("classes", [0, 2])
def test_folds_and_grouped_holdouts_never_get_a_test_of_independent_subjects(folds, groups, test, classes):
    stored = simulate(60, 2, 2, folds, classes=classes, groups=np.arange(60) % groups)
    assert set(chosen_tests(stored).values()) == {test}


def test_an_installed_comparator_changes_nothing_until_a_benchmark_names_it():
    mine = Comparator(lambda contrast: Evidence(1.0, 0.5), ("holdout",), ("r",))
    assert chosen_tests(simulate(60, 1, 2, None), mine=mine) == chosen_tests(simulate(60, 1, 2, None))
    named = chosen_tests(simulate(60, 1, 2, None, comparators=("mine", "bootstrap")), mine=mine)
    assert list(named.values()) == ["mine", "bootstrap", "bootstrap"]


def test_a_named_comparator_that_is_not_valid_for_the_design_is_not_used_and_a_note_says_so():
    found = standings(simulate(60, 1, 2, 5, comparators=("steiger",)))
    assert {row.test for row in found.comparisons} == {"corrected-t"}
    assert any("steiger was not used" in note for note in found.notes)


@pytest.mark.parametrize("rounding", [0, 1e-14])
@pytest.mark.parametrize(("folds", "groups"), [(5, 60), (None, 60), (None, 30), (None, 6)])
def test_predictions_that_are_identical_but_for_rounding_give_a_p_of_one_and_one_rank(folds, groups, rounding):
    observed, predicted = np.random.default_rng(0).normal(size=(2, 60))
    models = {"a": {"y": predicted}, "b": {"y": predicted * (1 + rounding)}}
    found = standings(store({"y": observed}, models, folds and np.arange(60) % folds, groups=np.arange(60) % groups))
    assert {(row.difference, row.low, row.high, row.statistic, row.p, row.q) for row in found.comparisons} == {
        (0, 0, 0, 0, 1, 1)
    }
    assert [entry.rank for entry in found.rankings[0].entries] == [1, 1]


def test_cod_shares_the_test_of_mse():
    for folds, groups in ((5, 60), (None, 60), (None, 30), (None, 6)):
        stored = simulate(60, 1, 2, folds, groups=np.arange(60) % groups, metrics=("mse", "cod"))
        mse, cod = standings(stored).comparisons
        assert (cod.p, cod.statistic) == pytest.approx((mse.p, -mse.statistic))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_q_is_the_benjamini_hochberg_of_statsmodels(p):
    assert benjamini_hochberg(np.array(p)) == pytest.approx(multipletests(p, method="fdr_bh")[1])


def test_q_is_over_models_and_targets_for_each_metric_with_the_means_apart():
    rows = standings(simulate(100, 4, 4, 5)).comparisons
    for metric, means in {(row.metric, row.target == "(mean)") for row in rows}:
        family = [row for row in rows if (row.metric, row.target == "(mean)") == (metric, means)]
        assert len(family) == (3 if means else 12)
        assert [row.q for row in family] == pytest.approx(multipletests([row.p for row in family], method="fdr_bh")[1])


@given(st.integers(0, 2**32))
def test_a_permutation_p_counts_the_true_score_and_its_ties(seed):
    scores = np.random.default_rng(seed).integers(6, size=(3, 20)) / 5
    p, p_family = permutation_p(scores, standardise=False)
    for row, (true, *null) in enumerate(scores):
        assert p[row] == pytest.approx((1 + sum(each >= true for each in null)) / 20)
        assert p_family[row] == pytest.approx((1 + sum(max(each) >= true for each in scores.T[1:])) / 20)


def test_a_permutation_without_a_score_counts_against_the_model():
    assert permutation_p(np.array([[0.9, np.nan, 0.1, 0.2]]), standardise=False) == ([0.5], [0.5])


def test_the_permutation_test_of_an_error_wants_low_scores_whatever_each_targets_units():
    null = np.random.default_rng(0).normal(size=(2, 99))
    values = {"score_1": [900, *(1000 + 10 * null[0])], "score_2": [0.01, *(0.01 + 1e-4 * null[1])]}
    rows = [("simulated", "model_1", name, "mae", *each) for name in values for each in enumerate(values[name])]
    table = pa.table(list(zip(*rows, strict=True)), schema=SCHEMAS["permutations"])
    real, chance = standings(replace(simulate(40, 2, 1, 5), permutations=table)).permutations
    assert (real.value, real.p, real.p_family) == (900, 0.01, 0.01)
    assert 0.3 < chance.p < chance.p_family
