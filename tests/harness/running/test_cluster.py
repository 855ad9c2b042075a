"""With a real Dask scheduler and workers, on loopback."""

import json
import os
import socket
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import psutil
import pytest

import harness
from harness.interface import limits
from harness.running import cluster

distributed = pytest.importorskip("distributed")


@pytest.fixture
def dask(tmp_path, slow):
    processes, file = [], tmp_path / "scheduler.json"

    def start(*arguments, **environment):
        command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=os.environ | environment, **quiet))
        return processes[-1]

    def with_workers(count, threads=1, **environment):
        start("scheduler", "--port", 0, "--scheduler-file", file)
        options = "--scheduler-file", file, "--nthreads", threads, "--no-nanny"
        workers = [start("worker", *options, **environment) for _ in range(count)]
        with distributed.Client(scheduler_file=str(file), timeout=60) as client:
            client.wait_for_workers(count, timeout=60)
        return json.loads(file.read_text())["address"], workers

    yield with_workers
    for process in processes:
        process.kill()
        process.wait()


def test_results_equal_local_ones_though_a_worker_is_killed_midway(slow, dask):
    address, workers = dask(2)
    study = slow.write(0.2, repeats=2)
    run = study.start("--cluster", address)
    slow.wait_until(lambda: len({process for _, process, _ in slow.started()}) == 2)
    assert {psutil.Process(process).ppid() for _, process, _ in slow.started()} == {one.pid for one in workers}
    workers[0].kill()
    _, errors = run.communicate(timeout=120)
    assert run.returncode == 0, errors
    remote = pd.read_parquet(study.results / "subjects" / "predictions.parquet")
    local = slow.write(0, repeats=2).bench().predictions
    np.testing.assert_allclose(remote["predicted"], local["predicted"], rtol=1e-6)


def test_a_worker_with_other_versions_or_without_the_data_is_refused(slow, dask, monkeypatch):
    address, _ = dask(1)
    study = slow.write(0)
    with monkeypatch.context() as patch:
        versions = cluster.library_versions() | {"numpy": "1.0"}
        patch.setattr(cluster, "library_versions", lambda: versions)
        with pytest.raises(harness.InputError, match=r"other versions: numpy .* \(here 1\.0\)"):
            study.bench(cluster=address)
    monkeypatch.setattr("pathlib.Path.touch", lambda path: None)
    with pytest.raises(harness.InputError, match="cannot see the data"):
        study.bench(cluster=address)
    assert not slow.started()


def test_an_unreachable_scheduler_is_a_clear_error(slow, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        study = slow.write(0)
        done = study.command("bench", study.file, "--cluster", f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert done.exit_code == 2
    assert "no Dask scheduler answers" in done.stderr


@pytest.mark.parametrize(("count", "threads"), [(1, 2), (2, 1)])
def test_the_fits_of_one_machine_share_its_gpus_or_see_none(slow, two_gpus, dask, count, threads):
    address, _ = dask(count, threads)
    study = slow.write(0.1)
    study.bench(cluster=address)
    assert slow.gpus() == {"'0'", "'1'"}
    study.bench(cluster=address, device="cpu", fresh=True)
    assert slow.gpus() == {"''"}


LARGE = """
import harness
from harness_plugins.models import baselines

class Large(harness.Model):
    size: int

    def memory(self, workload):
        harness.check_memory(self.size, "its table", "Use less")
        return self.size

    def fit(self, training):
        return baselines.harness_models()["mean"]().fit(training)

@harness.hookimpl
def harness_models():
    return {"large": Large}
"""


def test_memory_is_judged_by_the_workers_and_not_by_the_submitting_machine(study, dask, monkeypatch):
    address, _ = dask(1)
    monkeypatch.setattr(limits, "memory_limit", lambda: 100_000_000)
    tables = '[models.large]\nsize = %d\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 2'
    assert study.write(tables % 200e6, plugin=LARGE).bench(cluster=address).fits_run == 2
    assert study.command("clean").exit_code == 0
    monkeypatch.setattr(limits, "memory_limit", lambda: 10**16)
    with pytest.raises(
        harness.InputError, match=r'--cluster: one fit of the model "large" needs about 1,000,000\.3 GB'
    ):
        study.write(tables % 1e15, plugin=LARGE).bench(cluster=address)


def test_a_search_ends_while_a_slow_model_has_many_fits_waiting(paced, dask):
    address, _ = dask(2)
    study = paced.write({"slow": "until.quick = 18", "quick": paced.search(2)}, "folds = 6")
    results = study.bench(cluster=address)
    assert (results.fits_run, results.failures) == (24, ())


def test_a_lost_scheduler_is_one_clear_error(slow, dask, monkeypatch, caplog):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    address, _ = dask(1)
    (scheduler,) = [one for one in psutil.Process().children() if "scheduler" in one.cmdline()]
    threading.Thread(target=lambda: (slow.wait_for_fits(1), scheduler.kill())).start()
    with pytest.raises(harness.InputError, match="the cluster was lost") as caught:
        slow.write(600).bench(cluster=address)
    assert len(caught.value.faults) == 1
    assert not [record for record in caplog.records if record.name in ("asyncio", "concurrent.futures")]


SETTING = """
import os
import harness

class Same(harness.Transform):
    @property
    def traits(self):
        return harness.Traits(environment=tuple(os.environ.get("SETTING", "").split()))

    def estimate(self, training):
        return {}

    def apply(self, state, connectomes):
        return connectomes.edges

@harness.hookimpl
def harness_transforms():
    return {"same": Same}
"""


def test_a_worker_where_a_transform_has_another_environment_is_refused(study, dask, monkeypatch):
    address, _ = dask(1, SETTING="one")
    study.write('[models.mean]\ntransform = "same"\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 2', plugin=SETTING)
    monkeypatch.setenv("SETTING", "one")
    assert study.bench(cluster=address).fits_run == 2
    monkeypatch.setenv("SETTING", "one two")
    with pytest.raises(harness.InputError, match='other code or settings for "mean"'):
        study.bench(cluster=address)
