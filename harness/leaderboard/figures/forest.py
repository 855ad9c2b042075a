"""Forest plots: a row for each estimate, with its interval."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .parts import data, estimates, fitted, keyed, label_width, quantity, row_height, wrapped_rows
from .style import BLUE, GREEN, GREY, INK, VERMILION, Spec

_LOOKS = {
    "baseline": (INK, "square"),
    "better": (BLUE, "triangle-up"),
    "worse": (VERMILION, "triangle-down"),
    "equivalent": (GREEN, "diamond"),
    "better, equivalent": (GREEN, "triangle-up"),
    "worse, equivalent": (GREEN, "triangle-down"),
    "unclear": (GREY, "circle"),
    "not shown equivalent": (GREY, "circle"),
    "not tested": (GREY, "cross"),
}


class ForestRow(NamedTuple):
    row: str
    value: float
    low: float | None
    high: float | None
    verdict: str


def verdict_key(verdicts: Iterable[str], title: str | None, width: float) -> Spec:
    used = set(verdicts)
    return keyed("verdict", {name: look for name, look in _LOOKS.items() if name in used}, title, width)


def forest(
    rows: Sequence[ForestRow], width: float, *, x: str, y: str, legend: str | None, behind: Sequence[Spec] = ()
) -> Spec:
    """`x`, `y` and `legend` are titles. `behind` has the layers that lie under the marks."""
    names = [one.row for one in rows]
    room = label_width(names, 0.36 * width)
    key = verdict_key((one.verdict for one in rows), legend, width - room - 20)
    marks = {
        "data": data(one._asdict() for one in rows),
        "encoding": {"y": wrapped_rows("row", names, y, 0.36 * width)},
        "layer": estimates("x", quantity("value", x, width - room - 24), key),
    }
    return fitted(
        width, max(36, len(rows) * row_height(names, 0.36 * width, 15 if len(rows) <= 12 else 11)), [*behind, marks]
    )
