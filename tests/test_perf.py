"""The speed benchmarks' own runner. `make accept` also runs every case on a tiny input."""

import subprocess
import sys
from pathlib import Path


def test_the_speed_table_is_printed_with_both_sides_agreeing(thorough):
    words = [] if thorough else ["KRR", "UKB-size", "the fit"]
    command = [sys.executable, "-m", "perf", "--small", *words]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "| scikit-learn RidgeCV |" in done.stdout
