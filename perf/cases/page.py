"""Building `index.html`, imports included, and opening it in a browser."""

import math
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


def _write(setting: Setting) -> None:
    from harness.leaderboard.page import render_page
    from tests.inputs.boards import full_board

    board = full_board(2, 2, 10) if setting.small else full_board(10, 58, 419)
    (setting.folder / "index.html").write_text(render_page(*board), "utf-8")


def _open(name: str, setting: Setting) -> Timed:
    """Until the page has loaded and its first figure is drawn, by the browser's own clock."""
    from tests.harness.leaderboard.page import browsers

    if setting.small or not all(browsers.find(name)):
        return Timed(math.nan, note="not timed: the browser or its driver is absent, or the input is small")
    with browsers.start(name, setting.folder) as browser:
        browser.get((setting.folder / "index.html").as_uri())
        browsers.wait_for(browser, "document.querySelector('figure svg')")
        first = browser.execute_script("return performance.now()") / 1000
        browsers.wait_for_figures(browser)
        return Timed(first, note=f"every figure: {browser.execute_script('return performance.now()') / 1000:.1f} s")


CASES = [
    *(
        Case(
            f"page, 10 models x 58 targets, opened in {name}", "under 2 s", partial(_open, name.lower()), prepare=_write
        )
        for name in ("Chromium", "Firefox")
    ),
    Case("page, 4 models x 1 target, every experiment", "under 0.5 s", partial(_build, 4, 1, 111)),
    Case("page, 10 models x 58 targets, every experiment", "under 5 s and 4 MB", partial(_build, 10, 58, 419)),
    Case("page, 10 models x 2,000 targets, every experiment", "bounded", partial(_build, 10, 2_000, 30), rounds=1),
]
