import errno
import random
import signal
import time

import pytest

from harness.cohort import view_files
from harness.pipeline import writing


def test_killed_at_random_moments_a_run_ends_the_same_and_repeats_no_finished_fit(slow, two_cores, thorough):
    kills, rng = 20 if thorough else 4, random.Random(0)
    study = slow.write(0.05, repeats=kills)
    unbroken = study.bench(out=study.folder / "unbroken").predictions
    finished = {}
    for kill in range(kills):
        process = study.start("--jobs", 2)
        if kill % 4:  # The others die while starting.
            slow.wait_for_fits(len(slow.started()) + 1)
        time.sleep(rng.uniform(0, 0.2 if kill % 4 else 1))
        slow.stop(process, signal.SIGKILL)
        assert finished.items() <= (finished := slow.cached()).items()
    before, results = len(slow.started()), study.bench()
    assert 0 < results.fits_cached == len(finished)
    assert len(slow.started()) - before == 10 * kills - len(finished)
    assert results.predictions.equals(unbroken)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_long_fits_and_leaves_no_worker(slow, two_cores, stop):
    # A shell's background jobs, which the tests may be, ignore Ctrl-C.
    process = slow.write(600).start("--jobs", 2, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    slow.wait_for_fits(2)
    _, errors = slow.stop(process, stop)
    assert process.returncode == (-stop if stop == signal.SIGKILL else 128 + stop)
    assert "Traceback" not in errors


def test_a_second_run_on_one_folder_waits_and_repeats_nothing(slow):
    study = slow.write(0.1)
    runs = [study.start(), study.start()]
    outputs = [run.communicate(timeout=120)[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0]
    assert outputs[0] == outputs[1]
    assert len(slow.started()) == 10


@pytest.mark.parametrize("step", [(view_files, "_write"), (writing, "write_model")])
def test_a_full_disk_is_a_clear_error_and_leaves_the_leaderboard_whole(study, monkeypatch, step):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    study.write('[models.krr]\n[benchmarks.b]\ntargets = "score"').bench()
    before = study.published()
    monkeypatch.setattr(*step, full)
    done = study.write('[models.krr]\n[benchmarks.b]\ntargets = "other"\nsave = "krr"').command("bench")
    assert done.exit_code == 2
    assert "The disk is full" in done.stderr
    assert study.published() == before


@pytest.mark.parametrize("most_bytes", [1_000, 15_000])
def test_the_system_refusing_a_write_is_a_clear_error(study, most_bytes):
    resource = pytest.importorskip("resource")
    study.write('[models.mean]\n[benchmarks.b]\ntargets = "score"').bench()
    before = study.published()
    study.write('[models.mean]\n[benchmarks.b]\ntargets = "other"')
    process = study.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)))
    _, errors = process.communicate(timeout=120)
    assert (process.returncode, "The disk is full" in errors, "Traceback" in errors) == (2, True, False), errors
    assert study.published() == before
