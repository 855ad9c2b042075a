"""Stand-ins for what macOS and Windows do differently, and the workflow that tests the real ones."""

import ntpath
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path, PureWindowsPath

import pytest
import yaml

from harness.interface.paths import relative_path
from harness.results import folder, model_folders

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("settings", "written"),
    [({}, "α".encode()), ({"PYTHONIOENCODING": "cp1252"}, rb"\u03b1")],
    ids=["by default", "as chosen"],
)
def test_piped_output_survives_an_encoding_that_lacks_a_symbol(tmp_path, settings, written):
    (tmp_path / "benchmarks.toml").write_text(
        '[datasets.simulated]\nsubjects = 60\n[models.mean]\n[benchmarks."α"]\ntargets = "score_1"', "utf-8"
    )
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"} | settings
    done = subprocess.run(
        [sys.executable, "-m", "harness", "check"], cwd=tmp_path, env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert written in done.stdout


def test_a_file_on_another_drive_is_recorded_in_full(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", ntpath.relpath)
        recorded = relative_path(PureWindowsPath(r"D:\study\b.toml"), PureWindowsPath(r"C:\results"))
    assert recorded == "D:/study/b.toml"


def test_a_name_that_windows_reserves_gets_another_file_name(monkeypatch):
    monkeypatch.setattr(folder, "RESERVED_NAMES", {"aux"})
    assert folder.as_file_name("Aux").startswith("Aux-")
    assert folder.as_file_name("auxiliary") == "auxiliary"


def test_models_whose_names_differ_only_in_case_are_saved_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(model_folders, "IGNORES_CASE", True)
    results = folder.ResultsFolder(tmp_path / "results")
    places = model_folders.ModelFolders(results, tmp_path / "benchmarks.toml")
    first, second = (places.take(results.models / "b" / name, tmp_path) for name in ("krr", "KRR"))
    assert str(first).casefold() != str(second).casefold()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_the_workflow_passes_actionlint():
    done = subprocess.run(["actionlint", ROOT / ".github/workflows/tests.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_citation_is_of_this_version():
    cited = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert (cited["title"], cited["version"]) == (project["name"], project["version"])
