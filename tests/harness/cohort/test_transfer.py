"""Cohorts that spell their columns, labels, regions and subjects differently give the results of ones that do not."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import harness

NAMES = ["insula", "cuneus", "putamen", "caudate", "thalamus", "amygdala", "pallidum", "lingual"]
TRANSFER = '[models.krr]\n[benchmarks.b]\ndataset = "cohort"\ntest_dataset = "new"\ntargets = ["score", "illness"]\n'


def in_order(edges, regions):
    return harness.Connectomes.of(edges).matrices[:, regions][:, :, regions][:, *np.tril_indices(len(regions), -1)]


def named(regions):
    return f"regions = {json.dumps([[*NAMES, 'extra'][region] for region in regions])}\n"


@pytest.fixture
def new(study):
    return study.simulate(40, 9, 1, "T")


def test_rename_and_recode_give_the_predictions_of_a_clean_table(study):
    edges, table = study.simulate(40, 8, 1, "T")
    clean = study.write(study.save(edges, table, "new") + TRANSFER).bench().predictions
    table = table.assign(DX=table["illness"].map({"yes": 1, "no": 2}), IQ=table["score"], score=0).drop(
        columns="illness"
    )
    keys = 'rename = { score = "IQ", illness = "DX" }\nrecode.DX = { 1 = "yes", 2 = "no", 3 = "unknown" }\n'
    pd.testing.assert_frame_equal(
        study.write(study.save(edges, table, "new") + keys + TRANSFER).bench().predictions, clean
    )


def test_labels_are_recoded_all_at_once_after_missing_values_are_removed(study):
    study.save(table=study.table.assign(code=[1, 2, -9] * 40))
    keys = 'rename.dx = "code"\nmissing.code = [-9]\nrecode.code = { 1 = 2, 2 = 1 }'
    values = study.benchmark('targets = "dx"', dataset=keys).sample.values[:3, 0]
    np.testing.assert_array_equal(values, [1, 0, np.nan])


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ('rename.iq = "scroe"', 'rename.iq: the phenotypes have no column "scroe". Did you mean "score"?'),
        ('rename.score = "iq"', 'Write the new name first, as iq = "score"'),
        ('rename = { a = "age", b = "age" }', '"age" is given two names'),
        ('rename.iq = "score"', 'no column "score"'),
        ('recode.sex = { W = "F" }', '"sex" has no label "W"'),
        ('recode.sxe = { F = "W" }', 'no column "sxe"'),
        ('positive.illness = "ill"', '"illness" has no class "ill". Choose from "no", "yes".'),
        ("positive.age = 40", '"age" is continuous'),
    ],
)
def test_a_name_that_is_not_there_is_a_fault(study, keys, fault):
    assert fault in study.write('[models.mean]\n[benchmarks.b]\ntargets = "score"', dataset=keys).refusal()


def test_scores_and_patterns_refer_to_the_positive_class(study):
    tables = '[models.krr]\n[benchmarks.b]\ntargets = ["illness", "kind"]\nsplit.folds = 3\nexplain = "krr"'
    usual = study.write(tables).bench()
    turned = study.write(tables, dataset='positive = { illness = "No", kind = "x" }').bench()
    rows = turned.predictions.query("target == 'illness'")
    assert roc_auc_score(rows["observed_class"] == "no", rows["score"]) > 0.8
    patterns = (one.patterns.query("target == 'illness'")["value"] for one in (usual, turned))
    np.testing.assert_allclose(next(patterns), -next(patterns), atol=1e-6)
    np.testing.assert_allclose(usual.scores["value"], turned.scores["value"], atol=0.03)
    assert [one.classes for one in turned.leaderboard.run.benchmarks[0].targets] == [("yes", "no"), ("y", "z", "x")]


def test_regions_are_matched_by_name_and_those_in_common_are_used(study, new):
    (edges, table), common, theirs = new, [0, 1, 2, 3, 5, 6, 7], [8, 7, 5, 6, 3, 0, 1, 2]
    study.save(in_order(study.edges, common))
    clean = study.write(study.save(in_order(edges, common), table, "new") + TRANSFER).bench().predictions
    study.save()
    tables = study.save(in_order(edges, theirs), table, "new") + named(theirs) + TRANSFER
    pd.testing.assert_frame_equal(study.write(tables, dataset=named(range(8))).bench().predictions, clean, atol=1e-6)
    assert b"1 region had no match by name in the other cohort, so 7 were used" in study.published()["leaderboard.md"]
    page = study.published()["index.html"].decode()
    assert ("matched by name, and the 7 in common were used" in page, "lacked signal" in page) == (True, False)


def test_a_saved_model_finds_its_regions_by_name(study, new):
    (edges, table), theirs = new, [8, 7, 5, 6, 3, 0, 1, 4, 2]
    tables = study.save(in_order(edges, theirs), table, "new") + named(theirs) + TRANSFER + 'save = "krr"'
    tested = study.write(tables, dataset=named(range(8))).bench().predictions.query("target == 'score'")
    done = study.command("predict", study.results / "models" / "b" / "krr", study.file, "--dataset", "new")
    found = pd.read_csv(io.StringIO(done.stdout)).query("target == 'score'")
    np.testing.assert_allclose(found["predicted"].astype(float), tested["predicted"], atol=1e-3)


def test_regions_that_are_only_counted_are_not_matched(study, new):
    tables = study.save(*new, "new") + f"regions = {list(range(1, 10))}\n" + TRANSFER
    assert "name the regions of both" in study.write(tables, dataset=f"regions = {list(range(1, 9))}").refusal()


def test_the_same_names_for_other_regions_are_refused(study, new):
    rng = np.random.default_rng(0)
    study.save(study.edges / 2 + rng.uniform(-0.5, 0.5, 28).astype(np.float32))
    tables = study.save(new[0] / 2 + rng.uniform(-0.5, 0.5, 36).astype(np.float32), new[1], "new") + named(range(9))
    assert "names seem to stand for other regions" in study.write(tables + TRANSFER, dataset=named(range(8))).refusal()


def test_equal_identifiers_are_other_people_once_the_user_says_so(study):
    edges, table = study.simulate(40, 8, 1, "T")
    clean = study.write(study.save(edges, table, "new") + TRANSFER).bench().scores
    table["id"] = study.table["id"][:40]
    assert "write distinct_subjects = true" in study.write(study.save(edges, table, "new") + TRANSFER).refusal()
    tables = study.save(edges, table, "new") + TRANSFER + "distinct_subjects = true"
    pd.testing.assert_frame_equal(study.write(tables).bench().scores, clean)
    edges[5] = study.edges[5]
    study.save(edges, table, "new")
    assert "have the same connectome" in study.refusal()
