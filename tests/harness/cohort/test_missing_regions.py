"""Who lacks a region must not become a model's score."""

import numpy as np
import pytest

ONE, OTHER = np.tril_indices(12, -1)
DIAGNOSIS = '[models.krr]\n[benchmarks.b]\ntargets = "illness"\nmetrics = "auc"\nsplit.folds = 5'


@pytest.fixture
def cohort(study):
    """Its edges say nothing about the illness."""
    edges, table = study.simulate(200, 12)
    return edges + 0.4, table.assign(illness=np.random.default_rng(1).choice(["no", "yes"], 200))


def without(edges, subjects, *regions, value=np.nan):
    edges[np.ix_(subjects, np.isin(ONE, regions) | np.isin(OTHER, regions))] = value


@pytest.mark.parametrize("gap", ["a region of NaN", "a region of zeros", "single edges"])
def test_classes_that_differ_only_in_what_is_missing_score_at_chance(study, cohort, gap):
    edges, table = cohort
    if gap == "single edges":
        edges[np.ix_(table["illness"] == "yes", (ONE == 3) & (OTHER < 2))] = np.nan
    else:
        without(edges, table["illness"] == "yes", 3, value=np.nan if "NaN" in gap else 0)
    study.save(edges, table)
    assert study.write(DIAGNOSIS).bench().scores["value"][0] < 0.6
    assert study.write(DIAGNOSIS, dataset='impute = "zero"').bench().scores["value"][0] > 0.9


def test_every_output_says_what_was_removed_and_filled(study, cohort):
    edges, table = cohort
    without(edges, range(5), 3)
    without(edges, range(4), 7, value=0)
    study.save(edges, table)
    outputs = [study.write(DIAGNOSIS).command("bench").stdout, *map(bytes.decode, study.published().values())]
    said = [" ".join(text.split()) for text in outputs]
    assert sum("1 region (4) lacked signal" in text for text in said) == 3  # The terminal, the Markdown and the page.
    assert sum("40 missing edges, in 4 subjects, were filled with 0" in text for text in said) == 3
    assert "region 4" in study.command("check").stdout


def test_removing_over_a_quarter_of_the_regions_is_refused_naming_who_costs_most(study, cohort):
    edges, table = cohort
    without(edges, range(10, 15), 0, 1, 2)
    study.save(edges, table)
    assert study.write(DIAGNOSIS).plan().benchmarks[0].sample.views[""].regions == 9
    without(edges, range(50, 55), 5)
    study.save(edges, table)
    assert "4 of the 12 regions lack signal" in study.refusal() and '"S7010", "S7011"' in study.refusal()
    assert study.write(DIAGNOSIS, dataset='impute = "drop-regions"').plan().benchmarks[0].sample.views[""].regions == 8


def test_scattered_gaps_and_failed_scans_remove_no_region(study, cohort):
    edges, table = cohort
    edges[np.random.default_rng(0).random(edges.shape) < 0.05] = np.nan
    without(edges, range(10), *range(6), value=0)
    study.save(edges, table)
    sample = study.write(DIAGNOSIS).plan().benchmarks[0].sample
    assert (sample.views[""].regions, sample.dropped) == (12, {"more than half of the edges missing": 10})


def test_a_test_on_another_cohort_uses_the_regions_that_both_keep(study, cohort):
    other_edges, other_table = study.simulate(60, 12, seed=1, prefix="T")
    without(cohort[0], range(20), 3)
    without(other_edges, range(20), 8)
    study.save(*cohort)
    tables = '[models.krr]\n[benchmarks.b]\ndataset = "cohort"\ntest_dataset = "new"\ntargets = "score"\nsave = "krr"'
    found = study.write(study.save(other_edges, other_table, "new") + tables).bench().predictions["predicted"]
    assert b"2 regions (4 and 9)" in study.published()["leaderboard.md"]
    predicted = study.command("predict", study.results / "models/b/krr", study.file, "--dataset", "new").stdout
    np.testing.assert_allclose([float(line.split(",")[2]) for line in predicted.splitlines()[1:]], found, rtol=1e-5)
    kept = ~(np.isin(ONE, [3, 8]) | np.isin(OTHER, [3, 8]))
    study.save(cohort[0][:, kept], cohort[1])
    study.save(other_edges[:, kept], other_table, "new")
    np.testing.assert_allclose(study.bench().predictions["predicted"], found)
