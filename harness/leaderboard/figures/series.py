"""Charts with several series, each in its own colour and shape: dots in rows, and lines along a number."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..blocks import as_text
from ..section import Section
from .parts import data, estimates, fitted, keyed, label_width, quantity, row_height, wrapped_rows
from .style import SERIES, SHAPES, Spec

Looks = Mapping[str, tuple[str, str]]
"""The colour and the shape of each series."""

_MAX_TICKS = 14


class Point(NamedTuple):
    at: str | float
    """Its row, or its place along the line."""
    series: str
    value: float
    low: float | None
    high: float | None


def looks_of(names: Iterable[str]) -> Looks:
    places = enumerate(dict.fromkeys(names))
    return {name: (SERIES[place % len(SERIES)], SHAPES[place % len(SHAPES)]) for place, name in places}


def model_looks(section: Section, models: Iterable[str]) -> Looks:
    """By a model's place in the run, so that it looks the same in every figure."""
    looks = looks_of(model.name for benchmark in section.run.benchmarks for model in benchmark.models)
    return {model: looks[model] for model in models}


def dots_in_rows(
    points: Sequence[Point], looks: Looks, width: float, *, x: str, y: str, legend: str, behind: Sequence[Spec] = ()
) -> Spec:
    rows = list(dict.fromkeys(str(point.at) for point in points))
    plot = width - label_width(rows, 0.36 * width) - 24
    offset = {"field": "series", "scale": {"domain": [as_text(name) for name in looks], "type": "point", "padding": 1}}
    axis = wrapped_rows("at", rows, y, 0.36 * width, tickBand="extent")
    axis["scale"] |= {"type": "band", "paddingInner": 0, "paddingOuter": 0}
    marks = {
        "data": data(point._asdict() for point in points),
        "encoding": {"y": axis, "yOffset": offset},
        "layer": estimates("x", quantity("value", x, plot), keyed("series", looks, legend, plot), 20),
    }
    return fitted(width, max(40, len(rows) * row_height(rows, 0.36 * width, 5.5 * len(looks) + 5)), [*behind, marks])


def lines_along(points: Sequence[Point], looks: Looks, width: float, *, x: str, y: str, legend: str, log: bool) -> Spec:
    """The series are set a little apart, so that their intervals do not hide each other."""
    places, height = sorted({float(point.at) for point in points}), 0.5 * width
    span = (math.log(places[-1] / places[0]) if log else places[-1] - places[0]) or 1
    shifts = {
        name: (place - (len(looks) - 1) / 2) * span * min(0.012, 0.07 / len(looks)) for place, name in enumerate(looks)
    }

    def shifted(point: Point) -> float:
        return float(point.at) * math.exp(shifts[point.series]) if log else float(point.at) + shifts[point.series]

    along = quantity("shown_at", f"{x} (log scale)" if log else x, width - 40, type="log" if log else "linear")
    if len(places) <= _MAX_TICKS:
        along["axis"] |= {"values": places, "format": ",~g", "labelOverlap": "greedy", "tickCount": _MAX_TICKS}
    key, score = keyed("series", looks, legend, width - 45), quantity("value", y, height)
    marks = {
        "data": data({**point._asdict(), "shown_at": shifted(point)} for point in points),
        "encoding": {"x": along},
        "layer": [{"mark": "line", "encoding": {"y": score, "color": key["color"]}}, *estimates("y", score, key, 20)],
    }
    return fitted(width, height, [marks])
