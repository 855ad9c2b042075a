"""Figures of one ranking: the scores, the differences from the baseline, and the cost."""

import math
from collections.abc import Iterator

from ..board import Ranking
from ..numbers import duration, interval, number
from ..outline import target_words
from ..section import MAX_MODELS, Section, verdict_of
from .figure import Figure, first_of, make_figure
from .forest import ForestRow, forest
from .parts import data, estimates, fitted, keyed, quantity, reference
from .series import Point, model_looks

MAX_ENTRIES = 40
_SHORTEST = 0.01


def ranking_figures(section: Section, ranking: Ranking, width: float) -> Iterator[Figure]:
    yield scores_figure(section, ranking, width)
    if any(entry.comparison for entry in ranking.entries):
        yield _differences_figure(section, ranking, width)
    if len(ranking.entries) > 1:
        yield _cost_figure(section, ranking, width)


def scores_figure(section: Section, ranking: Ranking, width: float) -> Figure:
    target, unitless = target_words(ranking.target), section.standings.unitless(ranking.metric)
    rows = [
        ForestRow(entry.model, entry.score.value, entry.score.low, entry.score.high, verdict_of(entry))
        for entry in ranking.entries[:MAX_ENTRIES]
    ]
    metric = section.symbol(ranking.metric)
    first, last = (f"{row.row} at {number(row.value, unitless=unitless)}" for row in (rows[0], rows[-1]))
    return make_figure(
        section,
        "scores",
        ranking.target,
        ranking.metric,
        title=f"Scores: {target}",
        caption=f"Each model’s {metric} on the test subjects, best first. {_marks(section, ranking)}",
        alt=f"Dot plot of {metric} by model: {first if len(rows) == 1 else f'from {first} to {last}'}.",
        width=width,
        chart=forest(rows, width, x=section.direction(ranking.metric), y="Model", legend=_key(section)),
    )


def _differences_figure(section: Section, ranking: Ranking, width: float) -> Figure:
    baseline, unitless = section.standings.baseline, section.standings.unitless(ranking.metric)
    rows = [
        ForestRow(entry.model, versus.difference, versus.low, versus.high, verdict_of(entry))
        if (versus := entry.comparison)
        else ForestRow(entry.model, 0, None, None, verdict_of(entry))
        for entry in ranking.entries[:MAX_ENTRIES]
        if entry.comparison or entry.model == baseline
    ]
    best = next((row for row in rows if row.row != baseline), rows[0])
    ends = interval(best.low, best.high, unitless=unitless, signed=True)
    x = f"Difference in {section.direction(ranking.metric)}"
    return make_figure(
        section,
        "differences",
        ranking.target,
        ranking.metric,
        title=f"Differences from {baseline}: {target_words(ranking.target)}",
        caption=f"Each model’s {section.symbol(ranking.metric)} minus that of {baseline}, on the same test subjects. "
        f"{_marks(section, ranking)} The intervals are not corrected, so one can miss 0 where the verdict is unclear.",
        alt=f"Dot plot of differences from {baseline}. The first of the other models is {best.row}, at "
        f"{number(best.value, unitless=unitless, signed=True)} ({ends}; {best.verdict}).",
        width=width,
        chart=forest(rows, width, x=x, y="Model", legend=_key(section), behind=[reference("x", 0)]),
    )


def _cost_figure(section: Section, ranking: Ranking, width: float) -> Figure:
    entries, height, target = ranking.entries[:MAX_MODELS], 0.45 * width, target_words(ranking.target)
    points = [Point(max(e.seconds, _SHORTEST), e.model, e.score.value, e.score.low, e.score.high) for e in entries]
    low, high = (math.log10(pick(float(point.at) for point in points)) for pick in (min, max))
    ticks = [10.0**power for power in range(math.floor(low), math.floor(high) + 2)]
    time = quantity("at", "Seconds to fit (log scale)", width - 40, type="log", domain=[ticks[0], ticks[-1]])
    time["axis"] |= {"values": ticks, "format": ",~f", "labelOverlap": "parity", "tickCount": len(ticks)}
    key = keyed("series", model_looks(section, (entry.model for entry in entries)), "Model", width - 45)
    marks = {
        "data": data(point._asdict() for point in points),
        "encoding": {"x": time},
        "layer": estimates("y", quantity("value", section.direction(ranking.metric), height), key),
    }
    fastest, slowest = (pick(entries, key=lambda entry: entry.seconds) for pick in (min, max))
    return make_figure(
        section,
        "cost",
        ranking.target,
        ranking.metric,
        title=f"Score against time: {target}",
        caption="Time is summed over all of a model’s fits, tuning included. Lines are 95% intervals."
        + first_of(len(entries), len(ranking.entries), "models"),
        alt=f"Scatter plot of {section.symbol(ranking.metric)} against time, from {fastest.model} at "
        f"{duration(fastest.seconds)} to {slowest.model} at {duration(slowest.seconds)}.",
        width=width,
        chart=fitted(width, height, [marks]),
    )


def _key(section: Section) -> str:
    return f"Against {section.standings.baseline}"


def _marks(section: Section, ranking: Ranking) -> str:
    words = ["Lines are 95% intervals."] * any(entry.score.low is not None for entry in ranking.entries)
    if any(entry.comparison for entry in ranking.entries):
        words.append(f"Marks give the verdict against {section.standings.baseline}, at q < 0.05.")
    return " ".join(words) + first_of(MAX_ENTRIES, len(ranking.entries), "models")
