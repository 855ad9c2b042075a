"""Whole studies, from start to exit, against the script that a user would write. Both give the first target's r."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from ..inputs.cohorts import bench, cohort_options, read_scores, write_cohort
from ..measure import Case, Setting, Timed, time_command

_SCRIPT = Path(__file__).parents[1] / "baselines" / "studies.py"
_JULEARN = "julearn==0.3.4"
_FOLDS = 'split.column = "fold"\n'
_OTHER = f"[models.krr]\n[datasets.other]\n{cohort_options('other')}"
_TUNED = """
[models.ridge]
plugin = "sklearn"
estimator = "sklearn.linear_model.Ridge"
tune = { trials = 30, space."params.alpha" = { low = 0.1, high = 1e5, log = true } }
"""


def _ours(keys: str, models: str, setting: Setting) -> Timed:
    subjects = len((setting.folder / "cohort.txt").read_text().split())
    seconds = bench("cohort", keys.format(sizes=[subjects // part for part in (8, 4, 2)]), setting, models).seconds
    return Timed(seconds, read_scores(setting).query("target == 'score_1' and metric == 'r'")["value"].iloc[0])


def _script(name: str, setting: Setting) -> Timed:
    python = setting.folder / "julearn/bin/python" if name.startswith("julearn") else sys.executable
    start = time.perf_counter()
    subprocess.run([python, "-P", _SCRIPT, name], cwd=setting.folder, check=True, capture_output=True)
    return Timed(time.perf_counter() - start, np.load(setting.folder / "answer.npy"))


def _prepare(script: str, size: tuple[int, int, int], setting: Setting) -> None:
    options = dict(zip(("subjects", "regions", "targets"), size, strict=True))
    write_cohort("cohort", setting, **options)
    if script == "another_cohort":
        write_cohort("other", setting, **options, seed=1)
    if script.startswith("julearn"):
        subprocess.run([sys.executable, "-m", "venv", setting.folder / "julearn"], check=True)
        subprocess.run([setting.folder / "julearn/bin/pip", "install", _JULEARN], check=True, capture_output=True)


def _prepare_predict(subjects: int, setting: Setting) -> None:
    write_cohort("cohort", setting, subjects=500, regions=100, targets=5)
    write_cohort("other", setting, subjects=subjects, regions=100, targets=5, seed=1)
    bench("cohort", 'save = "krr"', setting, _OTHER)
    _script("save_ridge", setting)


def _predict(setting: Setting) -> Timed:
    model, file, out = (setting.folder / name for name in ("results/models/timed/krr", "benchmarks.toml", "ours.csv"))
    seconds = time_command("predict", model, file, "--dataset", "other", "--out", out)
    return Timed(seconds, len(out.read_text().splitlines()) - 1)


def _alike(tolerance: float, ours: float, theirs: float) -> None:
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def _study(
    name: str, size: tuple[int, int, int], keys: str, models: str, script: str, library: str, tolerance: float = 0.05
) -> Case:
    """Where the two draw their own inner folds or trials, their scores differ a little."""
    name = f"{name}, {size[0]:,} x {size[1]}" + (f", {size[2]} targets" if size[2] > 1 else "")
    sides = partial(_ours, keys, models), partial(_script, script)
    return Case(name, "2x", *sides, library, partial(_alike, tolerance), partial(_prepare, script, size))


_KRR = "[models.krr]"
_UNTESTED_PATTERNS = 'explain = "krr"\npattern_permutations = 0'
"""The script draws no null either."""
_EDGES = 'confounds = ["age", "motion"]\nresidualize = "edges"'
_COVARIATES = '[models.covariates]\ncolumns = ["age", "motion"]\n[models.mean]'

CASES = [
    _study("cpm", (200, 40, 1), _FOLDS, "[models.cpm]", "julearn_cpm", "julearn", 1e-4),
    _study("cpm", (700, 80, 1), _FOLDS, "[models.cpm]", "julearn_cpm", "julearn", 1e-4),
    _study("confounds regressed from the edges", (700, 80, 1), _FOLDS + _EDGES, _KRR, "julearn_confounds", "julearn"),
    _study("mean and covariates", (5_000, 20, 20), _FOLDS, _COVARIATES, "covariates", "scikit-learn", 1e-9),
    _study("30 trials of Ridge in each fold", (700, 80, 1), _FOLDS, _TUNED, "tuning", "Optuna and joblib"),
    _study("explain", (700, 80, 10), _FOLDS + _UNTESTED_PATTERNS, _KRR, "patterns", "himalaya and numpy"),
    _study("test_dataset", (2_500, 120, 10), 'test_dataset = "other"', _OTHER, "another_cohort", "himalaya"),
    _study("a curve of three sizes", (700, 80, 1), _FOLDS + "sizes = {sizes}", _KRR, "curve", "himalaya"),
    *(
        Case(
            f"predict, {subjects:,} x 100, 5 targets",
            "2x",
            _predict,
            partial(_script, "predict"),
            "a pickled scikit-learn Ridge",
            partial(_alike, 0),
            partial(_prepare_predict, subjects),
        )
        for subjects in (100, 30_000)
    ),
]
