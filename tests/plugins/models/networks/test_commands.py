"""The networks as users run them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness

ROOT = Path(__file__).parents[4]
NETWORKS = ["fnn", "brainnetcnn", "gcnn"]
MODELS = """
[models.fnn]
epochs = 3
[models.brainnetcnn]
epochs = 3
[models.gcnn]
epochs = 3
[models.wild]
plugin = "fnn"
learning_rate = 1e30
"""
BENCHMARK = """
[datasets.{name}]
plugin = "files"
connectomes = "edges.npy"
subjects = "subjects.txt"
edge_order = "tril"
phenotypes = "{name}.csv"
id = "id"
[benchmarks.{name}]
dataset = "{name}"
targets = ["score"]
split = {{ column = "part" }}
explain = ["gcnn"]
pattern_permutations = 0
"""


def test_a_run_is_quiet_and_leak_free_and_outlives_a_network_that_diverges(cohort, tmp_path):
    connectomes, _, values = cohort
    table = pd.DataFrame({"id": range(80), "score": values[:, 0], "part": np.resize(["train"] * 3 + ["test"], 80)})
    np.save(tmp_path / "edges.npy", connectomes.edges)
    table["id"].to_csv(tmp_path / "subjects.txt", index=False, header=False)
    table.to_csv(tmp_path / "true.csv", index=False)
    table.assign(score=table.score.where(table.part == "train", -table.score)).to_csv(tmp_path / "altered.csv")
    (tmp_path / "benchmarks.toml").write_text(MODELS + BENCHMARK.format(name="true") + BENCHMARK.format(name="altered"))
    done = subprocess.run([sys.executable, "-m", "harness", "bench"], cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 1
    assert "wild failed: training diverged" in done.stderr and "lower learning_rate" in done.stderr
    assert not any(noise in done.stdout + done.stderr for noise in ("Traceback", "XLA", "cuda", "oneDNN", "WARNING"))
    predictions = pd.read_parquet(tmp_path / "results/subjects/predictions.parquet")
    wide = predictions.pivot_table("predicted", ["model", "subject"], "benchmark", observed=True)
    assert len(wide) == 3 * 20
    np.testing.assert_array_equal(wide["true"], wide["altered"])
    recorded = json.loads((tmp_path / "results/subjects/run.json").read_text())["benchmarks"][0]["models"]
    assert [(model["device"], model["transductive"], len(model["curves"])) for model in recorded[:3]] == [
        ("cpu", name == "gcnn", 1) for name in NETWORKS
    ]


def test_the_gpu_check_runs_on_a_cpu(thorough):
    command = [sys.executable, "-m", "perf.gpu", "--small", *([] if thorough else ["check", "gcnn"])]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("| yes | passed |") == (6 if thorough else 1)
    assert ("| HCP, 20 folds |" in done.stdout) == thorough


def test_the_root_benchmarks_use_all_four_tests_and_the_fnn_wins_where_it_should(thorough, tmp_path):
    if not thorough:
        pytest.skip("`make bench` runs this file, and `make accept` checks it")
    comparisons = harness.bench(ROOT / "benchmarks.toml", out=tmp_path).comparisons
    assert set(comparisons.model) == {*NETWORKS, "cpm"}
    assert set(comparisons.test) >= {"corrected-t", "steiger", "paired-t", "mcnemar"}
    ((difference, q),) = comparisons.query("target == 'nonlinear' and model == 'fnn' and metric == 'r'")[
        ["difference", "q"]
    ].to_numpy()
    assert difference > 0 and q < 0.05
