import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar

from harness_plugins.metrics.comparators import mcnemar_exact, steiger_z
from tests.inputs.predictions import leaderboard_of, simulate, store


def reference(file):
    return [{key: float(value) for key, value in row.items()} for row in csv.DictReader(file.read_text().splitlines())]


def compared(stored):
    return {row.metric: row for row in leaderboard_of(stored).benchmarks[0].comparisons}


def with_correlations(first, second, between, subjects):
    """A holdout in which the model and the baseline have exactly these correlations."""
    noise = np.random.default_rng(0).normal(size=(subjects, 3))
    factor = np.linalg.cholesky([[1, first, second], [first, 1, between], [second, between, 1]])
    observed, model, baseline = factor @ np.linalg.qr(noise - noise.mean(0)).Q.T
    return store({"y": observed}, {"baseline": {"y": baseline}, "model": {"y": model}}, metrics=["r"])


def with_discordant(only_model, only_baseline):
    counts = [only_model, only_baseline, 20, 10]
    right = {"baseline": np.repeat([0, 1, 1, 0], counts), "model": np.repeat([1, 0, 1, 0], counts)}
    observed = np.arange(sum(counts)) % 2
    predicted = {name: {"y": np.eye(2)[np.where(each, observed, 1 - observed)]} for name, each in right.items()}
    return store({"y": 1.0 * observed}, predicted, classes={"y": ("a", "b")}, metrics=["accuracy"])


def test_steiger_matches_the_values_of_cocor(data):
    rows = reference(data / "statistics" / "steiger.csv")
    assert rows
    for row in rows:
        found = compared(with_correlations(row["r_a"], row["r_b"], row["r_ab"], int(row["n"])))["r"]
        assert found.test == "steiger"
        assert (found.statistic, found.p) == pytest.approx((row["z"], row["p"]), rel=1e-8)


def test_mcnemar_matches_the_values_of_r(data):
    rows = reference(data / "statistics" / "mcnemar.csv")
    assert rows
    for row in rows:
        found = compared(with_discordant(int(row["only_a"]), int(row["only_b"])))["accuracy"]
        assert (found.test, found.statistic) == ("mcnemar", row["only_a"] - row["only_b"])
        assert found.p == pytest.approx(row["p_exact"], rel=1e-9)


def test_steigers_z_is_standard_normal_between_equal_correlations():
    covariance = [[1, 0.6, 0.6], [0.6, 1, 0.7], [0.6, 0.7, 1]]
    samples = np.random.default_rng(0).multivariate_normal(np.zeros(3), covariance, (4000, 100))
    z = [steiger_z(r[0, 1], r[0, 2], r[1, 2], 100).statistic for r in (np.corrcoef(each.T) for each in samples)]
    assert (np.mean(z), np.std(z)) == pytest.approx((0, 1), abs=0.035)


@given(st.integers(0, 500), st.integers(0, 500))
def test_mcnemar_is_the_exact_test_of_statsmodels(only_model, only_baseline):
    expected = mcnemar([[5, only_model], [only_baseline, 5]], exact=True).pvalue
    assert mcnemar_exact(only_model, only_baseline).p == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("metric", "power", "sign"), [("mae", 1, 1), ("mse", 2, 1), ("cod", 2, -1)])
def test_paired_t_is_scipys_on_the_subjects_errors_with_the_sign_of_the_difference(metric, power, sign):
    stored = simulate(80, 1, 2, None, metrics=[metric])
    rows = stored.predictions.to_pandas()
    baseline, model = (abs(each.predicted - each.observed) ** power for _, each in rows.groupby("model"))
    expected, found = stats.ttest_rel(model, baseline), compared(stored)[metric]
    assert (found.test, found.statistic, found.p) == pytest.approx(
        ("paired-t", sign * expected.statistic, expected.pvalue)
    )
    assert found.statistic * found.difference > 0


@pytest.mark.parametrize("kind", ["constant", "perfect"])
def test_where_steigers_z_is_undefined_the_bootstrap_tests(kind):
    observed, noise = np.random.default_rng(0).normal(size=(2, 60))
    model = np.full(60, 0.3) if kind == "constant" else 2 * observed
    found = compared(store({"y": observed}, {"a": {"y": observed + noise}, "b": {"y": model}}))["r"]
    assert (found.test, found.outcome) == ("bootstrap", "worse" if kind == "constant" else "better")
