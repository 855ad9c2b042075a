"""Several views, combat and tangent, through the whole command, against a user's script for the same folds."""

import importlib
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from harness import Connectomes, Floats
from harness_plugins.models.krr import KRR, LAMBDAS
from harness_plugins.models.krr.mixtures import searched_weights
from tests.inputs.abide import PHENOTYPES, abide_options, read_abide
from tests.oracles.kernels import himalaya_search
from tests.oracles.krr import Fold, himalaya_fold

from ..inputs.cohorts import bench, read_predictions, write_cohort, write_start
from ..measure import Case, Setting, Timed
from .krr_shapes import Answer, as_answer, check_agreement, plan_of_run

_VIEWS = {"a": 0.5, "b": 0.7, "c": 1.0}
"""How much noise each adds to the same connectomes, so that different mixtures win for different targets."""
_SEARCH = f'[models.krr]\nview = {list(_VIEWS)}\nweights = "search"'
_COMBAT = '[models.krr]\ntransform = { plugin = "combat", site = "SITE_ID", keep = "SEX" }'
_COMBAT_FOLDS = 3


def _write_views(setting: Setting) -> None:
    write_cohort("cohort", setting, subjects=900, regions=100, targets=10)
    edges, random, tables = np.load(setting.folder / "cohort.npy"), np.random.default_rng(0), ""
    for name, noise in _VIEWS.items():
        # Each edge is shuffled on its own, so that no subject's view holds another's connectome.
        np.save(setting.folder / f"{name}.npy", (edges + noise * random.permuted(edges, axis=0)) / (1 + noise))
        tables += f'{name} = {{ connectomes = "{name}.npy", subjects = "cohort.txt", edge_order = "tril" }}\n'
    start = setting.folder / "cohort.toml"
    start.write_text(start.read_text().replace("[benchmarks.", f"[datasets.cohort.views]\n{tables}[benchmarks."))


def _predictions(setting: Setting) -> Answer:
    table = read_predictions(setting)
    return dict(table.set_index(["fold", "subject", "target"])["predicted"].items())


def _our_search(setting: Setting) -> Timed:
    return Timed(bench("cohort", "split = { folds = 10 }", setting, _SEARCH).seconds, _predictions(setting))


def _import_seconds(*libraries: str) -> float:
    """Of a new Python. This process imports them too, so that no fit pays for that."""
    for library in libraries:
        importlib.import_module(library)
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", f"import {', '.join(libraries)}"], check=True)
    return time.perf_counter() - start


def _run_folds(plan: Any, folds: Sequence[Any], predict: Callable[[Fold], Floats]) -> tuple[float, Answer]:
    """The seconds for all the plan's folds, scaled from these `folds`, and the predictions."""
    start, parts, sample = time.perf_counter(), [], plan.sample
    for fold in folds:
        train, test = np.flatnonzero(fold.training), np.flatnonzero(fold.test)
        splits = [(split.train, split.validation) for split in fold.splits(train)]
        predicted = predict(Fold(train, sample.values[train], splits, test))
        parts.append((fold.number, test, range(len(sample.targets)), predicted))
    return (time.perf_counter() - start) * len(plan.folds.all) / len(folds), as_answer(plan, parts)


def _himalaya_search(setting: Setting) -> Timed:
    plan, seconds = plan_of_run(setting), _import_seconds("pandas", "himalaya.kernel_ridge")
    weights, start = searched_weights(len(_VIEWS), KRR().draws), time.perf_counter()
    kernels = np.array([np.corrcoef(np.load(setting.folder / f"{name}.npy")) for name in _VIEWS])
    seconds += time.perf_counter() - start
    fits, answer = _run_folds(plan, plan.folds.all[:1], lambda fold: himalaya_search(kernels, fold, LAMBDAS, weights))
    return Timed(seconds + fits, answer, f"himalaya: 1 of {len(plan.folds.all)} folds timed, and scaled")


def _write_abide(setting: Setting) -> None:
    # The script fills missing edges with 0, and drops no region.
    write_start("abide", abide_options(setting.data) + 'impute = "zero"\n', ["AGE_AT_SCAN"], setting)


def _our_combat(setting: Setting) -> Timed:
    keys = 'where = { SITE_ID = ["PITT", "YALE", "TRINITY"] }\n' if setting.small else ""
    return Timed(bench("abide", keys + "split = { folds = 10 }", setting, _COMBAT).seconds, _predictions(setting))


def _combat_script(setting: Setting) -> Timed:
    """combatlearn is timed. It pools its priors otherwise, so one more fold by neuroCombat checks the answers."""
    import pandas as pd

    from tests.oracles.sites import by_combatlearn, by_neurocombat

    plan, seconds = plan_of_run(setting), _import_seconds("pandas", "combatlearn", "himalaya.kernel_ridge")
    start = time.perf_counter()
    subjects, edges, _ = read_abide(setting.data)
    table = pd.read_csv(setting.data / "abide" / PHENOTYPES, index_col="SUB_ID").loc[
        list(map(int, plan.sample.subjects))
    ]
    edges = edges[pd.Index(subjects).get_indexer(plan.sample.subjects)]
    sites, sex = pd.factorize(table["SITE_ID"])[0], table[["SEX"]].to_numpy(float)
    seconds += time.perf_counter() - start

    def after(combat: Callable[..., Floats]) -> Callable[[Fold], Floats]:
        return lambda fold: himalaya_fold(np.corrcoef(combat(edges, sites, sex, fold.train)), fold, LAMBDAS)

    fits, timed = _run_folds(plan, plan.folds.all[:_COMBAT_FOLDS], after(by_combatlearn))
    _, exact = _run_folds(plan, plan.folds.all[:1], after(by_neurocombat))
    note = f"combatlearn and himalaya: {_COMBAT_FOLDS} of {len(plan.folds.all)} folds timed, and scaled"
    return Timed(seconds + fits, (timed, exact), note)


def _agree_after_combat(ours: Answer, theirs: tuple[Answer, Answer]) -> None:
    timed, exact = theirs
    np.testing.assert_allclose([ours[key] for key in exact], list(exact.values()), rtol=0, atol=1e-3)
    np.testing.assert_array_less(0.85, np.corrcoef([ours[key] for key in timed], list(timed.values()))[0, 1])


def _our_tangent(setting: Setting) -> Timed:
    keys = f"split = {{ folds = {3 if setting.small else 20} }}"
    return Timed(bench("cohort", keys, setting, '[models.krr]\ntransform = "tangent"').seconds, _predictions(setting))


def _tangent_script(setting: Setting) -> Timed:
    from tests.oracles.methods import nilearn_tangent

    plan, seconds = plan_of_run(setting), _import_seconds("pandas", "nilearn.connectome", "himalaya.kernel_ridge")
    matrices = Connectomes.of(np.load(setting.folder / "cohort.npy")).matrices

    def predict(fold: Fold) -> Floats:
        return himalaya_fold(np.corrcoef(nilearn_tangent(matrices[fold.train], matrices)), fold, LAMBDAS)

    fits, answer = _run_folds(plan, plan.folds.all[:1], predict)
    return Timed(seconds + fits, answer, f"nilearn and himalaya: 1 of {len(plan.folds.all)} folds timed, and scaled")


def _agree_after_tangent(ours: Answer, theirs: Answer) -> None:
    np.testing.assert_allclose([ours[key] for key in theirs], list(theirs.values()), rtol=1e-3, atol=1e-3)


CASES = [
    Case(
        "multi-kernel KRR, 900 subjects, 3 views, 10 targets, 10 folds, 20 weight vectors, whole command",
        "25x, aim for 50x; under 1.5 GB",
        _our_search,
        _himalaya_search,
        "himalaya MultipleKernelRidgeCV",
        check_agreement,
        _write_views,
        rounds=1,
    ),
    Case(
        "combat and KRR on ABIDE, whole command",
        "3x",
        _our_combat,
        _combat_script,
        "combatlearn and himalaya",
        _agree_after_combat,
        _write_abide,
        rounds=2,
        needs_data=True,
    ),
    Case(
        "tangent and KRR, HCP-size, whole command",
        "6x",
        _our_tangent,
        _tangent_script,
        "nilearn and himalaya",
        _agree_after_tangent,
        partial(write_cohort, "cohort", preset="hcp"),
        rounds=1,
    ),
]
