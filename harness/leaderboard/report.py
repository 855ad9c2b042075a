"""Builds the leaderboard from stored results."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..interface.faults import InputError
from ..interface.metrics import Comparator, Metric
from ..interface.reporter import Reporter
from ..registry.containment import preserve_streams, refuse_exit
from ..registry.discovery import Registry
from ..registry.sources import Project
from ..results.folder import ResultsFolder, publish
from ..results.ownership import check_leaderboard
from ..results.stored import Stored, read_stored
from ..scoring.choosing import comparators, named_metrics
from .board import Leaderboard
from .build import build_leaderboard
from .files import write_leaderboard


def stage_leaderboard(
    stored: Stored, metrics: Mapping[str, Metric], tests: Mapping[str, Comparator], scratch: Path
) -> tuple[Leaderboard, Path]:
    board, staged = build_leaderboard(stored, metrics, tests), scratch / "leaderboard"
    staged.mkdir()
    write_leaderboard(board, stored, staged)
    return board, staged


def report(folder: Path, plugins: Sequence[Path], reporter: Reporter) -> Leaderboard:
    results = stored_results(folder)
    check_leaderboard(results.leaderboard)
    with results.locked(reporter.warn) as scratch:
        stored = read_stored(results.subjects)
        with scoring_plugins(stored, plugins) as (metrics, tests):
            board, staged = stage_leaderboard(stored, metrics, tests, scratch)
        check_leaderboard(results.leaderboard, staged)
        publish(staged, results.leaderboard)
    return board


def stored_results(folder: Path) -> ResultsFolder:
    results = ResultsFolder(folder.resolve())
    if not (results.subjects / "run.json").is_file():
        raise InputError(f"{folder} holds no subjects/run.json. Give the folder that `harness bench` wrote.")
    return results


@contextlib.contextmanager
def scoring_plugins(
    stored: Stored, plugins: Sequence[Path]
) -> Iterator[tuple[Mapping[str, Metric], Mapping[str, Comparator]]]:
    """Local `plugins` must be given again, since opening results never runs code that they name."""
    project = Project(Path.cwd(), tuple(file.resolve() for file in plugins))
    with project.entered(), preserve_streams(), refuse_exit():
        registry = Registry.of(project)
        try:
            metrics = named_metrics(registry, [name for one in stored.run.benchmarks for name in one.metrics])
            named = [name for one in stored.run.benchmarks for name in one.comparators or ()]
            tests = comparators(registry, named, [one.split.design for one in stored.run.benchmarks])
        except InputError as error:
            raise InputError(*error.faults, "Install its plugin, or give its file with --plugin.") from error
        yield metrics, tests
