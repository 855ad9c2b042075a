import pyarrow as pa
import pytest

from harness.leaderboard.board import Leaderboard
from harness.leaderboard.page import render_page
from harness.results.stored import SCHEMAS
from tests.inputs.boards import full_board


@pytest.fixture(scope="session")
def small():
    """A leaderboard with every experiment, and its patterns."""
    return full_board(models=4, targets=3, regions=12)


@pytest.fixture(scope="session")
def large_page():
    return render_page(*full_board(models=10, targets=58, regions=419, subjects=60))


@pytest.fixture(scope="session")
def renamed(small):
    """The page of `small`, with names replaced wherever they stand."""

    def render(names):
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
        return render_page(Leaderboard.model_validate(rename(written)), pa.table(columns, SCHEMAS["patterns"]))

    return render
