import json
import os
import time

import psutil
import pytest

from harness.interface import machine

SLOW = """
import os, time
import numpy as np
import harness

class Slow(harness.Model):
    seconds: float = 0.0

    def fit(self, training):
        with open("started.txt", "a") as file:
            print(training.seed, os.getpid(), training.threads, file=file)
        with open("gpus.txt", "a") as file:
            print(repr(os.environ.get("CUDA_VISIBLE_DEVICES")), file=file)
        time.sleep(self.seconds)
        noise = np.random.default_rng(training.seed).normal(size=training.values.shape[1])
        return Linear(np.linalg.lstsq(training.connectomes.edges, training.values)[0] + noise)

class Linear(harness.Predictor):
    def __init__(self, weights):
        self.weights = weights

    def predict(self, connectomes):
        return harness.Predictions(connectomes.edges @ self.weights)

@harness.hookimpl
def harness_models():
    return {"slow": Slow}
"""

PACED = """
import json, os, sys, time, types
from pathlib import Path
import threadpoolctl
import harness

class Paced(harness.Model):
    label: str
    trait: str = ""
    until: dict[str, int] = {}
    '''Each fit ends only once so many fits of these models have started.'''
    gigabytes: int = 0
    imports: str = ""
    x: float = 0.0

    @property
    def traits(self):
        return harness.Traits(**{self.trait: True} if self.trait else {})

    def find_device(self, device):
        return "gpu" if device != "cpu" else "cpu"

    def memory(self, workload):
        return self.gigabytes * 10**9

    def fit(self, training):
        if self.imports:
            sys.modules.setdefault(self.imports, types.ModuleType(self.imports))
        note = {
            "process": os.getpid(),
            "threads": training.threads,
            "variable": int(os.environ["TF_NUM_INTRAOP_THREADS"]),
            "blas": max(library["num_threads"] for library in threadpoolctl.threadpool_info()),
            "device": training.device,
            "gpu": os.environ.get("CUDA_VISIBLE_DEVICES"),
        }
        with open(f"{self.label}.jsonl", "a") as file:
            print(json.dumps(note), file=file)
        deadline = time.monotonic() + 60
        while any(started(label) < count for label, count in self.until.items()):
            assert time.monotonic() < deadline, "the other fits never started"
            time.sleep(0.01)
        return Fitted()

def started(label):
    return (file := Path(f"{label}.jsonl")).exists() and file.read_text().count("\\n")

class Fitted(harness.Predictor):
    def predict(self, connectomes):
        return harness.Predictions(connectomes.edges[:, :1])

@harness.hookimpl
def harness_models():
    return {"paced": Paced}
"""


def _wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def _is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


class SlowStudy:
    """A study whose fits take a set time, and note their seed, process and threads as they start."""

    wait_until, is_gone = staticmethod(_wait_until), staticmethod(_is_gone)

    def __init__(self, study):
        self.study = study

    def write(self, seconds, repeats=1):
        tables = f"models.slow.seconds = {seconds}\nbenchmarks.b = {{ targets = 'score', split.repeats = {repeats} }}"
        return self.study.write("", top=tables, plugin=SLOW)

    def started(self):
        log = self.study.folder / "started.txt"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [tuple(map(int, line.split())) for line in lines]

    def gpus(self):
        """What the fits since the last call could see."""
        seen = set((self.study.folder / "gpus.txt").read_text().split())
        (self.study.folder / "gpus.txt").unlink()
        return seen

    def wait_for_fits(self, count):
        _wait_until(lambda: len(self.started()) >= count)

    def cached(self):
        return {file: file.stat().st_mtime_ns for file in self.study.results.glob("cache/fits/**/*.npz")}

    def stop(self, process, signal):
        """Signals the main process alone, and waits until all its workers have gone."""
        children = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
        process.send_signal(signal)
        output = process.communicate(timeout=60)
        _wait_until(lambda: all(map(_is_gone, children)), 10)
        return output


class PacedStudy:
    """A study whose fits note how they were run, and can wait for each other."""

    def __init__(self, study):
        self.study = study

    def write(self, models, split="folds = 2", dataset=""):
        """`models` has each one's keys, by name."""
        tables = "".join(
            f'[models.{name}]\nplugin = "paced"\nlabel = "{name}"\n{keys}\n' for name, keys in models.items()
        )
        benchmark = f'[benchmarks.b]\ntargets = "score"\nsplit = {{ {split} }}\n' + "seeds = 1" * ("test" in split)
        return self.study.write(tables + benchmark, plugin=PACED, dataset=dataset)

    def fits(self, label):
        return [json.loads(line) for line in (self.study.folder / f"{label}.jsonl").read_text().splitlines()]

    @staticmethod
    def search(trials):
        """One trial at a time, each a single fit."""
        space = "space.x = { low = 0.0, high = 1.0 }"
        return f'tune = {{ trials = {trials}, batch = 1, inner = 1, method = "random", {space} }}'


@pytest.fixture
def two_gpus(tmp_path, monkeypatch, request):
    """A simulated driver, for this process and those that it starts."""
    if os.name == "nt":
        pytest.skip("the simulated driver is a shell script")
    (driver := tmp_path / "nvidia-smi").write_text(
        "#!/bin/sh\n"
        "[ $1 = -L ] && echo 'GPU 0: Simulated' && echo 'GPU 1: Simulated' && exit\n"
        "echo '0, GPU-a, 40000' && echo '1, GPU-b, 81559'\n"
    )
    driver.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for ask in machine.visible_gpus, machine._ask_driver:
        ask.cache_clear()
        request.addfinalizer(ask.cache_clear)


@pytest.fixture
def paced(study):
    return PacedStudy(study)


@pytest.fixture
def slow(study):
    return SlowStudy(study)
