import calendar
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness import InputError
from harness_plugins.datasets.ukb import Ukb

ROOT = Path("ukb")
TABLE = ROOT / "ukb12345.csv"
NAMES = ["sex", "age", "pairs_matching", "fluid_intelligence", "motion", "centre"]


@pytest.fixture
def written(load, write_ukb):
    return write_ukb(ROOT)


@pytest.fixture
def ukb(load, written):
    return lambda *columns, **options: load(*columns, plugin=Ukb, root=ROOT, **options)


def test_bulk_files_are_used_as_stored_and_a_second_visit_is_no_subject(ukb, written):
    edges, table = written
    cohort = ukb()
    assert cohort.subjects == list(table.index)
    np.testing.assert_allclose(cohort.edges, edges[:12], 1e-6)


def test_both_visits_are_rows_of_one_person_with_that_visits_fields(ukb, written):
    eid, table = written[1].index[0], written[1]
    cohort = ukb("age", "fluid_intelligence", instance=[2, 3])
    assert (len(cohort.subjects), cohort.persons.count(eid)) == (15, 2)
    visits = cohort.phenotypes.loc[cohort.subjects[:2]]
    assert visits.fluid_intelligence.tolist() == table.loc[eid, ["20016-2.0", "20016-3.0"]].tolist()
    assert np.diff(visits.age) == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize(
    ("identifier", "spelling"),
    [
        ("eid", "{}-{}.{}"),
        ("f.eid", "f.{}.{}.{}"),
        ("n_eid", "n_{}_{}_{}"),
        ("eid", "some_title_f{}_{}_{}"),
        ("eid", "p{}_i{}_a{}"),
        ("participant.eid", "participant.p{}_i{}_a{}"),
    ],
)
def test_every_spelling_of_the_fields_gives_the_same_values(ukb, written, identifier, spelling):
    table = written[1]
    names = [spelling.format(*name.replace("-", ".").split(".")) for name in table]
    names = [name.removesuffix("_a0").removesuffix("_i0") for name in names]
    table.set_axis(names, axis=1).to_csv(TABLE, index_label=identifier)
    found = ukb(*NAMES, "p399_i2_a1", "f.31.0.0").phenotypes
    born = map(date, table["34-0.0"], table["52-0.0"], [15] * 12)
    assert found.age.tolist() == pytest.approx([(date(2016, 3, 31) - day).days / 365.25 for day in born])
    assert found.sex.tolist() == ["Female", "Male"] * 6
    assert found.centre.iloc[0] == "centre 11025"
    asked = found[["pairs_matching", "p399_i2_a1", "fluid_intelligence", "motion", "f.31.0.0"]]
    np.testing.assert_array_equal(asked, table[["399-2.1", "399-2.1", "20016-2.0", "25741-2.0", "31-0.0"]])


def test_labels_read_like_their_codes(ukb, written):
    coded, table = ukb("sex", "age").phenotypes, written[1]
    months = [calendar.month_name[month] for month in table["52-0.0"]]
    table.assign(**{"31-0.0": ["Female", "Male"] * 6, "52-0.0": months}).to_csv(TABLE)
    pd.testing.assert_frame_equal(ukb("sex", "age").phenotypes, coded)


def test_age_falls_back_on_the_visits_and_never_on_recruitment(ukb, written):
    written[1].drop(columns="52-0.0").to_csv(TABLE)
    assert set(ukb("age").phenotypes.age) == {60}
    written[1].drop(columns=["52-0.0", "21003-2.0"]).to_csv(TABLE)
    with pytest.raises(InputError, match=r"34-0.0, 52-0.0, 53-2.0, or else 21003-2.0"):
        ukb("age")


def test_an_ambiguous_date_is_refused(ukb, written):
    written[1].assign(**{"53-2.0": "03/04/2016"}).to_csv(TABLE)
    with pytest.raises(InputError, match=r'"03/04/2016" in 53-2.0'):
        ukb("age")


@pytest.mark.parametrize(
    ("values", "expected", "codes"),
    [
        ([7, -1, -3], [7, np.nan, np.nan], []),
        ([7, "Do not know", "Prefer not to answer"], [7, np.nan, np.nan], []),
        ([7, -1, -10], [7, -1, -10], [-10, -1]),
        ([2.5, -1, -3.25], [2.5, -1, -3.25], []),
        ([-1, -2, -3, -4, -5, -6], [-1, -2, -3, -4, -5, -6], []),
        ([-500, -501, -502, -503, -504, -818], [-500, -501, -502, -503, -504, -818], [-818, *range(-504, -499)]),
    ],
)
def test_negative_values_are_missing_only_where_they_mean_no_answer(ukb, written, values, expected, codes):
    written[1].assign(**{"1160-2.0": values * (12 // len(values))}).to_csv(TABLE)
    cohort = ukb("p1160_i2")
    np.testing.assert_array_equal(cohort.phenotypes.p1160_i2[: len(values)].astype(float), expected)
    assert cohort.codes["p1160_i2"] == codes


def test_another_field_is_listed(ukb):
    with pytest.raises(InputError, match=r'no <eid>_25753_2_0.txt. It has "field 25751, instance 2"'):
        ukb(field=25753)


def test_two_downloads_are_not_mixed(ukb):
    shutil.copytree(ROOT / "bulk", ROOT / "older")
    with pytest.raises(InputError, match="have the same name"):
        ukb()


def test_a_withdrawal_list_that_is_absent_or_odd_stops_the_run(ukb):
    ukb()
    Path("odd.txt").write_text("1000015\nsee the email\n")
    for name in "absent.txt", "odd.txt", "w*.csv":
        with pytest.raises(InputError, match="withdrawn: "):
            ukb(withdrawn=name)
    assert not list(Path("cache").iterdir())


@pytest.mark.parametrize("list_name", ["gone.txt", "ukb/w12345_20250818.csv"])
def test_a_withdrawn_participant_is_in_no_result_and_no_cache(load, write_ukb, list_name):
    edges, table = write_ukb(ROOT, 30)
    eid, own_edges = table.index[1], edges[1].astype(np.float32)
    Path("gone.txt").touch()
    Path("benchmarks.toml").write_text(
        '[datasets.ukb]\nroot = "ukb"\nwithdrawn = "gone.txt"\n[models.krr]\n'
        '[benchmarks.b]\ndataset = "ukb"\ntargets = ["age"]\nsplit = { folds = 3 }\n'
    )

    def traces():
        harness.bench("benchmarks.toml")
        files = [path for path in Path("results").rglob("*") if path.is_file()]
        found = [path for path in files if eid.encode() in path.read_bytes() and path.suffix != ".parquet"]
        found += [path for path in files if path.suffix == ".parquet" and eid in pd.read_parquet(path).to_csv()]
        stacks = [np.load(path) for path in files if path.suffix == ".npy"]
        held = any(np.isclose(stack, own_edges).all(axis=1).any() for stack in stacks if stack.shape[1:] == (210,))
        return found, held, {path for path in files if "cache" in path.parts and path.name[0] != "."}

    found, held, cached = traces()
    assert found
    assert held
    Path(list_name).write_text(f"{eid}\r\n")
    found, held, cached_after = traces()
    assert (found, held) == ([], False)
    assert len(cached_after) <= len(cached)


@pytest.mark.parametrize("name", ["w12345_2023-04-25.csv", "w12345_20230425 (1).csv", "withdraw12345_1_20231013.txt"])
def test_withdrawal_lists_are_found_under_their_usual_names(ukb, written, name):
    (ROOT / name).write_text(f"{written[1].index[0]}\r\n")
    assert ukb().subjects == list(written[1].index[1:])


def test_a_table_headed_by_titles_or_saved_as_txt_gives_the_same_values(ukb, written):
    expected, table = ukb(*NAMES).phenotypes, written[1]
    TABLE.unlink()
    titles = {
        "31-0.0": "Sex",
        "34-0.0": "Year of birth",
        "52-0.0": "Month of birth",
        "53-2.0": "Date of attending assessment centre | Instance 2",
        "54-2.0": "UK Biobank assessment centre | Instance 2",
        "399-2.1": "Number of incorrect matches in round | Instance 2 | Array 1",
        "20016-2.0": "Fluid intelligence score | Instance 2",
        "25741-2.0": "Mean rfMRI head motion, averaged across space and time points | Instance 2",
    }
    titled = table[list(titles)].rename(columns=titles).assign(**{"Drinker | Instance 2": "Prefer not to answer"})
    titled.to_csv(ROOT / "ukb1.txt", sep="\t", index_label="Participant ID")
    found = ukb(*NAMES, titles["20016-2.0"], "Drinker | Instance 2").phenotypes
    pd.testing.assert_frame_equal(found[NAMES], expected, check_names=False)
    assert found[titles["20016-2.0"]].tolist() == table["20016-2.0"].tolist()
    assert found["Drinker | Instance 2"].isna().all()


def test_an_unfinished_trail_is_missing_and_a_centre_is_no_number(ukb, written):
    written[1].assign(**{"6350-2.0": [0, 450] * 6}).to_csv(TABLE)
    found = ukb("p6350_i2", "p54_i2").phenotypes
    np.testing.assert_array_equal(found.p6350_i2, [np.nan, 450] * 6)
    assert found.p54_i2.iloc[0] == "centre 11025"
