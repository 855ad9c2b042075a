"""The tutorial on plugins, against the code that it describes."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

import harness
from harness.cli.commands import app

ROOT = Path(__file__).parents[3]
EXAMPLE = ROOT / "examples" / "plugin"
TUTORIAL = (ROOT / "docs" / "plugins.md").read_text("utf-8")
BLOCKS = re.findall(r"^```\w+\n(.*?)^```", TUTORIAL, re.MULTILINE | re.DOTALL)
MODULES = sorted(EXAMPLE.glob("src/*/[a-z]*.py"))
COMMANDS = [line for block in BLOCKS for line in block.splitlines() if re.match("harness verify .* -o ", line)]


def test_the_tutorials_code_is_the_example_packages():
    assert len(MODULES) == 4
    for file in *MODULES, EXAMPLE / "benchmarks.toml":
        assert file.read_text("utf-8") in BLOCKS, file.name
    for start, name in ("[project.entry-points", "pyproject.toml"), ("def test_", "tests/test_example.py"):
        assert next(block for block in BLOCKS if block.startswith(start)) in (EXAMPLE / name).read_text("utf-8")


def test_the_tutorial_lists_every_check():
    for verdict in harness.verify("mean").verdicts:
        assert f"\n| {verdict.check} |" in TUTORIAL


def test_the_tutorials_benchmark_runs_on_its_four_plugins(tmp_path):
    file = tmp_path / "benchmarks.toml"
    file.write_text(f"plugins = {[one.as_posix() for one in MODULES]}\n{(EXAMPLE / 'benchmarks.toml').read_text()}")
    results = harness.bench(file)
    assert results.comparisons.set_index("metric")["test"].to_dict() == {"spearman": "bootstrap", "mae": "wilcoxon"}
    predictions = results.predictions.query("model == 'pls'")
    expected = predictions["observed"].rank().corr(predictions["predicted"].rank())
    assert results.scores.set_index(["model", "metric"])["value"]["pls", "spearman"] == pytest.approx(expected)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_tutorials_verify_commands_pass(command, tmp_path, monkeypatch):
    (tmp_path / "my_models.py").write_text(next(block for block in BLOCKS if "def ridge" in block))
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(app, shlex.split(command)[1:], catch_exceptions=False)
    assert result.exit_code == 0, result.output
