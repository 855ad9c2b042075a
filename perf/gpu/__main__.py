"""Checks each network on the GPU against the CPU, and then times fits and whole studies there.

It needs only the back end that KERAS_BACKEND names, and uses PyTorch as a baseline where that is installed. It exits 1
where a check fails, and 2 without a GPU.
"""

import argparse
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path

from harness import InputError
from harness.interface.machine import visible_gpus

from . import checks, fits, questions, studies
from .bench import Bench

_SECONDS = 480
"""No row starts later than this, so that the run ends within ten minutes."""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help='only the rows that hold every word, such as "fnn UKB-size"')
    parser.add_argument("--small", action="store_true", help="tiny inputs, on the CPU where there is no GPU")
    arguments, start, passed = parser.parse_args(), time.monotonic(), True
    with tempfile.TemporaryDirectory() as folder:
        # As in a worker, but with no program left from an earlier run.
        os.environ["XDG_CACHE_HOME"] = folder
        if visible_gpus():
            os.environ["CUDA_VISIBLE_DEVICES"] = visible_gpus()[0]
        try:
            from harness_plugins.models.networks import backend, environment

            bench = Bench(backend.find_device("auto" if arguments.small else "gpu"), arguments.small, Path(folder))
        except InputError as error:
            print(error, file=sys.stderr)
            return 2
        print(f"{', '.join(environment.describe())}, on the {bench.device.upper()}. All cohorts are simulated.")
        for table in (checks.TABLE, studies.TABLE, fits.TABLE, studies.ABIDE_TABLE, questions.TABLE):
            words = set(map(str.casefold, arguments.words))
            rows = {name: row for name, row in table.rows.items() if words <= _words(f"{table.columns[0]} {name}")}
            if rows:
                print(f"\n| {' | '.join(table.columns)} |\n{'|---' * len(table.columns)}|")
            for name, row in rows.items():
                try:
                    late = time.monotonic() - start > _SECONDS and not arguments.small
                    cells = ["not reached: ask for it by name"] if late else row(bench)
                except Exception:
                    traceback.print_exc()
                    cells = [checks.FAILED]
                passed &= checks.FAILED not in cells
                print(f"| {' | '.join([name, *cells])} |", flush=True)
    return 0 if passed else 1


def _words(text: str) -> set[str]:
    return set(text.casefold().replace(",", "").split())


if __name__ == "__main__":
    sys.exit(main())
