from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness import InputError

LOWER = np.tril_indices(7, -1)


def save(arrays, name="{}.txt"):
    for subject, values in enumerate(arrays):
        Path(name.format(subject)).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(name.format(subject), values)


def test_every_bad_file_among_hundreds_is_named_at_once(load, truth):
    save([truth.matrices[0]] * 300, "{:03}.txt")
    whole = Path("000.txt").read_bytes()
    bad = {"000": b"", "017": whole[:500], "120": b"\x89PNG\xff", "121": whole.replace(b"e-01", b"x", 1)}
    for name, content in bad.items():
        Path(f"{name}.txt").write_bytes(content)
    Path("300.txt").symlink_to("nowhere")
    Path("301.txt").mkdir()
    np.savetxt("299.txt", truth.matrices[0][1:, 1:])
    with pytest.raises(InputError) as error:
        load(connectomes="{subject}.txt")
    named = [fault.message.strip('"')[:3] for fault in error.value.faults]
    assert named == [*bad, "300", "301", "299"]


def test_progress_reaches_the_total(load, truth):
    save([truth.matrices[0]] * 200)
    reports = []
    load(connectomes="{subject}.txt", progress=lambda *report: reports.append(report))
    assert len(reports) > 1
    assert reports[-1] == (200, 200)


@pytest.mark.parametrize("odd", [0, 5])
def test_the_subject_with_other_regions_is_named(load, truth, odd):
    save(matrix[1:, 1:] if row == odd else matrix for row, matrix in enumerate(truth.matrices[:9]))
    with pytest.raises(InputError, match=rf'^"{odd}.txt": 6 regions, and most files have 7'):
        load(connectomes="{subject}.txt")


def test_labels_in_another_order_are_aligned(load, truth):
    for row, matrix in enumerate(truth.matrices[:5]):
        order = np.random.default_rng(row).permutation(7) if row < 2 else range(7)
        pd.DataFrame(matrix, truth.names, truth.names).iloc[order, order].to_csv(f"{row}.csv")
    cohort = load(connectomes="{subject}.csv")
    np.testing.assert_allclose(cohort.edges, truth.edges[:5], atol=1e-6)
    assert list(cohort.regions) == truth.names
    Path("names.tsv").write_text("index\tlabel\n" + "".join(f"0\t{name}\n" for name in truth.names[::-1]))
    backwards = load(connectomes="{subject}.csv", regions="names.tsv")
    np.testing.assert_allclose(backwards.edges, truth.matrices[:5, ::-1, ::-1][:, *LOWER], atol=1e-6)


def test_other_labels_are_refused(load, truth):
    for row, matrix in enumerate(truth.matrices[:3]):
        names = truth.names if row else ["Pons", *truth.names[1:]]
        pd.DataFrame(matrix, names, names).to_csv(f"{row}.csv")
    with pytest.raises(InputError, match=r'"0.csv".*"Pons" in place of "Region_A"'):
        load(connectomes="{subject}.csv")


@pytest.mark.parametrize("silence", [0.0, 0.1, np.nan])
def test_a_region_without_signal_gives_missing_edges(load, truth, silence):
    expected = truth.matrices[:5]
    expected[1, 2] = expected[1, :, 2] = np.nan
    truth.series[1][:, 2] = silence
    save(truth.series[:5])
    np.testing.assert_allclose(load(timeseries="{subject}.txt").edges, expected[:, *LOWER], atol=1e-6)


def test_censored_volumes_are_left_out(load, truth):
    save(np.insert(series, [3, 9], np.nan, axis=0) for series in truth.series[:5])
    np.testing.assert_allclose(load(timeseries="{subject}.txt").edges, truth.edges[:5], atol=1e-6)


def test_one_transposed_series_is_turned(load, truth):
    save(series.T if row == 2 else series for row, series in enumerate(truth.series[:6]))
    np.testing.assert_allclose(load(timeseries="{subject}.txt").edges, truth.edges[:6], atol=1e-6)


@pytest.mark.parametrize("transposed", [False, True])
def test_equally_long_series_need_regions(load, simulate, transposed):
    truth = simulate(5, time=30)
    save(series.T if transposed else series for series in truth.series)
    with pytest.raises(InputError, match=r"regions: .* nothing tells time from regions"):
        load(timeseries="{subject}.txt")
    np.testing.assert_allclose(load(timeseries="{subject}.txt", regions=7).edges, truth.edges, atol=1e-6)


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("regions", [None, 7])
def test_one_subjects_lost_region_does_not_make_time_the_regions(load, simulate, transposed, regions):
    cohort = simulate(6, time=30).series
    cohort[4] = cohort[4][:, 1:]
    save(series.T if transposed else series for series in cohort)
    with pytest.raises(InputError, match=r"4\.txt"):
        load(timeseries="{subject}.txt", regions=regions)


def test_runs_are_averaged_in_fisher_z_where_they_have_the_edge(load, truth):
    runs = truth.matrices[:3]
    runs[0, 1, 0] = runs[0, 0, 1] = np.nan
    save(runs, "r/sub-1_run-{}.txt")
    save(np.arctanh(runs.clip(-0.9999, 0.9999)), "z/sub-1_run-{}.txt")
    expected = np.tanh(np.nanmean(np.arctanh(runs[:, *LOWER]), axis=0))[None]
    np.testing.assert_allclose(load(connectomes="r/sub-{subject}_*.txt").edges, expected, atol=1e-6)
    np.testing.assert_allclose(load(connectomes="z/sub-{subject}_*.txt", scale="fisher-z").edges, expected, atol=1e-6)


def test_runs_that_are_not_correlations_get_a_plain_mean_for_every_subject(load, truth):
    save(truth.matrices[:2], "a_{}.txt")
    save(9 * truth.matrices[:2], "b_{}.txt")
    mean = truth.edges[:2].mean(axis=0)
    np.testing.assert_allclose(load(connectomes="{subject}_*.txt").edges, [mean, 9 * mean], atol=1e-6)


@pytest.mark.parametrize(
    ("run", "combined"),
    [
        ("sub-1_task-rest_run-{}_relmat.txt", "sub-1_task-rest_relmat.txt"),
        ("sub-1_task-rest_dir-{}_relmat.txt", "sub-1_task-rest_relmat.txt"),
        ("sub-1_acq-mb_dir-AP_run-{}_relmat.txt", "sub-1_acq-mb_relmat.txt"),
        ("sub-1_run{}.txt", "sub-1_combined.txt"),
    ],
)
def test_a_combined_file_beside_its_runs_is_not_counted(load, truth, run, combined):
    save(truth.matrices[:2], run)
    np.savetxt(combined, truth.matrices[5])
    cohort = load(connectomes="sub-{subject}_*.txt")
    np.testing.assert_allclose(cohort.edges, [np.tanh(np.arctanh(truth.edges[:2]).mean(axis=0))], atol=1e-6)


def test_other_denoisings_are_not_averaged_as_runs(load, truth):
    save(truth.matrices[:2], "sub-1_desc-gsr{}_relmat.txt")
    with pytest.raises(InputError, match=r'differ in desc \("gsr0", "gsr1"\)'):
        load(connectomes="sub-{subject}_*.txt")


@pytest.mark.parametrize(
    ("pattern", "name", "subject"),
    [
        ("*_{subject}_rois_ho.1D", "UCLA_1_0051267_rois_ho.1D", "0051267"),
        ("{subject}*.txt", "sub-012_rest.txt", "sub-012"),
        ("*{subject}.txt", "fc_012.txt", "012"),
        ("{subject}/{subject}_*.txt", "NDAR_INV1/NDAR_INV1_rest.txt", "NDAR_INV1"),
        ("data [v2]/**/s{subject}.txt", "data [v2]/a/b/s7.txt", "7"),
        ("./fc//{subject}.txt", "fc/7.txt", "7"),
    ],
)
def test_a_pattern_finds_the_whole_identifier(load, truth, pattern, name, subject):
    save(truth.matrices[:1], name)
    assert load(connectomes=pattern).subjects == [subject]


def test_a_scan_without_an_acquisition_label_is_no_combined_file(load, truth):
    np.savetxt("sub-1_task-rest_relmat.txt", truth.matrices[0])
    np.savetxt("sub-1_task-rest_acq-mb_run-1_relmat.txt", truth.matrices[1])
    expected = np.tanh(np.arctanh(truth.edges[:2]).mean(axis=0))
    np.testing.assert_allclose(load(connectomes="sub-{subject}_*.txt").edges, [expected], atol=1e-6)


def test_two_denoising_strategies_are_not_averaged_as_runs(load, truth):
    save(truth.matrices[:2], "sub-1_reg-{}_correlations.tsv")
    with pytest.raises(InputError, match="differ in reg"):
        load(connectomes="sub-{subject}_*.tsv")


def test_matrices_are_not_correlated_again_as_time_series(load, truth):
    save(truth.matrices)
    with pytest.raises(InputError, match="Write `connectomes` in place of `timeseries`"):
        load(timeseries="{subject}.txt", regions=7)


@pytest.mark.parametrize("labelled", [True, False])
def test_empty_rows_are_told_from_a_region_without_signal(load, truth, labelled):
    matrix = truth.matrices[0]
    matrix[2] = matrix[:, 2] = np.nan
    text = pd.DataFrame(matrix, truth.names, truth.names).to_csv(index=labelled, header=labelled)
    Path("1.csv").write_text(text + ("," * (6 + labelled) + "\n") * 2)
    np.testing.assert_allclose(load(connectomes="{subject}.csv").edges, [matrix[LOWER]], atol=1e-6)
