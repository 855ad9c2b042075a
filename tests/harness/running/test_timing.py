"""A model's time does not depend on its place in a worker. The plugin moves the clock, and never waits."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

PLUGIN = """
import importlib, time
import numpy as np
import harness

def spend(seconds):
    clock = time.perf_counter
    time.perf_counter = lambda: clock() + seconds

def kernel(cohort):
    spend(20_000)

def spectrum(cohort):
    cohort.shared(kernel)
    spend(300_000)

class Mine(harness.Model):
    uses: str = ""

    def fit(self, training):
        spend(1_000)
        if self.uses == "statement":
            import heavy
        elif self.uses == "name":
            importlib.import_module("heavy")
        elif self.uses == "untimed":
            harness.untimed(spend)(7_000_000)
        elif self.uses:
            training.connectomes.shared(globals()[self.uses])
        return Fitted()

class Fitted(harness.Predictor):
    def predict(self, connectomes):
        return harness.Predictions(connectomes.edges[:, :1])

class Costly(harness.Transform):
    def estimate(self, training):
        return spend(50_000) or {}

    def apply(self, state, connectomes):
        return connectomes.edges

@harness.hookimpl
def harness_models():
    return {"mine": Mine}

@harness.hookimpl
def harness_transforms():
    return {"costly": Costly}
"""


def _thousands_of_seconds(study, options, split="folds = 2"):
    (study.folder / "heavy.py").write_text("import local\nlocal.spend(7_000_000)")
    models = "".join(f'[models.m{number}]\nplugin = "mine"\n{one}\n' for number, one in enumerate(options))
    study.write(f'{models}[benchmarks.b]\ntargets = "score"\nsplit.{split}', plugin=PLUGIN).bench(jobs=1)
    return [round(model["seconds"] / 1000) for model in study.models().values()]


@pytest.mark.parametrize("how", ["statement", "name", "untimed"])
def test_start_up_within_a_fit_is_in_no_models_time(study, how):
    assert _thousands_of_seconds(study, [f'uses = "{how}"'] * 2) == [2, 2]


def test_shared_work_is_in_the_time_of_each_model_that_uses_it_once(study):
    options = [f'uses = "{name}"' for name in ("spectrum", "kernel", "spectrum", "")]
    assert _thousands_of_seconds(study, options) == [322, 22, 322, 2]


def test_features_that_two_models_share_are_in_the_time_of_both(study):
    assert _thousands_of_seconds(study, ['transform = "costly"'] * 2, "test = 30") == [51, 51]


def test_finding_the_device_starts_the_back_ends_compiler():
    script = """
from harness_plugins.models.networks import backend
calls, call = [], backend.Compiled.__call__
backend.Compiled.__call__ = lambda *arguments: calls.append(call(*arguments))
assert [backend.find_device("cpu") for _ in range(2)] == ["cpu", "cpu"] and len(calls) == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_compiling_a_network_is_in_no_models_time():
    script = """
import time
import numpy as np
from harness.interface.stopwatch import timed_seconds
from harness_plugins.models.networks.backend import Compiled

def traced(values, clock=time.perf_counter):
    time.perf_counter = lambda: clock() + 1e6
    return values + 1

start = timed_seconds()
Compiled(traced)(np.ones(2, np.float32))
assert round((timed_seconds() - start) / 1e6) == 0
"""
    subprocess.run([sys.executable, "-c", script], check=True)
