"""With a real Dask scheduler and workers, on loopback."""

import contextlib
import json
import os
import signal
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

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")


@contextlib.contextmanager
def _dask(folder, count, threads=1, **environment):
    """Gives the scheduler's address, and the processes of the scheduler and of each worker."""
    processes, file = [], folder / "scheduler.json"

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        processes.append(subprocess.Popen(command, cwd=folder, env=os.environ | environment, **quiet))

    try:
        start("scheduler", "--port", 0)
        for _ in range(count):
            start("worker", "--nthreads", threads, "--no-nanny")
        with distributed.Client(scheduler_file=str(file), timeout=60) as client:
            client.wait_for_workers(count, timeout=60)
        yield json.loads(file.read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def dask(tmp_path):
    """Starts a cluster for one test alone."""
    with contextlib.ExitStack() as stack:
        yield lambda *size: stack.enter_context(_dask(tmp_path, *size))


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """Of a cluster of two workers, for the tests that leave it whole."""
    with _dask(tmp_path_factory.mktemp("dask"), 2, SETTING="one") as (address, _):
        yield address


def test_a_run_that_is_killed_again_and_again_repeats_no_finished_fit(slow, address, thorough):
    kills, finished = 20 if thorough else 1, {}
    study = slow.write(0.05, repeats=kills)
    with distributed.Client(address) as client:
        for _ in range(kills):
            before, process = len(slow.started()), study.start("--cluster", address)
            slow.wait_for_fits(before + 3)
            slow.stop(process, signal.SIGKILL)
            # The fits under way outlive the run.
            slow.wait_until(lambda: not any(client.processing().values()))
            slow.wait_until(lambda: not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values()))
            assert finished.items() <= (finished := slow.cached()).items()
    before, results = len(slow.started()), study.bench(cluster=address)
    assert 0 < results.fits_cached == len(finished)
    assert len(slow.started()) - before == 10 * kills - len(finished)
    unbroken = slow.write(0, repeats=kills).bench().predictions
    np.testing.assert_allclose(results.predictions["predicted"], unbroken["predicted"], rtol=1e-6)


def test_results_equal_local_ones_though_a_worker_is_killed_midway(slow, dask):
    address, (_, *workers) = dask(2)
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


def test_a_worker_with_other_versions_or_without_the_data_is_refused(slow, address, monkeypatch):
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


def test_memory_is_judged_by_the_workers_and_not_by_the_submitting_machine(study, address, monkeypatch):
    monkeypatch.setattr(limits, "memory_limit", lambda: 100_000_000)
    tables = '[models.large]\nsize = %d\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 2'
    assert study.write(tables % 200e6, plugin=LARGE).bench(cluster=address).fits_run == 2
    assert study.command("clean").exit_code == 0
    monkeypatch.setattr(limits, "memory_limit", lambda: 10**16)
    with pytest.raises(
        harness.InputError, match=r'--cluster: one fit of the model "large" needs about 1,000,000\.3 GB'
    ):
        study.write(tables % 1e15, plugin=LARGE).bench(cluster=address)


def test_a_search_ends_while_a_slow_model_has_many_fits_waiting(paced, address):
    study = paced.write({"slow": "until.quick = 18", "quick": paced.search(2)}, "folds = 6")
    results = study.bench(cluster=address)
    assert (results.fits_run, results.failures) == (24, ())


def test_a_lost_scheduler_is_one_clear_error(slow, dask, monkeypatch, caplog):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 1)
    address, (scheduler, _) = dask(1)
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


def test_a_worker_where_a_transform_has_another_environment_is_refused(study, address, monkeypatch):
    study.write('[models.mean]\ntransform = "same"\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 2', plugin=SETTING)
    monkeypatch.setenv("SETTING", "one")
    assert study.bench(cluster=address).fits_run == 2
    monkeypatch.setenv("SETTING", "one two")
    with pytest.raises(harness.InputError, match='other code or settings for "mean"'):
        study.bench(cluster=address)
