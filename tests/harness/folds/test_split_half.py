import re
from pathlib import Path

import numpy as np
import pytest

KEYS = 'targets = ["score", "illness"]\ngroups = "family"\nsplit = { halves = 4, folds = 5 }'


def test_halves_and_folds_keep_families_whole_and_no_model_sees_the_other_half(study):
    plan = study.benchmark(KEYS)
    folds, groups = plan.folds.all, plan.sample.groups
    assert [(fold.repeat, fold.number) for fold in folds] == [(j, k) for j in range(4) for k in range(10)]
    tests = np.reshape([fold.test for fold in folds], (4, 2, 5, 120))
    halves = tests.any(axis=2)
    assert (tests.sum(axis=(1, 2)) == 1).all() and (halves.sum(axis=2) == 60).all()
    assert len({frozenset(map(bytes, pair)) for pair in halves}) == 4
    for fold in folds:
        assert (fold.training == halves[fold.repeat, fold.number // 5] & ~fold.test).all()
        assert len(set(zip(groups, fold.roles, strict=True))) == len(set(groups))


def test_classes_are_even_over_halves_and_the_inner_folds_are_the_halfs_other_folds(study):
    plan = study.benchmark('targets = "illness"\nsplit = { halves = 2, folds = 5 }')
    folds, ill = plan.folds.first_repeat, plan.sample.values[:, 0]
    assert np.ptp([ill[fold.test].sum() for fold in folds]) <= 1
    inner = {frozenset(np.flatnonzero(folds[7].roles == split)) for split in range(folds[7].inner_count)}
    assert inner == {frozenset(np.flatnonzero(folds[number].test)) for number in (5, 6, 8, 9)}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('groups = "site"\nsplit.halves = 30', "needs 25 or more groups, and there are 4."),
        ('groups = "clinic"\nsplit.halves = 30', "there are 61, which count as 3 because their sizes differ"),
        (
            'groups = "family"\nsplit = { halves = 3, folds = 21 }',
            "split.folds: 21 folds, and there are only 20 groups",
        ),
        ("split.halves = 1", "split.halves: expected a number greater than or equal to 2"),
    ],
)
def test_a_cohort_that_the_design_does_not_suit_is_refused(study, keys, message):
    study.save(table=study.table.assign(clinic=[f"c{max(number, 59)}" for number in range(120)]))
    assert message in study.write(f'[models.mean]\n[benchmarks.b]\ntargets = "score"\n{keys}').refusal()


def test_a_benchmarks_intervals_and_p_are_those_of_sharp_cv_on_its_predictions(study):
    oracle = pytest.importorskip("sharp_cv")
    study.save(table=study.table.assign(few=study.table["other"].where(study.table.index < 60)))
    results = study.write(
        """
        [models.mean]
        [models.krr]
        [benchmarks.b]
        targets = ["score", "few"]
        groups = "family"
        metrics = "mae"
        split = { halves = 4, folds = 3 }
        """
    ).bench()
    rows = results.predictions.query("target == 'score'").eval("error = abs(observed - predicted)")
    by_fold = rows.groupby(["model", "repeat", "fold"])["error"].mean()
    krr, mean = (by_fold[model].to_numpy().reshape(4, 2, 3).mean(2) for model in ("krr", "mean"))
    scores, compared = results.scores.set_index(["target", "model"]), results.comparisons.set_index("target")
    # The errors of 40 families are skewed, so a model's own interval reaches further.
    widened = krr.mean() + (1 + 1.4 / 40**0.5) * (np.array(oracle.sharp_confint(krr)) - krr.mean())
    assert scores.loc[("score", "krr"), ["low", "high"]].tolist() == pytest.approx(widened)
    expected = [*oracle.sharp_test(krr - mean), *oracle.sharp_confint(krr - mean)]
    assert compared.loc["score", ["statistic", "p", "low", "high"]].tolist() == pytest.approx(expected)
    assert compared.loc["score", "test"] == "sharp"
    # Only 20 families have the other target.
    assert compared.loc["few", ["p", "low"]].isna().all() and scores.loc["few"]["low"].isna().all()
    published = study.published()
    for words in b"Models train on 33% of the cohort", b"the SHARP test", b"25 groups of equal size":
        assert words in published["index.html"]
    assert study.command("report", study.results).exit_code == 0
    assert study.published() == published


def test_curves_permutations_patterns_saving_and_tuning_work_within_halves(study):
    results = study.write(
        """
        [models.krr]
        [models.tuned]
        plugin = "krr"
        tune = { trials = 2, method = "random", space.lambdas = { low = 0.1, high = 10.0 } }
        [benchmarks.b]
        targets = "score"
        metrics = "r"
        split = { halves = 5, folds = 2 }
        sizes = [20]
        permutations = { count = 19, models = "krr" }
        explain = ["krr", "tuned"]
        pattern_permutations = 20
        save = "krr"
        """
    ).bench()
    assert not results.failures and results.curves["low"].notna().all()
    assert results.permutations["p"].tolist() == [0.05]
    assert [pattern.above_chance for pattern in results.leaderboard.benchmarks[0].patterns] == [True, True]
    assert (study.results / "models" / "b" / "krr" / "model.json").is_file()


def test_the_guides_split_and_comparator_work_together(study):
    guide = (Path(__file__).parents[3] / "docs" / "splits.md").read_text("utf-8")
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", guide, re.DOTALL | re.MULTILINE))
    [split] = re.findall(r'`(split = \{ plugin = "random-holdouts".*?\})`', guide)
    benchmark = f'[benchmarks.b]\ntargets = "score"\ngroups = "family"\nmetrics = "mae"\n{split}'
    results = study.write(f"[models.mean]\n[models.krr]\n{benchmark}", plugin=code).bench()
    assert results.comparisons["test"].tolist() == ["resampled-t"]
    assert (results.comparisons["p"] < 0.05).all() and (results.comparisons["high"] < 0).all()
    assert (results.scores["low"] < results.scores["value"]).all()
