import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

from harness import InputError
from harness_plugins.datasets.reading import series_store


@pytest.fixture
def read(load, truth):
    """Returns the cohort, and whether any file was parsed."""
    for row, series in enumerate(truth.series[:3]):
        np.save(f"sub-{row}_run-1.npy", series)

    def read(**options):
        reports = []
        options = {"timeseries": "sub-{subject}_run-*.npy", "time_axis": "rows", "with_series": True} | options
        return load(progress=lambda *report: reports.append(report), **options), bool(reports)

    return read


def assert_series(cohort, expected):
    for found, series in zip(cohort.timeseries, expected, strict=True):
        np.testing.assert_array_equal(found, series.astype(np.float32), strict=True)
        assert not found.flags.writeable


def test_a_single_run_is_as_in_its_file_and_is_parsed_once(read, truth):
    for parsed in True, False:
        cohort, was_parsed = read(volumes=31)
        assert was_parsed == parsed
        assert_series(cohort, [series[:31] for series in truth.series[1:3]])
        assert all(isinstance(series, np.memmap) for series in cohort.timeseries)


def test_series_take_no_disk_until_they_are_asked_for_and_then_stay(read, truth):
    assert read(with_series=False)[0].timeseries is None
    assert {path.suffix for path in Path("cache").iterdir()} == {".npy", ".json"}
    assert_series(read()[0], truth.series[:3])
    cohort, parsed = read(with_series=False)
    assert (cohort.timeseries, parsed, read()[1]) == (None, False, False)


def test_several_runs_are_standardised_and_joined(read, truth):
    first, second, gaps = truth.series[0].copy(), 50 + 9 * truth.series[5], truth.series[1].copy()
    first[:, 2], first[:, 3], second[4, 3], gaps[7, 0] = 5, 5, np.nan, np.nan
    for name, series in ("0_run-1", first), ("0_run-2", second), ("1_run-1", gaps):
        np.save(f"sub-{name}.npy", series)
    cohort, _ = read()
    expected = np.vstack([zscore(truth.series[0]), zscore(second)])
    expected[:30, 2], expected[:, 3], gaps[:, 0] = 0, np.nan, np.nan
    np.testing.assert_allclose(cohort.timeseries[0], expected, atol=1e-6)
    np.testing.assert_allclose(cohort.timeseries[1], gaps, atol=1e-6)
    assert "standardised" in cohort.how_read[-1]
    assert "standardised" not in " ".join(read(with_series=False)[0].how_read)


@pytest.mark.parametrize("writable", [True, False])
@pytest.mark.parametrize("named", [True, False])
def test_regions_are_in_the_cohorts_order(load, truth, writable, named):
    for row, order in enumerate([[3, 0, 1, 6, 5, 2, 4], list(range(7)), list(range(7))]):
        pd.DataFrame(truth.series[row], columns=truth.names).iloc[:, order].to_csv(f"{row}.csv", index=False)
    Path("names.txt").write_text("\n".join(truth.names[::-1]))
    if not writable:
        Path("cache").write_text("in the way")
    cohort = load(timeseries="{subject}.csv", regions="names.txt" if named else None, with_series=True)
    assert_series(cohort, [series[:, :: -1 if named else 1] for series in truth.series[:3]])
    expected = [np.corrcoef(series.T)[np.tril_indices(7, -1)] for series in cohort.timeseries]
    np.testing.assert_allclose(cohort.edges, expected, atol=1e-6)


def test_a_disk_that_fills_up_costs_only_time(read, truth, monkeypatch):
    def append(self, series):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(series_store.SeriesFile, "append", append)
    for _ in range(2):
        assert_series(read()[0], truth.series[:3])
    assert not list(Path("cache").glob("*.series"))


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-28], lambda b: b[:9] + b"00" + b[11:]])
def test_damaged_series_are_made_again(read, truth, damage):
    read()
    [entry] = Path("cache").glob("*.series")
    entry.write_bytes(damage(entry.read_bytes()))
    assert_series(read()[0], truth.series[:3])


def test_no_series_outlasts_its_file_or_a_fault(read, truth):
    read()
    Path("sub-2_run-1.npy").unlink()
    read(with_series=False)
    assert not list(Path("cache").glob("*.series"))
    np.save("sub-1_run-1.npy", truth.series[6])
    assert_series(read()[0], [truth.series[0], truth.series[6]])
    np.save("sub-1_run-1.npy", truth.series[6] * 1e40)
    with pytest.raises(InputError, match="too large for float32"):
        read()
    assert not list(Path("cache").iterdir())


def test_matrices_have_no_series(load, truth):
    np.save("1.npy", truth.matrices[0])
    assert load(connectomes="{subject}.npy", with_series=True).timeseries is None


def test_series_are_not_all_held_in_memory(load):
    series = np.random.default_rng(0).normal(size=(20_000, 10)).astype(np.float32)
    for subject in range(80):
        np.save(f"{subject}.npy", series)
    tracemalloc.start()
    cohort = load(timeseries="{subject}.npy", time_axis="rows", with_series=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < sum(one.nbytes for one in cohort.timeseries) / 2
