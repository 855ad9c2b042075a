"""`python -m perf [WORD ...]` prints the tables of speeds, for the cases whose module and name hold every word."""

import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

from .cases import SECTIONS
from .measure import Case, Measured, Setting, measure

_DISAGREE = "THE ANSWERS DIFFER"


def main() -> int:
    """1 where any two sides disagree."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--small", action="store_true", help="tiny inputs, to check that the cases work")
    arguments = parser.parse_args()
    os.environ["OPENBLAS_THREAD_TIMEOUT"] = "12"  # What our workers set, so that baselines gain from it too.
    data = Path(os.environ.get("HARNESS_DATA", Path(__file__).parents[2] / "shared" / "data")).resolve()
    disagreed = False
    for heading, modules in SECTIONS.items():
        cases = [
            case
            for module in modules
            for case in importlib.import_module(f".cases.{module}", __package__).CASES
            if all(word.casefold() in f"{module} {case.name}".casefold() for word in arguments.words)
        ]
        if cases:
            print(f"\n## {heading}\n\n| work | ours | baseline | its cost | ratio | target | notes |\n{'|---' * 7}|")
        for case in cases:
            row = _row(case, arguments.small, data)
            print("|", " | ".join(row), "|", flush=True)
            disagreed |= _DISAGREE in row[-1]
    return int(disagreed)


def _row(case: Case, small: bool, data: Path) -> list[str]:
    if case.needs_data and not data.is_dir():
        return [case.name, "", "", "", "", case.target, "skipped: set HARNESS_DATA"]
    with tempfile.TemporaryDirectory() as folder:
        ours, *others = measure(case, Setting(Path(folder), small, data))
    versus = [_cost(others[0]), f"{_rounded(others[0].seconds / ours.seconds)}x"] if others else ["", ""]
    notes = "; ".join(side.note for side in (ours, *others) if side.note)
    if ours.disagreement:
        print(ours.disagreement, file=sys.stderr)
        notes = f"{_DISAGREE}. {notes}"
    return [case.name, _cost(ours), case.baseline_name, *versus, case.target, notes]


def _cost(measured: Measured) -> str:
    return f"{_rounded(measured.seconds)} s, {measured.peak_bytes / 1e9:.2f} GB"


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}"


if __name__ == "__main__":
    sys.exit(main())
