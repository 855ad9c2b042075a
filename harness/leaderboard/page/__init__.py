"""`index.html`: the leaderboard as one file that needs no network."""

import base64
import hashlib
import json
from importlib import resources

import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ...scoring.predictions import split_rows
from ..board import Leaderboard
from ..methods import methods
from ..numbers import counted, joined
from ..outline import describe_patterns, on_connectomes, target_words, why_absent
from ..section import Section
from ..subgroup_summary import describe_levels
from . import curve_figures, detail_tables, score_figures, score_tables, subgroups
from .patterns import drawn_patterns


def render_page(board: Leaderboard, patterns: pa.Table) -> str:
    """`patterns` has the columns and the order of `patterns.parquet`."""
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals.update(
        curve_figures=curve_figures,
        detail_tables=detail_tables,
        score_figures=score_figures,
        score_tables=score_tables,
        subgroups=subgroups,
        counted=counted,
        describe_levels=describe_levels,
        describe_patterns=describe_patterns,
        on_connectomes=on_connectomes,
        drawn_patterns=drawn_patterns,
        joined=joined,
        methods=methods,
        target_words=target_words,
        why_absent=why_absent,
    )
    style, script = (
        (resources.files(__name__) / "templates" / f"page.{kind}").read_text("utf-8") for kind in ("css", "js")
    )
    return templates.get_template("page.html").render(
        run=board.run,
        sections=[Section(board.run, record, standings) for record, standings in board.sections()],
        patterns=split_rows(patterns, ["benchmark", "model", "target"]),
        spec=json.dumps(board.run.spec, indent=2, ensure_ascii=False),
        style=Markup(style),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
