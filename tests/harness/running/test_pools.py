import numpy as np
import pytest

from harness.interface import machine
from harness.running import pools
from harness.running.pools import Demand, LocalPool


def test_jobs_share_the_cores_and_change_no_prediction(slow, two_cores):
    study = slow.write(0.2)
    alone, shared = (study.bench(jobs=jobs, fresh=True).predictions for jobs in (1, 8))
    np.testing.assert_allclose(alone["predicted"], shared["predicted"], rtol=1e-6)
    for fits, expected in (slow.started()[:10], (1, {2})), (slow.started()[10:], (2, {1})):
        _, processes, threads = map(set, zip(*fits, strict=True))
        assert (len(processes), threads) == expected


def test_a_slurm_allocation_limits_the_cores(two_cores, monkeypatch):
    assert machine.given_cores() == 2
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert machine.given_cores() == 1


@pytest.mark.parametrize(("visible", "expected"), [(None, ("0", "1")), ("1", ("1",)), ("", ()), ("-1", ())])
def test_gpus_are_those_that_the_driver_lists_and_the_user_allows(two_gpus, monkeypatch, visible, expected):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert machine.visible_gpus.__wrapped__() == expected


@pytest.mark.parametrize(
    ("demand", "expected"),
    [
        (Demand(100, together=False), [(1, "0"), (1, "1")] * 4),
        (Demand(100, together=True), [(8, "0")]),
        (Demand(100, together=False, on_gpu=True), [(2, "0"), (2, "1")] * 2),
        (Demand(100, together=False, memory=4_000_000_000), [(4, "0"), (4, "1")]),
    ],
)
def test_workers_share_cores_gpus_and_memory(monkeypatch, demand, expected):
    made = []
    monkeypatch.setattr(pools, "given_cores", lambda: 8)
    monkeypatch.setattr(pools, "visible_gpus", lambda: ("0", "1"))
    monkeypatch.setattr(pools, "memory_limit", lambda: 10_000_000_000)
    monkeypatch.setattr(pools, "Worker", lambda home, *share: made.append(share))
    LocalPool(None, None).prepare(demand)
    assert made == expected


def test_asking_for_an_absent_gpu_exits_2_and_says_what_to_install(study, monkeypatch):
    monkeypatch.setattr(pools, "visible_gpus", tuple)
    study.write('[models.mean]\n[benchmarks.b]\ntargets = "score"')
    done = study.command("bench", study.file, "--device", "gpu")
    assert done.exit_code == 2
    assert "[gpu]" in done.stderr


def test_device_cpu_hides_the_gpus_from_every_worker(slow, two_gpus):
    slow.write(0).start("--device", "cpu").communicate(timeout=120)
    assert slow.gpus() == {"''"}
