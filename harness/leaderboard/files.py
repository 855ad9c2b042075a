"""Writes and reads the files of `results/leaderboard/`."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow.parquet as pq

from ..interface.faults import InputError
from ..results.record import read_record
from ..results.stored import Stored
from .blocks import Heading, escape_formula
from .board import Leaderboard
from .markdown import to_markdown
from .outline import outline

if TYPE_CHECKING:
    from pandas import DataFrame

_COMPARED = "target metric model baseline test difference low high statistic p q"
_WITH_MARGIN = "p_equivalent", "q_equivalent"
COLUMNS = {
    "scores": "model target metric value low high subjects",
    "comparisons": _COMPARED,
    "pairs": _COMPARED,
    "curves": "model target metric size value low high",
    "permutations": "model target metric value p p_family",
    "subgroups": "model target metric column level value low high subjects p",
    "networks": "model target network_a network_b value p q",
    "regions": "model target region network strength positive negative value p q",
    "network_summary": "model target network regions strength positive negative pairs_found",
}
"""Of each table, after `benchmark`."""
ALWAYS_WRITTEN = "scores", "comparisons", "pairs"
TEXT = "benchmark", "model", "target", "metric", "baseline", "test", "column", "level"
PLACES = "region", "network", "network_a", "network_b"
WHOLE = "subjects", "size", "regions", "pairs_found"

Cell = str | float | None


def write_leaderboard(board: Leaderboard, stored: Stored, folder: Path) -> None:
    """Into an existing, empty folder. No file's name comes from the user."""
    from .page import render_page  # `diff` only reads, and need not wait for the page's templates.

    (folder / "leaderboard.json").write_text(board.model_dump_json(indent=1) + "\n", "utf-8")
    (folder / "leaderboard.md").write_text(to_markdown([Heading("Leaderboard", 1), *outline(board)]), "utf-8")
    for name in COLUMNS:
        rows = [[escape_formula(cell) for cell in row] for row in _rows(board, name)]
        if rows or name in ALWAYS_WRITTEN:
            with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows([_header(board, name), *rows])
    if len(stored.patterns):
        pq.write_table(stored.patterns, folder / "patterns.parquet")
    page = render_page(board, stored.patterns, sorted(file.name for file in folder.iterdir()))
    (folder / "index.html").write_text(page, "utf-8", newline="\n")


def read_leaderboard(folder: Path) -> Leaderboard:
    """From a results folder, or from its `leaderboard/`."""
    files = [folder / "leaderboard.json", folder / "leaderboard" / "leaderboard.json"]
    file = next((file for file in files if file.is_file()), None)
    if file is None:
        raise InputError(f"{folder} holds no leaderboard.json. Give a results folder, or its leaderboard folder.")
    try:
        board = read_record(Leaderboard, file)
        board.sections()
    except (OSError, ValueError) as error:
        fault = f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(f"cannot read {file} ({fault}). `harness report` writes it anew.") from error
    return board


def frames(board: Leaderboard) -> Mapping[str, "DataFrame"]:
    """The tables of the CSV files, by name. One without rows still has its columns."""
    from pandas import DataFrame

    return {
        name: DataFrame(_rows(board, name), columns=_header(board, name)).astype(
            {
                column: int if column in WHOLE else float
                for column in _header(board, name)
                if column not in TEXT + PLACES
            }
        )
        for name in COLUMNS
    }


def _header(board: Leaderboard, name: str) -> list[str]:
    equivalence = COLUMNS[name] == _COMPARED and any(benchmark.margin for benchmark in board.run.benchmarks)
    return ["benchmark", *COLUMNS[name].split(), *(_WITH_MARGIN if equivalence else ())]


def _rows(board: Leaderboard, name: str) -> Iterator[list[Cell]]:
    columns = _header(board, name)[1:]
    for standings in board.benchmarks:
        for row in getattr(standings, name):
            yield [standings.name, *(getattr(row, column) for column in columns)]
