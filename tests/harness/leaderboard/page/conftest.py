import pyarrow as pa
import pytest

from harness.leaderboard.board import Leaderboard
from harness.leaderboard.page import render_page
from harness.results.stored import SCHEMAS
from tests.inputs.boards import full_board


@pytest.fixture(scope="session")
def small():
    """A leaderboard with every experiment, and its patterns."""
    board, patterns = full_board(models=4, targets=3, regions=12)
    [standings] = board.benchmarks
    drawn = [one.model_copy(update={"above_chance": one.target == "score_1"}) for one in standings.patterns]
    return board.model_copy(update={"benchmarks": (standings.model_copy(update={"patterns": tuple(drawn)}),)}), patterns


@pytest.fixture(scope="session")
def odd_names():
    """Names that are markup, code or a formula somewhere, for those of `small`."""
    return {
        "model_1": "</svg><b>x</b>",
        "model_2": "</script><script>alert(1)</script>",
        "model_3": '" onclick="x\' + datum.y \\',
        "model_4": "__proto__",
        "score_1": "</pre><img src=x>{{ 7 * 7 }} $a_b$",
        "score_2": "=SUM(A1) a|b [red]",
        "score_3": "../\x01é&amp;" + "long" * 40,
        "region_1": "'\"></image><b>",
        "network_1": "constructor",
        "site_1": "<!--<script>",
        "no connectome": "<b>gone</b>",
    }


@pytest.fixture(scope="session")
def large_page():
    return render_page(*full_board(models=10, targets=58, regions=419, subjects=60))


@pytest.fixture(scope="session")
def renamed(small):
    """`small`, with names replaced wherever they stand."""

    def with_names(names):
        def rename(value):
            if isinstance(value, dict):
                return {rename(key): rename(each) for key, each in value.items()}
            if isinstance(value, list | tuple):
                return [rename(each) for each in value]
            for old, new in names.items() if isinstance(value, str) else ():
                value = value.replace(old, new)
            return value

        board, patterns = small
        written = board.model_dump()
        written["run"]["spec"] = {"targets": ["score_1"], "models": {"model_1": {}}}
        columns = {name: rename(values) for name, values in patterns.to_pydict().items()}
        return Leaderboard.model_validate(rename(written)), pa.table(columns, SCHEMAS["patterns"])

    return with_names


@pytest.fixture(scope="session")
def twice():
    """A leaderboard with its one benchmark repeated, under the name "again"."""

    def repeat(board, **record):
        [(first, standings)] = board.sections()
        records = first, first.model_copy(update={"name": "again", **record})
        again = standings.model_copy(update={"name": "again", "patterns": ()})
        run = board.run.model_copy(update={"benchmarks": records})
        return board.model_copy(update={"run": run, "benchmarks": (standings, again)})

    return repeat
