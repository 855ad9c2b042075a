"""`harness export`: from stored results to the files of a manuscript."""

import contextlib
import csv
import io
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path

import pyarrow as pa

from ..interface.faults import InputError, listing
from ..leaderboard.blocks import escape_formula
from ..leaderboard.board import Leaderboard
from ..leaderboard.build import build_leaderboard
from ..leaderboard.pattern_matrix import pattern_rows
from ..leaderboard.report import scoring_plugins, stored_results
from ..leaderboard.section import Section
from ..results.folder import ResultsFolder
from ..results.stored import read_stored
from .bibliography import Bibliography
from .brain import brain_figures
from .checklist import checklist
from .document import Exhibit, ExportedTable, Manuscript, Prose, Statement
from .figures import figures_of
from .folder import check_folder, write_files
from .latex import foreign_characters, latex_files
from .markdown import markdown_files
from .methods import methods_section
from .results import results_of
from .tables import tables_of

Warn = Callable[[str], None]


def export_results(folder: Path, out: Path | None, plugins: Sequence[Path], warn: Warn) -> Path:
    """Returns the manuscript's folder. Local `plugins` are needed only for their metrics and comparators."""
    results = stored_results(folder)
    out = (out or results.root / "manuscript").resolve()
    check_out(out, results.root)
    # No run can be writing to results that are read-only, or that have no cache.
    may_change = results.cache.is_dir() and all(os.access(one, os.W_OK) for one in (results.root, results.cache))
    with results.locked(warn) if may_change else contextlib.nullcontext():
        stored = read_stored(results.subjects)
    with scoring_plugins(stored, plugins) as (metrics, tests):
        board = build_leaderboard(stored, metrics, tests)
    if absent := sorted(stored.run.comparators.keys() - tests.keys()):
        warn(
            f"The run had the comparator {listing(absent)}, which is now absent. If it was used, these tests differ "
            "from the leaderboard's. Install its plugin, or give its file with --plugin."
        )
    return export_board(board, stored.patterns, out, warn)


def check_out(out: Path, results_folder: Path | None) -> None:
    if results_folder:
        results = ResultsFolder(results_folder)
        if any(map(out.is_relative_to, (results.subjects, results.cache, results.models, results.root / ".scratch"))):
            raise InputError(f"{out} lies within a folder that the harness manages. Choose another.", key="--out")
    check_folder(out)


def export_board(board: Leaderboard, patterns: pa.Table, out: Path, warn: Warn) -> Path:
    """`out` has passed `check_out`."""
    sections = [Section(board.run, *each) for each in board.sections()]
    manuscript = _compose(board, sections, patterns)
    bibliography = Bibliography(work for prose in manuscript.methods for work in prose.references)
    texts, warnings = latex_files(manuscript, bibliography), []
    if foreign := foreign_characters(texts.values()):
        warnings.append(
            f"pdfLaTeX has no font for {' '.join(foreign[:20])}, and manuscript.tex shows their codes instead. "
            "Use XeLaTeX or LuaLaTeX with a font that has them, and check that the figures show them."
        )
    texts |= markdown_files(manuscript, bibliography) | {"checklist.md": checklist(sections, warnings)}
    texts |= {f"tables/{table.stem}.csv": _as_csv(table) for table in manuscript.tables}
    files = {f"figures/{one.stem}.{suffix}": data for one in manuscript.figures for suffix, data in one.files.items()}
    write_files({path: text.encode() for path, text in texts.items()} | files, out, warn)
    for warning in warnings:
        warn(warning)
    return out


def _compose(board: Leaderboard, sections: Sequence[Section], patterns: pa.Table) -> Manuscript:
    rows, several = pattern_rows(patterns), len(sections) > 1
    tables = (table for section in sections for table in tables_of(section))
    brains = (figure for section in sections for figure in brain_figures(section, rows))
    exhibits = list(_told_apart([*figures_of(board, patterns), *brains, *tables], several))
    results = []
    if overviews := [one for one in exhibits if not one.benchmark]:
        results.append(Prose("", [Statement("We first give an overview of all benchmarks", see=overviews)]))
    for section in sections:
        own = [one for one in exhibits if one.benchmark == section.record.name]
        results += results_of(section, own, f"Benchmark {section.record.name}" * several)
    return Manuscript(list(methods_section(sections)), results, exhibits, any(one.simulated for one in sections))


def _told_apart(exhibits: Iterable[Exhibit], several: bool) -> Iterator[Exhibit]:
    """Each gets a stem of its own, and among `several` benchmarks a title that names its own."""
    taken = set[str]()
    for one in exhibits:
        stem = next(name for name in chain([one.stem], (f"{one.stem}-{n}" for n in count(2))) if name not in taken)
        taken.add(stem)
        yield replace(
            one, stem=stem, title=one.title + f" (benchmark {one.benchmark})" * bool(several and one.benchmark)
        )


def _as_csv(table: ExportedTable) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(escape_formula, row) for row in table.values)
    return text.getvalue()
