import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

import harness
from harness import InputError


@pytest.fixture
def files(load, truth):
    """Loads three subjects with the given tables."""
    for subject, matrix in zip(("001", "002", "010"), truth.matrices, strict=False):
        np.save(f"sub-{subject}.npy", matrix)

    def files(*tables, columns=("x", "y"), **options):
        for number, table in enumerate(tables):
            Path(f"table{number}.csv").write_text(table)
        return load(*columns, **{"connectomes": "sub-{subject}.npy", "phenotypes": "table*.csv", "id": "id"} | options)

    return files


def test_tables_are_joined_by_identifier(files):
    cohort = files("id,x\n1,10\n2,20\n", "eid,y,z\nsub-010,c,0\n1.0,a,0\n", id=["id", "eid"])
    assert cohort.phenotypes.astype(object).fillna("-").to_numpy().tolist() == [[10, "a"], [20, "-"], ["-", "c"]]
    assert cohort.sources == {"id": "table0.csv", "x": "table0.csv"} | dict.fromkeys(["eid", "y", "z"], "table1.csv")
    assert "z" in cohort.columns


def test_tables_of_different_sites_are_stacked(files):
    assert files("id,x\n1,10\n2,20\n", "id,x\n2,20\n10,30\n").phenotypes.x.to_dict() == {"1": 10, "2": 20, "10": 30}


def test_tables_that_disagree_are_refused(files):
    with pytest.raises(InputError, match=r'table0.csv and table1.csv disagree in "x" for "2"'):
        files("id,x\n1,10\n2,20\n", "id,x\n002,21\n")


def test_spellings_that_one_table_keeps_apart_stay_apart(files):
    table = files("id,y\n1,5\n", "id,x\n01,10\n1,20\n").phenotypes
    assert table.fillna(0).to_dict("index") == {"01": {"x": 10, "y": 0}, "1": {"x": 20, "y": 5}}


def test_a_list_limits_and_orders_a_pattern(files):
    Path("subjects.txt").write_text("10\n1\n77\n")
    Path("sub-002.npy").write_text("damaged")
    Path("fd.txt").write_text("0.3\n0.1\n0.9\n")
    cohort = files("id,x\n1,10\n", subjects="subjects.txt", motion="fd.txt", columns=["motion"])
    assert cohort.subjects == ["010", "001"]
    assert cohort.phenotypes.motion.to_dict() == {"1": 0.1, "10": 0.3, "77": 0.9}


def test_motion_is_the_framewise_displacement_of_a_pipelines_table(files):
    for name, values in ("001_run-1", "0.1\n2.5\t0.3"), ("001_run-2", "0.4"), ("002_run-1", "0.5"):
        Path(f"{name}.tsv").write_text(f"dvars\tframewise_displacement\n9.5\tn/a\n1.5\t{values}\n")
    cohort = files("id,x\n1,10\n", motion="{subject}_*.tsv", columns=["motion"])
    assert cohort.phenotypes.motion.tolist() == pytest.approx([0.3, 0.5])


def test_connectomes_alone_make_a_cohort(files):
    assert list(files(phenotypes=[], id=[]).phenotypes.index) == ["001", "002", "010"]


def test_each_session_is_a_row_of_one_person(load, truth):
    for name, matrix in zip(("1_ses-01", "1_ses-02", "2_ses-01"), truth.matrices, strict=False):
        np.save(f"sub-0{name}.npy", matrix)
    Path("visits.csv").write_text("id,visit,age\n2,1,40\n1,ses-2,32\n1,1,30\n")
    Path("people.csv").write_text("id,sex\n1,F\n2,M\n")
    options = {"connectomes": "sub-{subject}_ses-{session}.npy", "phenotypes": "*.csv", "id": "id", "session": "visit"}
    cohort = load("age", "sex", **options)
    assert cohort.persons == ["01", "01", "02"]
    assert cohort.phenotypes.loc[cohort.subjects, ["age", "sex"]].to_numpy().tolist() == [
        [30, "F"],
        [32, "F"],
        [40, "M"],
    ]
    assert load(connectomes=options["connectomes"]).persons == cohort.persons
    with pytest.raises(InputError, match="session: required"):
        load("age", **options | {"session": None})
    averaged = load("age", **options | {"session": None, "connectomes": "sub-{subject}_ses-*.npy"})
    assert averaged.phenotypes.age["1"].dropna().tolist() == [32, 30]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timeseries": "{subject}.txt"}, "either `connectomes` or `timeseries`"),
        ({"connectomes": None}, "either `connectomes` or `timeseries`"),
        ({"connectomes": "."}, "is a folder"),
        ({"connectomes": "sub-*.npy"}, "Put {subject}"),
        ({"connectomes": "sub-{subjet}.npy"}, 'Did you mean "{subject}"'),
        ({"connectomes": "sub_{subject}.npy"}, 'no file matches .* holds "sub-001.npy"'),
        ({"connectomes": "fc/{subject}.npy"}, "fc does not exist"),
        ({"connectomes": "sub-001.npy"}, "subjects: required for a stack"),
        ({"connectomes": "sub-01.npy"}, 'connectomes: sub-01.npy does not exist. Did you mean "sub-0'),
        ({"subjects": "list.txt"}, "subjects: list.txt does not exist"),
        ({"id": []}, "id: required"),
        ({"id": "idd"}, 'no column "idd" in table0.csv'),
        ({"regions": 9}, "regions: it says 9, but the files have 7"),
        ({"regions": 9999}, "regions: .* the limit is 2,000"),
        ({"session": "x"}, "session: it needs a pattern"),
        ({"phenotypes": "no.csv", "connectomes": "no/{subject}"}, "(?s)connectomes: .*phenotypes: no.csv does not"),
    ],
)
def test_a_mistake_names_its_key_and_the_way_out(files, options, message):
    with pytest.raises(InputError, match=message):
        files("id,x\n1,10\n", **options)


@pytest.mark.parametrize("encoding", ["utf-9", "rot13"])
def test_an_unknown_encoding_is_refused(files, encoding):
    with pytest.raises(ValidationError, match="not a text encoding"):
        files(encoding=encoding)


@pytest.fixture
def bench(load, simulate):
    """Runs 24 subjects, each with one edge as its score, through the whole pipeline."""
    truth = simulate(24)
    for subject, matrix in zip(truth.subjects, truth.matrices, strict=True):
        np.savetxt(f"sub-{subject:0>4}.txt", matrix)
    table = pd.DataFrame({"id": truth.subjects, "score": truth.edges[:, 0]}).sample(frac=1, random_state=0)

    def bench(first_score=None, options=""):
        scores = [first_score or table.score.iloc[0], *table.score[1:]]
        table.assign(score=scores).to_csv("table.csv", index=False)
        Path("benchmarks.toml").write_text(
            f'[datasets.files]\nconnectomes = "sub-{{subject}}.txt"\nphenotypes = "table.csv"\nid = "id"\n{options}\n'
            '[models.mean]\n[benchmarks.b]\ndataset = "files"\ntargets = ["score"]\nsplit = { folds = 3 }\n'
        )
        harness.bench("benchmarks.toml")
        predictions = pd.read_parquet("results/subjects/predictions.parquet")
        return dict(zip(predictions.subject.map(harness.subject_key), predictions.observed, strict=True))

    bench.scores = dict(zip(table.id, table.score, strict=True))
    return bench


def test_padded_file_names_find_their_rows_in_a_shuffled_table(bench):
    assert bench() == pytest.approx(bench.scores)


@pytest.mark.parametrize(("cell", "missing"), [(-9999, "-9999"), ("absent", '"absent"')])
def test_a_sentinel_or_a_stray_word_is_never_scored(bench, cell, missing):
    with pytest.raises(InputError, match=f"{cell}.*missing"):
        bench(cell)
    assert bench(cell, f"missing = [{missing}]") == pytest.approx(dict(list(bench.scores.items())[1:]))


def test_inf_off_the_diagonal_is_refused_by_subject(bench):
    np.savetxt("sub-0011.txt", np.full((7, 7), np.inf))
    with pytest.raises(InputError, match="0011"):
        bench()


@pytest.mark.parametrize(
    "content",
    [
        "{}",
        "# Made by a script\n\n{}",
        "index\tname\n{table}",
        "Atlas, version 2\n\nindex\t Label \n{table}",
    ],
)
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_region_names_keep_their_number_and_order(files, content, form):
    names = ("Précuneus", "Left A", "Right A", "Visual", "Visual", "NA", "7")
    table = "".join(f"{index}\t{name}\n" for index, name in enumerate(names))
    Path("names.tsv").write_text(unicodedata.normalize(form, content.format("\n".join(names), table=table)), "utf-8")
    assert files("id,x\n1,10\n", regions="names.tsv").regions == names


def test_an_absent_column_names_the_table(bench):
    bench()
    Path("table.csv").write_text("id,scores\n8,1\n")
    with pytest.raises(InputError, match=r'no column "score" in table.csv. Did you mean "scores"'):
        harness.bench("benchmarks.toml")
