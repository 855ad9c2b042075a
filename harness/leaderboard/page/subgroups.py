"""The figures and the table of scores by level."""

from collections.abc import Iterator

from ..board import BIAS, SubgroupScore
from ..numbers import probability
from ..outline import target_words
from ..subgroup_summary import leading_levels, p_of
from .html_table import Cell, HtmlTable, count_cell, interval_cell, probability_cell, value_cell
from .plotting import WIDTH, Figure, label_space, rows, shortened
from .score_figures import Mark, draw_marks, spanning
from .section import Section

MOST_FIGURES = 12


def level_figures(section: Section) -> Iterator[Figure]:
    """Those of one column stay together, so that figures side by side have the same rows."""
    leading = leading_levels(section.standings)[:MOST_FIGURES]
    columns = list(dict.fromkeys(levels[0].column for levels in leading))
    for levels in sorted(leading, key=lambda levels: columns.index(levels[0].column)):
        first, p = levels[0], p_of(levels)
        names = rows([f"{shortened(row.level, 100)} ({row.subjects:,})" for row in levels])
        left, height = label_space(names), len(levels) * (18 if len(levels) > 8 else 26)
        tested = "" if p is None else f" · p = {probability(p)}".replace("= <", "< ")
        title, subtitle = f"{first.metric} by {first.column}", f"{first.model} on {target_words(first.target)}"
        subtitle = shortened(subtitle, 190 if section.simulated else 290) + tested
        figure = Figure(title, subtitle, section.simulated, WIDTH, Figure.TOP + height + 44)
        marks = [Mark.of(position, row, "baseline") for position, row in enumerate(levels)]
        overall = section.scores.get((first.model, first.target, first.metric))
        rule = 0 if first.metric == BIAS else overall.value if overall else None
        panel = figure.panel(left, Figure.TOP, WIDTH - left - 14, height, spanning(marks, rule, 5), names)
        draw_marks(panel, marks, rule, radius=3.2)
        panel.name_x("predicted minus observed" if first.metric == BIAS else section.direction(first.metric))
        yield figure


def levels_table(section: Section) -> HtmlTable:
    """The rows behind the figures come first."""
    standings = section.standings
    leading = [row for levels in leading_levels(standings) for row in levels]
    first = set(map(id, leading))

    def row(each: SubgroupScore) -> list[Cell | str]:
        unitless = standings.unitless(each.metric)
        scored = value_cell(each.value, unitless), interval_cell(each.low, each.high, unitless)
        names = each.model, each.target, each.metric, each.column, Cell(each.level, style="strong")
        return [*names, *scored, count_cell(each.subjects), probability_cell(each.p)]

    heads = ["Model", "Target", "Metric", "Column", "Level", "Score", "95% interval", "Subjects", "p"]
    ordered = [*leading, *(each for each in standings.subgroups if id(each) not in first)]
    return HtmlTable(heads, map(row, ordered), len(ordered))
