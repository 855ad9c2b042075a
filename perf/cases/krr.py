"""KRR's further experiments through the whole command, against its own plainer runs and scikit-learn."""

import time
from functools import partial

import numpy as np

from harness import Floats, Indices
from harness_plugins.models.krr import LAMBDAS
from tests.inputs.abide import abide_options, read_abide
from tests.oracles.krr import permutation_scores

from ..inputs.cohorts import HOLDOUT, NESTED, bench, read_predictions, read_scores, write_cohort, write_start
from ..measure import Case, Setting, Timed


def _folds(subjects: list[str], setting: Setting) -> Indices:
    """Each subject's test fold in the last run, numbered from 0."""
    folds = read_predictions(setting).drop_duplicates("subject").set_index("subject").loc[subjects, "fold"].to_numpy()
    return np.unique(folds, return_inverse=True)[1]


def _write_with_missing(setting: Setting) -> None:
    write_cohort("hcp", setting, preset="hcp")
    write_cohort("missing", setting, preset="hcp", missing=0.05)


def _curve(all_sizes: bool, setting: Setting) -> Timed:
    sizes = [40, 80, 160] if setting.small else [100, 500, 1000, 2000, 3000, 4000, 5000, 6000, 7868]
    split = "split = { validation = 40, test = 40 }" if setting.small else "split = { validation = 1000, test = 1000 }"
    return bench("ukb", split + (f"\nsizes = {sizes}" if all_sizes else ""), setting)


def _write_abide(setting: Setting) -> None:
    write_start("abide", abide_options(setting.data), ["AGE_AT_SCAN"], setting)


def _abide(permutations: int, setting: Setting) -> Timed:
    keys = 'where = { SITE_ID = "NYU" }\n' if setting.small else ""
    if permutations:
        keys += f"permutations = {{ count = {5 if setting.small else permutations} }}"
    seconds = bench("abide", keys, setting).seconds
    scores = read_scores(setting)
    return Timed(seconds, scores.query("metric == 'r' and target == 'AGE_AT_SCAN'")["value"].item())


def _permutation_test_score(setting: Setting) -> Timed:
    import sklearn.model_selection  # noqa: F401

    observed = read_predictions(setting).set_index("subject")["observed"]
    listed, edges, _ = read_abide(setting.data)
    rows = [row for row, subject in enumerate(listed) if subject in observed.index]
    subjects = [listed[row] for row in rows]
    edges, folds = edges[rows], _folds(subjects, setting)
    y: Floats = observed.loc[subjects].to_numpy(float)
    start, count = time.perf_counter(), 1
    score = permutation_scores(edges, y, folds, LAMBDAS[5::10] if setting.small else LAMBDAS, count)
    seconds = (time.perf_counter() - start) / (count + 1) * 1001
    return Timed(seconds, score, f"scikit-learn: {count} permutation and the observed score timed, and scaled")


def _similar_scores(ours: float, theirs: float) -> None:
    """scikit-learn's KernelRidge has no intercept and draws its own inner folds, so the fits differ a little."""
    np.testing.assert_allclose(ours, theirs, atol=0.05)


CASES = [
    Case(
        "KRR, HCP-size, 5% of each target missing, whole command",
        "at most 6 times as long (0.17x)",
        partial(bench, "missing", NESTED),
        partial(bench, "hcp", NESTED),
        "the same with none missing",
        prepare=_write_with_missing,
        rounds=1,
    ),
    Case(
        "KRR, 88,680 x 55, holdout, whole command",
        "under 3 GB",
        partial(bench, "ukb", HOLDOUT),
        prepare=partial(write_cohort, "ukb", preset="ukb", subjects=88_680),
        rounds=1,
    ),
    Case(
        "KRR, UKB-size, nine-size curve, whole command",
        "under 4 times as long (0.25x)",
        partial(_curve, True),
        partial(_curve, False),
        "its largest size alone",
        prepare=partial(write_cohort, "ukb", preset="ukb", targets=1),
    ),
    Case(
        "KRR, ABIDE, 1,000 permutations, whole command",
        "under 8 times as long (0.125x)",
        partial(_abide, 1000),
        partial(_abide, 0),
        "the same without permutations",
        partial(np.testing.assert_allclose, rtol=1e-6),
        _write_abide,
        rounds=1,
        needs_data=True,
    ),
    Case(
        "KRR, ABIDE, 1,000 permutations, against scikit-learn",
        "50x",
        partial(_abide, 1000),
        _permutation_test_score,
        "permutation_test_score",
        _similar_scores,
        _write_abide,
        rounds=1,
        needs_data=True,
    ),
]
