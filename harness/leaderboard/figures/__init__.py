"""Every figure of a leaderboard, described once as Vega-Lite. A browser draws the page's, and vl-convert the files.

A description is plain data, so making one imports no plotting library.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, count

import pyarrow as pa

from ..board import Leaderboard
from ..section import Section
from .figure import Figure
from .scores import ranking_figures
from .style import COLUMN, PAGE

__all__ = ["COLUMN", "PAGE", "Figure", "all_figures"]


def all_figures(
    board: Leaderboard, patterns: pa.Table, column: float = COLUMN, page: float = PAGE
) -> dict[str, Figure]:
    """In reading order, by a name that is safe for a file and differs in more than case.

    `patterns` has the rows of `patterns.parquet`. A figure is `column` points wide, or up to `page` if it needs more.
    """
    named: dict[str, Figure] = {}
    for record, standings in board.sections():
        for figure in _of_benchmark(Section(board.run, record, standings), column):
            stem = file_stem(figure.benchmark, figure.kind, *figure.about)
            names = chain([stem], (f"{stem}-{number}" for number in count(2)))
            named[next(name for name in names if name not in named)] = figure
    return named


def file_stem(*names: str) -> str:
    """Lower-case letters, digits and hyphens."""
    plain = (unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower() for name in names)
    return "-".join(word for name in plain for word in re.findall("[a-z0-9]+", name[:30]))


def _of_benchmark(section: Section, column: float) -> Iterator[Figure]:
    for ranking in section.rankings:
        yield from ranking_figures(section, ranking, column)
