import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from harness import InputError, read_grids

VALUES = np.random.default_rng(0).normal(size=(12, 4)).round(5)
NAMES = ("Left A", "Right A", "Gyrus, anterior", "B")
FRAME = pd.DataFrame(VALUES, columns=NAMES)


def saved(values=VALUES, **options):
    np.savetxt(stream := io.StringIO(), values, **options)
    return stream.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "grid.txt").write_text(content, "utf-8", newline="")
        return read_grids([tmp_path / "grid.txt"])[0]

    return read


SPELLINGS = {
    "numpy": (saved(), ()),
    "MATLAB ascii": (saved(fmt="%16.7e", delimiter=""), ()),
    "commas and spaces": (saved(fmt="%.5f", delimiter=", "), ()),
    "padded tabs": (saved(fmt="%10.5f", delimiter="\t"), ()),
    "trailing tabs": (saved(delimiter="\t", newline="\t\n"), ()),
    "decimal commas": (saved(fmt="%.5f", delimiter=";").replace(".", ","), ()),
    "decimal commas and spaces": (saved(fmt="%.5f").replace(".", ","), ()),
    "BOM and CRLF": ("\ufeff" + saved(newline="\r\n"), ()),
    "no final newline": (saved().strip(), ()),
    "comments": (saved(header="made by a script\nversion 2", footer="12 rows, done"), ()),
    "title": ("Subject 12\n\n" + saved(delimiter=","), ()),
    "padded title": ("Subject 12,,,\n" + saved(delimiter=","), ()),
    "units": (FRAME.to_csv(index=False).replace("\n", "\nz,z,z,z\n", 1), NAMES),
    "C-PAC": ("#10\t#11\t#12\t#13\n" + saved(delimiter="\t"), ("10", "11", "12", "13")),
    "numpy header": (saved(header="a b c d"), ("a", "b", "c", "d")),
    "region numbers": ("2\t7\t5\t41\n" + saved(delimiter="\t"), ("2", "7", "5", "41")),
    "pandas default": (pd.DataFrame(VALUES).to_csv(), ("0", "1", "2", "3")),
    "names": (FRAME.to_csv(index=False), NAMES),
    "names and a clock": (FRAME.set_axis(np.arange(12) * 0.72).to_csv(index_label="time"), NAMES),
    "names and labels": (FRAME.rename(index="row {}".format).to_csv(sep="\t", index_label="Node"), NAMES),
    "German Excel": (FRAME.to_csv(sep=";", decimal=",", index=False), NAMES),
    "a code fence": ("```\n" + saved(delimiter=",") + "```\n", ()),
    "a column of notes": (FRAME.assign(note="checked").to_csv(index=False), NAMES),
    "a padded title above labels": ("Scan,,,,\n,,,,\n" + FRAME.rename(index="row {}".format).to_csv(), NAMES),
    "R": (FRAME.set_axis(range(1, 13)).to_csv(sep=" ", quoting=1).removeprefix('"" '), NAMES),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_numbers(read, spelling):
    content, columns = SPELLINGS[spelling]
    grid = read(content)
    np.testing.assert_array_equal(grid.values, VALUES)
    assert grid.columns == columns


@pytest.mark.parametrize("blank", ["", "n/a", "nan", "NA", "#N/A"])
@pytest.mark.parametrize("region", [0, 3])
@pytest.mark.parametrize("labelled", [True, False])
def test_a_region_without_signal_keeps_its_place(read, blank, region, labelled):
    matrix = np.corrcoef(VALUES.T)
    matrix[region] = matrix[:, region] = np.nan
    content = pd.DataFrame(matrix, NAMES, NAMES).to_csv(sep="\t", na_rep=blank, header=labelled, index=labelled)
    np.testing.assert_array_equal(read(content).values, matrix)


@pytest.mark.parametrize("values", [VALUES * 1e-12, np.column_stack([1 + VALUES[:, 0] * 1e-15, VALUES])])
def test_a_first_column_that_barely_varies_is_no_clock(read, values):
    values = values[np.argsort(values[:, 0])]
    np.testing.assert_array_equal(read(saved(values)).values, values)


def test_a_single_column_may_have_a_title_above_its_heading(read):
    assert read("Head motion by volume\n\nfd\n0.1\n0.25\n").values.tolist() == [[0.1], [0.25]]


def test_files_read_together_equal_files_read_alone(tmp_path):
    paths = [tmp_path / f"{number}.txt" for number in range(len(SPELLINGS))]
    for path, (content, _) in zip(paths, SPELLINGS.values(), strict=True):
        path.write_text(content, "utf-8", newline="")
    for grid in read_grids(paths):
        np.testing.assert_array_equal(grid.values, VALUES)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n\t\n", "is empty"),
        ("a,b,c\n", "no rows of numbers"),
        ("1.5,2.5,3.5\n1.5,2.5,3.5\n1.5,2.5", "row 3 of its numbers has 2 values where others have 3"),
        ("1.5,2.5,3.5\n1.5,oops,3.5\n", '"oops" in row 2, column 2'),
        ("#DIV/0!,2.5,3.5\n1.5,2.5,3.5\n1.5,2.5,3.5\n", '"#DIV/0!" in row 1, column 1'),
        ("motion\n#DIV/0!\n0.2\n0.3\n", '"#DIV/0!" in row 1'),
        ("about 0.1\n0.2\n0.3\n", "row 1"),
        ("0,1,2\n1,0,1\n2,1,0\n", "may number the columns or be part of the matrix"),
        ("0\t1,234\t17\n1,234\t0\t5\n17\t5\t0\n", "decimals or thousands"),
        (saved(np.tile(VALUES, (2, 1)))[:-6], "cut off within its last number"),
        ("1.5 2.5\n\0\0\0", "zero bytes"),
    ],
    ids=lambda value: repr(value[:16]),
)
def test_a_fault_names_the_file_and_its_cause(read, content, message):
    with pytest.raises(InputError, match=rf"grid\.txt.*{message}"):
        read(content)


@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1, 1)), st.sampled_from(" \t,;"))
def test_any_grid_survives_a_round_trip(read, values, separator):
    np.testing.assert_array_equal(read(saved(values / 2, delimiter=separator)).values, values / 2)


@given(st.text('0123456789.,;\t \n"#-enaN/', max_size=60))
def test_any_text_gives_a_grid_or_a_message(read, content):
    try:
        assert read(content).values.ndim == 2
    except InputError as error:
        assert "grid.txt" in str(error)


@pytest.mark.parametrize("separator", "\t, ")
@pytest.mark.parametrize("leading", [["File", "Sub-brick"], ["number", "File", "Sub-brick"], ["File", "number"]])
@pytest.mark.parametrize("regions", [2, 4])
def test_several_leading_columns_are_labels(read, separator, leading, regions):
    labels = pd.DataFrame({"File": "rest.nii", "Sub-brick": [f"{n}[?]" for n in range(12)], "number": range(12)})
    means = pd.DataFrame(VALUES[:, :regions]).add_prefix("Mean_")
    grid = read(labels[leading].join(means).to_csv(sep=separator, index=False))
    np.testing.assert_array_equal(grid.values, means)
    assert (grid.columns, len(grid.rows)) == (tuple(means), 12)


def test_labels_may_come_last(read):
    matrix = pd.DataFrame(np.corrcoef(VALUES.T), columns=NAMES)
    grid = read(matrix.assign(Node=NAMES).to_csv(index=False))
    np.testing.assert_array_equal(grid.values, matrix)
    assert grid.rows == grid.columns == NAMES


@pytest.mark.parametrize("corner", ["Node", ""])
def test_volumes_that_are_labelled_by_their_time_are_no_region(read, corner):
    grid = read(pd.DataFrame(VALUES.T, NAMES, np.arange(12) * 0.72).to_csv(index_label=corner))
    np.testing.assert_array_equal(grid.values, VALUES.T)
    assert (grid.rows, grid.columns[:2]) == (NAMES, ("0", "0.72"))


@given(
    shape=st.sampled_from([(5, 5), (14, 4), (4, 14), (6, 5), (5, 6)]),
    seed=st.integers(0, 99),
    digits=st.sampled_from([0, 1, 3, 6]),
    scale=st.sampled_from([1, 500, 5000]),
    locale=st.sampled_from([(",", "."), ("\t", "."), (" ", "."), (";", "."), (";", ","), ("\t", ","), (",", ",")]),
    rows=st.sampled_from([None, "R{}x".format, int]),
    columns=st.sampled_from([None, "R{}x".format, int]),
    corner=st.sampled_from(["", "Node", False]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "Mean time series of the first run, by region\n\n"]),
)
@settings(max_examples=300)
def test_any_labelling_and_locale_gives_the_same_numbers_or_a_refusal(
    read, shape, seed, digits, scale, locale, rows, columns, corner, quoting, title
):
    values = (scale * np.random.default_rng(seed).uniform(1, 1.9, shape)).round(digits if scale > 1 else 4)
    frame = pd.DataFrame(values).rename(index=rows or int, columns=columns or int)
    options = {"index": bool(rows), "header": bool(columns), "index_label": corner, "quoting": quoting}
    try:
        grid = read(title + frame.to_csv(sep=locale[0], decimal=locale[1], **options))
    except InputError:
        return
    np.testing.assert_array_equal(grid.values, values)
    assert (len(grid.rows), len(grid.columns)) == (shape[0] * bool(rows), shape[1] * bool(columns))


@pytest.mark.parametrize(("separator", "ending"), [(" ", "\n"), ("\t", "\r\n"), (",", ",\n")])
def test_a_large_file_is_parsed_in_parts_and_a_short_row_in_it_is_named(tmp_path, monkeypatch, separator, ending):
    monkeypatch.setattr("harness.tables.grids._BATCH_CHARACTERS", 500)
    values = np.random.default_rng(0).normal(size=(30, 6))
    values[7, 2] = np.nan
    np.savetxt(path := tmp_path / "stack.txt", values, "%.17g", separator, ending)
    np.testing.assert_array_equal(read_grids([path], cores=2)[0].values, values)
    with path.open("a", newline="") as stream:
        stream.write(f"0.5{separator}0.5{ending}")
    with pytest.raises(InputError, match="row 31 of its numbers has"):
        read_grids([path], cores=2)
