"""A fit is outdated by an edit to any local code that it loaded, and by no other."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import harness
import harness_plugins

PLUGIN = """
import importlib, importlib.util, os, runpy, sys, time
from pathlib import Path
import numpy as np
import harness

def by_path(path):
    spec = importlib.util.spec_from_file_location("loaded", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module

class Constant:
    def __init__(self, arch="a"):
        self.arch = arch

    def fit(self, X, y):
        arch = self.arch
        self.value = %s

    def predict(self, X):
        return np.full(len(X), self.value)

@harness.hookimpl
def harness_models():
    return {"%s": Constant}
"""
BY_NAME = 'importlib.import_module(f"arch_{arch}").VALUE'
BENCHMARK = '[benchmarks.b]\ntargets = "score"\nsplit.folds = 2\n'


def _write(study, name, value):
    """Always with one size and date, so that stale bytecode would pass for current."""
    (file := study.folder / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"VALUE = {value}\n")
    os.utime(file, (1e9, 1e9))


def _values(results):
    return results.predictions.groupby("model")["predicted"].mean().to_dict()


@pytest.mark.parametrize(
    ("name", "expression"),
    [
        ("arch_a.py", BY_NAME),
        ("archs/deep/a.py", '__import__("arc" + "hs.deep." + arch, fromlist="VALUE").VALUE'),
        ("lib/arch_a.py", f'sys.path.append("lib") or {BY_NAME}'),
        ("other folder/a.py", 'by_path(f"other folder/{arch}.py").VALUE'),
        ("settings/a.py", 'runpy.run_path(f"settings/{arch}.py")["VALUE"]'),
        ("settings/a.py", 'exec(Path(f"settings/{arch}.py").read_text(), found := {}) or found["VALUE"]'),
        ("arch_a/value.txt", 'int(Path(__import__(f"arch_{arch}").__path__[0], "value.txt").read_text()[-2])'),
    ],
)
def test_an_edit_is_seen_however_the_code_was_loaded(study, monkeypatch, name, expression):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    _write(study, name, 1)
    if name.endswith(".txt"):
        _write(study, "arch_a/__init__.py", 0)
    study.write("[models.mine]\n" + BENCHMARK, plugin=PLUGIN % (expression, "mine")).bench()
    _write(study, "arch_unused.py", 1)
    assert study.bench().fits_run == 0
    _write(study, name, 2)
    assert "2 of 2 fits to run" in study.command("check").stdout
    edited = study.bench()
    assert (edited.fits_run, _values(edited)) == (2, {"mine": 2})


def test_models_that_share_a_worker_are_refitted_for_their_own_modules_alone(study):
    for name in ("one", "two", "three"):
        (study.folder / f"{name}.py").write_text(PLUGIN % (BY_NAME, name))
    _write(study, "arch_a.py", 1)
    _write(study, "arch_b.py", 1)
    models = '[models.one]\n[models.again]\nplugin = "one"\n[models.mean]\n[models.two]\n[models.three]\narch = "b"\n'
    study.write(models + BENCHMARK, top='plugins = ["one.py", "two.py", "three.py"]').bench(jobs=1)
    _write(study, "arch_a.py", 2)
    edited = study.bench(jobs=1)
    assert _values(edited).items() >= {"one": 2, "again": 2, "two": 2, "three": 1}.items()
    assert edited.fits_run == 6


def test_a_copy_of_a_project_is_judged_by_its_own_modules(study, tmp_path_factory):
    _write(study, "arch_a.py", 1)
    study.write("[models.mine]\n" + BENCHMARK, plugin=PLUGIN % (BY_NAME, "mine")).bench()
    copy = shutil.copytree(study.folder, tmp_path_factory.mktemp("copy") / "study")
    assert harness.bench(copy / "benchmarks.toml").fits_run == 0
    (copy / "arch_a.py").write_text("VALUE = 2")
    assert _values(harness.bench(copy / "benchmarks.toml")) == {"mine": 2}


def test_code_that_a_fit_generates_and_deletes_does_not_outdate_it(study):
    generated = '(Path("made.py").write_text("VALUE = 1"), by_path("made.py").VALUE, os.remove("made.py"))[1]'
    study.write("[models.mine]\n" + BENCHMARK, plugin=PLUGIN % (generated, "mine")).bench()
    assert study.bench().fits_run == 0


RESUMING = """
import importlib, time
from pathlib import Path
import numpy as np
import harness

class Resuming(harness.Model):
    def fit(self, training):
        if not training.checkpoint.exists():
            training.checkpoint.write_text(str(importlib.import_module("arch" + "_a").VALUE))
        if Path("hang").exists():
            Path("hang").unlink()
            time.sleep(600)
        return Constant(float(training.checkpoint.read_text()))

class Constant(harness.Predictor):
    def __init__(self, value):
        self.value = value

    def predict(self, connectomes):
        return harness.Predictions(np.full((len(connectomes), 1), self.value))

@harness.hookimpl
def harness_models():
    return {"mine": Resuming}
"""


@pytest.mark.parametrize("resumed_first", [False, True])
def test_a_checkpoint_carries_no_work_of_code_that_was_edited(study, slow, resumed_first):
    _write(study, "arch_a.py", 1)
    (study.folder / "hang").touch()
    process = study.write('[models.mine]\n[benchmarks.b]\ntargets = "score"\nsplit.test = 30', plugin=RESUMING).start()
    slow.wait_until(lambda: not (study.folder / "hang").exists())
    slow.stop(process, signal.SIGKILL)
    if resumed_first:
        assert _values(study.bench()) == {"mine": 1}
    _write(study, "arch_a.py", 2)
    assert _values(study.bench()) == {"mine": 2}


KEYS = """
import sys
from pathlib import Path
from harness.pipeline.inspection import check
from harness.interface.reporter import Reporter

for model in check(Path(sys.argv[1]), None, Reporter()).study.fit_counts:
    print(model.name, model.config.fingerprint)
"""
BUILT_IN = """
[models.krr]
[models.cpm]
[models.mean]
[models.fnn]
[models.gcnn]
[models.tangent]
plugin = "krr"
transform = "tangent"
[models.ridge]
plugin = "sklearn"
estimator = "sklearn.linear_model.Ridge"
"""


@pytest.mark.slow
def test_an_edit_to_the_harness_refits_only_the_built_in_models_that_use_it(study, tmp_path_factory):
    copy = tmp_path_factory.mktemp("installed")
    for package in harness, harness_plugins:
        shutil.copytree(package.__path__[0], copy / package.__name__)
    study.write(BUILT_IN + BENCHMARK)

    def keys():
        command = [sys.executable, "-c", KEYS, study.file]
        return set(
            subprocess.check_output(
                command, cwd=copy, env=os.environ | {"PYTHONPATH": str(copy)}, text=True
            ).splitlines()
        )

    unused = ["harness/tables/text.py", "harness_plugins/metrics/scores.py", "harness_plugins/datasets/files.py"]
    edits = [
        ([*unused, "harness_plugins/models/brainnetcnn.py"], ""),
        (["harness_plugins/models/cpm.py"], "cpm"),
        (["harness_plugins/models/krr/shifted.py"], "krr tangent"),
        (["harness_plugins/models/networks/presets.toml", "harness_plugins/transforms/tangent.py"], "fnn gcnn tangent"),
        (["harness_plugins/models/classes.py"], "cpm fnn gcnn krr mean tangent"),
    ]
    before = keys()
    for names, refitted in edits:
        for name in names:
            with (copy / name).open("a") as file:
                file.write("# Edited.\n")
        after = keys()
        assert sorted(line.split()[0] for line in after - before) == refitted.split(), names
        before = after


def test_built_in_models_import_each_other_by_relative_statements_alone():
    """Those are all that their fingerprints follow."""
    root = Path(harness_plugins.__path__[0])
    for file in (*root.glob("models/**/*.py"), *root.glob("transforms/**/*.py")):
        assert not any(word in file.read_text("utf-8") for word in ("harness_plugins", "import_module", "__import__"))
