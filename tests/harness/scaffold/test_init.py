import json
import shutil
import subprocess
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from harness import InputError
from harness.scaffold import init
from harness.scaffold.init import init_project, workflow

WORKFLOW = Path(".github/workflows/leaderboard.yml")
COMMIT = {"vcs": "git", "commit_id": "0a1b2c"}


def test_an_empty_folder_gets_a_benchmarks_file_and_a_workflow(tmp_path):
    folder = tmp_path / "new" / "study"
    assert init_project(folder) == [folder / "benchmarks.toml", folder / WORKFLOW]
    assert tomllib.loads((folder / "benchmarks.toml").read_text())["benchmarks"]
    assert "needs a private runner" in (folder / WORKFLOW).read_text()


def test_an_existing_benchmarks_file_is_kept_and_gains_the_workflow(tmp_path):
    (tmp_path / "benchmarks.toml").write_text("mine")
    assert init_project(tmp_path) == [tmp_path / WORKFLOW]
    assert (tmp_path / "benchmarks.toml").read_text() == "mine"


def test_a_second_init_is_refused_and_changes_nothing(tmp_path):
    files = init_project(tmp_path)
    for file in files:
        file.write_text("edited")
    with pytest.raises(InputError, match="never overwritten"):
        init_project(tmp_path)
    assert [file.read_text() for file in files] == ["edited", "edited"]


def test_a_dangling_link_is_not_written_through(tmp_path):
    (tmp_path / "benchmarks.toml").symlink_to(tmp_path / "elsewhere")
    assert init_project(tmp_path) == [tmp_path / WORKFLOW]
    assert not (tmp_path / "elsewhere").exists()


def test_a_file_in_the_way_of_a_folder_is_refused_before_anything_is_written(tmp_path):
    (tmp_path / ".github").touch()
    with pytest.raises(InputError, match=r"cannot write in .*\.github"):
        init_project(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [".github"]


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (None, ""),
        ({"url": "file:///home/me/harness", "dir_info": {}}, ""),
        ({"url": "file:///home/me/harness", "vcs_info": COMMIT}, ""),
        ({"url": "https://example.org/signed.whl?token=secret", "archive_info": {}}, ""),
        ({"url": "https://example.org/lab/h.git", "vcs_info": COMMIT}, "git+https://example.org/lab/h.git@0a1b2c"),
        (
            {"url": "https://me:secret@example.org:8/h?key=secret", "vcs_info": COMMIT},
            "git+https://example.org:8/h@0a1b2c",
        ),
        ({"url": "ssh://git@example.org/h", "vcs_info": COMMIT}, "git+ssh://git@example.org/h@0a1b2c"),
        (
            {"url": "https://example.org/it's }}", "vcs_info": COMMIT, "subdirectory": "tools/h"},
            "git+https://example.org/it%27s%20%7D%7D@0a1b2c#subdirectory=tools/h",
        ),
    ],
)
def test_the_workflow_installs_the_remote_commit_that_pip_recorded(tmp_path, monkeypatch, origin, source):
    installed = SimpleNamespace(read_text=lambda name: origin and json.dumps(origin))
    monkeypatch.setattr(init.metadata, "distribution", lambda name: installed)
    init_project(tmp_path)
    written = yaml.safe_load((tmp_path / WORKFLOW).read_text())
    assert written["jobs"]["bench"]["env"]["HARNESS_SOURCE"] == f"${{{{ vars.HARNESS_SOURCE || '{source}' }}}}"


def test_this_repository_carries_the_same_workflow(pytestconfig):
    assert (pytestconfig.rootpath / WORKFLOW).read_text() == workflow(".")


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
@pytest.mark.parametrize("source", ["", ".", "git+https://example.org/h@0a1b2c#subdirectory=h"])
def test_the_workflow_passes_actionlint(source):
    done = subprocess.run(["actionlint", "-"], input=workflow(source), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(("name", "dataset"), [("abide", "abide"), ("he2020-hcp", "hcp"), ("he2020-ukb", "ukb")])
def test_an_example_takes_the_place_of_the_simulated_benchmarks(tmp_path, name, dataset):
    assert {tmp_path / "benchmarks.toml", tmp_path / WORKFLOW} <= set(init_project(tmp_path, name))
    assert list(tomllib.loads((tmp_path / "benchmarks.toml").read_text("utf-8"))["datasets"]) == [dataset]


def test_an_unknown_example_is_refused_with_the_names_of_all(tmp_path):
    with pytest.raises(InputError, match='Choose from "abide", "he2020-hcp", "he2020-ukb"'):
        init_project(tmp_path, "../init")
    assert not list(tmp_path.iterdir())


def test_an_example_is_not_written_beside_another_benchmarks_file(tmp_path):
    (tmp_path / "benchmarks.toml").write_text("mine")
    with pytest.raises(InputError, match=r"benchmarks\.toml already exists"):
        init_project(tmp_path, "abide")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
