from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness import InputError, Table
from harness_plugins.datasets.abide import Abide
from harness_plugins.datasets.hcp import Hcp
from harness_plugins.datasets.ukb import Ukb


@pytest.fixture
def features(load):
    def features(text, *columns, **options):
        Path("features.csv").write_text(text)
        return load(*columns, features="features.csv", **options if "plugin" in options else {"id": "id"} | options)

    return features


@pytest.mark.parametrize(
    "text",
    [
        "id,left,right\n7,2.5,\n3,NA,1e3\n",
        "left;ID;right\n2,5;7;n/a\n;3;1000\n",
        '"","id","left","right"\n"1",7,2.5,NA\n"2",3,NA,1000\n',
        "Unnamed: 0,id,left,right\n0,7,2.5,\n1,3,,1000\n2,7,2.5,\n",
    ],
)
def test_a_table_is_read_as_phenotypes_are(features, text):
    cohort = features(text)
    assert (cohort.subjects, cohort.features, cohort.regions) == (["7", "3"], ("left", "right"), None)
    np.testing.assert_array_equal(cohort.edges, np.float32([[2.5, np.nan], [np.nan, 1000]]), strict=True)
    assert (cohort.listed, cohort.measure) == (False, "")


def test_a_second_load_parses_nothing_and_an_edit_is_seen(features, load, monkeypatch):
    first = features("id,x\na,1\nb,01\n")
    with monkeypatch.context() as patch:
        patch.delattr(Table, "read")
        second = load(features="features.csv", id="id")
    assert (second.subjects, second.features, second.how_read) == (first.subjects, first.features, first.how_read)
    assert second.edges.tolist() == [[1], [1]]
    assert features("id,x\na,1\nc,02\n").edges.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("text", "options", "fault"),
    [
        ("id,x,site\na,1,NYU\n", {}, r'^features: features\.csv: the column "site" holds text, such as "NYU"'),
        ("id,x\na,1\nb,failed\n", {}, '"x" holds text, such as "failed" for subject b'),
        ("id,x\na,1\nb,1e60\n", {}, '"x" is infinite or too large for subject b'),
        ("id,x\na,1\na,2\n", {}, 'several rows for "a"'),
        ("id,x,x\na,1,2\n", {}, 'more than one column called "x"'),
        ("id\na\n", {}, "has no features"),
        ("who,x\na,1\n", {}, '^features: no column "id"'),
        ("id,x\na,1\n", {"id": ()}, "^id: required"),
        ("id,x\na,1\n", {"regions": 3, "volumes": 9}, "^regions: .*\nvolumes: "),
        ("id,x\na,1\n", {"timeseries": "{subject}.csv"}, "write either"),
        ("id,x\na,1\n", {"motion": "features.csv"}, "^motion: .* `motion_subjects`"),
        ("id,x,visit\na,1,\n", {"session": "visit"}, 'no "visit" in a row of "a"'),
    ],
)
def test_faults_name_their_place(features, text, options, fault):
    with pytest.raises(InputError, match=fault):
        features(text, "motion", **options)


@pytest.mark.parametrize(
    ("text", "values"), [("id,visit,x\n1,ses-1,5\n1,ses-2,6\n2,ses-1,7\n", [5, 6, 7]), ("id,x\n2,7\n1,5\n", [5, 5, 7])]
)
def test_each_visit_is_a_row(features, text, values):
    Path("people.csv").write_text("id,visit,age\n1,1,20\n1,2,22\n2,1,30\n")
    cohort = features(text, "age", phenotypes="people.csv", session="visit")
    assert (cohort.subjects, cohort.persons) == (["1_ses-1", "1_ses-2", "2_ses-1"], ["1", "1", "2"])
    assert (cohort.edges[:, 0].tolist(), cohort.phenotypes.age[cohort.subjects].tolist()) == (values, [20, 22, 30])


def test_a_list_of_subjects_picks_and_orders_the_rows(features):
    Path("list.txt").write_text("c\na\n")
    cohort = features("id,x\na,1\nb,2\nc,3\n", subjects="list.txt")
    assert (cohort.subjects, cohort.edges.tolist(), cohort.listed) == (["c", "a"], [[3], [1]], True)


def test_hcp_keeps_its_families_and_motion(features, write_hcp):
    _, table = write_hcp(Path("hcp"))
    cohort = features("Subject,x\n100307,1\n100206,2\n", "motion", plugin=Hcp, root="hcp")
    assert (cohort.subjects, cohort.groups) == (["100307", "100206"], ("Family_ID",))
    np.testing.assert_allclose(cohort.phenotypes.motion[cohort.subjects], table.motion[cohort.subjects])


def test_abides_code_for_missing_is_missing(features):
    Path("Phenotypic_V1_0b_preprocessed1.csv").write_text("SUB_ID,FIQ\n50272,100\n")
    cohort = features("SUB_ID,x,y\n50272,-9999,2\n", "FIQ", plugin=Abide, root=".")
    np.testing.assert_array_equal(cohort.edges, [[np.nan, 2]])


def test_a_withdrawn_participant_is_not_in_the_features_or_their_cache(features, load, write_ukb):
    write_ukb(Path("ukb"))
    assert len(features("eid,x\n1000015,1\n1000028,2\n", "sex", plugin=Ukb, root="ukb").subjects) == 2
    Path("ukb/w12345.csv").write_text("1000015\n")
    for _ in range(2):
        cohort = load("sex", plugin=Ukb, root="ukb", features="features.csv")
        assert (cohort.subjects, cohort.edges.tolist(), cohort.dropped) == (["1000028"], [[2]], {"withdrawn": 1})
    assert not any(b"1000015" in path.read_bytes() for path in Path("cache").iterdir())


@pytest.mark.parametrize(
    ("instance", "expected"),
    [(3, {"1000015": 2}), ([2, 3], {"1000015_ses-2": 1, "1000015_ses-3": 2, "1000028_ses-2": 3})],
)
def test_ukb_features_follow_the_visit(features, write_ukb, instance, expected):
    write_ukb(Path("ukb"))
    text = "eid,instance,x\n1000015,2,1\n1000015,3,2\n1000028,2,3\n"
    cohort = features(text, "age", plugin=Ukb, root="ukb", instance=instance)
    assert dict(zip(cohort.subjects, cohort.edges[:, 0], strict=True)) == expected
    assert pd.notna(cohort.phenotypes.age[cohort.subjects]).all()
