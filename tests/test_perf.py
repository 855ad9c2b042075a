"""The speed benchmarks' own runner. `make accept` also runs every case on a tiny input."""

import subprocess
import sys
from pathlib import Path

import pytest


def test_the_speed_table_is_printed_with_both_sides_agreeing(thorough):
    words = [] if thorough else ["KRR", "UKB-size", "the fit"]
    command = [sys.executable, "-m", "perf", "--small", *words]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "| scikit-learn RidgeCV |" in done.stdout


def test_the_gpu_benchmark_can_be_rehearsed_on_a_cpu(thorough):
    if not thorough:
        pytest.skip("it takes minutes: run `make accept`")
    command = [sys.executable, "-m", "perf.gpu", "--small"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("| passed |") == 6
    assert "| HCP, 20 folds |" in done.stdout
