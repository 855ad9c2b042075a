"""Real workers share the cores and GPUs. Fits wait for each other through files, so no test depends on speed."""

import numpy as np
import pytest

from harness.interface import machine
from harness.running import local_pool


def _threads(fits):
    return {(fit["threads"], fit["variable"], fit["blas"]) for fit in fits}


def test_jobs_share_the_cores_and_change_no_prediction(slow, two_cores):
    study = slow.write(0.2)
    alone, shared = (study.bench(jobs=jobs, fresh=True).predictions for jobs in (1, 8))
    np.testing.assert_allclose(alone["predicted"], shared["predicted"], rtol=1e-6)
    # The last fit may find both cores free.
    for fits, expected in (slow.started()[:10], (1, {2})), (slow.started()[10:19], (2, {1})):
        _, processes, threads = map(set, zip(*fits, strict=True))
        assert (len(processes), threads) == expected


@pytest.mark.parametrize("trait", ["", "shares_work"])
def test_a_search_ends_while_one_slow_fit_of_another_model_runs(paced, two_cores, trait):
    study = paced.write({"slow": f'trait = "{trait}"\nuntil.quick = 12', "quick": paced.search(3)}, "folds = 3")
    assert study.bench(jobs=2).fits_run == 15
    assert {model["status"] for model in study.models().values()} == {"done"}


def test_a_lone_network_gets_every_core_though_a_quick_model_is_listed_first(paced, two_cores):
    paced.write({"quick": "", "network": 'trait = "uses_device"'}, "test = 30").bench()
    assert _threads(paced.fits("network")) == {(2, 2, 2)}


@pytest.mark.parametrize(("library", "is_kept"), [("", True), ("tensorflow", False)])
def test_a_worker_is_replaced_only_where_a_library_has_fixed_its_threads(paced, two_cores, library, is_kept):
    models = {"first": f'trait = "uses_device"\nimports = "{library}"', "a": "until.b = 1", "b": "until.a = 1"}
    assert not paced.write(models, "test = 30").bench().failures
    first, later = paced.fits("first"), paced.fits("a") + paced.fits("b")
    assert (_threads(first), _threads(later)) == ({(2, 2, 2)}, {(1, 1, 1)})
    assert (first[0]["process"] in {fit["process"] for fit in later}) == is_kept


def test_fits_on_gpus_run_beside_one_on_each_core(paced, two_cores, two_gpus):
    until = "until = { network = 2, plain = 2 }"
    assert not paced.write({"network": f'trait = "uses_device"\n{until}', "plain": until}).bench().failures
    assert {(fit["device"], fit["gpu"]) for fit in paced.fits("network")} == {("gpu", "0"), ("gpu", "1")}


def test_a_slurm_allocation_limits_the_cores(two_cores, monkeypatch):
    assert machine.given_cores() == 2
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert machine.given_cores() == 1


@pytest.mark.parametrize(("visible", "expected"), [(None, ("0", "1")), ("1", ("1",)), ("", ()), ("-1", ())])
def test_gpus_are_those_that_the_driver_lists_and_the_user_allows(two_gpus, monkeypatch, visible, expected):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert machine.visible_gpus() == expected


def test_asking_for_an_absent_gpu_exits_2_and_says_what_to_install(study, monkeypatch):
    monkeypatch.setattr(local_pool, "visible_gpus", tuple)
    study.write('[models.mean]\n[benchmarks.b]\ntargets = "score"')
    done = study.command("bench", study.file, "--device", "gpu")
    assert done.exit_code == 2
    assert "[gpu]" in done.stderr


def test_device_cpu_hides_the_gpus_from_every_worker(slow, two_gpus):
    slow.write(0).bench(device="cpu")
    assert slow.gpus() == {"''"}
