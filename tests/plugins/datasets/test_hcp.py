import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness
from harness import InputError
from harness_plugins.datasets.hcp import Hcp

ROOT, LOWER = Path("hcp"), np.tril_indices(15, -1)
RESTRICTED = ROOT / "RESTRICTED_user_1_2_2024.csv"


@pytest.fixture
def written(load, write_hcp):
    return write_hcp(ROOT)


@pytest.fixture
def hcp(load, written):
    return lambda *columns, **options: load(*columns, plugin=Hcp, root=ROOT, **options)


def test_the_ptn_release_is_read_as_it_lies(hcp, written):
    netmats, table = written
    columns = ["Gender", "Age_in_Yrs", "PMAT24_A_CR", "motion", "Family_ID"]
    cohort = hcp(*columns[:4])
    np.testing.assert_allclose(cohort.edges, netmats[:, *LOWER], 1e-6)
    found = cohort.phenotypes.loc[cohort.subjects, columns]
    pd.testing.assert_frame_equal(found, table[columns], check_dtype=False, check_names=False)
    assert (cohort.groups, cohort.groups_needed) == (("Family_ID",), "")
    np.testing.assert_allclose(hcp(correlation="partial").edges, netmats[:, *LOWER] / 2, 1e-6)


def test_the_list_of_subjects_is_the_one_that_fits(hcp, written):
    [path] = ROOT.rglob("netmats1.txt")
    np.savetxt(path, np.loadtxt(path)[3:])
    assert hcp().subjects == list(written[1].index[3:])
    np.savetxt(path, np.loadtxt(path)[1:])
    with pytest.raises(InputError, match=r"subjects: .* has 8 rows.*recon2.txt \(9\)"):
        hcp()


def test_tables_are_told_by_their_columns(hcp):
    for folder, path in enumerate(sorted(ROOT.glob("*.csv"))):
        (ROOT / str(folder)).mkdir()
        path.rename(ROOT / str(folder) / "HCP_YA_subjects.csv")
    (ROOT / "dictionary.csv").write_text("category,description\nage,Subject age\n")
    assert set(hcp("Gender", "Age_in_Yrs").phenotypes) == {"Gender", "Age_in_Yrs", "Family_ID"}


def test_parents_link_families_where_there_is_no_family_column(hcp):
    pd.read_csv(RESTRICTED).drop(columns="Family_ID").to_csv(RESTRICTED, index=False)
    assert hcp().groups == ("Mother_ID", "Father_ID")


def test_node_time_series_are_chosen_by_dimension(hcp, simulate):
    truth = simulate(2, 25, time=40)
    (folder := ROOT / "HCP_PTN1200/node_timeseries/3T_HCP1200_MSMAll_d25_ts2").mkdir(parents=True)
    for subject, series in zip((100206, 100307), truth.series, strict=True):
        np.savetxt(folder / f"{subject}.txt", series)
    with pytest.raises(InputError, match=r'dimension: .*"15", "25"'):
        hcp()
    np.testing.assert_allclose(hcp(dimension=25).edges, truth.edges, atol=1e-6)


def test_own_connectomes_and_a_list_of_motion(hcp, truth):
    np.save("fc.npy", truth.matrices[:2])
    Path("subjects.txt").write_text("100307\n100206\n")
    Path("fd.txt").write_text("0.25\n0.5\n")
    cohort = hcp("motion", connectomes="fc.npy", subjects="subjects.txt", motion="fd.txt")
    assert cohort.phenotypes.motion[["100307", "100206"]].tolist() == [0.25, 0.5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": "fisher-z"}, "cannot be turned into r"),
        ({"connectomes": "Mnet1.pconn.nii", "subjects": "hcp/HCP_PTN1200/subjectIDs.txt"}, "is a group mean"),
        ({"connectomes": "{subject}.npy", "dimension": 15}, "dimension: it chooses among"),
    ],
)
def test_a_misuse_of_the_ptn_release_is_refused(hcp, options, message):
    Path("Mnet1.pconn.nii").touch()
    with pytest.raises(InputError, match=message):
        hcp(**options)


def test_absent_motion_says_what_to_get(hcp):
    for folder in ROOT.glob("1*"):
        shutil.rmtree(folder)
    with pytest.raises(InputError, match=r"motion: .*Movement_RelativeRMS_mean"):
        hcp("motion")


def test_target_sets_are_the_papers():
    sets = Hcp().target_sets
    assert (len(set(sets["he2020"])), sets["he2020"][:13]) == (58, sets["cognitive"])


def test_without_families_a_split_is_refused_until_groups_is_false(load, write_hcp):
    _, table = write_hcp(ROOT, 30)
    spec = Path("benchmarks.toml")
    text = '[datasets.hcp]\nroot = "hcp"\n[models.mean]\n[benchmarks.b]\ndataset = "hcp"\ntargets = ["cognitive"]\n'
    spec.write_text(text := text + "split = { folds = 3 }\n")
    harness.bench(spec)
    predictions = pd.read_parquet("results/subjects/predictions.parquet")
    assert predictions.groupby(predictions.subject.map(table.Family_ID)).fold.nunique().tolist() == [1] * 15
    RESTRICTED.unlink()
    with pytest.raises(InputError, match=r"twins.*groups = false"):
        harness.bench(spec)
    spec.write_text(text + "groups = false\n")
    harness.bench(spec)


def test_a_measure_and_models_use_the_node_time_series_beside_the_netmats(hcp, simulate, partial_edges):
    netmats, truth = hcp(), simulate(12, 15, time=40)
    assert (netmats.measure, hcp(correlation="partial").measure) == ("correlation", "partial")
    assert hcp(with_series=True).timeseries is None
    with pytest.raises(InputError, match=r"^volumes: .*NodeTimeseries"):
        hcp(volumes=20)
    (folder := ROOT / "HCP_PTN1200/node_timeseries/3T_HCP1200_MSMAll_d15_ts2").mkdir(parents=True)
    for subject, series in zip(netmats.subjects, truth.series, strict=True):
        np.savetxt(folder / f"{subject}.txt", series)
    np.testing.assert_allclose(hcp(measure="partial").edges, partial_edges(truth.series), atol=1e-6)
    cohort = hcp(with_series=True)
    np.testing.assert_array_equal(cohort.edges, netmats.edges)
    np.testing.assert_allclose(cohort.timeseries, truth.series, atol=1e-6)
    with pytest.raises(InputError, match=r"^measure: .*remove `correlation`"):
        hcp(correlation="partial", measure="partial")
