"""Simulated cohorts as files, and `harness bench` on them."""

import json
import shutil
from typing import TYPE_CHECKING, Any

import numpy as np

from harness import Request
from harness_plugins.datasets.simulated import Simulated

from ..measure import Setting, Timed, time_command

if TYPE_CHECKING:
    import pandas as pd

CONFOUNDS = ["age", "sex", "motion"]
NESTED = f'confounds = {json.dumps(CONFOUNDS)}\ngroups = "family"\nsplit = {{ folds = 20 }}'
HOLDOUT = "split = { validation = 0.1128, test = 0.1128 }"


def write_cohort(name: str, setting: Setting, columns: tuple[str, ...] = (), **options: Any) -> None:
    """So that drawing the cohort is not timed, and reading it is. Its column `fold` has ten folds of families."""
    small = {"subjects": 240, "regions": 25, "targets": 2} if setting.small else {}
    dataset, folder = Simulated(**options | small), setting.folder
    cohort, targets = dataset.load(Request((), folder)), columns or dataset.target_sets["scores"]
    np.save(folder / f"{name}.npy", cohort.edges)
    (folder / f"{name}.txt").write_text("\n".join(cohort.subjects))
    table = cohort.phenotypes[list(dict.fromkeys(["family", *CONFOUNDS, *targets]))]
    table.join(table["family"].rank(method="dense").mod(10).rename("fold")).to_csv(
        folder / f"{name}.csv", index_label="id"
    )
    write_start(name, cohort_options(name), list(targets), setting)


def cohort_options(name: str) -> str:
    files = f'connectomes = "{name}.npy"\nsubjects = "{name}.txt"\nphenotypes = "{name}.csv"\n'
    return f'plugin = "files"\n{files}edge_order = "tril"\nid = "id"\n'


def write_start(name: str, options: str, targets: list[str], setting: Setting) -> None:
    """A benchmarks file that ends in its benchmark's table, which `bench` adds to."""
    benchmark = f'[benchmarks.timed]\ndataset = "cohort"\ntargets = {json.dumps(targets)}\n'
    (setting.folder / f"{name}.toml").write_text(f"[datasets.cohort]\n{options}{benchmark}")


def bench(name: str, keys: str, setting: Setting, models: str = "[models.krr]") -> Timed:
    spec = setting.folder / "benchmarks.toml"
    spec.write_text(f"{(setting.folder / f'{name}.toml').read_text()}{keys}\n{models}")
    shutil.rmtree(setting.folder / "results", ignore_errors=True)
    return Timed(time_command("bench", spec))


def read_predictions(setting: Setting) -> "pd.DataFrame":
    import pandas as pd

    return pd.read_parquet(setting.folder / "results" / "subjects" / "predictions.parquet")


def read_scores(setting: Setting) -> "pd.DataFrame":
    import pandas as pd

    return pd.read_csv(setting.folder / "results" / "leaderboard" / "scores.csv")
