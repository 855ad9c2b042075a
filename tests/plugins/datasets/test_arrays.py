from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import InputError, Request
from harness_plugins.datasets.arrays import Arrays

LOWER, UPPER = np.tril_indices(7, -1), np.triu_indices(7, 1)


def people(count=12):
    return pd.DataFrame({"age": np.arange(count)}, [f"s{row:02}" for row in range(count)])


def arrays(connectomes, phenotypes=None, *columns, with_series=False, **options):
    dataset = Arrays(connectomes=connectomes, phenotypes=people() if phenotypes is None else phenotypes, **options)
    return dataset.load(Request(columns, Path("cache"), cores=2, timeseries=with_series))


def damaged(values, position, value):
    values = np.array(values)
    values[position] = value
    return values


def outcome(read):
    """The edges, or the option at fault with the last sentence of advice."""
    try:
        cohort = read()
    except InputError as error:
        return [(fault.key.replace("connectomes", ""), fault.message.split(". ")[-1]) for fault in error.faults]
    return cohort.edges.tobytes(), cohort.dropped, cohort.measure, [one.tobytes() for one in cohort.timeseries or ()]


@pytest.fixture
def truth(simulate):
    return simulate(time=30)


@pytest.mark.parametrize("as_list", [False, True])
@pytest.mark.parametrize(
    ("make", "options", "refused"),
    [
        (lambda t: t.matrices, {}, False),
        (lambda t: np.triu(t.matrices).astype(np.float32), {"scale": "fisher-z"}, False),
        (lambda t: (100 * t.matrices).astype(np.int8), {"regions": 7}, False),
        (lambda t: t.matrices.reshape(12, -1), {}, False),
        (lambda t: t.matrices[:, *UPPER], {"edge_order": "triu"}, False),
        (lambda t: t.matrices[:, *np.tril_indices(7)].astype(np.float32), {"edge_order": "tril"}, False),
        (lambda t: t.edges, {}, True),
        (lambda t: t.edges[:, 1:], {"edge_order": "tril"}, True),
        (lambda t: t.matrices, {"regions": 8}, True),
        (lambda t: damaged(t.matrices, (0, 1, 2), 3), {}, True),
    ],
)
def test_connectomes_give_what_files_give(load, truth, make, options, refused, as_list):
    values = make(truth)
    np.save("stack.npy", values)
    Path("list.txt").write_text("\n".join(people().index))
    for name, one in zip(people().index, values, strict=True):
        np.save(f"sub-{name}.npy", one)
    source = {"connectomes": "sub-{subject}.npy"} if as_list else {"connectomes": "stack.npy", "subjects": "list.txt"}
    found = outcome(lambda: arrays(list(values) if as_list else values, **options))
    assert not Path("cache").exists()
    assert isinstance(found, list) == refused
    expected = outcome(lambda: load(**source, **options))
    assert found == expected or [(key, text.replace("arrays", "files")) for key, text in found] == expected


@pytest.mark.parametrize(
    ("make", "options", "refused"),
    [
        (lambda t: t.series, {"time_axis": "rows", "measure": "partial"}, False),
        (lambda t: np.float32(t.series).mT, {"regions": 7}, False),
        (lambda t: [one[: 19 + row] for row, one in enumerate(t.series)], {"regions": 7, "volumes": 22}, False),
        (lambda t: damaged(t.series, (0, 3), np.nan), {"time_axis": "rows"}, False),
        (lambda t: np.array(t.series)[:, :7], {"time_axis": "columns"}, False),
        (lambda t: t.series, {}, True),
        (lambda t: t.series, {"time_axis": "rows", "scale": "fisher-z"}, True),
        (lambda t: [*t.series[:11], t.series[11].T], {"time_axis": "rows"}, True),
        (lambda t: damaged(t.series, (4, 3, 2), np.inf), {"time_axis": "rows"}, True),
    ],
)
def test_time_series_give_what_files_give(load, truth, make, options, refused):
    values = make(truth)
    for name, one in zip(people().index, values, strict=True):
        np.save(f"{name}.npy", one)
    found = outcome(lambda: arrays(values, with_series=True, **options))
    assert not Path("cache").exists()
    assert isinstance(found, list) == refused
    assert found == outcome(lambda: load(timeseries="{subject}.npy", with_series=True, **options))


def test_float32_arrays_are_neither_copied_nor_changed(truth):
    edges, series = np.float32(truth.edges), np.float32(truth.series)
    pairs = [
        (arrays(edges, edge_order="tril").edges, edges),
        (arrays(series, time_axis="rows", volumes=20, with_series=True).timeseries[3], series),
    ]
    if not pd.__version__.startswith("2."):  # There a table's values are copied.
        pairs.append((arrays(pd.DataFrame(edges, copy=False)).edges, edges))
    for found, given_array in pairs:
        assert np.shares_memory(found, given_array)
        assert (found.flags.writeable, given_array.flags.writeable) == (False, True)
    np.testing.assert_array_equal(series, np.float32(truth.series))


def test_labels_of_data_frames_tell_the_time_axis_and_the_order_of_regions(truth):
    frames = [pd.DataFrame(one, columns=truth.names) for one in truth.series]
    cohort = arrays([frames[0].iloc[:, ::-1], *frames[1:]], regions=truth.names)
    np.testing.assert_allclose(cohort.edges, truth.edges, atol=1e-6)
    assert cohort.regions == tuple(truth.names)


def test_masked_values_are_missing(truth):
    edges = arrays(np.ma.masked_greater(truth.edges, 0.6), edge_order="tril").edges
    np.testing.assert_array_equal(np.isnan(edges), truth.edges > 0.6)


@given(st.permutations(range(6)), st.permutations(range(6)), st.sampled_from([0, 1, "s"]))
def test_a_frame_of_features_in_another_order_is_never_misjoined(one, other, first):
    table = pd.DataFrame({"age": np.arange(6.0)}, [f"s{n}" if first == "s" else first + n for n in range(6)])
    features, phenotypes = table.iloc[one].rename(columns={"age": 0}), table.iloc[other]
    if first == 0 and one != other and list(range(6)) in (one, other):
        with pytest.raises(InputError, match="by position or by index"):
            arrays(features, phenotypes)
    else:
        cohort = arrays(features, phenotypes, "age")
        assert cohort.edges[:, 0].tolist() == cohort.phenotypes.age[cohort.subjects].tolist()
        assert cohort.features == ("0",)


def test_columns_of_any_type_become_numbers_or_text():
    columns = {
        "site": pd.Categorical(["b", None, "a"]),
        "patient": [True, False, True],
        "known": pd.array([True, None, False]),
        "count": pd.array([1, None, 3]),
        "name": pd.array(["x", None, " "], "string"),
        "family": [2**60, 2**60 + 1, 1],
        7: np.float32([0.2, np.nan, 1]),
    }
    table = pd.DataFrame(columns, [10.0, 30.0, 20.0])
    cohort = arrays(table[["count", "known"]].reset_index(drop=True), table, *map(str, columns), "absent")
    assert cohort.subjects == ["10", "30", "20"]
    np.testing.assert_array_equal(cohort.edges, [[1, 1], [np.nan, np.nan], [3, 0]])
    assert cohort.phenotypes.astype(object).fillna("-").to_dict("list") == {
        "site": ["b", "-", "a"],
        "patient": ["True", "False", "True"],
        "known": ["True", "-", "False"],
        "count": [1, "-", 3],
        "name": ["x", "-", "-"],
        "family": [str(2**60), str(2**60 + 1), 1],
        "7": [0.2, "-", 1],
    }


@pytest.mark.parametrize(
    ("make", "fault"),
    [
        (lambda t: (t.matrices[:5], people()), "^connectomes: it has 5 rows, and the phenotypes have 12"),
        (lambda t: (t.matrices.T, people()), "numpy.moveaxis"),
        (lambda t: (t.matrices, people().rename({"s01": "s00"})), '^phenotypes: .*"s00" more than once'),
        (lambda t: (t.matrices, people().rename({"s01": None})), "^phenotypes: .*blank at position 1"),
        (lambda t: (t.matrices, people().set_index("age", append=True)), "^phenotypes: .*several levels"),
        (lambda t: (t.matrices, people()[["age", "age"]]), '^phenotypes: .*more than one column called "age"'),
        (lambda t: (t.matrices, people().age), "^phenotypes: it is a Series"),
        (lambda t: (t.matrices[:0], people(0)), "^phenotypes: it has no rows"),
        (lambda t: ("fc.npy", people()), "^connectomes: it is a str"),
        (lambda t: (t.matrices[None], people()), r"^connectomes: it has shape \(1, 12, 7, 7\)"),
        (lambda t: (t.matrices.astype(complex), people()), "^connectomes: .*complex128"),
        (lambda t: ([*t.matrices[:11], None], people()), "^connectomes: subject s11: .*object"),
        (lambda t: ([*t.matrices[:11], [[1, 2], [3]]], people()), "^connectomes: subject s11: .*no array"),
        (lambda t: ([*t.matrices[:11], t.series[0]], people()), "^connectomes: subject s11: .*not a square"),
        (lambda t: (people().assign(site="a"), people()), '^connectomes: .*"site" holds text'),
        (lambda t: (people().rename({"s01": "x"}), people()), '^connectomes: its index has "x"'),
    ],
)
def test_faults_are_clear(truth, make, fault):
    with pytest.raises(InputError, match=fault):
        arrays(*make(truth), "age")


def test_a_view_inherits_the_options_of_its_kind(truth):
    shared = {"edge_order": "tril", "scale": "fisher-z", "time_axis": "rows", "measure": "partial", "volumes": 20}
    own = {"connectomes": truth.edges, "phenotypes": people(), "regions": 7, **shared}
    with pytest.raises(InputError, match=r"^measure: .*edge vectors"):
        arrays(**own)
    for other, keys in [
        (truth.edges, {"edge_order", "scale"}),
        (truth.matrices, {"scale"}),
        (truth.series, {"time_axis", "measure", "volumes"}),
        (people(), set()),
    ]:
        options = Arrays.options_of_view(own, {"connectomes": other})
        assert options.keys() == {"connectomes", "phenotypes", *keys}
        assert len(arrays(**options).edges) == 12
    with pytest.raises(InputError, match="not symmetric"):
        arrays(**Arrays.options_of_view(own, {"connectomes": np.array(truth.series)[:, :7]}))
