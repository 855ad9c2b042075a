"""Every figure of a leaderboard, described once as Vega-Lite. A browser draws the page's, and vl-convert the files.

A description is plain data, so making one imports no plotting library.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, count

import pyarrow as pa

from ..board import Leaderboard
from ..pattern_matrix import PatternMatrix, pattern_rows, shown_patterns
from ..section import Section
from .comparisons import equivalence_figures, pairs_figures
from .curves import learning_figures, training_figures
from .edges import edge_figure
from .figure import Figure
from .networks import network_figures, region_figures
from .overview import overview_figures
from .scores import ranking_figures
from .style import COLUMN, PAGE
from .subgroups import subgroup_figures
from .targets import target_figures
from .variants import variant_figures

__all__ = ["COLUMN", "PAGE", "Figure", "all_figures"]


def all_figures(
    board: Leaderboard, patterns: pa.Table, column: float = COLUMN, page: float = PAGE
) -> dict[str, Figure]:
    """In reading order, by a name that is safe for a file and differs in more than case.

    `patterns` has the rows of `patterns.parquet`. A figure is `column` points wide, or up to `page` if it needs more.
    """
    named: dict[str, Figure] = {}
    for figure in _in_order(board, patterns, column, page):
        stem = file_stem(figure.benchmark, figure.kind, *figure.about[:4])
        names = chain([stem], (f"{stem}-{number}" for number in count(2)))
        named[next(name for name in names if name not in named)] = figure
    return named


def file_stem(*names: str) -> str:
    """Lower-case letters, digits and hyphens."""
    plain = (unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower() for name in names)
    return "-".join(word for name in plain for word in re.findall("[a-z0-9]+", name[:30]))


def _in_order(board: Leaderboard, patterns: pa.Table, column: float, page: float) -> Iterator[Figure]:
    sections, rows = [Section(board.run, *each) for each in board.sections()], pattern_rows(patterns)
    yield from overview_figures(sections, column)
    for section in sections:
        yield from benchmark_figures(section, shown_patterns(section, rows), column, page)


def benchmark_figures(
    section: Section, patterns: Iterable[PatternMatrix], column: float = COLUMN, page: float = PAGE
) -> Iterator[Figure]:
    for ranking in section.rankings:
        yield from ranking_figures(section, ranking, column)
        yield from equivalence_figures(section, ranking, column)
        yield from pairs_figures(section, ranking, column, page)
    yield from variant_figures(section, column)
    for breakdown in section.breakdowns:
        yield from target_figures(section, breakdown, column, page)
    yield from subgroup_figures(section, column)
    yield from learning_figures(section, column)
    yield from training_figures(section, column)
    for pattern in patterns:
        yield edge_figure(section, pattern, column)
        yield from network_figures(section, pattern.record, column, page)
        yield from region_figures(section, pattern.record, column)
