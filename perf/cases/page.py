"""Building `index.html`, imports included."""

import time
from functools import partial

from ..measure import Case, Setting, Timed


def _build(models: int, targets: int, regions: int, setting: Setting) -> Timed:
    from tests.inputs.boards import full_board

    board, patterns = full_board(2, 2, 10) if setting.small else full_board(models, targets, regions)
    start = time.perf_counter()
    from harness.leaderboard.page import render_page

    page = render_page(board, patterns).encode()
    return Timed(time.perf_counter() - start, note=f"{len(page) / 1e6:.2f} MB")


CASES = [
    Case("page, 4 models x 1 target, every experiment", "under 0.5 s", partial(_build, 4, 1, 111)),
    Case("page, 10 models x 58 targets, every experiment", "under 5 s and 4 MB", partial(_build, 10, 58, 419)),
    Case("page, 10 models x 2,000 targets, every experiment", "bounded", partial(_build, 10, 2_000, 30), rounds=1),
]
