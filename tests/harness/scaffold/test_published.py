"""The results that come with the ABIDE example belong to its benchmarks file, to the docs and to today's code."""

import os
import tomllib
from pathlib import Path

import pytest

import harness
from harness.leaderboard.diff import diff
from harness.leaderboard.files import read_leaderboard
from harness.scaffold.init import init_project


@pytest.fixture
def published(tmp_path):
    init_project(tmp_path, "abide")
    return read_leaderboard(tmp_path / "published")


def test_they_come_from_the_examples_file(published, tmp_path):
    assert published.run.spec == tomllib.loads((tmp_path / "benchmarks.toml").read_text("utf-8"))
    assert {benchmark.subjects for benchmark in published.run.benchmarks} == {871}
    assert {model.status for benchmark in published.run.benchmarks for model in benchmark.models} == {"done"}


def test_the_docs_give_the_same_scores(published, pytestconfig):
    lines = (pytestconfig.rootpath / "docs" / "real-benchmark.md").read_text("utf-8").splitlines()
    for column, standings in enumerate(published.benchmarks, 2):
        for score in (entry.score for entry in standings.rankings[0].entries):
            [row] = [line for line in lines if line.startswith(f"| `{score.model}` |")]
            assert row.strip("| ").split(" | ")[column] == f"{score.value:.2f} ({score.low:.2f} to {score.high:.2f})"


@pytest.mark.skipif("HARNESS_ABIDE_SERIES" not in os.environ, reason="set HARNESS_ABIDE_SERIES to an ABIDE_pcp folder")
def test_the_real_files_give_them_again(published, tmp_path, thorough):
    (tmp_path / "data").symlink_to(Path(os.environ["HARNESS_ABIDE_SERIES"]).resolve())
    models = [model.name for model in published.run.benchmarks[0].models] if thorough else ["site"]
    with pytest.warns(UserWarning, match="Near copies"):
        harness.bench(tmp_path / "benchmarks.toml", models=models)
    difference = diff(tmp_path / "published", tmp_path / "results", tolerance=0.001)
    assert difference.status == (0 if thorough else 1), difference.markdown
    assert not {"worsened", "improved"} & set(difference.markdown.split())
