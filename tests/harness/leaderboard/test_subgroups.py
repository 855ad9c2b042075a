"""Scores by level, from a benchmarks file to the published files."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats
from sklearn import metrics

from harness.leaderboard.files import frames, write_leaderboard
from harness.results.stored import SCHEMAS
from harness.scoring.level_privacy import publishable_levels
from tests.inputs.predictions import leaderboard_of, simulate, store

MODELS = "[models.krr]\n[models.mean]\n[benchmarks.b]\n"
ORACLES = {
    "r": lambda rows: stats.pearsonr(rows.observed, rows.predicted).statistic,
    "mae": lambda rows: metrics.mean_absolute_error(rows.observed, rows.predicted),
    "bias": lambda rows: rows.predicted.mean() - rows.observed.mean(),
    "cod": lambda rows: (
        1 - ((rows.predicted - rows.observed) ** 2).sum() / ((rows.training_mean - rows.observed) ** 2).sum()
    ),
    "accuracy": lambda rows: metrics.accuracy_score(rows.observed_class, rows.predicted_class),
    "balanced-accuracy": lambda rows: metrics.balanced_accuracy_score(rows.observed_class, rows.predicted_class),
    "auc": lambda rows: metrics.roc_auc_score(rows.observed_class, rows.score),
}
STRANGER = """
import numpy as np
import harness

class Draws(harness.Split):
    design = "draws"

    def summary(self, subjects):
        return harness.SplitSummary("three random test sets", repeats=3)

    def make_folds(self, subjects):
        parts = [subjects.deal(2, repeat) for repeat in range(3)]
        return [harness.OuterFold(repeat, 0, part == 0, part == 1) for repeat, part in enumerate(parts)]

@harness.hookimpl
def harness_splits():
    return {"draws": Draws}
"""


def with_levels(stored, **columns):
    subjects = [f"sub-{number:06}" for number in range(stored.run.benchmarks[0].subjects)]
    rows = [
        ("simulated", name, subject, subject, level)
        for name, levels in columns.items()
        for subject, level in zip(subjects, levels, strict=True)
    ]
    return replace(stored, levels=pa.table(list(zip(*rows, strict=True)), schema=SCHEMAS["levels"]))


def rows_of(stored, **columns):
    board = leaderboard_of(with_levels(stored, **columns))
    return frames(board)["subgroups"], " ".join(board.benchmarks[0].subgroup_notes)


def assert_equal_to_oracles(results, table, column):
    tested = results.predictions.merge(table[["id", column]], left_on="subject", right_on="id")
    rows = results.subgroups.query("model == 'krr' and target != '(mean)'")
    for row in rows.itertuples():
        own = tested[(tested.model == row.model) & (tested.target == row.target) & (tested[column] == row.level)]
        assert (row.value, row.subjects) == (pytest.approx(ORACLES[row.metric](own)), len(own))
        assert row.low < row.value <= row.high
    assert set(rows.metric) == set(ORACLES)
    assert set(rows.level) == set(table[column][table.id.isin(tested.subject)])
    assert rows.p.notna().all()


@pytest.mark.parametrize(
    ("keys", "column"),
    [
        ('split = { test = 0.5 }\ngroups = "family"', "sex"),
        ('split = { column = "site" }\ngroups = "family"', "site"),
        ('split = { folds = 4 }\ngroups = "site"', "site"),
    ],
)
def test_a_level_that_one_model_predicted_scores_as_in_scikit_learn_and_scipy(study, keys, column):
    results = study.write(f'{MODELS}targets = ["score", "other", "illness"]\nby = ["{column}"]\n{keys}').bench()
    assert_equal_to_oracles(results, study.table, column)
    by_target = results.subgroups.query("model == 'krr' and metric == 'r'").groupby("target").value.apply(np.array)
    assert by_target["(mean)"] == pytest.approx((by_target["score"] + by_target["other"]) / 2)


def test_another_cohort_is_scored_by_its_own_levels(study):
    edges, table = study.simulate(seed=1, prefix="T")
    keys = 'targets = ["score", "illness"]\ndataset = "cohort"\ntest_dataset = "second"\nby = "site"'
    results = study.write(study.save(edges, table, "second") + MODELS + keys).bench()
    assert_equal_to_oracles(results, table, "site")


def test_report_rebuilds_the_levels_and_a_run_without_by_removes_them_and_changes_nothing_else(study):
    keys = (
        MODELS + 'targets = "score"\nsplit = { folds = 3, repeats = 2 }\nsizes = [30]\npermutations = { count = 3 }\n'
    )
    first, written = study.write(keys + 'by = ["sex", "site"]').bench(), study.published()
    file = study.results / "leaderboard" / "subgroups.csv"
    assert file.read_text().startswith("benchmark,model,target,metric,column,level,value,low,high,subjects,p\n")
    pd.testing.assert_frame_equal(pd.read_csv(file), first.subgroups)
    assert len(first.subgroups) == len(json.loads(written["leaderboard.json"])["benchmarks"][0]["subgroups"]) == 48
    assert first.subgroups.query("model == 'mean' and metric == 'r'")[["value", "p"]].eq([0, 1]).all(axis=None)
    assert all(b"By subgroup" in written[name] for name in ("index.html", "leaderboard.md"))
    shutil.rmtree(study.results / "leaderboard")
    assert study.command("report", study.results).exit_code == 0
    assert study.published() == written
    second = study.write(keys).bench()
    assert second.subgroups.empty
    assert not file.exists()
    assert not (study.results / "subjects" / "levels.parquet").exists()
    for name in ("scores", "curves", "permutations"):
        assert study.published()[f"{name}.csv"] == written[f"{name}.csv"]


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ("split = { halves = 3, folds = 2 }", None),
        ('split = { plugin = "draws" }', "repeats of this design test different subjects"),
        ('split = { folds = 4 }\ngroups = ["site", "family"]', "one of several columns in `groups`"),
    ],
)
def test_a_design_gives_intervals_or_says_why_not(study, keys, reason):
    results = study.write(f'{MODELS}targets = "score"\nby = "site"\n{keys}', plugin=STRANGER).bench()
    rows, notes = results.subgroups.query("metric == 'mae'"), results.leaderboard.benchmarks[0].subgroup_notes
    assert len(rows) == 8
    assert rows[["low", "high", "p"]].isna().eq(bool(reason)).all(axis=None)
    assert not reason or reason in " ".join(notes)


def test_a_holdouts_interval_and_p_of_bias_are_those_of_students_and_welchs_t():
    stored = simulate(100, 1, 1, None)
    errors = stored.predictions["predicted"].to_numpy() - stored.predictions["observed"].to_numpy()
    rows = rows_of(stored, half=["a"] * 50 + ["b"] * 50)[0].query("metric == 'bias'")
    expected = stats.ttest_1samp(errors[:50], 0).confidence_interval()
    # The degrees of freedom are fewer, since they follow the errors' kurtosis.
    assert (rows.high - rows.low).iloc[0] == pytest.approx(expected.high - expected.low, rel=0.03)
    assert rows.p.iloc[0] == pytest.approx(stats.ttest_ind(errors[:50], errors[50:], equal_var=False).pvalue, rel=0.1)


def test_the_signed_error_of_the_levels_is_the_same_whether_or_not_the_benchmark_names_it():
    named, unnamed = (simulate(60, 1, 2, 3, metrics=names) for names in (["r", "bias"], ["r"]))
    pd.testing.assert_frame_equal(*(rows_of(each, half=["a", "b"] * 30)[0] for each in (named, unnamed)))


def test_by_bias_the_model_nearest_to_zero_ranks_first_and_none_is_called_better():
    observed = np.random.default_rng(0).normal(size=50)
    predicted = {name: {"y": observed + shift} for name, shift in {"low": -5, "near": 0.1, "high": 2}.items()}
    [standings] = leaderboard_of(store({"y": observed}, predicted, metrics=["bias"])).benchmarks
    assert [entry.model for entry in standings.rankings[0].entries] == ["near", "high", "low"]
    assert not standings.comparisons


def test_the_positive_class_is_the_last_even_where_it_is_not_last_in_sorted_order(tmp_path):
    observed, scores = np.array([0.0] * 30 + [1.0] * 10), np.tile([0.0, 1.0], (40, 1))
    stored = store(
        {"dx": observed}, {"m": {"dx": scores}}, classes={"dx": ("well", "ill")}, metrics=["sensitivity", "f1"]
    )
    write_leaderboard(board := leaderboard_of(stored), stored, tmp_path)
    assert [score.value for score in board.benchmarks[0].scores] == pytest.approx([1, 0.4])
    for name in ("leaderboard.md", "index.html"):
        assert 'positive class of sensitivity and f1 is "ill"' in (tmp_path / name).read_text().replace("&#34;", '"')


def test_a_level_is_counted_and_never_named_where_under_ten_of_its_subjects_have_the_target(tmp_path):
    observed, predicted = np.random.default_rng(0).normal(size=(2, 61))
    gaps = np.where(np.arange(61) < 3, np.nan, observed)
    stored = store({"whole": observed, "gaps": gaps}, {"m": {"whole": predicted, "gaps": predicted}})
    stored = with_levels(stored, site=["twelve"] * 12 + ["Smallville"] * 9 + ["large"] * 40)
    write_leaderboard(board := leaderboard_of(stored), stored, tmp_path)
    levels = frames(board)["subgroups"].groupby("target")["level"].apply(set).to_dict()
    assert levels == {"whole": {"twelve", "large"}, "gaps": {"large"}, "(mean)": {"large"}}
    assert not any("Smallville" in file.read_text() for file in tmp_path.iterdir())
    assert "2 levels of site have under 10" in (tmp_path / "leaderboard.md").read_text()


@pytest.mark.parametrize(
    "columns",
    [
        {"sex": [None] + ["F"] * 29 + ["M"] * 30},
        {"sex": ["other"] + ["F"] * 29 + ["M"] * 30},
        {"site": ["a"] * 30 + ["b"] * 30, "scanner": ["y"] + ["x"] * 29 + ["y"] * 30},
    ],
)
def test_no_sum_or_difference_of_scores_gives_the_error_of_one_subject(columns):
    # Each target has an error in one subject alone, so a level's scores are the weights that it gives the subjects.
    observed = {f"{subject:02}": np.arange(60.0) for subject in range(60)}
    predicted = {name: values + np.eye(60)[int(name)] for name, values in observed.items()}
    rows, notes = rows_of(store(observed, {"m": predicted}, metrics=["mae"]), **columns)
    weights = rows.query("metric == 'mae'").pivot(index=["column", "level"], columns="target", values="value")
    known = np.vstack([np.ones(60), weights])
    assert len(weights) == 2 * len(columns)
    assert np.diag(np.linalg.pinv(known, rtol=1e-9) @ known).max() < 0.34
    assert "subtracting one score from another" in notes


def test_nobody_is_set_aside_where_three_subjects_remain():
    codes = np.array([[-1] * 3 + [0] * 10 + [1] * 40])
    kept, set_aside = publishable_levels(codes, 0)
    assert (kept.tolist(), set_aside) == (codes.tolist(), 0)


def test_a_level_with_two_members_of_a_class_has_no_score_that_rests_on_them():
    observed = np.array([1.0] * 2 + [0.0] * 18 + [0.0, 1.0] * 20)
    scores, names = np.random.default_rng(0).normal(size=(60, 2)), ["accuracy", "auc", "sensitivity"]
    stored = store({"dx": observed}, {"m": {"dx": scores}}, classes={"dx": ("no", "yes")}, metrics=names)
    rows, notes = rows_of(stored, site=["few"] * 20 + ["many"] * 40)
    assert rows.groupby("level").metric.apply(list).to_dict() == {"few": ["accuracy"], "many": names}
    assert "have no auc and sensitivity" in notes


def test_a_level_is_text_in_the_page_the_markdown_and_a_spreadsheet(tmp_path):
    stored = with_levels(simulate(40, 1, 2, 2), **{"<i>c</i>": ["<script>a|b", "=SUM(A1)"] * 20})
    write_leaderboard(leaderboard_of(stored), stored, tmp_path)
    page, markdown = ((tmp_path / name).read_text() for name in ("index.html", "leaderboard.md"))
    assert "&lt;script&gt;a|b" in page
    assert "&lt;script&gt;a\\|b" in markdown
    assert not any(text in each for text in ("<script>a", "<i>c") for each in (page, markdown))
    assert set(pd.read_csv(tmp_path / "subgroups.csv").level) == {"<script>a|b", "'=SUM(A1)"}


def test_a_fold_without_the_positive_class_is_left_out_and_does_not_count_as_zero():
    observed, folds = np.array([1.0, 1, 0, 0] * 2 + [0.0] * 4), np.arange(12) // 4
    scores, names = np.eye(2)[observed.astype(int)], ["sensitivity", "f1"]
    stored = store({"dx": observed}, {"m": {"dx": scores}}, folds, classes={"dx": ("no", "yes")}, metrics=names)
    [standings] = leaderboard_of(stored).benchmarks
    assert [score.value for score in standings.scores] == [1, 1]
    assert [each.folds for each in standings.left_out] == [1, 1]


def test_a_perfect_specificity_has_wilsons_interval_and_not_one_of_no_width():
    observed = np.arange(400) % 2.0
    scores = np.eye(2)[observed.astype(int)]
    stored = store({"dx": observed}, {"m": {"dx": scores}}, classes={"dx": ("no", "yes")}, metrics=["specificity"])
    [score] = leaderboard_of(stored).benchmarks[0].scores
    assert (score.low, score.high) == pytest.approx(stats.binomtest(400, 400).proportion_ci(method="wilson"), abs=1e-4)


def test_r_over_small_folds_is_near_the_true_correlation_in_small_and_large_levels_alike():
    random = np.random.default_rng(0)
    observed = {str(run): random.normal(size=400) for run in range(200)}
    predicted = {name: 0.6 * values + 0.8 * random.normal(size=400) for name, values in observed.items()}
    stored = store(observed, {"m": predicted}, random.permutation(400) % 10, metrics=["r"])
    rows = rows_of(stored, site=["small"] * 40 + ["large"] * 360)[0].query("target == '(mean)'")
    assert rows.value.tolist() == pytest.approx([0.6, 0.6], abs=0.025)


def test_three_classes_are_at_chance_on_noise_where_each_fold_calls_one_class():
    observed, folds = np.random.default_rng(0).integers(3, size=300).astype(float), np.arange(300) % 5
    names = ["balanced-accuracy", "auc", "sensitivity", "specificity"]
    stored = store(
        {"y": observed}, {"m": {"y": np.eye(3)[folds % 3]}}, folds, classes={"y": tuple("abc")}, metrics=names
    )
    values = rows_of(stored, site=["small"] * 60 + ["large"] * 240)[0].pivot(index="level", columns="metric").value
    assert values["balanced-accuracy"].tolist() == pytest.approx([1 / 3] * 2)
    assert values.auc.tolist() == pytest.approx([0.5] * 2)
    assert (values.sensitivity + values.specificity).tolist() == pytest.approx([1, 1])


@pytest.mark.parametrize("folds", [5, None])
def test_the_levels_of_a_score_at_a_threshold_have_intervals_and_p_on_a_holdout_alone(folds):
    rows = rows_of(simulate(200, 1, 1, folds, classes=2, metrics=["sensitivity"]), sex=["F", "M"] * 100)[0]
    assert rows.p.notna().tolist() == rows.low.notna().tolist() == [folds is None] * 2


def test_a_model_with_several_seeds_gets_their_mean_beside_one_that_was_trained_once():
    observed, *guesses = np.random.default_rng(0).normal(size=(4, 40))
    predicted = {"once": {"y": guesses[0]}, "thrice": {"y": np.array(guesses)}}
    rows = rows_of(store({"y": observed}, predicted, metrics=["mae"]), half=["a"] * 20 + ["b"] * 20)[0]
    errors = np.abs(guesses - observed)[:, :20]
    assert rows.query("metric == 'mae' and level == 'a'").value.tolist() == pytest.approx(
        [errors[0].mean(), errors.mean()]
    )
    assert rows[["low", "p"]].notna().all(axis=None)
