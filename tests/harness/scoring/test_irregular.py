"""Rare classes and long tails. test_error_rates.py measures their false positives and coverage."""

import numpy as np
import pytest
from scipy import stats

from harness.scoring.irregular import has_long_tail, rare_class
from tests.inputs.predictions import leaderboard_of, store

CLASS = ("balanced-accuracy", "auc")


def against_the_majority(cases, subjects, targets, signal=0.0, folds=None):
    rng = np.random.default_rng(0)
    observed = {f"t{number}": 1.0 * (np.arange(subjects) < cases) for number in range(targets)}
    guesses = {name: rng.normal(size=subjects) + signal * values - 1.5 for name, values in observed.items()}
    predicted = {
        "majority": dict.fromkeys(observed, np.tile([1.0, 0.0], (subjects, 1))),
        "model": {name: np.column_stack([-each, each]) for name, each in guesses.items()},
    }
    stored = store(observed, predicted, folds, classes=dict.fromkeys(observed, ("n", "y")), metrics=CLASS)
    return leaderboard_of(stored).benchmarks[0]


def significant(standings, metric):
    return np.mean([one.p < 0.05 for one in standings.comparisons if one.metric == metric and one.target != "(mean)"])


@pytest.mark.parametrize(("cases", "subjects", "folds"), [(2, 40, 0), (10, 200, 0), (10, 200, 5)])
def test_noise_is_seldom_significant_with_a_rare_class(cases, subjects, folds):
    standings = against_the_majority(cases, subjects, 150, folds=np.arange(subjects) % folds if folds else None)
    assert max(significant(standings, metric) for metric in CLASS) <= 0.07
    assert "widened for a rare class" in standings.intervals


def test_a_real_gain_with_a_rare_class_is_still_found():
    standings = against_the_majority(10, 200, 50, signal=2)
    assert significant(standings, "auc") > 0.9 and significant(standings, "balanced-accuracy") > 0.6


def test_a_rare_class_that_is_never_hit_still_has_an_interval_of_some_width():
    [score] = [one for one in against_the_majority(5, 100, 1).scores if one.model == "majority"][:1]
    assert score.low < 0.4 < 0.6 < score.high


def test_even_classes_and_normal_targets_are_left_as_they_are():
    rng = np.random.default_rng(0)
    assert rare_class(np.arange(40.0) % 2) is rare_class(1.0 * (np.arange(5000) < 100)) is None
    assert rare_class(np.repeat([0.0, 1, 2], [50, 12, 50])) == 1
    for count in (20, 100, 2000):
        assert np.mean([has_long_tail(rng.normal(size=count)) for _ in range(300)]) <= 0.02
    assert has_long_tail(rng.lognormal(size=100)) and has_long_tail(stats.t.rvs(3, size=1000, random_state=0))


def test_steigers_test_gives_way_where_a_long_tail_makes_it_too_sure():
    rng = np.random.default_rng(0)
    one, other = (dict(enumerate(each)) for each in rng.lognormal(size=(2, 200, 200)))
    observed = {str(key): one[key] + other[key] + rng.normal(size=200) for key in one}
    predicted = {name: dict(zip(observed, each.values(), strict=True)) for name, each in (("a", one), ("b", other))}
    standings = leaderboard_of(store(observed, predicted, metrics=("r", "mse"))).benchmarks[0]
    assert significant(standings, "r") <= 0.08
    assert {score.low for score in standings.scores if score.metric == "mse"} == {None}
    assert any("mse has no interval: the target has a long tail" in note for note in standings.notes)
    assert not any("no interval or test" in note for note in standings.notes)
