"""`index.html`: the leaderboard as one file that needs no network."""

import base64
import hashlib
import json
from collections.abc import Collection
from importlib import resources

import pyarrow as pa
from markupsafe import Markup

from ..board import Leaderboard
from ..figures import COLUMN
from ..figures.overview import overview_figures
from ..pattern_matrix import pattern_rows
from ..section import Section
from .chapter import Chapter
from .environment import templates
from .runtime import chart_runtime


def render_page(board: Leaderboard, patterns: pa.Table, files: Collection[str] = ()) -> str:
    """`patterns` has the columns and the order of `patterns.parquet`. `files` lie beside the page, and are linked."""
    sections, rows = [Section(board.run, *each) for each in board.sections()], pattern_rows(patterns)
    style, script = (
        (resources.files(__name__) / "templates" / f"page.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    scripts = [chart_runtime(), script]
    return (
        templates()
        .get_template("page.html")
        .render(
            run=board.run,
            sections=sections,
            chapters=[Chapter(section, number, rows) for number, section in enumerate(sections, 1)],
            overview=list(overview_figures(sections, COLUMN)),
            files=files,
            spec=json.dumps(board.run.spec, indent=2, ensure_ascii=False),
            style=Markup(style),
            can_draw=bool(scripts[0]),
            scripts={base64.b64encode(hashlib.sha256(one.encode()).digest()).decode(): Markup(one) for one in scripts},
        )
    )


def prepare_page() -> None:
    """Does the work that needs no results, so that it can be done while the fits run."""
    chart_runtime()
    for name in templates().list_templates(["html"]):
        templates().get_template(name)
