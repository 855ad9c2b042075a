"""A search of the paper's FNN ranges for age on ABIDE, against Optuna over plain Keras, with imports and compiling.

Both sides have the same subjects, ranges and training settings, stop early and prune by the median. A search's
time and score depend on the trials that it happens on, so each side gives its mean over three seeds.
"""

import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from harness_plugins.models.fnn import FNN
from tests.inputs.abide import read_abide

from ..measure import Case, Setting, Timed, time_command

_SEEDS = range(3)
_FILE = """
seed = {seed}

[datasets.abide]
plugin = "files"
connectomes = "edges.npy"
subjects = "subjects.txt"
edge_order = "tril"
phenotypes = "phenotypes.csv"
id = "id"

[models.fnn]
epochs = {epochs}
tune = {{ trials = {trials}, space = "he2020" }}

[benchmarks.age]
dataset = "abide"
targets = ["age"]
split = {{ column = "part" }}
seeds = 1
"""


def _effort(setting: Setting) -> dict[str, int]:
    return {"trials": 2, "epochs": 2} if setting.small else {"trials": 50, "epochs": FNN().epochs}


def _prepare(setting: Setting) -> None:
    import pandas as pd

    subjects, edges, ages = read_abide(setting.data)
    parts = np.random.default_rng(0).permutation(np.resize(["train"] * 3 + ["validation", "test"], len(subjects)))
    table = pd.DataFrame({"id": subjects, "age": ages, "part": parts})
    table.to_csv(setting.folder / "phenotypes.csv", index=False)
    table["id"].to_csv(setting.folder / "subjects.txt", index=False, header=False)
    np.save(setting.folder / "edges.npy", edges)


def _ours(setting: Setting, seed: int) -> tuple[float, ...]:
    (setting.folder / "benchmarks.toml").write_text(_FILE.format(seed=seed, **_effort(setting)))
    seconds = time_command("bench", setting.folder / "benchmarks.toml", "--fresh", "--device", "cpu")
    board = json.loads((setting.folder / "results/leaderboard/leaderboard.json").read_text())
    [tuning] = board["benchmarks"][0]["tuning"]
    return seconds, tuning["validation"], tuning["test"]


def _optuna(setting: Setting, seed: int) -> tuple[float, ...]:
    os.environ |= {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": ""}
    start = time.perf_counter()
    import pandas as pd

    from tests.oracles.networks import search_fnn

    table, edges = pd.read_csv(setting.folder / "phenotypes.csv"), np.load(setting.folder / "edges.npy")
    masks = (table.part == part for part in ("train", "validation", "test"))
    parts = [(edges[mask], table.age[mask].to_numpy()) for mask in masks]
    best = search_fnn(FNN(epochs=_effort(setting)["epochs"]), *parts, _effort(setting)["trials"], seed)
    return time.perf_counter() - start, *best


def _over_seeds(search: Callable[[Setting, int], tuple[float, ...]], setting: Setting) -> Timed:
    """Each in a new process, so that each pays for its imports."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        runs = np.array(list(pool.map(partial(search, setting), _SEEDS[: 1 if setting.small else None])))
    seconds, validation, test = runs.mean(axis=0)
    note = f"{runs[:, 0].min():.0f} to {runs[:, 0].max():.0f} s, r = {validation:.3f} in validation, {test:.3f} in test"
    return Timed(seconds, 0 if setting.small else validation, note)


def _as_good(ours: float, theirs: float) -> None:
    np.testing.assert_array_less(theirs - 0.02, ours)


CASES = [
    Case(
        "50 FNN trials on ABIDE, whole command, mean of three seeds",
        "3x",
        partial(_over_seeds, _ours),
        partial(_over_seeds, _optuna),
        "Optuna over plain Keras",
        _as_good,
        _prepare,
        rounds=1,
        needs_data=True,
    )
]
