"""Users' names stay text in Markdown, in a terminal and in a spreadsheet."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.console import Console

from harness.leaderboard.blocks import Heading, Items, Paragraph, TableBlock, printable
from harness.leaderboard.diff import diff
from harness.leaderboard.files import frames, write_leaderboard
from harness.leaderboard.markdown import to_markdown
from harness.leaderboard.terminal import print_blocks, print_leaderboard
from tests.inputs.predictions import leaderboard_of, simulate, store

MODELS = ["<script>", "a|b", "[red]", "=SUM(A1)"]
TARGETS = ["@x", "-1+[a](b)", "../../up", "\t+cmd\x1b[2J\r\n# h"]
PIECES = [*"\\`*_[]()|~$#@<>&!:-+=.; \na1é", "<b>", "&lt;", "&#60;", "](", "---", "1. ", "http://a.b", "<!--", "**"]


def parsed(markdown):
    """The tags of a document, and its pieces of text. Inline markup fails."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for parts in inline for part in parts} <= {"text"}
    tags = [token.tag or token.type for token in tokens if token.nesting >= 0 and token.type != "inline"]
    return tags, ["".join(part.content for part in parts) for parts in inline]


def printed(show, what, encoding="utf-8", **options):
    stream = io.TextIOWrapper(io.BytesIO(), encoding)
    show(what, Console(file=stream, **options))
    stream.seek(0)
    return stream.read()


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("hostile") / "a" / "b"
    observed = {name: random.normal(size=40) for name in TARGETS}
    predicted = {model: {name: random.normal(size=40) for name in TARGETS} for model in MODELS}
    stored = store(observed, predicted, np.arange(40) % 4, name="=1+*1*")
    folder.mkdir(parents=True)
    write_leaderboard(board := leaderboard_of(stored), stored, folder)
    return board, folder


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join).filter(str.strip))
def test_any_name_reads_back_from_markdown_as_it_was_written(name):
    tags, texts = parsed(to_markdown([Heading(name), Paragraph(name), Items([name]), TableBlock([name], [[name]])]))
    assert tags == ["h2", "p", "ul", "li", "p", "table", "thead", "tr", "th", "tbody", "tr", "td"]
    assert texts == [printable(name)] * 5


def test_names_are_whole_cells_of_the_leaderboards_markdown_and_of_a_diff(hostile, tmp_path):
    _, folder = hostile
    _, texts = parsed((folder / "leaderboard.md").read_text())
    assert {*MODELS, *map(printable, TARGETS), "=1+*1*"} <= set(texts)
    (tmp_path / "leaderboard.json").write_text(leaderboard_of(simulate(40, 1, 1, 4)).model_dump_json())
    assert set(MODELS) <= set(parsed(diff(folder, tmp_path).markdown)[1])


def test_names_are_neither_markup_nor_control_codes_in_a_terminal(hostile):
    text = printed(print_leaderboard, hostile[0], width=120, force_terminal=True, markup=True)
    assert all(name in text for name in (*MODELS, r"+cmd\x1b[2J # h"))
    assert "\x1b[2J" not in text


def test_no_cell_of_a_csv_file_is_a_formula_and_the_data_frames_keep_the_names(hostile):
    board, folder = hostile
    for name in ("scores", "comparisons"):
        with (folder / f"{name}.csv").open(newline="") as file:
            rows = list(csv.DictReader(file))
        assert {row["target"] for row in rows} == {"(mean)", "'@x", "'-1+[a](b)", "../../up", f"'{TARGETS[3]}"}
        assert {row["benchmark"] for row in rows} == {"'=1+*1*"}
        assert {row["model"] for row in rows} >= {"a|b", "[red]", "'=SUM(A1)"}
        assert min(float(row["low"]) for row in rows) < 0
        assert set(frames(board)[name].target) == {"(mean)", *TARGETS}


def test_no_name_becomes_a_path(hostile):
    files = {path.name for path in hostile[1].parents[1].rglob("*") if path.is_file()}
    assert files == {"index.html", "leaderboard.md", "leaderboard.json", "scores.csv", "comparisons.csv", "pairs.csv"}


@pytest.mark.parametrize("width", [40, 80])
def test_a_narrow_terminal_folds_names_and_never_cuts_a_number(width):
    rows = [["名前" * 20, *(f"-{row}.{column}25" for column in range(10))] for row in range(3)]
    text = printed(print_blocks, [TableBlock(["target", *(f"model_{n}" * 3 for n in range(10))], rows)], width=width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert all(cell in text for row in rows for cell in row[1:])


def test_a_console_without_unicode_spells_out_what_it_cannot_show():
    text = printed(print_blocks, [Heading("âge"), TableBlock(["name", "r"], [["名", "–"]]), Items(["a…"])], "ascii")
    assert all(part in text for part in (r"\xe2ge", r"\u540d", "- a..."))
