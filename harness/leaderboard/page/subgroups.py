"""The figures and the tables of scores by level."""

from collections import defaultdict
from collections.abc import Iterator

from ..board import BIAS, SubgroupScore
from ..numbers import probability
from ..outline import target_words
from ..section import Section
from ..subgroup_summary import Levels, leading_levels, p_of
from .html_table import Cell, HtmlTable, count_cell, interval_cell, probability_cell, value_cell
from .plotting import WIDTH, Figure, label_space, rows, shortened
from .score_figures import Mark, draw_marks, spanning

MAX_LEVEL_FIGURES = 24
_HEADS = "Level", "Score", "95% interval", "Subjects"


def drawn_levels(section: Section) -> dict[str, list[tuple[Figure, HtmlTable]]]:
    """By column, each figure with its numbers."""
    drawn = defaultdict(list)
    for levels in leading_levels(section.standings)[:MAX_LEVEL_FIGURES]:
        table = HtmlTable(_HEADS, (_cells(section, row) for row in levels))
        drawn[levels[0].column].append((_figure(section, levels), table))
    return drawn


def levels_table(section: Section) -> HtmlTable:
    found = section.standings.subgroups
    cells: Iterator[list[Cell | str]] = (
        [row.model, row.target, row.metric, row.column, *_cells(section, row), probability_cell(row.p)] for row in found
    )
    return HtmlTable(["Model", "Target", "Metric", "Column", *_HEADS, "p"], cells, len(found))


def _cells(section: Section, row: SubgroupScore) -> list[Cell]:
    unitless = section.standings.unitless(row.metric)
    scored = value_cell(row.value, unitless), interval_cell(row.low, row.high, unitless)
    return [Cell(row.level, style="strong"), *scored, count_cell(row.subjects)]


def _figure(section: Section, levels: Levels) -> Figure:
    first, p = levels[0], p_of(levels)
    names = rows([f"{shortened(row.level, 100)} ({row.subjects:,})" for row in levels])
    left, height = label_space(names), len(levels) * (18 if len(levels) > 8 else 26)
    tested = "" if p is None else f" · p = {probability(p)}".replace("= <", "< ")
    subtitle = shortened(f"{first.model} on {target_words(first.target)}", 190 if section.simulated else 290) + tested
    figure = Figure(f"{first.metric} by {first.column}", subtitle, section.simulated, WIDTH, Figure.TOP + height + 44)
    marks = [Mark.of(position, row, "baseline") for position, row in enumerate(levels)]
    overall = section.scores.get((first.model, first.target, first.metric))
    rule = 0 if first.metric == BIAS else overall.value if overall else None
    panel = figure.panel(left, Figure.TOP, WIDTH - left - 14, height, spanning(marks, rule), names)
    draw_marks(panel, marks, rule, radius=3.2)
    panel.name_x("predicted minus observed" if first.metric == BIAS else section.direction(first.metric))
    return figure
