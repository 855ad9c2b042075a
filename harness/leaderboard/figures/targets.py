"""Scores by target: a row for each target, and a column for each model."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

from ..numbers import counted, joined, number
from ..section import Breakdown, Section
from .figure import Figure, first_of, make_figure
from .forest import verdict_key
from .parts import CAPITALS, category, data, estimates, label_width, quantity, reference, wrapping

T = TypeVar("T")

_MAX_ROWS, _MAX_COLUMNS = 60, 6
"""Of one figure, which then fits a page."""
_GAP = 10


def target_figures(section: Section, breakdown: Breakdown, column: float, page: float) -> Iterator[Figure]:
    """None where the targets have units, and so share no axis."""
    targets = [target.name for target in breakdown.targets if breakdown.metric.unitless]
    parts = [(rows, models) for rows in _split(targets, _MAX_ROWS) for models in _split(breakdown.models, _MAX_COLUMNS)]
    for place, (rows, models) in enumerate(parts, 1):
        part = f", part {place} of {len(parts)}" if len(parts) > 1 else ""
        yield _figure(section, breakdown, rows, models, part, column if len(models) == 1 else page)


def _split(items: Sequence[T], most: int) -> list[Sequence[T]]:
    count = math.ceil(len(items) / most)
    return [items[len(items) * part // count : len(items) * (part + 1) // count] for part in range(count)]


def _figure(
    section: Section, breakdown: Breakdown, targets: Sequence[str], models: Sequence[str], part: str, width: float
) -> Figure:
    metric, baseline = breakdown.metric.name, section.standings.baseline
    every = [
        score
        for model in breakdown.models
        for target in breakdown.targets
        if (score := section.scores.get((model, target.name, metric)))
    ]
    scores = [score for score in every if score.model in models and score.target in targets]
    rows = [
        one.model_dump(include={"model", "target", "value", "low", "high"})
        | {"verdict": section.verdict(one.model, one.target, metric), "column": models.index(one.model)}
        for one in scores
    ]
    # The parts share one scale, so that they can be compared.
    ends = [end for one in every for end in (one.value, one.low, one.high) if end is not None]
    room = min(0.3 * width, CAPITALS * label_width(targets, width) + 6)
    step = (width - room - 30 - _GAP * (len(models) - 1)) / len(models)
    x = quantity("value", section.symbol(metric), step, domain=[min(ends), max(ends)], padding=4)
    x["axis"] |= {"labelOverlap": "greedy", "labelBound": 3, "tickCount": max(2, round(step / 30))}
    y = category("target", targets, "Target", 0.27 * width, grid=True, domain=False, minExtent=room, maxExtent=room)
    y["axis"]["labelLimit"] = room - 4
    key = verdict_key((str(row["verdict"]) for row in rows), f"Against {baseline}", width - room - 30)
    zero = [reference("x", 0)] if min(ends) < 0 < max(ends) else []
    panel = {
        "width": step,
        "height": len(targets) * (9.5 if len(targets) > 12 else 14),
        "layer": [*zero, {"encoding": {"y": y}, "layer": estimates("x", x, key, 18)}],
    }
    header = {"labelExpr": wrapping(step, 4), "labelLimit": step + _GAP - 2}
    heads = {"field": "model", "sort": {"field": "column", "op": "min"}, "header": header}
    low, high = (pick(scores or every, key=lambda one: one.value) for pick in (min, max))
    return make_figure(
        section,
        "by-target",
        metric,
        title=f"{section.symbol(metric)} by target{part}",
        caption=f"Each column is a model, and {section.best(metric)}. Lines are 95% intervals. Marks give the verdict "
        f"against {baseline} on that target, at q < 0.05."
        f"{first_of(len(breakdown.targets), breakdown.total, 'targets')}",
        alt=f"Dot plots of {section.symbol(metric)} on {counted(len(targets), 'target')} for {joined(models)}, from "
        + " to ".join(f"{number(one.value, unitless=True)} ({one.model} on {one.target})" for one in (low, high))
        + ".",
        width=width,
        chart={"data": data(rows), "facet": {"column": heads}, "spacing": _GAP, "spec": panel},
    )
