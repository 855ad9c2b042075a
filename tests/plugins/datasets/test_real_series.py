"""Published time series load as they lie, and give numpy's correlations."""

import os
from pathlib import Path

import numpy as np
import pytest

from harness import InputError, match_subjects, subject_key
from harness_plugins.datasets.abide import Abide


def folder(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"set {variable} to {what}")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="module")
def abide():
    return folder("HARNESS_ABIDE_SERIES", "an ABIDE_pcp folder with a folder of time series for each subject")


@pytest.fixture(scope="module")
def cni():
    return folder("HARNESS_CNI", "a copy of the CNI 2019 training release")


@np.errstate(invalid="ignore", divide="ignore")
def correlations(regions_by_time):
    return np.corrcoef(regions_by_time)[np.tril_indices(len(regions_by_time), -1)]


def test_abide_in_a_folder_for_each_subject(load, abide):
    expected = {path.parent.name: correlations(np.loadtxt(path).T) for path in abide.rglob("*_rois_ho.1D")}
    for options in {"plugin": Abide, "root": abide}, {"timeseries": f"{abide}/*/*/{{subject}}/*_rois_ho.1D"}:
        cohort = load(**options)
        assert len(cohort.subjects) == len(expected) == 871
        np.testing.assert_allclose(cohort.edges, [expected[subject_key(name)] for name in cohort.subjects], atol=1e-6)


@pytest.mark.parametrize("atlas", ["aal", "ho", "cc200"])
def test_cni_with_its_table_for_each_subject(load, cni, atlas):
    pattern = f"{cni}/Training/{{subject}}/timeseries_{atlas}.csv"
    options = {"timeseries": pattern, "phenotypes": cni / "Training/*/phenotypic.csv", "id": "Subj"}
    with pytest.raises(InputError, match=r"^time_axis: "):
        load(**options)
    cohort = load("Age", "DX", **options, time_axis="columns")
    expected = [correlations(np.loadtxt(pattern.format(subject=name), delimiter=",")) for name in cohort.subjects]
    np.testing.assert_allclose(cohort.edges, expected, atol=1e-6)
    assert (match_subjects(cohort.subjects, list(cohort.phenotypes.index)) >= 0).sum() == 200
    assert cohort.phenotypes.notna().all(axis=None)
    named = load(**options, regions=f"{cni}/SupportingInfo/labels_{atlas}.csv")
    np.testing.assert_allclose(named.edges, expected, atol=1e-6)


def test_cnis_partial_correlations_are_nilearns(load, cni, partial_edges):
    pattern = f"{cni}/Training/{{subject}}/timeseries_aal.csv"
    cohort = load(timeseries=pattern, time_axis="columns", measure="partial", volumes=150, with_series=True)
    series = [np.loadtxt(pattern.format(subject=name), delimiter=",").T[:150] for name in cohort.subjects]
    assert 0 < cohort.dropped["too few volumes"] == 200 - len(series)
    np.testing.assert_allclose(cohort.edges, partial_edges(series), atol=1e-6)
    np.testing.assert_array_equal(cohort.timeseries, np.float32(series))


def test_abides_partial_correlations_pass_over_its_empty_regions(load, abide, partial_edges):
    cohort = load(plugin=Abide, root=abide, measure="partial", with_series=True)
    rows = np.flatnonzero(np.isnan(cohort.edges).any(axis=1))
    assert len(rows) > 10
    for row in rows:
        series, edges = cohort.timeseries[row].astype(float), cohort.edges[row]
        expected = partial_edges([series[:, np.ptp(series, axis=0) > 0]])[0]
        np.testing.assert_allclose(edges[~np.isnan(edges)], expected, atol=1e-4)
