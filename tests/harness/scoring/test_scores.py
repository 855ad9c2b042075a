"""Scores and intervals, from stored predictions, against literal loops."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from harness import Metric
from harness.leaderboard.build import build_leaderboard
from harness.scoring.folds import TestFold, mean_score, why_not_given
from harness.scoring.predictions import read_tested
from tests.inputs.predictions import COMPARATORS, METRICS, leaderboard_of, simulate, store
from tests.oracles.scoring import (
    Rows,
    bootstrap_loop,
    by_fold,
    corrected_error,
    cross_validation_loop,
    holdout_score,
    score,
)


def standings(stored):
    return leaderboard_of(stored).benchmarks[0]


def keyed(rows):
    return {(row.model, row.target, row.metric): row for row in rows}


def t_interval(value, error, degrees, bounds=(None, None)):
    return pytest.approx(np.clip(stats.t.interval(0.95, degrees, value, error), *bounds).tolist())


def with_gaps(folds, repeats=1, subjects=103):
    """Two models of two targets on different scales, each of which some subjects lack."""
    random = np.random.default_rng(0)
    observed = {"a": random.normal(size=subjects), "b": 100 + 15 * random.normal(size=subjects)}
    predicted = {
        model: {
            name: values + values.std() * random.normal(size=(repeats, subjects)) for name, values in observed.items()
        }
        for model in ("first", "second")
    }
    for values in observed.values():
        values[random.random(subjects) < 0.15] = np.nan
    fold = np.stack([random.permutation(subjects) % folds for _ in range(repeats)]) if folds else None
    return observed, predicted, fold


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_scores_intervals_and_p_over_folds_equal_a_literal_loop(classes, repeats):
    if classes:
        stored = simulate(123, 1, 2, 4, repeats, classes=classes)
    else:
        stored = store(*with_gaps(4, repeats), metrics=("r", "mae", "mse", "cod"))
    found, names = standings(stored), stored.run.benchmarks[0].metrics
    scores, comparisons = keyed(found.scores), keyed(found.comparisons)
    for key, expected in cross_validation_loop(stored.predictions.to_pandas(), names).items():
        assert scores[key].value == pytest.approx(expected.value)
        if key[2] != "cod":
            interval = t_interval(expected.value, expected.standard_error, 3, METRICS[key[2]].bounds)
            assert (scores[key].low, scores[key].high) == interval
        if expected.p is not None:
            assert (comparisons[key].test, comparisons[key].p) == ("corrected-t", pytest.approx(expected.p))


def test_the_interval_of_cod_is_that_of_a_ratio_by_the_delta_method():
    stored = simulate(100, 1, 1, 5, metrics=["cod"])
    folds = [fold for _, fold in stored.predictions.to_pandas().groupby("fold")]
    errors = np.array([[np.mean((f.observed - f[by]) ** 2) for f in folds] for by in ("predicted", "training_mean")])
    model, reference = errors.mean(1)
    gradient = np.array([-1 / reference, model / reference**2])
    [found] = standings(stored).scores
    error = np.sqrt((1 / 5 + 1 / 4) * gradient @ np.cov(errors) @ gradient)
    assert (found.low, found.high) == t_interval(1 - model / reference, error, 4)


def test_the_mean_over_targets_is_given_for_unitless_metrics_and_tested_over_folds():
    stored = store(*with_gaps(5))
    found, folds = standings(stored), by_fold(stored.predictions.to_pandas(), ["r"])
    first, second = ((folds[model, "a", "r"] + folds[model, "b", "r"]) / 2 for model in ("first", "second"))
    assert {row.metric for row in found.scores if row.target == "(mean)"} == {"r", "cod"}
    mean = keyed(found.scores)["first", "(mean)", "r"]
    assert (mean.low, mean.high) == t_interval(first.mean(), corrected_error(first, 5), 4)
    assert mean.subjects == stored.predictions.to_pandas().subject.nunique()
    versus, error = keyed(found.comparisons)["second", "(mean)", "r"], corrected_error(second - first, 5)
    assert versus.statistic == pytest.approx((second - first).mean() / error)
    assert (versus.low, versus.high) == t_interval((second - first).mean(), error, 4)


def test_repeating_the_same_folds_adds_no_subjects_and_next_to_no_certainty():
    observed, predicted, folds = with_gaps(10)
    once, again = (standings(store(observed, predicted, each)).scores[0] for each in (folds, folds.repeat(20, 0)))
    assert again.subjects == once.subjects
    assert (again.high - again.low) / (once.high - once.low) == pytest.approx(np.sqrt(9 * 20 / 199))


def test_a_fold_without_meaning_is_left_out_of_that_metric_alone_and_counted():
    observed, predicted = np.random.default_rng(0).normal(size=(2, 43))
    folds = np.repeat(range(5), [10, 10, 10, 10, 3])
    observed[folds == 0] = 1
    stored = store({"y": observed}, {"m": {"y": predicted}}, folds, metrics=("r", "mae"))
    rows, found = stored.predictions.to_pandas(), standings(stored)
    r, mae = found.scores
    kept = np.array([score("r", Rows.of(rows[rows.fold == fold])) for fold in (1, 2, 3)])
    assert (r.low, r.high) == t_interval(kept.mean(), corrected_error(kept, 3), 2, (-1, 1))
    assert mae.value == pytest.approx(by_fold(rows, ["mae"])["m", "y", "mae"].mean())
    assert [(each.metric, each.folds, each.of) for each in found.left_out] == [("r", 2, 5)]
    assert any("r leaves out 2 of 5 test folds" in note for note in found.notes)


@pytest.mark.parametrize(("classes", "given"), [(0, ["mae", "cod"]), (2, ["accuracy"])])
def test_leave_one_out_never_pools_and_ranks_by_the_first_metric_that_it_has(classes, given):
    found = standings(simulate(30, 1, 1, 30, classes=classes))
    assert [row.metric for row in found.scores] == given
    assert found.rankings[0].metric == given[0]
    assert any("is not given" in note and "repeated K-fold" in note for note in found.notes)
    assert any("give away which class was left out" in note for note in found.notes) == bool(classes)


def test_a_metric_is_refused_only_where_most_folds_lack_meaning():
    good, small = np.arange(4.0), np.array([1, 2, 3, np.nan])
    assert why_not_given("r", METRICS["r"], [good, small]) is None
    assert "2 of 3 test folds" in why_not_given("r", METRICS["r"], [good, small, np.ones(9)])
    assert why_not_given("mae", METRICS["mae"], [small]) is None


@pytest.mark.parametrize("name", ["r", "mae", "cod"])
def test_searches_and_permutations_score_as_the_leaderboard_does(name):
    stored = simulate(53, 1, 1, 5, metrics=[name])
    [[tested]] = read_tested(stored.predictions, stored.run.benchmarks).values()
    folds = [
        TestFold(replace(tested.scored, **{key: value[..., rows] for key, value in vars(tested.scored).items()}), mean)
        for rows, mean in zip(
            np.split(np.arange(53), tested.starts[1:]), tested.training_mean[tested.starts], strict=True
        )
    ]
    assert mean_score(METRICS[name], folds) == pytest.approx(standings(stored).scores[0].value)


@pytest.mark.parametrize(("metric", "classes"), [("r", 0), ("accuracy", 2)])
def test_the_bootstrap_resamples_whole_groups(metric, classes):
    stored = simulate(50, 1, 1, None, classes=classes, metrics=[metric])
    rows = stored.predictions.to_pandas()
    [expected] = bootstrap_loop(rows, [metric], 400).values()
    # Four copies of each subject say no more than one.
    copies = stored.predictions.take(np.arange(200) // 4)
    copies = copies.set_column(5, "subject", [[f"copy-{number}" for number in range(200)]])
    for table in (stored.predictions, copies):
        [found] = standings(replace(stored, predictions=table)).scores
        assert found.value == pytest.approx(expected.value)
        assert found.high - found.value == pytest.approx(2.01 * expected.standard_error, rel=0.12)


def test_under_30_groups_a_jackknife_gives_the_interval_and_errors_are_taken_on_a_log_scale():
    stored = simulate(60, 1, 2, None, groups=np.arange(60) % 8)
    rows, found = stored.predictions.to_pandas(), standings(stored)
    first, second = (each for _, each in rows.groupby("model"))

    def jackknife(statistic):
        without = np.array(
            [statistic(lambda each, out=out: Rows.of(each[each.group != out])) for out in rows.group.unique()]
        )
        return statistic(Rows.of), np.sqrt(7 / 8 * np.sum((without - without.mean()) ** 2))

    r, mae, cod = found.scores[:3]
    assert (r.low, r.high) == t_interval(*jackknife(lambda kept: score("r", kept(first))), 7)
    assert np.log([mae.low, mae.high]) == t_interval(*jackknife(lambda kept: np.log(score("mae", kept(first)))), 7)
    unexplained = jackknife(lambda kept: np.log(1 - holdout_score("cod", kept(first))))
    assert np.log([1 - cod.high, 1 - cod.low]) == t_interval(*unexplained, 7)
    difference, error = jackknife(lambda kept: score("r", kept(second)) - score("r", kept(first)))
    assert "(for mae and cod, on a log scale), with standard errors from a jackknife" in found.intervals
    versus = found.comparisons[0]
    assert (versus.test, versus.p) == ("jackknife", pytest.approx(2 * stats.t.sf(abs(difference) / error, 7)))


def test_under_five_groups_there_is_a_score_but_no_interval_or_p():
    found = standings(simulate(60, 2, 2, None, groups=np.arange(60) % 4))
    assert {(row.low, row.high) for row in (*found.scores, *found.comparisons)} == {(None, None)}
    assert {(row.test, row.p, row.q, row.outcome) for row in found.comparisons} == {(None, None, None, "untested")}
    assert any("no interval or test" in note for note in found.notes)


def test_a_class_that_one_of_few_groups_holds_gives_no_interval():
    groups, scores = np.arange(60) % 6, np.random.default_rng(0).normal(size=(60, 2))
    stored = store(
        {"y": 1.0 * (groups == 0)}, {"m": {"y": scores}}, groups=groups, classes={"y": ("a", "b")}, metrics=["auc"]
    )
    assert standings(stored).scores[0].low is None


@pytest.mark.parametrize("folds", [5, None])
def test_perfect_predictions_have_intervals_within_the_metrics_bounds(folds):
    observed = np.random.default_rng(0).normal(size=50)
    predicted = {"exact": {"y": observed}, "near": {"y": observed + 3 * (np.arange(50) == 0)}}
    for row in standings(store({"y": observed}, predicted, folds and np.arange(50) % folds)).scores:
        low, high = METRICS[row.metric].bounds
        assert low <= row.low <= row.value <= row.high <= high


def test_no_score_is_published_that_would_give_away_one_or_two_subjects():
    observed = {"rare": np.array([1, 2, *[np.nan] * 38]), "common": np.arange(40.0)}
    found = standings(store(observed, {"m": dict.fromkeys(observed, np.zeros(40))}, metrics=["mae"]))
    assert [row.target for row in found.scores] == ["common"]
    assert any("For rare, no score is given" in note for note in found.notes)


@pytest.mark.parametrize("folds", [5, None])
def test_adding_or_reordering_models_changes_no_score_interval_or_p(folds):
    observed, predicted, fold = with_gaps(folds)
    more = {"third": {name: -each for name, each in predicted["first"].items()}} | dict(reversed(predicted.items()))
    before, after = (standings(store(observed, each, fold, baseline="first")) for each in (predicted, more))
    assert set(before.scores) < set(after.scores)
    assert {row.p for row in before.comparisons} < {row.p for row in after.comparisons}


def test_the_bootstrap_follows_the_seed_and_not_the_order_or_spelling_of_rows():
    stored = simulate(60, 1, 1, None, groups=np.arange(60) // 2)
    shuffled = replace(stored, predictions=stored.predictions.take(np.random.default_rng(0).permutation(60)))
    reseeded = replace(stored, run=stored.run.model_copy(update={"seed": 1}))
    unpadded = replace(stored, predictions=stored.predictions.set_column(5, "subject", [list(map(str, range(60)))]))
    first, *same, other = (standings(each).scores[0].low for each in (stored, shuffled, unpadded, reseeded))
    assert first == pytest.approx(same[0], rel=1e-12) == same[1] != other


@pytest.mark.parametrize("folds", [4, None])
def test_a_metric_of_one_line_gets_the_intervals_and_tests_of_a_batched_one(folds):
    stored = simulate(42, 1, 2, folds, groups=np.arange(42) % 32, metrics=("mae", "mine"))
    mine = Metric(
        lambda each: np.abs(each.observed - each.predicted).mean(), higher_is_better=False, bounds=(0, np.inf)
    )
    [found] = build_leaderboard(stored, METRICS | {"mine": mine}, COMPARATORS).benchmarks
    for built_in, own in (found.scores[:2], found.comparisons):
        assert own.model_dump() == pytest.approx(built_in.model_dump() | {"metric": "mine"})
