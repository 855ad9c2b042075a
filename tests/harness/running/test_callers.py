"""A run can be started from a notebook, a thread or a script, and leaves its caller as it was."""

import asyncio
import gc
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.interface.reporter import Reporter
from harness.pipeline.bench import run_file
from harness.pipeline.settings import Settings


def _threads_of_runs():
    return [thread.name for thread in threading.enumerate() if thread.name.startswith("harness")]


def test_a_run_inside_a_running_event_loop_leaves_that_loop_as_it_was(slow):
    async def cell():
        loop, ticks = asyncio.get_running_loop(), []
        loop.call_soon(ticks.append, "tick")
        assert slow.write(0).bench().fits_run == 10
        assert (asyncio.get_running_loop(), asyncio.all_tasks(), ticks) == (loop, {asyncio.current_task()}, [])
        await asyncio.sleep(0)
        return ticks

    assert asyncio.run(cell()) == ["tick"]
    assert not _threads_of_runs()


@pytest.mark.filterwarnings("error")
def test_interrupting_a_cell_stops_the_run_and_its_workers(slow, caplog):
    def interrupt():
        slow.wait_for_fits(1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    async def cell():
        before = signal.signal(signal.SIGINT, signal.default_int_handler)  # As a notebook's kernel does.
        threading.Thread(target=interrupt).start()
        try:
            with pytest.raises(KeyboardInterrupt):
                slow.write(600).bench()
        finally:
            signal.signal(signal.SIGINT, before)

    asyncio.run(cell())
    ((_, worker, _),) = slow.started()
    assert slow.is_gone(worker)
    assert not _threads_of_runs()
    gc.collect()
    assert not caplog.text


def test_progress_and_status_are_reported_on_the_calling_thread(paced):
    study, calls = paced.write({"m": "until.seen = 1"}), set()

    class Noting(Reporter):
        def finished(self, model, cached):
            calls.add(("finished", threading.get_ident()))

        def status(self, model, text):
            calls.add(("status", threading.get_ident()))
            (study.folder / "seen.jsonl").write_text("\n")

    with ThreadPoolExecutor(1) as thread:
        assert not thread.submit(run_file, study.file, Settings(), Noting()).result().failures
        caller = thread.submit(threading.get_ident).result()
    assert calls == {("finished", caller), ("status", caller)}


def test_workers_get_the_callers_import_path_and_never_run_its_script(study, tmp_path_factory):
    library = tmp_path_factory.mktemp("library")
    (library / "mine.py").write_text("class Mine:\n def fit(self, X, y): ...\n def predict(self, X): return X[:, 0]")
    # What Python prints as it starts must not be taken for a worker's reply.
    (library / "sitecustomize.py").write_text("print('started', flush=True)")
    study.write('[models.m]\nplugin = "sklearn"\nestimator = "mine.Mine"\n[benchmarks.b]\ntargets = "score"')
    (script := study.folder / "script.py").write_text(
        "import os, sys, harness\n"
        "print('ran', file=open('runs.txt', 'a'))\n"
        f"sys.path.append({str(library / 'deeper')!r})\n"
        f"os.environ['PYTHONPATH'] = {str(library)!r}\n"
        "assert not harness.bench().failures\n"
    )
    (library / "deeper").mkdir()
    (library / "mine.py").rename(library / "deeper" / "mine.py")
    subprocess.run([sys.executable, script], cwd=study.folder, check=True)
    assert (study.folder / "runs.txt").read_text() == "ran\n"
