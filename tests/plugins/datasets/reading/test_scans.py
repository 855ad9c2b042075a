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
    save([truth.matrices[0]] * 300)
    reports = []
    load(connectomes="{subject}.txt", progress=lambda *report: reports.append(report))
    assert len(reports) > 1
    assert reports[-1] == (300, 300)


@pytest.mark.parametrize("odd", [0, 5])
def test_the_subject_with_other_regions_is_named(load, truth, odd):
    save(matrix[1:, 1:] if row == odd else matrix for row, matrix in enumerate(truth.matrices[:9]))
    with pytest.raises(InputError, match=rf"^{odd}.txt: it has 6 regions, and most files have 7"):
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
    with pytest.raises(InputError, match=r'0.csv: .*"Pons" in place of "Region_A"'):
        load(connectomes="{subject}.csv")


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
    np.testing.assert_allclose(load(connectomes="{subject}_{run}.txt").edges, [mean, 9 * mean], atol=1e-6)


@pytest.mark.parametrize(
    ("run", "combined"),
    [
        ("sub-1_task-rest_run-{}_relmat.txt", "sub-1_task-rest_relmat.txt"),
        ("sub-1_task-rest_dir-{}_relmat.txt", "sub-1_task-rest_relmat.txt"),
        ("sub-1_acq-mb_dir-AP_run-{}_relmat.txt", "sub-1_acq-mb_relmat.txt"),
        ("sub-1_run{}.txt", "sub-1.txt"),
    ],
)
def test_a_combined_file_beside_its_runs_is_not_counted(load, truth, run, combined):
    save(truth.matrices[:2], run)
    np.savetxt(combined, truth.matrices[5])
    cohort = load(connectomes="sub-{subject}*.txt")
    np.testing.assert_allclose(cohort.edges, [np.tanh(np.arctanh(truth.edges[:2]).mean(axis=0))], atol=1e-6)


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("{subject}_ho*correlation.txt", ["1_ho_correlation.txt", "1_ho_partial_correlation.txt"]),
        ("{subject}_*.txt", ["1_desc-gsr_relmat.txt", "1_desc-plain_relmat.txt"]),
        ("{subject}_*.txt", ["1_aal.txt", "1_run-1_ho.txt"]),
        ("{subject}_*.txt", ["1_100.txt", "1_200.txt"]),
        ("*/{subject}.txt", ["full/1.txt", "partial/1.txt"]),
        ("**/{subject}.txt", ["1.txt", "old/1.txt"]),
        ("{subject}_{run}_*.txt", ["1_a_full.txt", "1_b_partial.txt"]),
    ],
)
def test_files_that_differ_in_more_than_the_run_are_not_averaged(load, truth, pattern, names):
    for name in names:
        save(truth.matrices[:1], name)
    with pytest.raises(InputError, match=f"{names[0]} and {names[1]} are of one subject, and differ in"):
        load(connectomes=pattern)


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("{subject}/*/*.txt", ["1/ses-a/ses-a_task-rest_acq-mb.txt", "1/ses-b/ses-b_task-film_dir-AP_run-1.txt"]),
        ("{subject}/*/*.txt", ["1/ses-a/fc.txt", "1/ses-b/fc_run-1.txt"]),
        ("{subject}_{run}.txt", ["1_REST1_LR.txt", "1_REST2_RL.txt"]),
        ("{run}/{subject}_{run}.txt", ["day1/1_day1.txt", "day2/1_day2.txt"]),
    ],
)
def test_runs_are_named_as_bids_names_them_or_by_the_pattern(load, truth, pattern, names):
    for name, matrix in zip(names, truth.matrices, strict=False):
        save([matrix], name)
    cohort = load(connectomes=pattern)
    np.testing.assert_allclose(cohort.edges, [np.tanh(np.arctanh(truth.edges[:2]).mean(axis=0))], atol=1e-6)
    assert cohort.how_read[-1] == "Each subject had 2 files, which were averaged in Fisher z."


@pytest.mark.parametrize("form", ["r", "z", "counts", "triangle"])
def test_a_region_of_zeros_in_one_run_is_not_blended_with_the_others(load, truth, form):
    runs, scale = truth.matrices[:2] * (1 - np.eye(7)), 900 if form == "counts" else 1
    runs[0, 2] = runs[0, :, 2] = runs[:, 5] = runs[:, :, 5] = runs[0, 0, 1] = runs[0, 1, 0] = 0
    save({"z": np.arctanh(runs), "triangle": np.triu(runs)}.get(form, scale * runs), "1_run-{}.txt")
    expected = runs.mean(axis=0) if form == "counts" else np.tanh(np.arctanh(runs).mean(axis=0))
    expected[2] = expected[:, 2] = runs[1, 2]
    expected[5] = expected[:, 5] = np.nan
    cohort = load(connectomes="{subject}_*.txt", scale="fisher-z" if form == "z" else None)
    np.testing.assert_allclose(cohort.edges, [scale * expected[LOWER]], 1e-5)


@pytest.mark.parametrize("keep", [np.triu, np.tril])
def test_a_triangle_stands_for_the_other_only_if_it_does_in_every_file(load, truth, keep):
    save([*keep(truth.matrices[:4]), np.zeros((7, 7))])
    np.testing.assert_allclose(load(connectomes="{subject}.txt").edges[:4], truth.edges[:4], atol=1e-6)
    for odd in truth.matrices[0], keep(truth.matrices[0]).T:
        save([odd])
        with pytest.raises(InputError, match=r"^0\.txt: a triangle holds values"):
            load(connectomes="{subject}.txt")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda matrix: matrix[:, 1:],
        lambda matrix: matrix + np.tri(7),
        lambda matrix: matrix[0],
        lambda matrix: matrix[LOWER],
        lambda matrix: [],
    ],
)
def test_one_fault_in_every_file_is_one_short_message(load, simulate, spoil):
    save(map(spoil, simulate(80).matrices))
    with pytest.raises(InputError) as error:
        load(connectomes="{subject}.txt")
    assert len(error.value.faults) == 1
    assert len(str(error.value)) < 250


@pytest.mark.parametrize("key", ["connectomes", "timeseries"])
def test_a_name_too_many_is_the_fault_of_the_names(load, truth, key):
    save(truth.matrices if key == "connectomes" else truth.series)
    Path("names").write_text("\n".join(["Background", *truth.names]))
    with pytest.raises(InputError, match=r'^regions: it names 8 regions, starting with "Background", but .*7[^\n]*$'):
        load(**{key: "{subject}.txt"}, regions="names")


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


@pytest.mark.parametrize("labelled", [True, False])
def test_empty_rows_are_told_from_a_region_without_signal(load, truth, labelled):
    matrix = truth.matrices[0]
    matrix[2] = matrix[:, 2] = np.nan
    text = pd.DataFrame(matrix, truth.names, truth.names).to_csv(index=labelled, header=labelled)
    Path("1.csv").write_text(text + ("," * (6 + labelled) + "\n") * 2)
    np.testing.assert_allclose(load(connectomes="{subject}.csv").edges, [matrix[LOWER]], atol=1e-6)
