"""Which fit starts when, where and with how many threads, on simulated machines whose workers only note their jobs."""

import contextlib
import itertools
import threading
from collections import Counter
from concurrent.futures import Future
from types import SimpleNamespace

import numpy as np
import pytest

from harness.experiments.study import plan_study
from harness.fits.outcome import Failure, Outcome
from harness.interface import limits
from harness.interface.reporter import Reporter
from harness.pipeline.bench import open_cache
from harness.results.folder import results_folder
from harness.running import local_pool
from harness.running.runner import Resources, Runner
from harness.spec.opening import open_file

NETWORK, SHARED = 'trait = "uses_device"', 'trait = "shares_work"'


class Machine:
    """Fits of the `slow` models end only once `until` holds. The others end at once, and those of `bad` fail."""

    def __init__(self, monkeypatch):
        self.monkeypatch, self.started, self.held = monkeypatch, [], []

    def run(self, study, cores, jobs=None, gigabytes=1000, on_gpu=(), slow=(), until=None, selected=lambda model: True):
        self.slow, self.until = slow, until
        self.monkeypatch.setattr(local_pool, "given_cores", lambda: cores)
        self.monkeypatch.setattr(local_pool, "memory_limit", lambda: gigabytes * 10**9)
        self.monkeypatch.setattr(limits, "memory_limit", lambda: gigabytes * 10**9)
        self.monkeypatch.setattr(local_pool, "Worker", self._worker)
        (scratch := study.folder / "scratch").mkdir()
        (deadline := threading.Timer(30, self._release)).start()
        results = results_folder(study.folder, None)
        with open_file(study.file, Reporter()) as (spec, faults), contextlib.ExitStack() as stack:
            stack.callback(deadline.cancel)
            plan = plan_study(spec, faults, results, Reporter())
            pool = local_pool.LocalPool(spec.project, jobs)
            resources = Resources(pool, plan.files, scratch, selected, False, list)
            runner = Runner(open_cache(plan, results), dict.fromkeys(on_gpu, "gpu"), Reporter(), resources)
            self.results = runner.complete(plan.fit_all)
        return self.started

    def count(self, model):
        return sum(fit.model == model for fit in self.started)

    def _worker(self, project, gpu):
        worker = SimpleNamespace(gpu=gpu, close=list, end_process=list)
        worker.start = lambda job, threads: self._start(worker, job, threads)
        return worker

    def _start(self, worker, job, threads):
        name, future = job.config.name, Future()
        fit = SimpleNamespace(model=name, job=job, threads=threads, worker=id(worker), gpu=worker.gpu, keep=worker)
        fit.before_release = bool(self.slow)
        self.started.append(fit)
        predicted = np.random.default_rng(0).normal(size=(job.fold.test.sum(), 1))
        result = Failure("no luck") if name == "bad" else Outcome(predicted, predicted[:0])
        if name in self.slow:
            self.held.append((future, result))
        else:
            future.set_result(result)
        if self.until and self.until():
            self._release()
        return future

    def _release(self):
        self.slow = ()
        while self.held:
            future, result = self.held.pop()
            future.set_result(result)


@pytest.fixture
def machine(monkeypatch):
    return Machine(monkeypatch)


def _before_release(fits):
    return Counter(fit.model for fit in fits if fit.before_release)


@pytest.mark.parametrize("slow_first", [True, False])
@pytest.mark.parametrize("slow", ["", NETWORK, SHARED, "search"])
@pytest.mark.parametrize(("split", "folds"), [("folds = 4", 4), ("test = 30", 1)])
def test_a_search_waits_for_no_fit_of_another_model(paced, machine, slow_first, slow, split, folds):
    models = [("slow", paced.search(2) if slow == "search" else slow), ("quick", paced.search(3))]
    study = paced.write(dict(models if slow_first else models[::-1]), split)
    fits = machine.run(study, cores=2, slow=["slow"], until=lambda: machine.count("quick") == 4 * folds)
    assert _before_release(fits) == {"slow": 1, "quick": 4 * folds}


@pytest.mark.parametrize("gpu_first", [True, False])
@pytest.mark.parametrize(("jobs", "expected"), [(None, (16, 8)), (6, (6, 6)), (2, (2, 2))])
def test_cpus_and_gpus_have_separate_workers(paced, machine, two_gpus, gpu_first, jobs, expected):
    models = [("network", NETWORK), ("plain", "")]
    study = paced.write(dict(models if gpu_first else models[::-1]), "folds = 20")
    held = {"slow": ["network", "plain"], "until": lambda: len(machine.started) == sum(expected)}
    fits = machine.run(study, cores=16, jobs=jobs, on_gpu=["network"], **held)
    assert _before_release(fits) == dict(zip(["plain", "network"], expected, strict=True))
    assert len({fit.worker for fit in fits}) == sum(expected)
    gpus = Counter(fit.gpu for fit in fits if fit.before_release and fit.model == "network")
    assert gpus == dict.fromkeys("01", expected[1] // 2)


@pytest.mark.parametrize(("gigabytes", "each"), [(10, 3), (16, 2), (17, 1), (60, 1)])
def test_fits_share_a_gpu_as_far_as_their_estimates_fit_on_it(paced, machine, two_gpus, gigabytes, each):
    # The smaller card offers 37.7 GB, and the default estimate adds 2 GB to the model's memory.
    study = paced.write({"network": f"{NETWORK}\ngigabytes = {gigabytes}"}, "folds = 20")
    fits = machine.run(
        study, cores=16, on_gpu=["network"], slow=["network"], until=lambda: len(machine.started) == 2 * each
    )
    assert Counter(fit.gpu for fit in fits if fit.before_release) == dict.fromkeys("01", each)
    assert len(fits) == 20 and len({fit.worker for fit in fits}) == 2 * each


@pytest.mark.parametrize(
    ("keys", "split", "jobs", "gigabytes", "threads"),
    [
        ("", "folds = 8", None, 1000, [1] * 8),
        ("", "folds = 3", None, 1000, [2, 3, 3]),
        ("", "test = 30", None, 1000, [8]),
        ("", "folds = 4", 2, 1000, [4] * 4),
        ("gigabytes = 4", "folds = 4", None, 10, [4] * 4),
        (SHARED, "folds = 4", 4, 1000, [8] * 4),
    ],
)
def test_the_cores_are_divided_among_the_fits_that_can_run(paced, machine, keys, split, jobs, gigabytes, threads):
    fits = machine.run(paced.write({"m": keys}, split), cores=8, jobs=jobs, gigabytes=gigabytes)
    assert [fit.threads for fit in fits] == threads
    assert len({fit.worker for fit in fits}) == round(8 / np.mean(threads))


def test_a_lone_network_leaves_no_core_to_models_that_can_run_after_it(paced, machine):
    fits = machine.run(paced.write({"a": "", "b": "", "network": NETWORK}, "test = 30"), cores=8)
    assert [(fit.model, fit.threads) for fit in fits] == [("network", 8), ("a", 4), ("b", 4)]


def test_shared_work_leaves_a_core_to_a_search_after_its_first_fit(paced, machine):
    study = paced.write({"search": paced.search(1), "shared": SHARED}, "folds = 3")
    fits = machine.run(study, cores=8, slow=["search"], until=lambda: machine.count("shared") == 3)
    assert [fit.threads for fit in fits if fit.model == "shared"] == [8, 7, 7]
    assert len({fit.worker for fit in fits if fit.model == "shared"}) == 1


def test_a_worker_finishes_one_view_before_the_next(paced, machine):
    study = paced.study
    np.save(study.folder / "other.npy", study.simulate(seed=1)[0])
    views = 'views.one = {}\nviews.two = { connectomes = "other.npy", subjects = "cohort.txt", edge_order = "tril" }'
    each = f'{SHARED}\neach.view = ["one", "two"]\n'
    fits = machine.run(paced.write({"a": each, "b": each + paced.search(2)}, dataset=views), cores=4)
    assert [view for view, _ in itertools.groupby(fit.job.views[0].name for fit in fits)] == ["one", "two"]
    assert len({fit.worker for fit in fits}) == 1


def test_models_with_the_same_transform_take_each_fold_one_after_the_other(paced, machine):
    tangent = 'transform = "tangent"'
    fits = machine.run(paced.write({"a": tangent, "plain": "", "b": tangent}), cores=1)
    order = [(fit.model, fit.job.fold.number) for fit in fits]
    assert order == [("a", 0), ("b", 0), ("a", 1), ("b", 1), ("plain", 0), ("plain", 1)]


def test_a_model_is_given_up_after_three_failures(paced, machine):
    machine.run(paced.write({"bad": "", "good": ""}, "folds = 6"), cores=1)
    assert (machine.count("bad"), machine.count("good")) == (3, 6)


@pytest.mark.parametrize("selected", [{"b", "c"}, {"b"}, {"c"}])
def test_a_fit_that_two_benchmarks_ask_for_runs_once_and_serves_both(study, machine, selected):
    study.write('[models.mean]\n[benchmarks.b]\ntargets = "score"\n[benchmarks.c]\ntargets = "score"')
    assert len(machine.run(study, cores=2, selected=lambda model: model.benchmark in selected)) == 10
    assert [len(one.folds.fits) for one in machine.results] == [10, 10]
