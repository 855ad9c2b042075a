"""What an export holds, and that it compiles."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import harness
from harness.manuscript.brain import strongest_edges

FORMAT_1 = Path(__file__).parents[1] / "leaderboard" / "format-1"


def test_the_latex_compiles_with_every_citation_table_and_figure(everything, compiled):
    folder = everything / "manuscript"
    assert compiled(folder).stat().st_size > 50_000
    results, markdown = ((folder / name).read_text("utf-8") for name in ("results.tex", "results.md"))
    for kind, noun in ("tables", "Table"), ("figures", "Figure"):
        stems = re.findall(rf"\\input\{{{kind}/(.*?)\}}", (folder / "manuscript.tex").read_text("utf-8"))
        assert sorted(stems) == sorted(file.stem for file in folder.glob(f"{kind}/*.tex"))
        spans = re.findall(rf"{noun}s? (\d+)(?: (?:to|and) (\d+))?", markdown.split("## Tables")[0])
        assert [n for a, b in spans for n in range(int(a), int(b or a) + 1)] == list(range(1, len(stems) + 1))
        referred = re.findall(rf"\\ref\{{{kind[:3]}:(.*?)\}}", results)
        assert [stems.index(stem) + 1 for stem in referred] == [int(end) for span in spans for end in span if end]
    cited = set(re.findall(r"\\citealp\{(.*?)\}", (folder / "methods.tex").read_text("utf-8")))
    assert cited == set(re.findall(r"@\w+\{(.*),", (folder / "references.bib").read_text("utf-8"))) > {"he2020"}
    assert not re.search(r"\w, (19|20)\d\d\b", (folder / "methods.tex").read_text("utf-8"))


def test_each_figure_is_a_column_or_a_page_wide_in_three_formats_and_says_that_it_is_simulated(everything):
    files = sorted((everything / "manuscript" / "figures").glob("*.svg"))
    assert len(files) > 10 and any("brain" in file.name for file in files)
    for file in files:
        svg = ElementTree.parse(file).getroot()
        points = float(svg.get("width").removesuffix("pt"))
        assert svg.get("width").endswith("pt") and 250 <= points <= 520, file.name
        assert "Simulated data" in "".join(svg.itertext()) and "simulated" in file.with_suffix(".tex").read_text(
            "utf-8"
        )
        with Image.open(file.with_suffix(".png")) as image:
            assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)
            assert image.width == pytest.approx(points / 72 * 300, abs=2)
        box = re.search(rb"/MediaBox ?\[ ?0 0 ([\d.]+)", file.with_suffix(".pdf").read_bytes())
        assert float(box[1]) == pytest.approx(points, abs=1)


def test_the_methods_cover_every_experiment_once(everything):
    methods = (everything / "manuscript" / "methods.md").read_text("utf-8").replace("\\", "").split("## References")[0]
    for words in (
        *("These data are simulated", "stacked linear combination", "projection to the tangent space"),
        *("2 trials of random search", "searched the option threshold among 0.01, 0.1, 0.5", "39 permutations"),
        *("nested subsets of 40 and 80", "each level of sex", "margin of 0.1 in r", "Holm’s correction"),
        *(
            "covariance of each edge",
            "paired bootstrap",
            "corrected resampled t test",
            "controlled the false discovery rate at 5% over models",
        ),
    ):
        assert methods.count(words) == 1, words
    assert "two-sided p of" not in methods


def test_it_names_no_subject_family_or_path(everything):
    predictions = pd.read_parquet(everything / "subjects" / "predictions.parquet")
    private = {*predictions.subject, *predictions.group, everything.parent.name}
    for file in (everything / "manuscript").rglob("*.*"):
        if file.suffix not in (".png", ".pdf"):
            assert private.isdisjoint(re.findall(r"[\w-]+", file.read_text("utf-8"))), file.name


def test_results_of_format_1_export_from_their_subjects_folder_alone(tmp_path, thorough, request):
    step = request.getfixturevalue("compiled" if thorough else "without_drawing")
    shutil.copytree(FORMAT_1 / "subjects", tmp_path / "old" / "subjects")
    folder = harness.export(tmp_path / "old")
    assert sorted(one.name for one in (tmp_path / "old").iterdir()) == ["manuscript", "subjects"]
    methods = (folder / "methods.md").read_text("utf-8")
    assert "the model plugin krr" in methods and "tensorflow" not in methods and "inner folds" not in methods
    assert "only name the plugins" in (folder / "checklist.md").read_text("utf-8")
    if thorough:
        step(folder)


def test_the_brain_shows_the_largest_edges_of_either_sign():
    values = np.tril(np.random.default_rng(0).normal(size=(20, 20)), -1)
    edges = strongest_edges(values + values.T)
    assert (edges == edges.T).all()
    assert sorted(np.tril(edges)[np.tril(edges) != 0], key=abs) == sorted(values.ravel(), key=abs)[-19:]
