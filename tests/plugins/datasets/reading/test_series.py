"""Time series give the right edges or a refusal, however they lie and whatever their labels."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError

PATTERN = "{subject}.csv"
REGION_LABELS = {
    "none": lambda count: None,
    "names": lambda count: [f"Area_{chr(65 + region)}" for region in range(count)],
    "index": lambda count: list(range(count)),
    "made up by R": lambda count: [f"V{region + 1}" for region in range(count)],
    "numbered": lambda count: [f"ROI_{region + 1}" for region in range(count)],
}
VOLUME_LABELS = {
    "none": lambda count: None,
    "index": lambda count: list(range(count)),
    "numbered": lambda count: [f"t{volume}" for volume in range(count)],
    "numbered with gaps": lambda count: [f"vol_{volume * 4 // 3:03}" for volume in range(count)],
    "seconds": lambda count: [f"{0.72 * volume:.2f}s" for volume in range(count)],
    "conditions": lambda count: [("rest", "task", "cue")[volume % 3] for volume in range(count)],
}
CLOCKS = {
    "count": lambda count: np.arange(count),
    "seconds": lambda count: 0.72 * np.arange(1, count + 1),
    "count with gaps": lambda count: np.arange(count) * 4 // 3,
}


def save(arrays):
    for subject, values in enumerate(arrays):
        np.savetxt(PATTERN.format(subject=subject), values, delimiter=",")


def test_a_region_without_signal_gives_missing_edges(load, truth):
    expected = truth.matrices[:3]
    expected[:, 2] = expected[:, :, 2] = np.nan
    for series, silence in zip(truth.series, (0, 0.1, np.nan), strict=False):
        series[:, 2] = silence
    save(truth.series[:3])
    edges = load(timeseries=PATTERN, time_axis="rows").edges
    np.testing.assert_allclose(edges, expected[:, *np.tril_indices(7, -1)], atol=1e-6)


def test_censored_volumes_are_left_out(load, truth):
    save(np.insert(series, [3, 9], np.nan, axis=0) for series in truth.series[:5])
    cohort = load(timeseries=PATTERN, time_axis="rows")
    np.testing.assert_allclose(cohort.edges, truth.edges[:5], atol=1e-6)
    assert "over 30 to 34 volumes, after censoring" in cohort.how_read[1]


def test_lengths_that_vary_do_not_tell_the_time_axis(load, simulate):
    save(series[:, number % 3 :] for number, series in enumerate(simulate(9, 30, time=20).series))
    with pytest.raises(InputError, match=r"^time_axis: "):
        load(timeseries=PATTERN)
    for options in {"time_axis": "rows"}, {"regions": 30}:
        with pytest.raises(InputError, match=r"1\.csv: it has 29 regions"):
            load(timeseries=PATTERN, **options)


@pytest.mark.parametrize("square", [0, 3])
def test_a_square_series_lies_as_the_others_do(load, truth, square):
    truth.series[square] = truth.series[square][:7]
    save(series.T for series in truth.series[:5])
    np.testing.assert_allclose(load(timeseries=PATTERN, regions=7).edges, truth.edges[:5], atol=1e-6)


@pytest.mark.parametrize("options", [{"regions": 7}, {"time_axis": "rows"}])
def test_one_series_that_lies_the_other_way_round_is_refused(load, truth, options):
    save(series.T if row == 2 else series for row, series in enumerate(truth.series[:6]))
    with pytest.raises(InputError, match=r"^2\.csv: .* along the same axis"):
        load(timeseries=PATTERN, **options)


def test_a_time_axis_that_contradicts_the_names_is_refused(load, truth):
    pd.DataFrame(truth.series[0], columns=truth.names).to_csv("1.csv", index=False)
    with pytest.raises(InputError, match=r'time_axis: .* Write "rows"'):
        load(timeseries=PATTERN, time_axis="columns")


def test_cpacs_header_tells_the_time_axis_although_it_only_counts(load, truth):
    np.savetxt("1.1D", truth.series[0], delimiter="\t", header="\t#".join("1234567"), comments="#")
    np.testing.assert_allclose(load(timeseries="{subject}.1D").edges, truth.edges[:1], atol=1e-6)


def test_afnis_file_and_sub_brick_are_no_regions(load, truth):
    table = pd.DataFrame(truth.series[0], columns=[f"Mean_{region}  " for region in range(1, 8)])
    table.insert(0, "Sub-brick", [f"{volume}[?]" for volume in table.index])
    table.insert(0, "File", "rest.nii")
    table.to_csv("1.1D", sep="\t", index=False)
    np.testing.assert_allclose(load(timeseries="{subject}.1D").edges, truth.edges[:1], atol=1e-6)


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("place", [0, 3, 7])
@pytest.mark.parametrize("name", ["time", "t", None])
def test_a_column_of_counts_or_times_is_no_region(load, truth, clock, place, name):
    table = pd.DataFrame(truth.series[0], columns=truth.names)
    table.insert(place, name, CLOCKS[clock](len(table)))
    table.to_csv("1.csv", index=False) if name else np.save("1.npy", table.to_numpy())
    cohort = load(timeseries="{subject}.*", time_axis=None if name else "rows")
    np.testing.assert_allclose(cohort.edges, truth.edges[:1], atol=1e-6)


def test_a_column_that_numbers_the_regions_is_no_volume(load, truth):
    np.save("1.npy", np.column_stack([2001 + np.arange(7) ** 2, truth.series[0].T]))
    np.testing.assert_allclose(load(timeseries="{subject}.npy", regions=7).edges, truth.edges[:1], atol=1e-6)


def test_a_series_that_may_be_a_clock_is_settled_by_regions(load, truth):
    np.save("1.npy", series := np.column_stack([truth.series[0], np.sqrt(np.arange(30))]))
    options = {"timeseries": "{subject}.npy", "time_axis": "rows"}
    with pytest.raises(InputError, match=r"regions: .* Write 7 to leave it out, or 8"):
        load(**options)
    for regions in 7, 8:
        expected = np.corrcoef(series.T)[np.tril_indices(regions, -1)]
        np.testing.assert_allclose(load(**options, regions=regions).edges, [expected], atol=1e-6)


@pytest.mark.parametrize("keep", [np.asarray, np.triu])
def test_matrices_are_not_correlated_again(load, truth, keep):
    save(keep(truth.matrices))
    with pytest.raises(InputError, match="Write `connectomes` in place of `timeseries`"):
        load(timeseries=PATTERN, regions=7)


@pytest.mark.parametrize("weights", [[], ["count"], ["count", "length"]])
@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("options", [{"connectomes": PATTERN}, {"timeseries": PATTERN, "time_axis": "rows"}])
def test_an_edge_list_is_named_and_never_read_as_a_time_series(load, weights, header, options):
    first, second = np.triu_indices(8, 1)
    table = pd.DataFrame({"a": first, "b": second, "count": 7 * second % 11, "length": np.sqrt(first + second)})
    table[["a", "b", *weights]].to_csv("1.csv", index=False, header=header)
    with pytest.raises(InputError, match="it is an edge list") as error:
        load(**options)
    assert "timeseries" not in str(error.value)


@settings(max_examples=200)
@given(
    regions=st.integers(3, 9),
    lengths=st.lists(st.integers(6, 12), min_size=1, max_size=3),
    time_axis=st.sampled_from(["rows", "columns"]),
    region_labels=st.sampled_from(list(REGION_LABELS)),
    volume_labels=st.sampled_from(list(VOLUME_LABELS)),
    clock=st.sampled_from([None, *CLOCKS]),
    german=st.booleans(),
    given_keys=st.sets(st.sampled_from(["time_axis", "regions"])),
)
def test_any_cohort_is_read_rightly_or_refused_with_a_key_that_settles_it(
    load, regions, lengths, time_axis, region_labels, volume_labels, clock, german, given_keys
):
    random, expected = np.random.default_rng(sum(lengths)), []
    for path in Path().glob("*.csv"):
        path.unlink()
    for subject, length in enumerate(lengths):
        series = random.normal(size=(length, regions))
        expected.append(np.corrcoef(series.T)[np.tril_indices(regions, -1)])
        labels = [VOLUME_LABELS[volume_labels](length), REGION_LABELS[region_labels](regions)]
        table = pd.DataFrame(series, *labels)
        if clock and time_axis == "rows" and not labels[0]:
            table.insert(0, "time", CLOCKS[clock](length))
        table, (index, header) = (table, labels) if time_axis == "rows" else (table.T, labels[::-1])
        locale = {"sep": ";", "decimal": ","} if german else {}
        table.to_csv(PATTERN.format(subject=subject), index=bool(index), header=bool(header), **locale)
    true = {"time_axis": time_axis, "regions": regions}
    options = {key: true[key] for key in given_keys}
    while True:
        try:
            edges = load(timeseries=PATTERN, **options).edges
            break
        except InputError as error:
            [fault] = error.faults
            assert fault.key in true.keys() - options.keys(), fault
            options[fault.key] = true[fault.key]
    np.testing.assert_allclose(edges, expected, atol=1e-6)
