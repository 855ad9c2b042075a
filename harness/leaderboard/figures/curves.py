"""Learning curves over the number of subjects, and training curves over epochs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...results.record import CurveRecord
from ..numbers import counted, number
from ..outline import target_words
from ..section import MAX_MODELS, Section
from .figure import Figure, first_of, make_figure
from .parts import data, keyed, quantity
from .series import Point, lines_along, looks_of, model_looks
from .style import Spec

_MAX_EPOCHS, _MAX_FOLDS = 80, 5


def learning_figures(section: Section, width: float) -> Iterator[Figure]:
    for curve in section.learning_curves:
        target, metric, models = curve[0].target, curve[0].metric, list(dict.fromkeys(one.model for one in curve))
        looks = model_looks(section, models[:MAX_MODELS])
        points = [Point(one.size, one.model, one.value, one.low, one.high) for one in curve if one.model in looks]
        first = [one for one in curve if one.model == models[0]]
        ends = (pick(first, key=lambda one: one.size) for pick in (min, max))
        unitless, x = section.standings.unitless(metric), "Training and validation subjects"
        yield make_figure(
            section,
            "learning-curve",
            target,
            metric,
            title=f"Learning curve: {target_words(target)}",
            caption="The test subjects are the same at every size. Upright lines are 95% intervals, set a little "
            f"apart.{first_of(len(looks), len(models), 'models')}",
            alt=f"Line plot of {section.symbol(metric)} against the number of subjects. {models[0]} goes from "
            + " to ".join(f"{number(one.value, unitless=unitless)} with {one.size:,}" for one in ends)
            + ".",
            width=width,
            chart=lines_along(points, looks, width, x=x, y=section.direction(metric), legend="Model", log=True),
        )


def training_figures(section: Section, width: float) -> Iterator[Figure]:
    """One for each model and target. Every model gets one before any gets two."""
    figures = []
    for model in section.record.models:
        by_target: dict[str | None, list[CurveRecord]] = defaultdict(list)
        for curve in model.curves:
            by_target[curve.target].append(curve)
        figures += [(turn, model.name, curves[:_MAX_FOLDS]) for turn, curves in enumerate(by_target.values())]
    for _, name, curves in sorted(figures, key=lambda figure: figure[0])[:MAX_MODELS]:
        yield _training_figure(section, name, curves, width)


def _training_figure(section: Section, model: str, curves: Sequence[CurveRecord], width: float) -> Figure:
    panels = {"Training loss": [curve.loss for curve in curves]}
    if any(curve.validation for curve in curves):
        panels[f"Validation {curves[0].score}"] = [curve.validation for curve in curves]
    epochs = max(len(line) for lines in panels.values() for line in lines)
    folds = [str(curve.fold) for curve in curves]
    color = keyed("fold", looks_of(folds), "Fold", width - 45)["color"]

    def panel(title: str, lines: Sequence[Sequence[float | None]], is_last: bool) -> Spec:
        x = quantity("epoch", "Epoch", width - 45, domain=[0, max(epochs, 5)], padding=0)
        x["axis"] |= {"format": ",d", "tickMinStep": 1} if is_last else {"title": None, "labels": False}
        rows = (
            {"line": place, "fold": folds[place], "epoch": epoch, "value": line[epoch - 1]}
            for place, line in enumerate(lines)
            for epoch in _some_epochs(len(line))
        )
        return {
            "data": data(rows),
            "width": width,
            "height": 0.27 * width,
            "mark": {"type": "line", "strokeWidth": 0.8, "point": {"size": 10} if epochs < 10 else False},
            "encoding": {
                "x": x,
                "y": quantity("value", title, 0.5 * width),
                "color": color,
                "detail": {"field": "line"},
            },
        }

    drawn = [panel(title, lines, place == len(panels)) for place, (title, lines) in enumerate(panels.items(), 1)]
    about = [model, *filter(None, [curves[0].target])]
    return make_figure(
        section,
        "training",
        *about,
        title=f"Training: {' on '.join(about)}",
        caption="One line for each recorded fold.",
        alt=f"Line plots of {' and '.join(panels).lower()} over {counted(epochs, 'epoch')}.",
        width=width,
        chart={"vconcat": drawn, "spacing": 6, "autosize": {"type": "fit-x", "contains": "padding"}},
    )


def _some_epochs(count: int) -> list[int]:
    """Evenly spaced epochs, and the last."""
    return [*range(1, count, math.ceil(count / _MAX_EPOCHS)), count] if count else []
