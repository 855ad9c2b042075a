import json
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import harness
from harness.cli.commands import app
from harness.interface.reporter import Reporter
from harness.pipeline import inspection

DATASET = """
[datasets.{name}]
plugin = "files"
connectomes = "{name}.npy"
subjects = "{name}.txt"
edge_order = "tril"
phenotypes = "{name}.csv"
id = "id"
"""


def simulate(subjects=120, regions=8, seed=0, prefix="S"):
    """Edges, and phenotypes that follow the first edges. Families have three members, and lie within a site."""
    rng = np.random.default_rng(seed)
    series = rng.normal(size=(subjects, regions, 3 * regions))
    edges = np.array([np.corrcoef(one)[np.tril_indices(regions, -1)] for one in series], np.float32)
    signal, number = (edges[:, :6] - edges[:, :6].mean(0)) / edges[:, :6].std(0), np.arange(subjects)
    age = 40 + 5 * signal[:, 5] + 5 * rng.normal(size=subjects)
    table = pd.DataFrame(
        {
            "id": [f"{prefix}{7000 + one}" for one in number],
            "family": [f"{prefix}kin{one // 3}" for one in number],
            "site": [f"{prefix}site{'abcd'[one // 3 % 4]}" for one in number],
            "part": [("train", "train", "train", "validation", "test")[one // 3 % 5] for one in number],
            "fold": number // 3 % 5,
            "age": age,
            "sex": rng.choice(["F", "M"], subjects),
            "score": 100 + 3 * signal[:, 0] - 3 * signal[:, 1] + 0.2 * age + rng.normal(size=subjects),
            "other": signal[:, 2] + 0.5 * rng.normal(size=subjects),
            "noise": rng.normal(size=subjects),
            "illness": np.where(signal[:, 3] + 0.3 * rng.normal(size=subjects) > 0, "yes", "no"),
            "kind": np.array(["x", "y", "z"])[signal[:, 2:5].argmax(axis=1)],
        }
    )
    return edges, table


class Study:
    """A user's folder: a simulated cohort named `cohort`, and a benchmarks file."""

    simulate = staticmethod(simulate)

    def __init__(self, folder: Path):
        self.folder, self.file, self.results = folder, folder / "benchmarks.toml", folder / "results"
        self.edges, self.table = simulate()
        self.save()

    def save(self, edges=None, table=None, name="cohort"):
        """Returns the dataset's table, for the benchmarks file."""
        edges, table = self.edges if edges is None else edges, self.table if table is None else table
        np.save(self.folder / f"{name}.npy", edges)
        (self.folder / f"{name}.txt").write_text("\n".join(map(str, table["id"])))
        table.to_csv(self.folder / f"{name}.csv", index=False)
        return DATASET.format(name=name)

    def write(self, tables, *, top="", dataset="", plugin=None):
        if plugin is not None:
            (self.folder / "local.py").write_text(textwrap.dedent(plugin))
            top += '\nplugins = ["local.py"]'
        self.file.write_text("\n".join([top, DATASET.format(name="cohort"), dataset, textwrap.dedent(tables)]))
        return self

    def bench(self, **settings):
        return harness.bench(self.file, **settings)

    def plan(self):
        return inspection.check(self.file, None, Reporter()).study

    def benchmark(self, keys, **rest):
        """The plan of one benchmark, with the model `mean`."""
        return self.write(f"[models.mean]\n[benchmarks.b]\n{textwrap.dedent(keys)}", **rest).plan().benchmarks[0]

    def refusal(self):
        with pytest.raises(harness.InputError) as caught:
            self.plan()
        return str(caught.value)

    def command(self, name, *arguments):
        return CliRunner().invoke(app, [name, *map(str, arguments or [self.file])], catch_exceptions=False)

    def start(self, *arguments, **options):
        """`harness bench` in a process of its own."""
        command = [sys.executable, "-m", "harness", "bench", self.file, *map(str, arguments)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)

    def models(self, benchmark=0):
        """What the last run recorded, by model."""
        run = json.loads((self.results / "subjects" / "run.json").read_text())
        return {model["name"]: model for model in run["benchmarks"][benchmark]["models"]}

    def published(self):
        return {file.name: file.read_bytes() for file in (self.results / "leaderboard").iterdir()}


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


@pytest.fixture(scope="session")
def new_study(tmp_path_factory):
    """For fixtures that several tests share."""
    return lambda: Study(tmp_path_factory.mktemp("study"))
