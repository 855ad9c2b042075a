"""`margin`, and the verdict "equivalent"."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttost_paired

from harness import Comparator, Evidence, InputError
from harness.leaderboard.answers import verdict_words
from harness.leaderboard.build import build_leaderboard
from harness.scoring.probing import mistakes_its_p
from tests.harness.scoring.test_error_rates import in_design
from tests.inputs.predictions import COMPARATORS, METRICS, simulate, store

OBSERVED, FIRST, SECOND = np.random.default_rng(0).normal(size=(3, 200))
FOLDS = np.arange(200) % 10
PREDICTED = {"base": {"y": OBSERVED + FIRST}, "model": {"y": OBSERVED + SECOND}}
ERRORS = np.abs(SECOND), np.abs(FIRST)


def standings(stored, **comparators):
    return build_leaderboard(stored, METRICS, COMPARATORS | comparators).benchmarks[0]


def halved(margin, seed=0):
    folds = np.stack([np.random.default_rng([seed, repeat]).permutation(FOLDS) for repeat in range(8)])
    stored = store({"y": OBSERVED}, PREDICTED, folds, metrics=["mae"], margin={"mae": margin})
    differences = [np.bincount(each, ERRORS[0] - ERRORS[1]).reshape(2, 5).mean(1) / 20 for each in folds]
    return in_design(stored, "split-half"), np.array(differences)


@pytest.mark.parametrize("margin", [0.01, 0.1, 0.4])
def test_over_folds_it_is_two_one_sided_corrected_t_tests(margin):
    [row] = standings(store({"y": OBSERVED}, PREDICTED, FOLDS, metrics=["mae"], margin={"mae": margin})).comparisons
    folds = np.bincount(FOLDS, ERRORS[0] - ERRORS[1]) / 20
    null = stats.t(9, folds.mean(), np.sqrt((1 / 10 + 1 / 9) * folds.var(ddof=1)))
    assert row.p_equivalent == pytest.approx(max(null.sf(margin), null.cdf(-margin)))
    assert (row.low_90, row.high_90) == pytest.approx(null.interval(0.9))


@pytest.mark.parametrize("margin", [0.01, 0.1, 0.4])
def test_on_a_holdout_the_jackknife_gives_the_paired_tost_of_statsmodels(margin):
    """Groups' errors are skewed, so their differences are spread further apart."""
    for size, stretch in (1, 1), (8, 1 + 1.4 / 5):
        observed, groups = np.where(np.arange(200) < 25 * size, OBSERVED, np.nan), np.arange(200) // size
        stored = store({"y": observed}, PREDICTED, groups=groups, metrics=["mae"], margin={"mae": margin})
        gaps = np.bincount(groups, ERRORS[0] - ERRORS[1])[:25] / size
        expected = ttost_paired(gaps.mean() + stretch * (gaps - gaps.mean()), np.zeros(25), -margin, margin)[0]
        assert standings(stored).comparisons[0].p_equivalent == pytest.approx(expected)


def test_squared_errors_of_a_long_tail_are_not_tested_for_equivalence_and_a_note_says_so():
    margins = dict.fromkeys(("r", "mae", "mse", "cod"), 0.5)
    found = standings(store({"y": np.exp(OBSERVED)}, PREDICTED, FOLDS, metrics=list(margins), margin=margins))
    assert [row.metric for row in found.comparisons if row.p_equivalent is None] == ["mse", "cod"]
    assert any("equivalence in mse and cod was not tested" in note for note in found.notes)


@settings(max_examples=8)
@given(st.floats(0.005, 0.5), st.integers(0, 100))
def test_with_halves_it_is_the_z_of_sharp_cv_at_each_margin(margin, seed):
    oracle, (stored, pairs) = pytest.importorskip("sharp_cv"), halved(margin, seed)
    [row] = standings(stored).comparisons
    # Errors are skewed, so their halves' differences are spread further apart.
    pairs = pairs.mean() + (1 + 1.4 / 200**0.5) * (pairs - pairs.mean())
    below, above = (oracle.sharp_test(pairs - null)[0] for null in (margin, -margin))
    assert row.p_equivalent == pytest.approx(max(stats.norm.cdf(below), stats.norm.sf(above)), rel=1e-5)
    assert [oracle.sharp_test(pairs - end)[1] for end in (row.low_90, row.high_90)] == pytest.approx(
        [0.1] * 2, abs=2e-3
    )


def test_a_model_can_be_both_worse_and_equivalent():
    predicted = {"base": {"y": OBSERVED + FIRST}, "model": {"y": OBSERVED + 1.01 * FIRST}}
    found = standings(store({"y": OBSERVED}, predicted, FOLDS, metrics=["mae", "r"], margin={"mae": 0.1}))
    mae, r = found.comparisons
    assert (verdict_words(mae), verdict_words(found.pairs[0])) == ("worse, equivalent", "better, equivalent")
    assert "but equivalent to it: that is within the margin of 0.1 (q_equivalent < 0.001)." in found.verdict[-1]
    assert (r.margin, r.p_equivalent, r.equivalent) == (None, None, False)


def test_q_equivalent_is_corrected_as_q_is_and_a_margin_changes_nothing_else():
    found, plain = (standings(simulate(100, 3, 3, 5, metrics=["r"], margin=each)) for each in ({"r": 0.3}, {}))
    means, others = ([row for row in found.comparisons if (row.target == "(mean)") == mean] for mean in (True, False))
    for family, method in (means, "fdr_bh"), (others, "fdr_bh"), (found.pairs, "holm"):
        expected = multipletests([row.p_equivalent for row in family], method=method)[1]
        assert [row.q_equivalent for row in family] == pytest.approx(expected)
    for row, same in zip(found.comparisons, plain.comparisons, strict=True):
        assert row.model_dump().items() >= same.model_dump(exclude_none=True).items()


@pytest.mark.parametrize("folds", [5, None])
@pytest.mark.parametrize(("subjects", "margin"), [(40, 0.05), (40, 0.1), (100, 0.03), (200, 0.025)])
def test_classifiers_that_agree_by_luck_are_not_equivalent(subjects, margin, folds):
    """The model loses each subject with the probability `margin`, and wins none. The rate is then a binomial sum."""
    observed, rate = np.arange(subjects) % 2, 0
    for lost in range(int(subjects * margin)):
        wrong = np.where(np.arange(subjects) < lost, 1 - observed, observed)
        predicted = {"base": {"y": np.eye(2)[observed]}, "model": {"y": np.eye(2)[wrong]}}
        options = {"classes": {"y": ("no", "yes")}, "metrics": ["accuracy"], "margin": {"accuracy": margin}}
        stored = store({"y": 1.0 * observed}, predicted, folds and np.arange(subjects) % folds, **options)
        rate += standings(stored).comparisons[0].equivalent * stats.binom.pmf(lost, subjects, margin)
    assert rate <= 0.07
    assert rate > 0 or subjects * margin < 5


def test_too_few_groups_give_no_verdict_and_identical_models_are_equivalent():
    twins = dict.fromkeys("ab", PREDICTED["base"])
    for groups, p in (4, None), (40, 0):
        stored = store({"y": OBSERVED}, twins, groups=np.arange(200) % groups, metrics=["r"], margin={"r": 0.01})
        assert standings(stored).comparisons[0].p_equivalent == p


def own_tost(contrast, margin):
    if contrast.subjects is None:
        difference = contrast.difference
        return stats.t.sf((margin - abs(difference.value)) / difference.standard_error, difference.degrees)
    return ttost_paired(*(np.abs(each.predicted - each.observed) for each in contrast.subjects), -margin, margin)[0]


def test_a_comparator_that_tests_equivalence_alone_leaves_the_difference_to_the_next():
    mine = Comparator(lambda one: Evidence(0, p_equivalent=own_tost(one, one.margin)), ("holdout",), ("mae",))
    options = {"metrics": ["mae"], "margin": {"mae": 0.3}}
    found = standings(store({"y": OBSERVED}, PREDICTED, comparators=["mine"], **options), mine=mine)
    [row] = found.comparisons
    assert (row.test, row.equivalence_test, verdict_words(row)) == ("paired-t", "mine", "equivalent")
    assert row.p_equivalent == pytest.approx(ttost_paired(*ERRORS, -0.3, 0.3)[0])
    assert not any("was not used" in note for note in found.notes)
    assert standings(store({"y": OBSERVED}, PREDICTED, **options), mine=mine).comparisons[0].equivalence_test == "tost"


def test_a_comparator_that_knows_no_margin_keeps_its_p_and_the_core_tests_equivalence():
    stored = store({"y": OBSERVED}, PREDICTED, FOLDS, metrics=["mae"], margin={"mae": 0.01}, comparators=["old"])
    [row] = standings(stored, old=Comparator(lambda contrast: Evidence(3.0, 0.001), ("folds",))).comparisons
    assert (row.test, row.p, row.equivalence_test, row.equivalent) == ("old", 0.001, "tost", False)


@pytest.mark.parametrize(("evidence", "fault"), [(Evidence(1), "neither"), (Evidence(1, 0.5, 2), "p_equivalent of 2")])
def test_faulty_evidence_names_its_comparator(evidence, fault):
    stored = store({"y": OBSERVED}, PREDICTED, FOLDS, comparators=["mine"])
    with pytest.raises(InputError, match=f'comparator "mine" failed.*{fault}'):
        standings(stored, mine=Comparator(lambda contrast: evidence, ("folds",)))


@pytest.mark.parametrize("design", ["folds", "holdout", "grouped-holdout"])
@pytest.mark.parametrize("margin", [0.001, 0.05, 50])
def test_an_equivalence_test_in_the_place_of_p_is_recognised(design, margin):
    assert mistakes_its_p(Comparator(lambda contrast: Evidence(0, own_tost(contrast, margin)), (design,)))


def test_no_test_of_a_difference_is_taken_for_one():
    others = [Comparator(test, ("folds", "holdout")) for test in (lambda _: Evidence(1, 0.001), lambda _: 1 / 0)]
    assert not any(map(mistakes_its_p, [*COMPARATORS.values(), *others]))


MISTAKEN = """
    import harness
    from scipy import stats

    def tost(contrast):
        t = (0.1 - abs(contrast.difference.value)) / contrast.difference.standard_error
        return harness.Evidence(t, stats.t.sf(t, contrast.difference.degrees))

    @harness.hookimpl
    def harness_comparators():
        return {"mine": lambda: harness.Comparator(tost, ("folds",))}
"""


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ("margin = 0.03", "margin: name the metric that the margin is for, as margin = { r = 0.03 }"),
        ("margin = { r = 0 }", "margin.r"),
        ("margin = { r = true }", "margin.r"),
        ("margin = { r = inf }", "margin.r"),
        ("margin = { r = 3 }", 'margin: 3 is too wide for "r"'),
        ("margin = { mse = 3 }", 'margin: "mse" is not among the metrics'),
        ('margin = { bias = 3 }\nmetrics = ["r", "bias"]', 'not tested by "bias"'),
        ('margin = { f1 = 0.1 }\nmetrics = ["r", "f1"]', 'only a holdout can test "f1"'),
        ('comparators = "mine"', "Return harness.Evidence(statistic, p_equivalent=p)"),
    ],
)
def test_a_faulty_margin_or_comparator_is_refused_before_any_fit(study, keys, fault):
    targets = ["score", "illness"] if "f1" in keys else ["score"]
    assert (
        fault in study.write(f"[models.mean]\n[benchmarks.b]\ntargets = {targets}\n{keys}", plugin=MISTAKEN).refusal()
    )


def test_adding_a_margin_fits_nothing_again_and_shows_in_every_output(study):
    tables = '[models.krr]\n[models.other]\nplugin = "krr"\nselect = "correlation"\n[benchmarks.b]\ntargets = "score"\n'
    assert "p_equivalent" not in study.write(tables).bench(jobs=1).comparisons
    results = study.write(tables + "margin = { r = 0.1, mae = 1 }").bench(jobs=1)
    assert results.fits_run == 0
    for name in ("comparisons", "pairs"):
        table = pd.read_csv(study.results / "leaderboard" / f"{name}.csv")
        pd.testing.assert_frame_equal(table, getattr(results, name), check_dtype=False)
        assert ((table["q_equivalent"] < 0.05) == (table["metric"] != "cod")).all()
    printed = " ".join(study.command("report", study.results).stdout.split())
    for text in (printed, study.published()["leaderboard.md"].decode(), results._repr_html_()):
        assert "other is equivalent to the baseline krr" in text
