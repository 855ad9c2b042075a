import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError, open_table, read_table

CELLS = st.text('ab1 ,;\t"é', max_size=9)


@settings(max_examples=60)
@given(
    cells=st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1, max_size=9),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\n\n", "\r"]),
    encoding=st.sampled_from(["utf-8-sig", "cp1252"]),
    finished=st.booleans(),
)
def test_the_cells_are_those_written(tmp_path, cells, separator, quoting, ending, encoding, finished):
    text, rows = io.StringIO(), [("id", "a", "b", "c"), *((f"s{n}", *row) for n, row in enumerate(cells))]
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(rows)
    content = "title" + ending + (text.getvalue() if finished else text.getvalue().removesuffix(ending))
    (path := tmp_path / "t.csv").write_bytes(content.encode(encoding))
    table = open_table(path, ["id"], encoding=encoding)
    for name, column in zip("abc", zip(*cells, strict=True), strict=True):
        assert table.cells(name) == [cell.strip() for cell in column if cell.strip()]


def test_cells_with_line_breaks_are_kept_whole_in_a_table_of_many_megabytes(tmp_path):
    note = "a long line\n" * 400 + "the end"
    path = write(tmp_path / "t.csv", [(f"s{n}", f'"{note}"') for n in range(600)])
    assert read_table(path, "id", ["last"])["last"].tolist() == [note] * 600


def write(path, rows, encoding="utf-8", ending="\n"):
    header = ["id", *(f"c{number}" for number in range(599)), "last"]
    lines = [",".join(header), *(f"{subject},{'1,' * 599}{last}" for subject, last in rows)]
    content = (ending.join(lines) + ending).encode(encoding)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


@pytest.mark.parametrize(
    ("name", "options"), [("t.csv.gz", {}), ("t.csv", {"encoding": "utf-16"}), ("t.csv", {"ending": "\r"})]
)
def test_other_spellings_of_a_wide_table_are_read_alike(tmp_path, name, options):
    path = write(tmp_path / name, [("a", "2"), ("b", "3")], **options)
    table = read_table(path, "id", ["last"], encoding=options.get("encoding", "utf-8-sig"))
    assert table["last"].to_dict() == {"a": 2, "b": 3}


def test_a_cell_with_a_line_break_or_an_inch_mark_is_kept_whole(tmp_path):
    path = write(tmp_path / "t.csv", [("a", '"two\nlines"'), ("b", '5" disk')])
    assert read_table(path, "id", ["last"])["last"].tolist() == ["two\nlines", '5" disk']


@pytest.mark.parametrize(
    ("last", "message"), [("2,3", "line 3 has 602 cells"), ('"open', "a quote is misplaced"), ("\0\0", "zero bytes")]
)
def test_a_damaged_row_of_a_wide_table_is_named(tmp_path, last, message):
    path = write(tmp_path / "t.csv", [("a", "2"), ("b", last), ("c", "4")])
    with pytest.raises(InputError, match=message):
        read_table(path, "id", ["last"])
