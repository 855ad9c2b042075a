import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import InputError, read_table
from harness.tables.wide import read_wide

CELLS = st.text('ab1 ,;\t"é', max_size=9)


@settings(max_examples=60)
@given(
    table=st.integers(2, 40).flatmap(
        lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n), min_size=1, max_size=9)
    ),
    separator=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    ending=st.sampled_from(["\n", "\r\n", "\n\n", "\r\n\r\n"]),
    encoding=st.sampled_from(["utf-8-sig", "cp1252"]),
    block=st.sampled_from([1, 70, 10_000]),
    finished=st.booleans(),
)
def test_the_cells_are_those_written(
    tmp_path, monkeypatch, table, separator, quoting, ending, encoding, block, finished
):
    monkeypatch.setattr("harness.tables.text._BLOCK_BYTES", block)
    text, width = io.StringIO("title\n"), len(table[0])
    text.read()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=ending).writerows(table)
    content = text.getvalue() if finished else text.getvalue().removesuffix(ending)
    (path := tmp_path / "t.csv").write_bytes(content.encode(encoding))
    positions = [width - 1, 0, width // 2]
    expected = [[row[position] for row in table] for position in positions]
    assert read_wide(path, encoding, separator, 1, width, positions) == expected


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
