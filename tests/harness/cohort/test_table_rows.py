"""From the rows and cells of a table to one value for each subject."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness

SCORE = 'targets = "score"\n'


def _save(study, table, **options):
    table.to_csv(study.folder / "cohort.csv", index=False, **options)


def _plan_with(study, keys, old, new):
    study.write(f"[models.mean]\n[benchmarks.b]\n{keys}")
    study.file.write_text(study.file.read_text().replace(old, new))
    return study.plan().benchmarks[0]


def _visits(study):
    return pd.concat(
        [study.table.assign(visit="first"), study.table.assign(visit="second", score=study.table.score + 1)]
    )


def test_two_benchmarks_pick_different_visits(study):
    _save(study, _visits(study))
    tables = "".join(f'[benchmarks.{one}]\n{SCORE}where.visit = "{one}"\n' for one in ("first", "second"))
    first, second = (one.sample for one in study.write("[models.mean]\n" + tables).plan().benchmarks)
    np.testing.assert_allclose(first.values[:, 0], study.table.score)
    np.testing.assert_allclose(second.values[:, 0], study.table.score + 1)
    assert first.dropped == second.dropped == {}


def test_visits_that_disagree_are_refused_unless_the_subject_is_left_out(study):
    _save(study, pd.concat([study.table, study.table[:1].assign(score=101)]))
    with pytest.raises(harness.InputError, match=r'several rows for "S7000", which disagree in "score".*`where`'):
        study.benchmark(SCORE)
    (study.folder / "out.txt").write_text("S7000")
    assert len(study.benchmark(SCORE + 'exclude = "out.txt"').sample) == 119


def test_all_conditions_must_hold_at_one_visit(study):
    table = _visits(study).assign(usable=[0] + [1] * 239)
    _save(study, table)
    sample = study.benchmark(SCORE + 'where = { visit = "first", usable = 1 }').sample
    assert (sample.subjects[0], sample.dropped) == ("S7001", {"outside where.usable": 1})


def test_a_table_of_visits_joins_a_table_of_people(study):
    _save(study, _visits(study)[["id", "visit", "score"]])
    study.table[["id", "age"]].assign(id="sub-" + study.table.id).to_csv(study.folder / "people.csv")
    keys = SCORE + 'confounds = "age"\nwhere.visit = "second"'
    sample = _plan_with(study, keys, '"cohort.csv"', '["cohort.csv", "people.csv"]').sample
    np.testing.assert_allclose(np.c_[sample.values, sample.design], np.c_[study.table.score + 1, study.table.age])


@given(
    seed=st.integers(0, 99),
    spread=st.booleans(),
    visits=st.booleans(),
    locale=st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    heading=st.sampled_from([str, str.upper]),
    spelling=st.sampled_from(["S{}", "sub-S{}", "s_{}"]),
)
@settings(max_examples=15)
def test_any_arrangement_gives_the_same_sample_and_folds(study, seed, spread, visits, locale, heading, spelling):
    keys = 'targets = ["score", "kind"]\nconfounds = "age"\nresidualize = "edges"\ngroups = "family"\n'
    study.save()
    clean = study.benchmark(keys)
    table = (_visits(study) if visits else study.table.assign(visit="first")).reset_index(drop=True)
    if spread:
        table = pd.concat([table.drop(columns=["age", "kind"]), table[["id", "visit", "age", "kind"]]])
    table["id"] = table["id"].str[1:].map(spelling.format)
    _save(study, table.sample(frac=1, random_state=seed).rename(columns=heading), sep=locale[0], decimal=locale[1])
    found = study.benchmark(keys + 'where.visit = "first"')
    np.testing.assert_array_equal(found.sample.values, clean.sample.values)
    assert (found.models[0].inputs_digest, found.folds.fingerprint) == (
        clean.models[0].inputs_digest,
        clean.folds.fingerprint,
    )
    assert found.sample.subjects == [spelling.format(number) for number in range(7000, 7120)]


@pytest.mark.parametrize(("on_disk", "in_table"), [("sub-NDARINV{}", "NDAR_INV{}"), ("sub-002S{}", "002_S_{}")])
def test_results_spell_subjects_as_the_table_does(study, on_disk, in_table):
    (study.folder / "cohort.txt").write_text("\n".join(map(on_disk.format, range(120))))
    _save(study, table := study.table.assign(id=list(map(in_table.format, range(120)))))
    predictions = study.write("[models.mean]\n[benchmarks.b]\n" + SCORE).bench().predictions
    joined = predictions[["subject", "observed"]].merge(table, left_on="subject", right_on="id")
    assert len(joined) == 120
    np.testing.assert_allclose(joined.observed, joined.score)


def test_a_joiner_between_digits_keeps_subjects_apart():
    assert harness.match_subjects(["1_12", "sub-AB1"], ["11_2", "ab_1"]).tolist() == [-1, 1]


@pytest.mark.parametrize("labels", [("1.1", "1.10", "2.1"), ("1.10", "1.20", "3.5"), ("1.1", "1.10", "other")])
def test_labels_that_look_like_numbers_stay_as_written(study, labels):
    _save(study, study.table.assign(kind=labels * 40))
    sample = study.benchmark('targets = "kind"', dataset='kinds = { kind = "class" }').sample
    assert (sample.targets[0].classes, sample.values[:3, 0].tolist()) == (labels, [0, 1, 2])
    assert len(study.benchmark(SCORE + 'where.kind = "1.10"').sample) == 40


def test_groups_and_conditions_tell_trailing_zeros_apart(study):
    _save(study, study.table.assign(family=[f"{n // 6}.1{'0' * (n % 2)}" for n in range(120)]))
    assert len(study.benchmark(SCORE + 'groups = "family"').sample.group_names) == 40
    with pytest.raises(harness.InputError, match=r'could be any of "1\.1", "1\.10"'):
        study.benchmark(SCORE + "where.family = 1.10")


@pytest.mark.parametrize("valid", ['["NA"]', '{ site = ["NA"] }'])
def test_valid_makes_a_label_of_na_but_no_number(study, valid):
    _save(study, study.table.assign(site=["NA", "EU", "AS"] * 40, score=["NA", *study.table.score[1:]]))
    assert len(study.benchmark(SCORE + 'require = "site"').sample) == 80
    sample = study.benchmark('targets = ["score", "site"]\nrequire = "site"', dataset=f"valid = {valid}").sample
    assert (len(sample), sample.targets[1].classes, np.isnan(sample.values).sum()) == (120, ("AS", "EU", "NA"), 1)


def test_values_that_all_have_labels_in_spss_are_classes_unless_kinds_says_otherwise(study):
    labels = {"fold": dict(enumerate("vwxyz")), "score": {999: "refused"}}
    pyreadstat.write_sav(study.table, study.folder / "cohort.sav", variable_value_labels=labels)
    keys = 'targets = ["fold", "score"]\nwhere.fold = ["w", 2, 3]'
    assert [one.classes for one in _plan_with(study, keys, ".csv", ".sav").sample.targets] == [tuple("wxy"), ()]
    numbers = _plan_with(study, keys, '.csv"', '.sav"\nkinds.fold = "continuous"').sample.values[:, 0]
    assert set(numbers) == {1, 2, 3}


def test_a_covariate_may_differ_between_visits(study):
    _save(study, _visits(study))
    tables = 'columns = "score"\n[benchmarks.b]\ntargets = "other"\nwhere.visit = "second"'
    sample = study.write(f"[models.covariates]\n{tables}").plan().benchmarks[0].sample
    np.testing.assert_allclose(sample.columns["score"].numbers, study.table.score + 1)


def test_scans_are_named_after_the_tables_spelling_of_their_person(study):
    rows = [(f"NDAR_A{n}", visit, n + visit) for visit in (1, 2) for n in range(20)]
    _save(study, pd.DataFrame(rows, columns=["id", "visit", "score"]))
    for number in range(40):
        np.save(study.folder / f"sub-NDARA{number % 20}_ses-{number // 20 + 1}.npy", study.edges[number])
    pattern = '"sub-{subject}_ses-{session}.npy"\nsession = "visit"'
    sample = _plan_with(study, SCORE, '"cohort.npy"\nsubjects = "cohort.txt"', pattern).sample
    assert (sample.subjects[:2], sample.group_names[0]) == (["NDAR_A0_ses-1", "NDAR_A0_ses-2"], "NDAR_A0")
