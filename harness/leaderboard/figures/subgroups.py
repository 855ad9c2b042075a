"""Figures of the scores within each level of a `by` column."""

from collections.abc import Iterator

from ..answers import subgroup_answer
from ..board import BIAS
from ..outline import target_words
from ..section import MAX_LEVEL_FIGURES, Section
from ..subgroup_summary import Levels, leading_levels, lowest_and_highest
from .figure import Figure, first_of, make_figure
from .parts import data, reference
from .series import Point, dots_in_rows, model_looks

_MAX_LEVELS = 40


def subgroup_figures(section: Section, width: float) -> Iterator[Figure]:
    return (_figure(section, levels, width) for levels in leading_levels(section.standings)[:MAX_LEVEL_FIGURES])


def _figure(section: Section, levels: Levels, width: float) -> Figure:
    """The model that ranks first, beside the baseline."""
    first, baseline = levels[0], section.standings.baseline
    labels = {row.level: f"{row.level} ({row.subjects:,})" for row in levels[:_MAX_LEVELS]}
    beside = section.levels.get((baseline, first.target, first.metric, first.column), [])
    rows = [row for row in (*levels, *(beside if first.model != baseline else ())) if row.level in labels]
    looks = model_looks(section, (row.model for row in rows))
    overall = [score for model in looks if (score := section.scores.get((model, first.target, first.metric)))]
    behind = {
        "data": data({"series": score.model, "value": score.value} for score in overall),
        "mark": {"type": "rule", "strokeDash": [2, 2], "strokeWidth": 0.75},
        "encoding": {
            "x": {"field": "value", "type": "quantitative"},
            "color": {"field": "series", "type": "nominal"},
        },
    }
    is_bias = first.metric == BIAS
    low, high = lowest_and_highest(levels, unitless=section.standings.unitless(first.metric))
    return make_figure(
        section,
        "subgroups",
        first.target,
        first.metric,
        first.column,
        title=f"{section.symbol(first.metric)} by {first.column}: {target_words(first.target)}",
        caption=f"{subgroup_answer(max(levels, key=lambda row: row.p is not None)).sentence} Lines are 95% intervals."
        + " A dashed line is the score over all subjects." * (bool(overall) and not is_bias)
        + first_of(len(labels), len(levels), "levels"),
        alt=f"Dot plot of the {section.symbol(first.metric)} of {first.model} by {first.column}, from {low} to {high}.",
        width=width,
        chart=dots_in_rows(
            [Point(labels[row.level], row.model, row.value, row.low, row.high) for row in rows],
            looks,
            width,
            x="Mean of predicted minus observed" if is_bias else section.direction(first.metric),
            y=f"{first.column} (subjects)",
            legend="Model",
            behind=[reference("x", 0) if is_bias else behind],
        ),
    )
