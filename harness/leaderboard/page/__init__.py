"""`index.html`: the leaderboard as one file that needs no network."""

import base64
import functools
import hashlib
import json
from collections.abc import Collection
from importlib import resources

import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from .. import methods
from ..answers import QUESTIONS
from ..board import Leaderboard
from ..figures import COLUMN
from ..figures.overview import overview_figures
from ..figures.scores import scores_figure
from ..figures.style import CONFIG, IN_THE_DARK
from ..numbers import counted, joined
from ..outline import describe_patterns, target_words
from ..pattern_matrix import pattern_rows
from ..section import Section
from ..subgroup_summary import P_MEANS
from . import answer_tables, detail_tables, first_screen, pattern_tables, score_tables, terms
from .chapter import Chapter
from .runtime import chart_runtime


def render_page(board: Leaderboard, patterns: pa.Table, files: Collection[str] = ()) -> str:
    """`patterns` has the columns and the order of `patterns.parquet`. `files` lie beside the page, and are linked."""
    sections, rows = [Section(board.run, *each) for each in board.sections()], pattern_rows(patterns)
    style, script = (
        (resources.files(__name__) / "templates" / f"page.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    scripts = [chart_runtime(), script]
    return (
        _templates()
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
    for name in ("page.html", "macros.html", "benchmark.html", *(f"parts/{part}.html" for part in _USUAL_PARTS)):
        _templates().get_template(name)


_USUAL_PARTS = "ranking", "targets", "comparisons", "tuning", "subjects", "methods"


@functools.cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    modules = answer_tables, detail_tables, first_screen, methods, pattern_tables, score_tables, terms
    templates.globals.update({module.__name__.rpartition(".")[2]: module for module in modules})
    templates.globals.update(
        CONFIG=CONFIG,
        IN_THE_DARK=IN_THE_DARK,
        P_MEANS=P_MEANS,
        QUESTIONS=QUESTIONS,
        counted=counted,
        describe_patterns=describe_patterns,
        joined=joined,
        scores_figure=functools.partial(scores_figure, width=COLUMN),
        target_words=target_words,
    )
    return templates
