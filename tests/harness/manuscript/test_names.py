"""Users' and plugins' names stay text in every file."""

import csv
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import harness
from harness.manuscript.bibliography import Bibliography
from harness.manuscript.latex_text import escape

MODEL, OTHER, TARGET = r"[a]&b_%#$^~{\input{x}", "=1+<b>*é*</b> λ 脑 мозг", "(iq)--“ß” | `q`"
LONG = "a_very_long_name_" * 5
WORK = harness.Reference(
    [r"O'Neil and {Sons}, Zoë \x", "王, 伟", "others"], 2020, r"50% of } @misc{ & $x_1$", "J. #1", doi="10.1/a_b<1>"
)


class First(harness.Predictor):
    def predict(self, connectomes):
        return harness.Predictions(connectomes.edges[:, :1])


class Odd(harness.Model):
    def describe(self, usage):
        return harness.Description(r"\end{document} guessing", ["It cost 100% of $5."], [WORK])

    def fit(self, training):
        return First()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    edges = np.random.default_rng(0).uniform(-1, 1, (60, 10))
    table = pd.DataFrame({TARGET: edges[:, 0] + edges[:, 1]})
    models = {MODEL: Odd(), OTHER: {"plugin": "krr"}, LONG: {"plugin": "mean"}}
    results = harness.evaluate(edges, table, edge_order="tril", targets=[TARGET], models=models, split={"folds": 3})
    with pytest.raises(harness.InputError, match="no folder"):
        results.export()
    with pytest.warns(UserWarning, match="pdfLaTeX has no font for .*脑"):
        return results.export(tmp_path_factory.mktemp("names") / "paper")


def test_names_compile_as_text_in_latex_and_bibtex(folder, compiled):
    pdf = compiled(folder)
    if not shutil.which("pdftotext"):
        pytest.skip("it compiles, and pdftotext is absent: install poppler-utils to read the result")
    text = "".join(subprocess.check_output(["pdftotext", pdf, "-"], text=True).split())
    for shown in r"{\input{x}", "%#$", "<b>*", "[U+8111]", r"\end{document}guessing", "100%of$5", "50%of}@misc{&$x":
        assert shown in text


def test_names_stay_text_in_markdown_svg_csv_and_file_names(folder):
    for name in "methods.md", "results.md":
        tokens = MarkdownIt("commonmark").enable("table").parse((folder / name).read_text("utf-8"))
        inline = [child for token in tokens for child in token.children or ()]
        assert {child.type for child in inline} <= {"text", "image"}
        assert all(one in "".join(child.content for child in inline) for one in (MODEL, OTHER, TARGET))
    [scores] = (folder / "figures").glob("*-scores-*.svg")
    svg = ElementTree.parse(scores).getroot()
    assert "=1+<b>" in "".join(svg.itertext()) and not any(one.tag.endswith("}b") for one in svg.iter())
    [ranking] = (folder / "tables").glob("*-ranking-*.csv")
    assert {row["model"] for row in csv.DictReader(ranking.read_text("utf-8").splitlines())} == {
        MODEL,
        f"'{OTHER}",
        LONG,
    }
    assert all(re.fullmatch(r"[a-z0-9-]+\.[a-z]+", file.name) for file in folder.glob("*/*"))


@given(st.text(st.sampled_from("\\{}$&#^_%~[]*<>|\"`'- aé\n\x00λ") | st.characters(), max_size=12))
def test_escaped_text_has_no_special_character_or_command_of_its_own(text):
    ours = r"\\ensuremath\{(\{\}\^\S+?|\\\$|\\?[\w-]+)\}|\\text[a-z]+\{\}|\\texttt\{\\char34\}|\\[&%#_]|\\(`|ldots)\{\}"
    rest = re.sub(rf"{ours}|\{{\\\S(\{{\w\}}|[a-zE])?\}}|\{{[-`'\[\]*]*\}}", "", escape(text))
    assert not set(rest) & set('\\{}$&#^_%~[]*<>|"`\n\x00')


def test_two_works_of_the_same_authors_and_year_stay_apart_and_one_work_is_listed_once():
    first, second = (harness.Reference(["Doe, J."], 2001, title) for title in ("Alpha", "Beta"))
    bibliography = Bibliography([second, first, harness.Reference(["Doe, Jane"], 2001, "ALPHA.")])
    assert bibliography.as_text() == ["Doe, J. (2001a). Alpha.", "Doe, J. (2001b). Beta."]
    assert [bibliography.key(one) for one in (first, second)] == ["doe2001", "doe2001-2"]
