"""The paper's networks as users get them: through `harness bench`, with default flags."""

import json
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from tests.inputs.abide import read_abide

from ..inputs import cohorts
from ..measure import Case, Setting, Timed
from . import networks

_SUBJECTS, _EPOCHS, _TIMED_FOLDS = 256, (2, 10), 2


def _options(setting: Setting) -> dict[str, int]:
    return {"epochs": 1} if setting.small else {}


def _folds(setting: Setting, count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count) % (3 if setting.small else 10)


def _prepare_abide(setting: Setting) -> None:
    import pandas as pd

    subjects, edges, ages = read_abide(setting.data)
    table = pd.DataFrame({"id": subjects, "age": ages, "fold": _folds(setting, len(ages))})
    table.to_csv(setting.folder / "abide.csv", index=False)
    (setting.folder / "abide.txt").write_text("\n".join(subjects))
    np.save(setting.folder / "abide.npy", edges)
    cohorts.write_start("abide", cohorts.cohort_options("abide"), ["age"], setting)


def _our_study(setting: Setting) -> Timed:
    names, options = [one.name for one in networks.NETWORKS.values()], "epochs = 1\n" * setting.small
    timed = cohorts.bench(
        "abide", 'split.column = "fold"', setting, "".join(f"[models.{one}]\n{options}" for one in names)
    )
    by_fold = (
        cohorts.read_predictions(setting).query(f"fold < {_TIMED_FOLDS}").groupby(["model", "fold"], observed=True)
    )
    scores = by_fold["predicted"].corr(by_fold.obj["observed"]).groupby("model", observed=True).mean()[names]
    return _with_scores(timed.seconds, scores.to_numpy(), setting)


def _plain_study(setting: Setting) -> Timed:
    """Each network has a process of its own, for its fastest setting of oneDNN. The imports count once."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        loading, training, scores = np.array(list(pool.map(partial(_plain_network, setting), networks.NETWORKS))).T
    return _with_scores(loading.min() + training.sum(), scores, setting)


def _plain_network(setting: Setting, name: str) -> tuple[float, float, float]:
    networks.choose_backend(name, None)
    start = time.perf_counter()
    from ..baselines.network_study import study

    _, edges, ages = read_abide(setting.data)
    folds, loaded = _folds(setting, len(ages)), time.perf_counter()
    score = study(networks.NETWORKS[name](**_options(setting)), edges.astype(np.float32), ages, folds, _TIMED_FOLDS)
    return loaded - start, (time.perf_counter() - loaded) * (folds.max() + 1) / _TIMED_FOLDS, score


def _with_scores(seconds: float, scores: np.ndarray, setting: Setting) -> Timed:
    return Timed(seconds, 0 if setting.small else scores, f"r = {', '.join(f'{score:.2f}' for score in scores)}")


def _prepare_hcp(setting: Setting) -> None:
    cohorts.write_cohort("hcp", setting, subjects=_SUBJECTS + 32, regions=419, targets=58)


def _our_epoch(setting: Setting) -> Timed:
    """The difference between a long fit and a short one, so it includes the validation of 16 subjects."""
    seconds = []
    for epochs in _EPOCHS:
        model = f'[models.brainnetcnn]\npreset = "he2020-hcp"\nlearning_rate = 1e-6\nepochs = {epochs}\n'
        cohorts.bench("hcp", "split = { validation = 16, test = 16 }\nseeds = 1", setting, model)
        board = json.loads((setting.folder / "results/leaderboard/leaderboard.json").read_text())
        seconds.append(board["benchmarks"][0]["rankings"][0]["entries"][0]["seconds"])
    return Timed(abs(np.diff(seconds)[0]) / np.diff(_EPOCHS)[0])


def _plain_epoch(setting: Setting) -> Timed:
    timed = networks.one_side("BrainNetCNN", "HCP", "he2020-hcp", None, setting)
    return Timed(timed.seconds * _SUBJECTS / 905, note="scaled from 128 subjects")


CASES = [
    Case(
        "fnn, brainnetcnn and gcnn for age on ABIDE, 10 folds, whole command",
        "4x",
        _our_study,
        _plain_study,
        f"a plain Keras script, scaled from {_TIMED_FOLDS} folds",
        partial(np.testing.assert_allclose, rtol=0, atol=0.05),
        _prepare_abide,
        rounds=1,
        needs_data=True,
    ),
    Case(
        f"an epoch of BrainNetCNN in `harness bench`, he2020-hcp, {_SUBJECTS} x 419",
        "10x",
        _our_epoch,
        _plain_epoch,
        "plain Keras",
        prepare=_prepare_hcp,
        rounds=1,
    ),
]
