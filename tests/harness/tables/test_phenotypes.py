import csv
import gzip
import io
import math
import tracemalloc
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from harness import InputError, open_table, read_table

TABLE = pd.DataFrame(
    {
        "id": ["0050003", "0050004", "0050005", "0050006"],
        "age": [24.45, 19.125, math.nan, -8.5],
        "income": [1234.5, 20000.0, 31500.25, 999.0],
        "site": ["Pitt", "São Paulo", "NYU, new; old", "Pitt"],
    }
)
COLUMNS = ["age", "income", "site"]


def text(**options):
    return TABLE.to_csv(index=False, **options)


def with_rows(rows, at):
    lines = text().splitlines()
    return "\n".join([*lines[:at], *rows, *lines[at:]])


def thousands(separator, point, group):
    income = [f"{value:,}".translate({ord(","): group, ord("."): point}) for value in TABLE.income]
    return TABLE.assign(income=income).to_csv(index=False, sep=separator, decimal=point)


def as_r(separator):
    lines = TABLE.set_axis(list("1234")).to_csv(sep=separator, quoting=csv.QUOTE_NONNUMERIC, na_rep="NA")
    return lines.removeprefix(f'""{separator}')


SPELLINGS = {
    "plain": text(),
    "semicolons and decimal commas": text(sep=";", decimal=","),
    "semicolons and points": text(sep=";"),
    "tabs": text(sep="\t"),
    "tabs and decimal commas": text(sep="\t", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "bars": text(sep="|"),
    "byte-order mark": "\ufeff" + text(),
    "CRLF": text(lineterminator="\r\n"),
    "CR": text(lineterminator="\r"),
    "title": with_rows(["Scores by id, 2024", ""], 0),
    "padded title": with_rows(["Scores,,,", "id,all,,", ",,,"], 0),
    "Excel's sep line": "sep=;\n" + text(sep=";", decimal=","),
    "empty rows": with_rows(["", ",,,", "  "], 2),
    "units": with_rows([",years,EUR,"], 1),
    "spaces around names": text().replace("id,age,income", " id , age ,income "),
    "spaces after separators": text(sep="\t", quoting=csv.QUOTE_ALL).replace("\t", ", "),
    "trailing separators": text().replace("\n", ",\n"),
    "another row order": TABLE[::-1].to_csv(index=False),
    "another column order": TABLE.iloc[:, ::-1].to_csv(index=False),
    "pandas index": TABLE.to_csv(),
    "R with spaces": as_r(" "),
    "R with tabs": as_r("\t"),
    "repeated row": with_rows([text().splitlines()[3]], 4),
    "decomposed accents": unicodedata.normalize("NFD", text()),
    "typographic minus": text().replace("-8", "−8"),
    "thousands commas": thousands(",", ".", ","),
    "thousands points": thousands(";", ",", "."),
    "thousands spaces": thousands(";", ",", "\N{NO-BREAK SPACE}"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, columns=("x",), **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return open_table(path, ["id"], **options).read(columns)

    return read


def assert_same(table):
    pd.testing.assert_frame_equal(table.sort_index(), TABLE.set_index("id"))


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(read, spelling):
    assert_same(read(SPELLINGS[spelling], COLUMNS))


@pytest.mark.parametrize("spelling", ["plain", "semicolons and decimal commas", "CRLF", "title", "empty rows"])
def test_a_wide_table_is_read_like_a_narrow_one(read, spelling):
    separator = ";" if "semicolons" in spelling else ","
    lines = io.StringIO(SPELLINGS[spelling], newline="")
    content = "".join(f"filler{separator}" * 600 + line if "005" in line or "age" in line else line for line in lines)
    assert_same(read(content, COLUMNS))


def test_workbooks_parquet_and_gzip_give_the_same_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"note": ["read me"]}).to_excel(book, sheet_name="notes")
        TABLE.to_excel(book, index=False, sheet_name="data", startrow=2, startcol=1)
    TABLE.set_index("id").to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text().encode()))
    for name in "t.xlsx", "t.parquet", "t.csv.gz":
        assert_same(read_table(tmp_path / name, "id", COLUMNS))


def test_subjects_on_two_sheets_are_refused(tmp_path):
    book = openpyxl.Workbook()
    for sheet in book.active, book.create_sheet("second"):
        sheet.append(["id", "x"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="sheets Sheet, second"):
        read_table(tmp_path / "t.xlsx", "id", ["x"])


@pytest.mark.parametrize("blank", ["", " ", "NA", "n/a", "NaN", "#N/A", "#NV", "<missing>"])
def test_blanks_are_missing(read, blank):
    np.testing.assert_array_equal(read(f"id,x\n1,2.5\n2,{blank}\n").x, [2.5, math.nan])


def test_numbers_stay_numbers_beside_a_stray_word(read):
    assert list(read("id;x\n1;2,5\n2;absent\n3;4\n").x) == [2.5, "absent", 4.0]


@pytest.mark.parametrize(
    "labels", [["52259_82122", "5225_982122"], ["01", "1"], ["12345678901234567", "12345678901234568"], ["None", "a"]]
)
def test_labels_that_numbers_would_damage_stay_text(read, labels):
    assert list(read(f"id,x\n1,{labels[0]}\n2,{labels[1]}\n").x) == labels


def test_identifiers_are_text_and_can_be_asked_for(read):
    table = read("ID,x\n01,1\n1,2\n1e+05,3\n", ["ID", "absent"])
    assert list(table.index) == list(table.ID) == ["01", "1", "100000"]
    assert list(table.columns) == ["ID"]


@pytest.mark.parametrize("content", ['id,x\n1,"1,234"\n2,7\n', "id;x\n1;1.234\n2;7\n", "id\tx\n1\t1,234\n2\t7\n"])
def test_an_ambiguous_number_needs_the_decimal_option(read, content):
    with pytest.raises(InputError, match=r'column "x".*1.234.*decimal = "\."'):
        read(content)
    assert {read(content, decimal=mark).x.iloc[0] for mark in ".,"} == {1.234, 1234}


@pytest.mark.parametrize("separator", ",\t| ")
def test_a_list_in_another_column_does_not_make_ages_a_thousand_times_larger(read, separator):
    table = pd.DataFrame({"id": ["a", "b"], "x": ["24.450", "19.125"], "runs": ["1,2", "1"]})
    assert read(table.to_csv(sep=separator, index=False)).x.tolist() == [24.45, 19.125]


def test_semicolons_settle_a_decimal_comma(read):
    assert read("id;x\na;24,450\nb;19,125\n").x.tolist() == [24.45, 19.125]


@pytest.mark.parametrize(
    "content",
    [
        'id,x,y\n1,"1,234",0.5\n',
        "id\tx\ty\n1\t1.234\t0,5\n",
        "id;x;y\n1;1,234;0.5\n",
        'id,x\n1,24.450\n2,19.125\n3,"23,5"\n',
        "id;x\n1;24.450\n2;19.125\n3;23,5\n",
    ],
)
def test_neither_another_column_nor_one_odd_cell_makes_a_mark_set_off_thousands(read, content):
    with pytest.raises(InputError, match='Write decimal = "'):
        read(content)


def test_a_subjects_values_may_be_spread_over_several_rows(read):
    table = read("id,x,y,z\n1,2,,\nsub-1,,a,\n2,3,,\n1.0,2,,\n", "xyz")
    assert table.astype(object).fillna("-").to_dict("split")["data"] == [[2, "a", "-"], [3, "-", "-"]]
    assert list(table.index) == ["1", "2"]


@pytest.mark.parametrize(("name", "write"), [("t.sav", "write_sav"), ("t.SAV", "write_sav"), ("t.dta", "write_dta")])
def test_spss_and_stata_files_give_the_same_table(tmp_path, name, write):
    getattr(pyreadstat, write)(TABLE, tmp_path / name)
    assert_same(read_table(tmp_path / name, "id", COLUMNS))


def test_values_that_spss_declares_missing_are_blank(tmp_path):
    table = pd.DataFrame({"id": [50003.0, 50004.0], "x": [12.125, 42]})
    pyreadstat.write_sav(table, tmp_path / "t.sav", missing_ranges={"x": [42]})
    assert read_table(tmp_path / "t.sav", "id", ["x"]).x.dropna().to_dict() == {"50003": 12.125}


def test_statas_single_precision_gives_the_digits_that_were_typed(tmp_path):
    pd.DataFrame({"id": [1, 2], "x": np.float32([0.2, np.nan])}).to_stata(tmp_path / "t.dta")
    np.testing.assert_array_equal(read_table(tmp_path / "t.dta", "id", ["x"]).x, [0.2, np.nan])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("id,x\n", "has no row"),
        ("idd,x\n1,2\n", 'no column "id".*Did you mean "idd"'),
        ("id,x,x\n1,2,3\n", 'more than one column called "x"'),
        ("id,x\n1,2\nsub-1,3\n", 'several rows for "1".*disagree in "x"'),
        (("id,x\n" + "1,a\n" * 5000 + "2,São\n").encode("cp1252"), "`encoding`"),
        ("id,x,y\n1,2,3\n2,4", "line 3 has 2 cells"),
        ("id,x\n1,2,5\n2,3,5\n", "line 2 has 3 cells"),
        ('id,x\n1,"2\n2,3\n', "a quote is misplaced"),
        ("c," * 600 + "id,x\n" + "," * 600 + '1,"2\n' + "," * 600 + "2,3\n", "a quote is misplaced"),
        ("id,x\n1,São\n".encode("cp1252"), "`encoding`"),
        ("id,x\n1,2\n".encode("utf-16"), "`encoding`"),
        ("id,x\n1,2\n".encode("utf-16-le"), "`encoding`"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_fault_names_the_file_and_its_cause(read, content, message):
    with pytest.raises(InputError, match=message) as error:
        read(content)
    assert "table.csv" in str(error.value)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_the_encoding_option_is_honoured(read, encoding):
    assert_same(read(text().encode(encoding), COLUMNS, encoding=encoding))


def test_unused_columns_are_not_held_in_memory(tmp_path):
    path = tmp_path / "wide.csv"
    path.write_text("id," + ",".join(f"c{n}" for n in range(2000)) + "\n")
    with path.open("a") as stream:
        stream.writelines(f"{row}" + ",1.5" * 2000 + "\n" for row in range(2000))
    read_table(path, "id", [])
    tracemalloc.start()
    table = read_table(path, "id", ["c1999"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.c1999.sum() == 3000
    assert peak < path.stat().st_size / 4


@given(
    numbers=st.lists(st.integers(-(10**8), 10**8) | st.integers(1000, 99999) | st.none(), min_size=1, max_size=6),
    digits=st.integers(0, 4),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    thousands=st.sampled_from(["", "other", "\N{NO-BREAK SPACE}", "'"]),
    beside=st.sampled_from(["1,2", "0.5", "0,5", "a"]),
    title=st.sampled_from(["", "Exported in 2024\n\n"]),
)
@settings(max_examples=300)
def test_any_locale_gives_the_right_numbers_or_advice_that_does(
    read, numbers, digits, separator, mark, thousands, beside, title
):
    group = {".": ",", ",": "."}[mark] if thousands == "other" else thousands
    # Whole numbers such as 1.234 in a file whose separator goes with that mark are decimals by definition.
    assume(digits or group != ("," if separator == ";" else "."))
    values = [math.nan if number is None else number / 10**digits for number in numbers]
    cells = [f"{value:,.{digits}f}".translate({ord(","): group, ord("."): mark}) for value in values]
    content = title + pd.DataFrame({"x": cells, "y": beside}).to_csv(sep=separator, index_label="id")
    try:
        found = read(content)
    except InputError as error:
        assert f'decimal = "{mark}"' in str(error)
        found = read(content, decimal=mark)
    np.testing.assert_array_equal(found.x, values)


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.xlsx", "t.parquet"])
@given(place=st.floats(0, 1, exclude_max=True), damage=st.binary(max_size=4), cut=st.booleans())
def test_a_damaged_table_never_gives_a_traceback(tmp_path, name, place, damage, cut):
    path = tmp_path / name
    {".xlsx": TABLE.to_excel, ".parquet": TABLE.to_parquet}.get(path.suffix, TABLE.to_csv)(path, index=False)
    whole = path.read_bytes()
    at = int(place * len(whole))
    path.write_bytes(whole[:at] + damage + (b"" if cut else whole[at + len(damage) :]))
    try:
        read_table(path, "id", COLUMNS)
    except InputError as error:
        assert name in str(error)


@pytest.mark.parametrize("save", ["to_excel", "to_parquet"])
def test_numbers_stored_as_text_are_not_guessed_and_typed_ones_are_never_in_doubt(tmp_path, save):
    path = tmp_path / ("table.xlsx" if save == "to_excel" else "table.parquet")
    getattr(pd.DataFrame({"id": ["a", "b"], "typed": [1.125, 2.0], "text": ["1.250", "98"]}), save)(path)
    assert read_table(path, "id", ["typed"]).typed.tolist() == [1.125, 2]
    with pytest.raises(InputError, match=r'"1.250" may separate decimals or thousands'):
        read_table(path, "id", ["text"])
    assert open_table(path, ["id"], decimal=",").read(["typed", "text"]).to_numpy().tolist() == [[1.125, 1250], [2, 98]]


@given(st.lists(st.from_regex(r"-?\d{0,17}(\.\d{0,4})?(e[-+]?\d{1,3})?", fullmatch=True), min_size=1, max_size=4))
def test_a_plain_column_is_read_as_it_is_beside_a_missing_word(tmp_path, cells):
    def column(cells):
        (tmp_path / "t.csv").write_text("id,x\n" + "".join(f"s{n},{c}\n" for n, c in enumerate(cells)), "utf-8")
        return list(map(str, read_table(tmp_path / "t.csv", "id", ["x"]).x))

    assert column([*cells, ""]) == column([*cells, "NA"])
