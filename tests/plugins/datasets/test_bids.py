from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness import InputError
from harness_plugins.datasets.bids import Bids

XCPD = "task-rest_space-fsLR_seg-Gordon_stat-pearsoncorrelation_relmat.tsv"
SERIES = "task-rest_space-fsLR_seg-Gordon_stat-mean_timeseries.tsv"


@pytest.fixture
def write(load, truth):
    Path("participants.tsv").write_text("participant_id\tage\nsub-02\t40\nsub-01\tn/a\n")

    def write(name, first=0, arrays=truth.matrices, **options):
        """A file for each of two subjects."""
        for subject, values in zip(("sub-01", "sub-02"), arrays[first:], strict=False):
            (folder := Path("derivatives/pipeline", subject, "func")).mkdir(parents=True, exist_ok=True)
            table = pd.DataFrame(values, columns=truth.names)
            table.to_csv(folder / f"{subject}_{name}", sep="\t", **{"index": False} | options)

    return write


@pytest.fixture
def bids(load):
    return lambda **options: load("age", plugin=Bids, root="derivatives/pipeline", **options)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (XCPD, {"index": True, "index_label": "Node"}),
        ("task-rest_atlas-Gordon_measure-pearsoncorrelation_conmat.tsv", {}),
        ("task-rest_seg-MIST7_meas-PearsonCorrelation_desc-denoiseSimple_relmat.tsv", {"header": list(range(7))}),
        ("task-rest_feature-corr_atlas-schaefer_desc-correlation_matrix.tsv", {"header": False}),
        ("task-rest_atlas-AAL_reg-aCompCor_desc-PearsonNilearn_correlations.tsv", {"header": False}),
        ("task-rest_seg-AAL_meas-r_relmat.dense.tsv", {"header": False}),
    ],
)
def test_each_producers_matrices_are_found_among_its_other_files(write, bids, truth, name, options):
    write(name, **options)
    write(f"{name.rpartition('_')[0]}_timeseries.tsv", 4, truth.series)
    write("task-rest_feature-corr_atlas-schaefer_desc-covariance_matrix.tsv", 6)
    cohort = bids()
    np.testing.assert_allclose(cohort.edges, truth.edges[:2], atol=1e-6)
    assert cohort.subjects == ["sub-01", "sub-02"]
    np.testing.assert_array_equal(cohort.phenotypes.age[cohort.subjects], [np.nan, 40])


def test_time_series_serve_where_there_are_no_matrices(write, bids, truth):
    write("task-rest_seg-Gordon_stat-mean_timeseries.tsv", 0, truth.series)
    write("task-rest_desc-confounds_timeseries.tsv", 4, truth.series)
    np.testing.assert_allclose(bids().edges, truth.edges[:2], atol=1e-6)


def test_a_task_with_time_series_alone_is_a_choice_too(write, bids, truth):
    write(XCPD.replace("rest", "nback"), 4)
    write(SERIES, 0, truth.series)
    with pytest.raises(InputError, match=r'^task: .*"nback", "rest"\.$'):
        bids()
    cohort = bids(task="rest")
    np.testing.assert_allclose(cohort.edges, truth.edges[:2], atol=1e-6)
    assert {"The task was rest.", "The atlas was Gordon."} < set(cohort.how_read)


@pytest.mark.parametrize("options", [{}, {"entities": {"stat": "pearsoncorrelation"}}])
@pytest.mark.parametrize("lacking", ["sub-01*relmat.tsv", "sub-02*relmat.tsv", "sub-02*run-2*relmat.tsv"])
def test_a_scan_that_lacks_matrices_is_read_from_its_time_series(write, bids, truth, lacking, options):
    for first, run in (0, "run-1_space"), (2, "run-2_space"):
        write(XCPD.replace("space", run), first)
        write(SERIES.replace("space", run), first, truth.series)
    for path in Path().rglob(lacking):
        path.unlink()
    cohort = bids(**options)
    expected = np.tanh((np.arctanh(truth.edges[:2]) + np.arctanh(truth.edges[2:4])) / 2)
    np.testing.assert_allclose(cohort.edges, expected, atol=1e-6)
    assert cohort.subjects == ["sub-01", "sub-02"]


def test_time_series_do_not_stand_in_for_another_measure(write, bids, truth):
    write(XCPD.replace("pearson", "partial"), 4)
    write(SERIES, 0, truth.series)
    next(Path().rglob("sub-02*relmat.tsv")).unlink()
    with pytest.raises(InputError, match=r'entities\.stat: .*"mean", "partialcorrelation"'):
        bids()
    np.testing.assert_allclose(bids(entities={"stat": "mean"}).edges, truth.edges[:2], atol=1e-6)


@pytest.mark.parametrize(
    ("folder", "ending"), [("pipeline", "motion.tsv"), ("fmriprep", "desc-confounds_timeseries.tsv")]
)
def test_motion_is_offered_unasked_from_the_runs_that_were_read(write, load, folder, ending):
    for run in 1, 2:
        write(XCPD.replace("space", f"run-{run}_space"))
    options = {"plugin": Bids, "root": "derivatives/pipeline"}
    assert "motion" in load(**options).columns
    with pytest.raises(InputError, match=r"holds a \*_motion\.tsv"):
        load("motion", **options)
    (tables := Path("derivatives", folder, "sub-01/func")).mkdir(parents=True, exist_ok=True)
    for name, value in {"rest_run-1": 0.1, "rest_run-2": 0.3, "rest_run-3": 7, "rest": 8, "nback_run-1": 9}.items():
        text = f"trans_x\tframewise_displacement\n0.5\tn/a\n0.5\t{value}\n"
        (tables / f"sub-01_task-{name}_{ending}").write_text(text)
    assert load("motion", **options).phenotypes.motion.dropna().to_dict() == pytest.approx({"sub-01": 0.2})
    Path("participants.tsv").write_text("participant_id\tmotion\nsub-01\t5\n")
    assert load("motion", **options).phenotypes.motion.tolist() == [5]


def test_every_open_choice_is_listed_at_once(write, bids, truth):
    write(f"ses-1_{XCPD}")
    for old, new in ("Gordon", "Glasser"), ("rest", "nback"), ("ses-1", "ses-2"), ("fsLR", "MNI"):
        write(f"ses-1_{XCPD}".replace(old, new), 4)
    with pytest.raises(InputError) as error:
        bids()
    assert {fault.key for fault in error.value.faults} == {"atlas", "task", "session", "entities.space"}
    assert '"Glasser", "Gordon"' in str(error.value)
    cohort = bids(atlas="Gordon", task="rest", session=1, entities={"space": "fsLR"})
    np.testing.assert_allclose(cohort.edges, truth.edges[:2], atol=1e-6)
    assert (cohort.subjects, cohort.persons, cohort.phenotypes.age["sub-02"]) == (["sub-01", "sub-02"], None, 40)


def test_runs_are_averaged_and_their_combined_file_is_passed_over(write, bids, truth):
    for first, run in (0, "dir-AP_run-1_"), (2, "dir-PA_run-1_"), (4, ""):
        write(XCPD.replace("space", f"{run}space"), first)
    expected = np.tanh((np.arctanh(truth.edges[:2]) + np.arctanh(truth.edges[2:4])) / 2)
    np.testing.assert_allclose(bids().edges, expected, atol=1e-6)


def test_several_sessions_are_rows_of_one_person(write, bids):
    write(f"ses-a_{XCPD}")
    write(f"ses-b_{XCPD}", 2)
    Path("sessions.tsv").write_text("participant_id\tsession_id\tage\nsub-01\tses-b\t31\nsub-01\tses-a\t30\n")
    cohort = bids(session="*", phenotypes="sessions.tsv")
    assert cohort.persons == ["sub-01", "sub-01", "sub-02", "sub-02"]
    assert cohort.phenotypes.age.to_dict() == {"sub-01_ses-a": 30, "sub-01_ses-b": 31}


def test_participants_are_needed_only_for_their_columns(write, bids, load):
    write(XCPD)
    Path("participants.tsv").unlink()
    assert list(load(plugin=Bids, root="derivatives/pipeline").phenotypes.index) == ["sub-01", "sub-02"]
    with pytest.raises(InputError, match=r"phenotypes: there is no participants\.tsv"):
        bids()


@pytest.mark.parametrize("interpolated", [True, False])
def test_censored_volumes_are_left_out_as_xcpd_leaves_them_out(write, bids, truth, interpolated):
    censored = [np.arange(len(series)) % 5 == 0 for series in truth.series]
    kept = [series[~mask] for series, mask in zip(truth.series, censored, strict=True)]
    write("task-rest_space-fsLR_seg-Gordon_stat-mean_timeseries.tsv", 0, truth.series if interpolated else kept)
    bids()
    for subject, mask in zip(("sub-01", "sub-02"), censored, strict=False):
        outliers = pd.DataFrame({"framewise_displacement": 1 * mask})
        outliers.to_csv(f"derivatives/pipeline/{subject}/func/{subject}_task-rest_outliers.tsv", index=False)
    expected = [np.corrcoef(series.T)[np.tril_indices(7, -1)] for series in kept[:2]]
    np.testing.assert_allclose(bids().edges, expected, atol=1e-6)


def test_fisher_z_is_known_by_its_name(write, bids, truth):
    write(XCPD.replace("pearsoncorrelation", "fisherz"), 0, np.arctanh(truth.matrices * (1 - np.eye(7))))
    np.testing.assert_allclose(bids().edges, truth.edges[:2], atol=1e-6)


@pytest.mark.parametrize(
    "tables",
    [
        {"sessions.tsv": "participant_id\tsession_id\tage\nsub-01\tses-b\t31\nsub-02\tses-b\t41\n"},
        {
            "sub-01/sub-01_sessions.tsv": "session_id\tage\nses-a\t30\nses-b\t31\n",
            "sub-02/sub-02_sessions.tsv": "session_id\tage\nses-b\t41\n",
        },
    ],
)
def test_the_studys_tables_are_found_and_a_sessions_value_comes_first(write, load, tables):
    write(f"ses-b_{XCPD}")
    others = {
        "phenotype/tool.tsv": "participant_id\tscore\nsub-01\t7\nsub-02\t8\n",
        "derivatives/pipeline/participants.tsv": "participant_id\nsub-01\nsub-02\n",
    }
    for name, text in (tables | others).items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    found = load("age", "score", plugin=Bids, root="derivatives/pipeline").phenotypes
    assert found.loc[["sub-01", "sub-02"], ["age", "score"]].to_numpy().tolist() == [[31, 7], [41, 8]]


def test_a_measure_is_estimated_from_the_time_series_beside_the_matrices(write, bids, truth, partial_edges):
    write(XCPD, 4)
    with pytest.raises(InputError, match=r"^measure: .* only matrices"):
        bids(measure="partial")
    assert (bids(with_series=True).timeseries, bids().measure) == (None, "correlation")
    write(SERIES, 0, truth.series)
    cohort = bids(measure="partial", volumes=31)
    np.testing.assert_allclose(cohort.edges, partial_edges(truth.series[1:2]), atol=1e-6)
    assert (cohort.subjects, list(cohort.phenotypes.index)) == (["sub-02"], ["sub-02"])
    assert (cohort.measure, cohort.dropped) == ("partial", {"too few volumes": 1})


def test_asking_for_time_series_changes_no_edge(write, bids, truth):
    write(XCPD, 4)
    write(SERIES, 0, truth.series, columns=truth.names[::-1])
    write(SERIES.replace("fsLR", "MNI"), 2, truth.series)
    write(SERIES.replace("Gordon", "AAL"), 6, truth.series)
    cohort = bids(atlas="Gordon", with_series=True)
    np.testing.assert_allclose(cohort.edges, truth.edges[4:6], atol=1e-6)
    np.testing.assert_allclose(np.vstack(cohort.timeseries), np.vstack(truth.series[:2]), atol=1e-6)
    Path(f"derivatives/pipeline/sub-02/func/sub-02_{SERIES}").unlink()
    with pytest.raises(InputError, match='"sub-02" have only matrices'):
        bids(atlas="Gordon", with_series=True)
    Path(f"derivatives/pipeline/sub-02/func/sub-02_{XCPD}").unlink()
    bids(atlas="Gordon", entities={"space": "fsLR"})
    assert not list(Path("cache").rglob("*.series"))


@pytest.mark.parametrize(
    ("text", "session", "expected"),
    [
        ("participant_id,x\n01,5\n", 2, {"sub-01": 5}),
        ("participant_id,x\n01,5\n", "*", {"sub-01_ses-1": 5, "sub-01_ses-2": 5}),
        ("participant_id,session_id,x\nsub-01,ses-1,5\nsub-01,ses-2,6\n", 2, {"sub-01": 6}),
        ("participant_id,session_id,x\nsub-01,ses-2,5\nsub-02,ses-1,6\n", "*", {"sub-01_ses-2": 5, "sub-02_ses-1": 6}),
    ],
)
def test_features_follow_the_chosen_sessions(write, bids, text, session, expected):
    write(f"ses-1_{XCPD}")
    write(f"ses-2_{XCPD}")
    Path("features.csv").write_text(text)
    cohort = bids(features="features.csv", session=session)
    assert dict(zip(cohort.subjects, cohort.edges[:, 0], strict=True)) == expected
    assert set(expected) <= set(cohort.phenotypes.index)
