"""What the harness itself costs: workers, many fits, growth, and refusals."""

import subprocess
import sys
import time
from functools import partial

import numpy as np

from ..measure import Case, Setting, Timed, time_command

_TREES = """
[models.trees]
plugin = "sklearn"
estimator = "sklearn.ensemble.RandomForestRegressor"
params = { n_estimators = %d, max_features = 0.3, random_state = 0 }
"""
_NOTHING = """
import harness

class Nothing:
    def fit(self, X, y): ...

    def predict(self, X):
        return X[:, 0]

@harness.hookimpl
def harness_models():
    return {"nothing": Nothing}
"""


def _bench(text: str, setting: Setting, *options: object) -> float:
    (setting.folder / "benchmarks.toml").write_text(text)
    return time_command("bench", setting.folder / "benchmarks.toml", "--fresh", *options)


def _forests(jobs: int, setting: Setting, trees: int = 100) -> Timed:
    tables = '[datasets.simulated]\n[benchmarks.b]\ntargets = ["score_1", "score_2"]\n'
    return Timed(_bench(tables + _TREES % (1 if setting.small else trees), setting, "--jobs", jobs))


def _cross_val_predict(setting: Setting) -> Timed:
    """The same forests from a script, imports included, with scikit-learn's own workers on every core."""
    start = time.perf_counter()
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.model_selection import cross_val_predict

    from harness import Request
    from harness_plugins.datasets.simulated import Simulated

    cohort = Simulated().load(Request((), setting.folder))
    forest = RandomForestRegressor(1 if setting.small else 100, max_features=0.3, random_state=0)
    for target in ("score_1", "score_2"):
        cross_val_predict(forest, cohort.edges, cohort.phenotypes[target], cv=10, n_jobs=-1)
    return Timed(time.perf_counter() - start, note="both sides spend their time in the same estimator")


def _nested_krr(jobs: int, setting: Setting) -> Timed:
    size = "" if setting.small else "subjects = 900\nregions = 120\ntargets = 20"
    text = f'[datasets.simulated]\n{size}\n[models.krr]\n[benchmarks.b]\ntargets = "scores"'
    return Timed(_bench(text, setting, "--jobs", jobs))


def _empty_fits(fits: int, setting: Setting) -> Timed:
    fits = 100 if setting.small else fits
    (setting.folder / "local.py").write_text(_NOTHING)
    text = (
        'plugins = "local.py"\n[datasets.simulated]\nsubjects = 100\nregions = 10\ntargets = 10\n[models.nothing]\n'
        f'[benchmarks.b]\ntargets = "scores"\nsplit.repeats = {fits // 100}'
    )
    seconds = _bench(text, setting)
    return Timed(seconds, note=f"{1000 * seconds / fits:.1f} ms per fit")


def _grown(subjects: int, targets: int, models: int, setting: Setting) -> Timed:
    subjects, targets = (100, 2) if setting.small else (subjects, targets)
    text = f"[datasets.simulated]\nsubjects = {subjects}\nregions = 55\ntargets = {targets}\n"
    text += "".join(f'[models.m{number}]\nplugin = "cpm"\n' for number in range(models))
    return Timed(_bench(text + '[benchmarks.b]\ntargets = "scores"\nconfounds = "age"\ngroups = "family"', setting))


def _refusals(setting: Setting) -> Timed:
    """The slowest of them."""
    usual, folder, seconds = 'targets = "score"', setting.folder, []
    cases = [
        ((100, 2001 * 1000), usual),
        ((500_001, 45), usual),
        ((400_000, 1000 * 1999), usual),
        ((100, 45), "targets = " + str([f"t{number}" for number in range(10_001)])),
        ((100, 45), usual + "\nsplit.repeats = 100_001"),
        ((100, 45), usual + "\n" + "#" * 1_000_000),
    ]
    for shape, keys in cases[3:4] if setting.small else cases:
        edges = np.lib.format.open_memmap(folder / "edges.npy", "w+", np.float32, shape)  # Sparse until written.
        edges[:100, :45] = np.random.default_rng(0).random((100, 45))
        del edges
        (folder / "subjects.txt").write_text("\n".join(map(str, range(shape[0]))))
        (folder / "table.csv").write_text("id,score\n" + "".join(f"{row},{row % 7}\n" for row in range(shape[0])))
        (folder / "benchmarks.toml").write_text(
            '[datasets.files]\nconnectomes = "edges.npy"\nsubjects = "subjects.txt"\nedge_order = "tril"\n'
            f'phenotypes = "table.csv"\nid = "id"\n[models.mean]\n[benchmarks.b]\n{keys}'
        )
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-m", "harness", "bench"], cwd=folder, capture_output=True, text=True)
        seconds.append(time.perf_counter() - start)
        assert done.returncode == 2 and ("limit" in done.stderr or "allows" in done.stderr), done.stderr
    return Timed(max(seconds))


def _growth(name: str, *size: int) -> Case:
    usual = partial(_grown, 1000, 10, 3)
    target = "at most 10 times as long (0.1x)"
    return Case(f"ten times the {name}", target, partial(_grown, *size), usual, _USUAL, rounds=1)


_USUAL = "1,000 subjects x 55 regions, 10 targets, 3 CPM models"
CASES = [
    Case("random forests, --jobs 2", "1.7x", partial(_forests, 2), partial(_forests, 1), "--jobs 1"),
    Case("the same forests", "", partial(_forests, 2), _cross_val_predict, "cross_val_predict(n_jobs=-1)"),
    Case(
        "three times the trees, --jobs 2",
        "1.7x",
        partial(_forests, 2, trees=300),
        partial(_forests, 1, trees=300),
        "--jobs 1",
        rounds=1,
    ),
    Case("KRR, --jobs 2", "never slower", partial(_nested_krr, 2), partial(_nested_krr, 1), "--jobs 1"),
    Case("10,000 empty fits", "under 5 ms each", partial(_empty_fits, 10_000), rounds=1),
    Case("100,000 empty fits", "linear", partial(_empty_fits, 100_000), rounds=1),
    _growth("subjects", 10_000, 10, 3),
    _growth("targets", 1000, 100, 3),
    _growth("models", 1000, 10, 30),
    Case("the slowest of six refusals", "under 5 s and 0.5 GB", _refusals, rounds=1),
]
