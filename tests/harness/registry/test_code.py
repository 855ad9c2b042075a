import os
import shutil

import pytest

import harness
from harness.fits.configuring import configure_model
from harness.interface.reporter import Reporter
from harness.registry import code
from harness.registry.objects import plugin_of_object
from harness.registry.sources import Project
from harness.registry.used_code import used_code
from harness.spec.opening import open_file

PLUGIN = """
import harness

class Mine(harness.Model):
    mask: str = ""

    def fit(self, training):
        %s

@harness.hookimpl
def harness_models():
    return {"mine": Mine}
"""
LOCAL = 'plugins = ["lab.py"]\n[models.mine]\n'


@pytest.fixture
def config(write):
    def config(text):
        with open_file(write("benchmarks.toml", text), Reporter()) as (spec, _):
            return configure_model("mine", spec.models["mine"], spec.registry, spec.project, {})

    return config


@pytest.fixture
def counts(write, config):
    """Whether an edit that keeps a file's size and date changes the model's fingerprint."""

    def counts(name, text=LOCAL):
        file = write(name, "x = 1")
        before, stat = config(text).fingerprint, file.stat()
        assert config(text).fingerprint == before
        file.write_text("x = 2")
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
        return config(text).fingerprint != before

    return counts


def test_editing_a_local_plugin_changes_the_fingerprint(write, config):
    write("lab.py", PLUGIN % "return 1")
    before = config(LOCAL).fingerprint
    write("lab.py", PLUGIN % "return 2")
    assert config(LOCAL).fingerprint != before


@pytest.mark.parametrize(
    ("statement", "edited"),
    [
        ("import layers", "layers.py"),
        ("import os as system, layers as ours", "layers.py"),
        ("import os; import layers", "layers.py"),
        ("if training: from layers import x", "layers.py"),
        ("import os; from layers import x", "layers.py"),
        ("import os, \\\n layers", "layers.py"),
        ("from layers import (x)", "layers.py"),
        ("import between", "layers.py"),
        ("from package.deep import x", "package/deep/more.py"),
        ("import package", "package/weights.txt"),
        ("from bare import layers", "bare/layers.py"),
    ],
)
def test_editing_what_a_local_plugin_imports_changes_the_fingerprint(write, counts, statement, edited):
    write("lab.py", PLUGIN % statement)
    write("between.py", "import layers, lab")
    write("package/__init__.py")
    assert counts(edited)


@pytest.mark.parametrize("edited", ["analysis.py", "bare/notes.txt", "results/cache/entry"])
def test_editing_a_file_that_it_does_not_use_keeps_the_fingerprint(write, counts, edited):
    write("lab.py", PLUGIN % "from bare import layers")
    write("bare/layers.py")
    assert not counts(edited)


def test_editing_a_file_that_an_option_names_changes_the_fingerprint(write, counts):
    write("lab.py", PLUGIN % "pass")
    assert counts("mask.txt", LOCAL + 'mask = "mask.txt"')


@pytest.mark.parametrize("edited", ["layers.py", "deep/layers.py", "weights.txt"])
def test_editing_any_file_of_a_plugins_package_changes_the_fingerprint(install, counts, edited):
    install("lab", PLUGIN % "pass")
    assert counts(f"site-packages/lab/{edited}", "[models.mine]")


def test_editing_the_package_of_an_estimator_changes_the_fingerprint(install, counts):
    install("theirs", "class Model:\n    fit = predict = print", plugin=False)
    assert counts("site-packages/theirs/more.py", '[models.mine]\nplugin = "sklearn"\nestimator = "theirs.Model"')


def test_reinstalling_a_library_that_it_imports_changes_the_fingerprint(write, install, config):
    write("lab.py", PLUGIN % "import library")
    install("library", "x = 1", plugin=False)
    before = config(LOCAL).fingerprint
    install("library", "x = 2", plugin=False)
    assert config(LOCAL).fingerprint != before


@pytest.mark.parametrize("module", ["layers", "package.layers"])
def test_a_quick_edit_is_run_and_not_its_old_bytecode(write, config, monkeypatch, module):
    monkeypatch.setattr("sys.dont_write_bytecode", False)
    write(
        "lab.py",
        f"from {module} import x\n"
        + PLUGIN % "pass\n    traits = property(lambda self: harness.Traits(environment=(x,)))",
    )
    write("package/__init__.py")
    for version in "12":
        os.utime(write(f"{module.replace('.', '/')}.py", f'x = "{version}"'), (1e9, 1e9))
        assert config(LOCAL).traits.environment == (version,)


@pytest.mark.parametrize(("part", "matters"), [("fits", True), ("verification", False), ("leaderboard", False)])
def test_the_core_counts_only_up_to_the_predictions(write, counts, tmp_path, monkeypatch, part, matters):
    assert all((code._CORE / name).is_dir() for name in code._AFTER_PREDICTIONS)
    shutil.copytree(code._CORE / part, tmp_path / "core" / part)
    monkeypatch.setattr(code, "_CORE", tmp_path / "core")
    write("core/__init__.py")
    assert counts(f"core/{part}/new.py", '[models.mine]\nplugin = "mean"') == matters


@pytest.mark.parametrize(("statement", "matters"), [("pass", False), ("import harness_plugins.metrics", True)])
def test_beside_a_local_transform_a_built_in_metric_counts_only_if_it_is_imported(
    write, config, monkeypatch, statement, matters
):
    transform = PLUGIN.replace("harness.Model", "harness.Transform").replace("harness_models", "harness_transforms")
    write("lab.py", transform.replace("def fit", "def apply(self): ...\n    def estimate") % statement)
    table = 'plugins = ["lab.py"]\n[models.mine]\nplugin = "krr"\ntransform = "mine"'
    before, file_digest = config(table).fingerprint, code.file_digest
    monkeypatch.setattr(code, "file_digest", lambda file: "" if file.name == "comparators.py" else file_digest(file))
    assert (config(table).fingerprint != before) == matters


INNER = PLUGIN.replace('"mine"', '"inner"')


@pytest.mark.parametrize(
    ("statement", "counted"),
    [
        ('harness.estimator("inner")', True),
        ('import harness as h; h.estimator("inner")', True),
        ("from harness import Model, estimator as make", True),
        ("return self.estimator", False),
    ],
)
def test_upgrading_a_model_counts_for_a_plugin_that_may_build_on_it(write, config, install, statement, counted):
    write("lab.py", PLUGIN % statement)
    install("inner", INNER % "return 1")
    before = config(LOCAL).fingerprint
    install("inner", INNER % "return 2")
    assert (config(LOCAL).fingerprint != before) == counted


def test_editing_krr_counts_for_a_plugin_that_builds_on_it(write, config, monkeypatch):
    write("lab.py", PLUGIN % 'harness.estimator("krr")')
    before, real = config(LOCAL).fingerprint, code.file_digest
    monkeypatch.setattr(code, "file_digest", lambda file: "edited" if file.parent.name == "krr" else real(file))
    assert config(LOCAL).fingerprint != before


def test_upgrading_a_model_counts_for_an_object_that_builds_on_it(install, tmp_path):
    class Outer(harness.Model):
        def fit(self, training):
            return harness.estimator("inner")

    def fingerprints():
        plugins = [plugin_of_object("models", one) for one in (Outer(), harness.estimator("inner"))]
        return [used_code([plugin], [], Project(tmp_path)).fingerprint() for plugin in plugins]

    install("inner", INNER % "return 1")
    before = fingerprints()
    assert fingerprints() == before
    install("inner", INNER % "return 2")
    assert set(fingerprints()).isdisjoint(before)
