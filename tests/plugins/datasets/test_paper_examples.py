"""The paper's two experiments, on simulated values in the real layouts."""

import re
import tomllib

import pytest
from typer.testing import CliRunner

import harness
from harness.cli.commands import app
from harness.scaffold.init import init_project

# The same file, for a small cohort and the least training.
SHRUNK = {
    r"validation = 1000, test = 1000": "validation = 20, test = 20",
    r"folds = 20": "folds = 2",
    r"sizes = \[.*\]": "sizes = [30, 40]",
    r"trials = 50": "trials = 1",
    r'(?m)^(preset = ".*")$': r"\1\nepochs = 1\nensemble = 1\nlearning_rate = 1e-9\ninner_splits = 'first'",
}


@pytest.fixture(params=["hcp", "ukb"])
def example(request, tmp_path, monkeypatch):
    cohort = request.param
    request.getfixturevalue(f"write_{cohort}")(tmp_path / cohort, subjects=100)
    monkeypatch.setenv(f"{cohort.upper()}_DIR", str(tmp_path / cohort))
    init_project(tmp_path, f"he2020-{cohort}")
    text = (tmp_path / "benchmarks.toml").read_text("utf-8")
    for pattern, replacement in SHRUNK.items():
        text = re.sub(pattern, replacement, text)
    (file := tmp_path / "benchmarks.toml").write_text(text)
    return file


def test_each_example_is_valid_and_has_the_three_further_experiments(example):
    done = CliRunner().invoke(app, ["check", str(example)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    written = tomllib.loads(example.read_text())
    benchmarks = written["benchmarks"].values()
    models = [written["models"][name] for benchmark in benchmarks for name in benchmark["models"]]
    networks = {"fnn", "brainnetcnn", "gcnn"}
    assert {model["plugin"] for model in models if model.get("preset") == "original"} == networks
    assert {model["plugin"] for model in models if model.get("tune", {}).get("space") == "he2020"} == networks
    assert any("sizes" in benchmark for benchmark in benchmarks)
    assert (written["models"]["krr"]["select"], written["models"]["krr"]["intercept"]) == ("correlation", False)
    assert all(benchmark["seeds"] == 1 for benchmark in benchmarks if "test" in benchmark["split"])


@pytest.mark.slow
def test_each_example_runs(example, thorough):
    written = tomllib.loads(example.read_text())["benchmarks"]
    # Each network takes seconds to compile, so a quick run has only the first benchmark.
    written = written if thorough else dict([next(iter(written.items()))])
    results = harness.bench(example, only=list(written))
    assert not results.failures
    # Other benchmarks are scored too, where they share these fits.
    scores = results.scores[results.scores.benchmark.isin(written)]
    assert set(zip(scores.benchmark, scores.model, strict=True)) == {
        (name, model) for name, benchmark in written.items() for model in benchmark["models"]
    }
    assert len(results.curves) or not thorough
