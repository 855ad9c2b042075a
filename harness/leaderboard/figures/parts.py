"""The pieces that charts are made of. A user's name goes only into data, domains and titles, never into code."""

import math
import re
import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence

from ..blocks import as_text
from .style import DIVERGING, FONT_SIZE, RULE, Spec

_LETTER = 0.53 * FONT_SIZE
"""The usual width of a letter, to decide where to shorten and wrap. The library measures the real ones."""

CAPITALS = 1.3
"""How much wider than usual a name in capitals can be."""

_MAX_LINES = 2

Row = Mapping[str, object]


def data(rows: Iterable[Row]) -> Spec:
    def cell(value: object) -> object:
        if isinstance(value, float):
            return float(f"{value:.6g}") if math.isfinite(value) else None
        return as_text(value) if isinstance(value, str) else value

    return {"values": [{field: cell(value) for field, value in row.items()} for row in rows]}


def letters(width: float) -> int:
    return max(5, int(width / _LETTER))


def lines(title: str, width: float) -> list[str]:
    """A title that is wrapped to `width`."""
    return textwrap.wrap(as_text(title), letters(width), max_lines=3, placeholder="…", break_on_hyphens=False)


def shortening(width: float, label: str = "datum.label") -> str:
    """An expression that cuts a label in its middle, since names often differ only at the end."""
    return f"truncate({label}, {letters(width)}, 'center')"


def wrapping(width: float, most: int) -> str:
    """An expression that breaks a label into lines. One that would take over about `most` lines is cut first."""
    label = f"truncate(datum.label, {most * letters(width)}, 'center')"
    return f"split(trim(replace({label}, regexp('{_line(width)}', 'g'), '$&\\n')), '\\n')"


def _line(width: float) -> str:
    """A pattern, for Python and JavaScript alike: as many letters as fit, up to the last place where a name parts."""
    count = letters(width)
    return f".{{1,{count}}}$|.{{1,{count}}}[ _]|.{{1,{count}}}(?=[([])|.{{{count}}}"


def row_height(names: Iterable[str], room: float, least: float) -> float:
    """What each row of `wrapped_rows` needs."""
    cut = (as_text(name)[: _MAX_LINES * letters(room)] for name in names)
    return max(least, 3 + FONT_SIZE * max(len(re.findall(_line(room), name)) for name in cut))


def label_width(names: Iterable[str], most: float) -> float:
    return min(most, _LETTER * max((len(as_text(name)) for name in names), default=0))


def label_angle(names: Collection[str], length: float) -> int:
    """For the labels of a level axis, which are turned upright where they would touch."""
    return 0 if (label_width(names, length) + 4) * len(names) < 0.8 * length else -90


def quantity(field: str, title: str, length: float, **scale: object) -> Spec:
    """A numeric axis that is about `length` long."""
    zero = {} if scale.get("type") == "log" else {"zero": False}
    return {
        "field": field,
        "type": "quantitative",
        "scale": {**zero, "nice": False, "padding": 7, **scale},
        "axis": {"title": lines(title, length + 5), "tickCount": max(3, round(length / 40)), "labelFlush": False},
    }


def category(field: str, names: Sequence[str], title: str | None, room: float, **axis: object) -> Spec:
    """An axis of `names` in their order, whose labels take at most `room`."""
    return {
        "field": field,
        "type": "nominal",
        "scale": {"domain": [as_text(name) for name in names]},
        "axis": {"title": title and as_text(title), "labelExpr": shortening(room), "ticks": False, "labelPadding": 4}
        | {"labelLimit": CAPITALS * room}
        | axis,
    }


def wrapped_rows(field: str, names: Sequence[str], title: str, room: float, **axis: object) -> Spec:
    """An upright axis of `names`. Cutting would make many names of variants alike, so they take several lines."""
    label = wrapping(room, _MAX_LINES)
    centred = {"expr": f"(1 - length({label})) * {FONT_SIZE / 2}"}
    look = {"labelExpr": label, "labelOffset": centred, "labelLineHeight": FONT_SIZE, "grid": True, "domain": False}
    return category(field, names, title, room, **look | axis)


def keyed(field: str, looks: Mapping[str, tuple[str, str]], title: str | None, width: float) -> Spec:
    """A colour and a shape for each value, so that neither is needed alone, with one legend for both."""
    needed = [1.1 * label_width([name], width - 30) + 15 for name in looks] or [width]
    legend = {
        "title": title and lines(title, width - 10),
        "labelExpr": shortening(width - 30),
        "labelLimit": width - 12,
        "columns": len(needed) if sum(needed) <= width else max(1, int(width / max(needed))),
    }
    return {
        channel: {
            "field": field,
            "type": "nominal",
            "scale": {"domain": [as_text(name) for name in looks], "range": [look[part] for look in looks.values()]},
            "legend": legend,
        }
        for part, channel in enumerate(("color", "shape"))
    }


def estimates(channel: str, axis: Spec, key: Spec, size: float = 30) -> list[Spec]:
    """Layers that draw each row's `value` as a mark, on a line from its `low` to its `high`."""
    ends = {channel: {"field": "low", "type": "quantitative"}, f"{channel}2": {"field": "high"}}
    color = {"field": key["color"]["field"]}
    return [
        {"mark": "rule", "transform": [{"filter": "isValid(datum.low)"}], "encoding": {**ends, "color": color}},
        {"mark": {"type": "point", "size": size}, "encoding": {channel: axis, **key}},
    ]


def reference(channel: str, value: float) -> Spec:
    """A layer with a line across the chart."""
    return {
        "data": data([{"at": value}]),
        "mark": {"type": "rule", "color": RULE, "strokeWidth": 0.75},
        "encoding": {channel: {"field": "at", "type": "quantitative"}},
    }


def diverging(limit: float, title: str, width: float) -> Spec:
    """The colour of each row's `value`, with its colour bar."""
    ends = [-limit, 0, limit]
    return {
        "field": "value",
        "type": "quantitative",
        "scale": {"domain": ends, "range": DIVERGING, "interpolate": "rgb", "clamp": True},
        "legend": {"title": lines(title, width), "values": ends, "format": ".2~g", "gradientLength": min(width, 130)},
    }


def fitted(width: float, height: float, layers: Sequence[Spec]) -> Spec:
    """A chart that is `width` wide with its labels, and whose plot is `height` high."""
    size = {"width": width, "height": height, "autosize": {"type": "fit-x", "contains": "padding"}}
    return {**size, "layer": list(layers)}
