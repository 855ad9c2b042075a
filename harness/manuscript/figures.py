"""Draws the leaderboard's figures as files, at the size that a journal prints them."""

import re
from collections.abc import Iterator

import pyarrow as pa

from ..leaderboard.board import Leaderboard
from ..leaderboard.figures import COLUMN, Figure, all_figures
from .document import ExportedFigure

DPI = 300


def figures_of(board: Leaderboard, patterns: pa.Table) -> Iterator[ExportedFigure]:
    for stem, one in all_figures(board, patterns).items():
        yield ExportedFigure(
            stem, one.benchmark, one.kind, one.about, one.title, one.caption, one.width > COLUMN, _draw(one)
        )


def _draw(figure: Figure) -> dict[str, bytes]:
    """The chart is laid out once. Its units are points, which the SVG file must say, since they would be pixels."""
    import vl_convert

    svg = vl_convert.vegalite_to_svg(figure.spec, allowed_base_urls=[])
    tag, rest = svg.split(">", 1)
    sized = re.sub(r' (width|height)="([\d.]+)"', r' \1="\2pt"', tag)
    return {
        "pdf": vl_convert.svg_to_pdf(svg),
        "svg": f"{sized}>{rest}".encode(),
        "png": vl_convert.svg_to_png(svg, ppi=DPI),
    }
