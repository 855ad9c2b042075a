from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError
from harness_plugins.datasets.reading.measures import estimate_edges

SERIES = {"timeseries": "sub-{subject}_run-*.npy", "time_axis": "rows"}


def save(**runs_by_subject):
    for subject, runs in runs_by_subject.items():
        for number, run in enumerate(runs, 1):
            np.save(f"sub-{subject}_run-{number}.npy", run)


def correlations(series):
    return np.corrcoef(series.T)[np.tril_indices(series.shape[1], -1)]


@given(st.integers(3, 120), st.integers(2, 90), st.floats(0, 3), st.integers(0, 2**32))
def test_partial_correlation_is_nilearns_in_any_units(partial_edges, volumes, regions, shared, seed):
    random = np.random.default_rng(seed)
    series = random.normal(size=(volumes, regions)) + shared * random.normal(size=(volumes, 1))
    in_units = series * 10.0 ** random.integers(-2, 4, regions) + 1000
    np.testing.assert_allclose(estimate_edges(in_units, "partial"), partial_edges([series])[0], atol=1e-6)


@pytest.mark.parametrize("measure", ["correlation", "partial"])
def test_regions_without_signal_are_missing_and_change_no_other_edge(truth, measure):
    series = truth.series[0].copy()
    series[:, 1], series[3, 4] = 0.1, np.nan
    edges = estimate_edges(series, measure)
    lost = np.isin(np.tril_indices(7, -1), (1, 4)).any(axis=0)
    np.testing.assert_array_equal(np.isnan(edges), lost)
    np.testing.assert_allclose(edges[~lost], estimate_edges(np.delete(series, (1, 4), axis=1), measure), atol=1e-12)
    assert np.isnan(estimate_edges(np.ones((9, 3)), measure)).all()


def test_regions_with_one_series_have_finite_partial_correlations():
    edges = estimate_edges(np.outer([1, -1, 1, -1], np.ones(3)), "partial")
    np.testing.assert_allclose(edges, 0.5, atol=1e-4)


def test_partial_correlations_of_runs_are_averaged_and_never_served_for_another_measure(load, truth, partial_edges):
    save(a=truth.series[:2], b=truth.series[2:3])
    assert load(**SERIES).measure == "correlation"
    cohort, expected = load(**SERIES, measure="partial"), partial_edges(truth.series[:3])
    np.testing.assert_allclose(cohort.edges, [np.tanh(np.arctanh(expected[:2]).mean(axis=0)), expected[2]], atol=1e-6)
    assert cohort.measure == load(**SERIES, measure="partial").measure == "partial"
    assert "partial correlations (with Ledoit-Wolf shrinkage) over 30 to 32 volumes" in " ".join(cohort.how_read)


def test_volumes_are_counted_after_censoring_and_short_runs_and_subjects_are_left_out(load, truth):
    long, censored = truth.series[0], truth.series[1].copy()
    censored[[0, 5]] = np.nan
    save(a=[long[:19], long], b=[censored[:21]], c=[censored], d=[long[:2]])
    Path("people.csv").write_text("id,age\nsub-a,1\nsub-b,2\nsub-c,3\nsub-e,4\n")
    for _ in range(2):
        cohort = load("age", **SERIES, volumes=20, phenotypes="people.csv", id="id")
        assert (cohort.subjects, cohort.dropped) == (["a", "c"], {"too few volumes": 2})
        expected = [correlations(long[:20]), correlations(np.delete(censored, [0, 5], axis=0)[:20])]
        np.testing.assert_allclose(cohort.edges, expected, atol=1e-6)
        assert list(cohort.phenotypes.index) == ["sub-a", "sub-c", "sub-e"]
        assert cohort.how_read[1:4] == (
            "Each time series gave Pearson correlations over its first 20 volumes, after censoring.",
            "We dropped 2 subjects with no run of 20 volumes or more.",
            "We left out 1 shorter run of the other subjects.",
        )
    with pytest.raises(InputError, match=r"^volumes: .* The longest has 30\."):
        load(**SERIES, volumes=31)


def test_a_measure_or_volumes_for_matrices_is_refused(load, truth):
    save(a=truth.matrices[:1])
    with pytest.raises(InputError, match=r"^measure: .*Remove it, or .*`timeseries`\.\nvolumes: "):
        load(connectomes=SERIES["timeseries"], measure="correlation", volumes=10)
