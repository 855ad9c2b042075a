"""On a holdout, a stochastic model is trained under several seeds."""

import numpy as np
import pytest
from scipy import stats

from tests.inputs.predictions import leaderboard_of, store

PLUGIN = """
    import numpy as np

    import harness

    class Lucky:
        '''Its seed decides how good it is.'''

        def fit(self, X, y):
            noise = 9 * np.random.rand() * np.random.normal(size=X.shape[1])
            self.weights = np.linalg.lstsq(X, y - y.mean())[0] + noise
            self.mean = y.mean()

        def predict(self, X):
            return X @ self.weights + self.mean

    @harness.hookimpl
    def harness_models():
        return {"lucky": Lucky}
"""
MODELS = """
    [models.krr]
    [models.lucky]
    [models.ridge]
    plugin = "sklearn"
    estimator = "sklearn.linear_model.Ridge"
    [benchmarks.b]
    targets = "score"
"""


def trainings(rows):
    return rows.groupby("model")["repeat"].nunique().to_dict()


def test_only_a_stochastic_model_is_trained_three_times_and_its_score_is_their_mean(study):
    results = study.write(MODELS + "split.test = 40\nsizes = [40]", plugin=PLUGIN).bench()
    assert trainings(results.predictions) == {"krr": 1, "lucky": 3, "ridge": 1}
    assert results.fits_run == 2 * (1 + 3 + 2)
    rows = results.predictions.query("model == 'lucky'").groupby("repeat")
    each = [stats.pearsonr(one["observed"], one["predicted"])[0] for _, one in rows]
    score = results.scores.query("model == 'lucky' and metric == 'r'").iloc[0]
    assert (score["value"], score["subjects"]) == (pytest.approx(np.mean(each)), 40)
    assert results.comparisons.query("metric == 'r'")["test"].tolist() == ["bootstrap", "steiger"]
    page = study.published()["index.html"].decode()
    assert "lucky is the mean of 3 trainings" in page and "single trainings" not in page
    assert "0 of 12 fits to run" in study.command("check").stdout
    before = study.published()
    assert study.command("report", study.results).exit_code == 0 and study.published() == before


def test_one_seed_keeps_the_papers_tests_and_the_leaderboard_says_that_they_compare_single_trainings(study):
    several = study.write(MODELS + "split.test = 40", plugin=PLUGIN).bench().predictions
    results = study.write(MODELS + "split.test = 40\nseeds = 1", plugin=PLUGIN).bench()
    assert results.fits_run == 0
    assert results.predictions.equals(several.query("repeat == 0").reset_index(drop=True))
    assert set(results.comparisons["test"]) == {"steiger", "paired-t"}
    assert b"single trainings of lucky and ridge" in study.published()["leaderboard.md"]


def test_several_folds_need_no_seeds(study):
    results = study.write(MODELS + "split.folds = 3", plugin=PLUGIN).bench()
    assert results.fits_run == 9
    assert b"trainings" not in study.published()["leaderboard.md"]


def test_a_search_is_stochastic_even_over_a_deterministic_model(study):
    tables = """
        [models.cpm]
        tune = { trials = 2, method = "random", space = { threshold = { low = 0.001, high = 0.9 } } }
        [benchmarks.b]
        targets = "score"
        split.test = 40
    """
    assert trainings(study.write(tables).bench().predictions) == {"cpm": 3}


def test_the_variance_between_seeds_is_added_to_the_resampled_one_with_satterthwaites_degrees():
    rng = np.random.default_rng(0)
    observed, groups = rng.normal(size=120), np.arange(120) % 12
    predicted = {
        name: observed + rng.uniform(0.5, 2, (seeds, 1)) * rng.normal(size=(seeds, 120))
        for name, seeds in (("first", 4), ("second", 3))
    }
    stored = store({"y": observed}, {name: {"y": each} for name, each in predicted.items()}, groups=groups)
    found = next(one for one in leaderboard_of(stored).benchmarks[0].comparisons if one.metric == "mae")
    first, second = (np.abs(each - observed) for each in predicted.values())
    without = [second[:, groups != out].mean() - first[:, groups != out].mean() for out in range(12)]
    variances = np.array([11 * np.var(without), first.mean(1).var(ddof=1) / 4, second.mean(1).var(ddof=1) / 3])
    degrees = variances.sum() ** 2 / np.sum(variances**2 / [11, 3, 2])
    t = (second.mean() - first.mean()) / np.sqrt(variances.sum())
    assert (found.statistic, found.p) == pytest.approx((t, 2 * stats.t.sf(abs(t), degrees)))
