"""Exporting a manuscript from a leaderboard, imports included."""

import tempfile
import time
from functools import partial
from pathlib import Path

from ..measure import Case, Setting, Timed


def _export(models: int, targets: int, regions: int, setting: Setting) -> Timed:
    from tests.inputs.boards import full_board

    board, patterns = full_board(2, 1, 10) if setting.small else full_board(models, targets, regions)
    start = time.perf_counter()
    from harness.manuscript.export import export_board

    folder = export_board(board, patterns, Path(tempfile.mkdtemp(dir=setting.folder)), print)
    figures, tables = (len(list(folder.glob(pattern))) for pattern in ("figures/*.pdf", "tables/*.csv"))
    return Timed(time.perf_counter() - start, note=f"{figures} figures, {tables} tables")


CASES = [
    Case("export, 4 models x 1 target, every experiment", "under 10 s", partial(_export, 4, 1, 111)),
    Case("export, 10 models x 58 targets, every experiment", "under 30 s", partial(_export, 10, 58, 419)),
]
