import numpy as np
import pytest

import harness


def test_every_drop_is_counted_once_under_its_reason(study):
    table = study.table.astype({"age": object})
    study.edges[0, :15] = np.nan
    table.loc[[0, 1], "age"] = "n/a"
    table.loc[2, "family"] = None
    table.loc[3, "noise"] = None
    table.loc[4, "other"] = 6
    table.loc[5, "score"] = None
    study.save(table=table)
    table.replace({"id": {"S7006": "S9999"}}).to_csv(study.folder / "cohort.csv", index=False)
    (study.folder / "out.txt").write_text("s7007\nS8888\n")
    sample = study.benchmark("""
        targets = ["score", "other"]
        confounds = ["age"]
        groups = "family"
        require = ["noise"]
        exclude = "out.txt"
        where = { other = { max = 5 } }
    """).sample
    assert sample.dropped == {
        "no connectome": 1,
        "no phenotypes": 1,
        "more than half of the edges missing": 1,
        "excluded": 1,
        "outside where.other": 1,
        "no required column noise": 1,
        "no confound age": 1,
        "no group family": 1,
    }
    assert sample.subjects[:2] == ["S7005", "S7008"]
    assert np.isnan(sample.values).sum(axis=0).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ('sex = "f"', "sex == 'F'"),
        ("fold = [1, 3.0]", "fold in [1, 3]"),
        ('fold = "2"', "fold == 2"),
        ("fold = { min = 1, max = 3 }, kind = ['x', 'Z']", "1 <= fold <= 3 and kind != 'y'"),
    ],
)
def test_where_keeps_the_subjects_that_a_query_does(study, where, query):
    sample = study.benchmark(f'targets = ["score"]\nsplit = {{ folds = 2 }}\nwhere = {{ {where} }}').sample
    assert sample.subjects == study.table.query(query)["id"].tolist()


def test_missing_edges_become_zero_or_their_regions_are_dropped(study):
    touches_region_two = (np.array(np.tril_indices(8, -1)) == 2).any(axis=0)
    study.edges[3, touches_region_two] = np.nan
    study.save()
    for impute, expected in ("zero", np.nan_to_num(study.edges)), ("drop-regions", study.edges[:, ~touches_region_two]):
        plan = study.write('[models.mean]\n[benchmarks.b]\ntargets = "score"', dataset=f'impute = "{impute}"').plan()
        mapped = plan.files.mapped(plan.benchmarks[0].sample.views[""], study.folder)
        np.testing.assert_array_equal(mapped.open().edges, expected)
        assert plan.benchmarks[0].sample.views[""].missing.sum() == (7 if impute == "zero" else 0)


def test_an_infinite_edge_is_refused_by_subject(study):
    study.edges[9, 4] = np.inf
    study.save()
    with pytest.raises(harness.InputError, match="S7009"):
        study.benchmark('targets = ["score"]')


def test_a_scan_saved_as_zeros_is_dropped(study):
    study.edges[[3, 4]] = 0
    study.save()
    assert study.benchmark('targets = "score"').sample.dropped == {"more than half of the edges missing": 2}


def test_a_confound_that_is_the_target_in_other_units_is_refused(study):
    study.table["months"] = 12 * study.table["age"]
    study.save()
    with pytest.raises(harness.InputError, match='confounds: they determine "age"'):
        study.benchmark('targets = ["age", "score"]\nconfounds = "months"')


def test_where_on_numbers_refuses_a_stray_word_and_includes_a_float32_end(study):
    study.table["motion"] = np.tile([0.1, 0.2, 0.3], 40).astype(np.float32)
    study.table["usable"] = ["1?"] + ["1"] * 119
    study.table.to_parquet(study.folder / "cohort.parquet")
    study.write('[models.mean]\n[benchmarks.b]\ntargets = "score"\nwhere.motion.max = 0.2\n')
    study.file.write_text(text := study.file.read_text().replace("cohort.csv", "cohort.parquet"))
    assert len(study.plan().benchmarks[0].sample) == 80
    study.file.write_text(text + "where.usable = 1")
    assert '"1?" for subject S7000' in study.refusal()


@pytest.mark.parametrize("marks", [("1", "0"), ("x", ""), ("FAIL", "pass")])
def test_a_sheet_that_marks_some_rows_is_no_list_of_exclusions(study, marks):
    (study.folder / "qc.csv").write_text("subject,qc\nS7001,{}\nS7002,{}\n".format(*marks))
    with pytest.raises(harness.InputError, match="marks some of its rows"):
        study.benchmark('targets = "score"\nexclude = "qc.csv"')
    (study.folder / "qc.csv").write_text(f"subject,qc,why\nS7001,{marks[0]},motion\nS7002,{marks[0]},asleep\n")
    assert study.benchmark('targets = "score"\nexclude = "qc.csv"').sample.dropped == {"excluded": 2}


@pytest.mark.parametrize(
    "rows", ["S7001\nS7002,moved", "S7001,moved # once, twice\nS7002,asleep", "# site A\nS7001,1\n# site B\nS7002,1"]
)
def test_a_list_of_exclusions_may_have_comments_and_lack_a_reason(study, rows):
    (study.folder / "out.csv").write_text(f"subject,why\n{rows}\n")
    assert study.benchmark('targets = "score"\nexclude = "out.csv"').sample.dropped == {"excluded": 2}


@pytest.mark.parametrize("rows", ["S7001\nS7002,x", "S7001,x # moved\nS7002,"])
def test_a_mark_is_seen_beside_a_short_row_or_a_comment(study, rows):
    (study.folder / "qc.csv").write_text(f"subject,QC\n{rows}\n")
    with pytest.raises(harness.InputError, match=r'"QC" in .* marks some of its rows'):
        study.benchmark('targets = "score"\nexclude = "qc.csv"')


@pytest.mark.parametrize("spelling", ["7002", "S.7002", "sub_S7002", "NYU_S07002", "sub-S7002_task-rest_run-1.nii"])
def test_an_exclusion_spelt_in_another_form_is_refused(study, spelling):
    (study.folder / "out.txt").write_text(f"S7001\n{spelling}\nS7003\n")
    with pytest.raises(harness.InputError, match=f'"{spelling}", which is not how the dataset spells "S7002"'):
        study.benchmark('targets = "score"\nexclude = "out.txt"')


def test_exclusions_who_are_not_in_the_dataset_are_reported(study):
    (study.folder / "out.txt").write_text("S7001\nS702\nT7003\nsub-s7004\n")
    assert study.benchmark('targets = "score"\nexclude = "out.txt"').sample.dropped == {"excluded": 2}
    assert 'not in the dataset: "S702", "T7003".' in study.command("check").stderr
