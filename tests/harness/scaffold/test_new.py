import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from harness import InputError
from harness.scaffold.new import new_model


@pytest.mark.parametrize("name", ["ridge", "My-Net_2", "json", "class", "None", "model"])
def test_any_fit_name_gives_a_package_that_offers_a_model_of_that_name(tmp_path, name):
    new_model(name, tmp_path)
    project = tomllib.loads((tmp_path / name / "pyproject.toml").read_text())["project"]
    (module,) = project["entry-points"]["harness"].values()
    plugin = type(sys)(module)
    exec((tmp_path / name / "src" / module / "__init__.py").read_text(), vars(plugin))
    assert plugin.harness_models()[name](alpha=2).alpha == 2


@pytest.mark.parametrize("name", ["", "../up", "a/b", "2fast", "a b", "a.b", "a-", "-a", "é", "a\n", "$name", "x" * 41])
def test_an_unfit_name_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a package"):
        new_model(name, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "why"), [("krr", 'already has a model named "krr"'), ("plugins", "harness_plugins")])
def test_a_name_that_would_conflict_once_installed_is_refused(tmp_path, name, why):
    with pytest.raises(InputError, match=why):
        new_model(name, tmp_path)


def test_an_empty_folder_is_filled_and_nothing_is_overwritten(tmp_path):
    (tmp_path / "mine").mkdir()
    files = new_model("mine", tmp_path)
    files[0].write_text("edited")
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to(tmp_path / "nowhere")
    for name in "mine", "file", "link":
        with pytest.raises(InputError, match="never overwritten"):
            new_model(name, tmp_path)
    assert files[0].read_text() == "edited"


def test_a_failed_write_leaves_no_half_of_a_package(tmp_path, monkeypatch):
    def full(*arguments, **keywords):
        raise OSError("no space left")

    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(OSError, match="no space"):
        new_model("mine", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_from_an_empty_folder_a_new_model_reaches_the_page(tmp_path):
    study, site = tmp_path / "study", tmp_path / "site"
    study.mkdir()

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        done = subprocess.run([sys.executable, *arguments], cwd=study, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    python("-m", "harness", "init")
    assert "Add the line [models.my-ridge]" in python("-m", "harness", "new", "model", "my-ridge")
    python("-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--target", site, "./my-ridge")
    assert "harness-my-ridge" in python("-m", "harness", "plugins")
    python("-c", "import sys, harness_my_ridge; assert not {'sklearn', 'scipy', 'pandas'} & set(sys.modules)")
    assert "1 passed" in python("-m", "pytest", "my-ridge")
    with (study / "benchmarks.toml").open("a") as file:
        file.write("[models.my-ridge]\n")
    assert "passes all" in python("-m", "harness", "verify", "my-ridge")
    python("-m", "harness", "bench")
    assert "my-ridge" in (study / "results/leaderboard/index.html").read_text("utf-8")
    assert "behaviour,my-ridge,score_1,r,0." in (study / "results/leaderboard/scores.csv").read_text("utf-8")
