"""No plugin ends the run, takes its streams away, or leaves processes behind."""

import os
import subprocess
import sys

import psutil
import pytest

import harness

BENCHMARK = '[benchmarks.b]\ntargets = "score"\nsplit.folds = 2\n'
EXITING = """
import sys
from pathlib import Path
import numpy as np
import harness

def reach(place):
    if Path(__file__).with_name(place).exists():
        sys.exit(0)

class Mine(harness.Model):
    @property
    def traits(self):
        reach("traits")
        return harness.Traits(saves=True)

    def memory(self, workload):
        return reach("memory") or 0

    def fit(self, training):
        return Fitted()

    def restore(self, state, targets, regions):
        return reach("restore") or Fitted()

class Fitted(harness.Predictor):
    def predict(self, connectomes):
        return harness.Predictions(connectomes.edges[:, :1])

    def state(self):
        return {}

class Same(harness.Transform):
    def estimate(self, training):
        return {}

    def apply(self, state, connectomes):
        return connectomes.edges

    def check(self, cohort):
        reach("check")

class Data(harness.Dataset):
    @property
    def target_sets(self):
        return reach("target_sets") or {}

    def load(self, request):
        import pandas as pd
        reach("load")
        ids, values = [f"s{n}" for n in range(60)], np.random.default_rng(0).normal(size=(60, 29))
        return harness.Cohort(ids, values[:, 1:], pd.DataFrame({"score": values[:, 0]}, ids))

@harness.hookimpl
def harness_models():
    return {"mine": Mine}

@harness.hookimpl
def harness_transforms():
    return {"same": Same}

@harness.hookimpl
def harness_datasets():
    return {"data": Data}

@harness.hookimpl
def harness_metrics():
    return {"own": lambda: harness.Metric(lambda scored: reach("score") or scored.predicted.mean())}

@harness.hookimpl
def harness_comparators():
    return {"test": lambda: harness.Comparator(lambda contrast: reach("compare"), ("folds",))}
"""
USES_ALL = f"""
[datasets.data]
[models.mean]
[models.mine]
transform = "same"
[models.cpm]
tune = {{ trials = 2, space.threshold.choices = [0.1, 0.5] }}
{BENCHMARK}dataset = "data"
metrics = "own"
comparators = "test"
save = "mine"
"""


@pytest.fixture(scope="module")
def exiting(new_study):
    study = new_study()
    study.write(USES_ALL, plugin=EXITING).bench()
    return study


@pytest.mark.parametrize(
    ("command", "place"),
    [
        *(("bench", place) for place in ("traits", "memory", "check", "target_sets", "load", "score", "compare")),
        ("check", "load"),
        ("clean", "traits"),
        ("report", "score"),
        ("predict", "restore"),
        ("verify", "memory"),
    ],
)
def test_a_plugin_that_calls_exit_is_a_fault(exiting, command, place):
    arguments = {
        "report": [exiting.results, "--plugin", exiting.folder / "local.py"],
        "predict": [exiting.results / "models/b/mine", exiting.file, "--dataset", "data"],
        "verify": ["mine", exiting.file],
    }
    (exiting.folder / place).touch()
    try:
        done = exiting.command(command, *arguments.get(command, []))
        if command == "bench":
            with pytest.raises(harness.InputError):
                exiting.bench()
    finally:
        (exiting.folder / place).unlink()
    assert done.exit_code == 2
    assert "sys.exit(0) in reach (local.py, line 9)" in done.stderr or "failed with SystemExit" in done.stderr


MODEL = """
import io, multiprocessing, os, subprocess, sys, time
import harness

class Mine:
    def __init__(self, act="", everywhere=False):
        self.act = act
        if everywhere:
            exec(act)

    def fit(self, X, y):
        exec(self.act)

    def predict(self, X):
        return X[:, 0]

def leave_children():
    sleep = [sys.executable, "-c", "import time; time.sleep(100)"]
    children = [subprocess.Popen(sleep, **how) for how in ({}, {"start_new_session": True}, {"env": {}})]
    children.append(multiprocessing.get_context("fork").Process(target=time.sleep, args=[100]))
    children[-1].start()
    with open("children.txt", "a") as file:
        print(*(child.pid for child in children), file=file)

@harness.hookimpl
def harness_models():
    return {"mine": Mine}
"""
ACTS = [
    "sys.stdout.close(); sys.stderr.close()",
    "sys.stdout = sys.stderr = None",
    "sys.stdout = sys.stderr = open(os.devnull, 'w')",
    "sys.stdout = io.TextIOWrapper(sys.stdout.buffer)",
    "sys.stderr = io.TextIOWrapper(sys.stderr.detach())",
    "sys.__stdout__.close(); sys.__stderr__.close()",
    "os.closerange(1, 3)",
]


def _model(name, act, more=""):
    return f'[models.{name}]\nplugin = "mine"\nact = "{act}"\n{more}\n'


@pytest.mark.parametrize("everywhere", ["false", "true"])
def test_a_model_that_closes_or_replaces_a_stream_harms_nobody(study, everywhere):
    models = [_model(f"m{number}", act, f"everywhere = {everywhere}") for number, act in enumerate(ACTS)]
    models.append(_model("last", "print('said'); print('warned', file=sys.stderr); 1 / 0"))
    process = study.write("".join(models) + BENCHMARK, plugin=MODEL).start("--jobs", 1)
    output, errors = process.communicate(timeout=120)
    assert [name for name, model in study.models().items() if model["status"] != "done"] == ["last"], errors
    assert (process.returncode, "m0" in output, "last failed" in errors) == (1, True, True)
    log = (study.results / "logs" / "b.last.log").read_text()
    assert all(text in log for text in ("said\n", "warned\n", "Traceback"))


def test_a_timeout_is_told_though_the_model_closed_standard_error(study):
    study.write(_model("mine", "os.close(2); time.sleep(600)", "timeout = 0.5") + BENCHMARK, plugin=MODEL)
    assert "passed its timeout" in study.command("bench").stderr


@pytest.mark.parametrize(("end", "more"), [("time.sleep(600)", "timeout = 2"), ("os._exit(3)", ""), ("1 / 0", "")])
def test_a_fit_that_fails_leaves_no_process(study, slow, end, more):
    tables = _model("mine", f"leave_children(); {end}", more) + '[benchmarks.b]\ntargets = "score"\nsplit.test = 30'
    process = study.write(tables, plugin=MODEL).start()
    listed = study.folder / "children.txt"
    slow.wait_until(lambda: listed.exists() and listed.read_text())
    try:
        assert process.wait(60) == 1
        slow.wait_until(lambda: all(slow.is_gone(int(child)) for child in listed.read_text().split()), 10)
    finally:
        for child in (int(child) for child in listed.read_text().split() if not slow.is_gone(int(child))):
            psutil.Process(child).kill()
        process.communicate()


def test_no_log_is_deleted_while_a_worker_has_it_open(study, monkeypatch):
    unlink, deleted, held = os.unlink, [], []

    def as_on_windows(path, **keywords):
        if str(path).endswith(".log") and os.path.exists(path):  # noqa: PTH110
            deleted.append(path)
            workers = psutil.Process().children()
            held.extend(file for worker in workers for file in worker.open_files() if file.path == str(path))
        unlink(path, **keywords)

    monkeypatch.setattr(os, "unlink", as_on_windows)
    study.write("[models.mean]\n" + BENCHMARK).bench()
    assert (len(deleted), held) == (2, [])


def test_verify_shows_its_verdicts_though_the_model_replaces_standard_output(study):
    study.write(_model("mine", ACTS[2], "everywhere = true"), plugin=MODEL)
    done = subprocess.run([sys.executable, "-m", "harness", "verify", "mine", study.file], capture_output=True)
    assert b"fits and predicts" in done.stdout
