"""Learning curves over the number of subjects, and training curves over epochs."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...results.record import CurveRecord
from ..board import CurvePoint
from ..outline import target_words
from ..section import MAX_MODELS, Section
from .plotting import WIDTH, Figure, Point, label_space, linear, logarithmic, shortened, text_width

_MAX_POINTS = 120
_MAX_FOLDS = 5
_MAX_BANDS = 3
_COLOURS = 8


def learning_figures(section: Section) -> list[Figure]:
    return [_learning_figure(section, points) for points in section.learning_curves]


def _learning_figure(section: Section, points: Sequence[CurvePoint]) -> Figure:
    # By place in the file, so that a model has one colour in every figure.
    order = {model.name: index for index, model in enumerate(section.record.models)}
    models = list(dict.fromkeys(point.model for point in points))[:MAX_MODELS]
    legend = _wrapped([shortened(model, 150) for model in models])
    top, height = Figure.TOP + 16 + legend[-1][2], 190
    title, subtitle = f"Learning curve: {target_words(points[0].target)}", section.direction(points[0].metric)
    figure = Figure(title, subtitle, section.simulated, WIDTH, top + height + 44)
    x = logarithmic((point.size for point in points), {point.size: f"{point.size:,}" for point in points}, 0.06)
    y = linear(end for point in points for end in (point.value, point.low, point.high))
    panel = figure.panel(label_space(y), top, WIDTH - label_space(y) - 14, height, x, y)
    panel.name_x("training and validation subjects (log scale)")
    for index, (model, (label, left, down)) in enumerate(zip(models, legend, strict=True)):
        style = f"series-{order[model] % _COLOURS}{' dashed' if order[model] // _COLOURS % 2 else ''}"
        own = sorted((point for point in points if point.model == model), key=lambda point: point.size)
        bounded = [point for point in own if point.low is not None]
        # Many bands would hide each other, so they give way to whiskers, set a little apart.
        if len(models) <= _MAX_BANDS and len(bounded) > 1:
            shift = 1.0
            outline = [*((p.size, p.low) for p in bounded), *((p.size, p.high) for p in reversed(bounded))]
            panel.line(outline, f"{style} band")
        else:
            shift = 10 ** ((index - (len(models) - 1) / 2) * 0.007 * (x.high - x.low))
            panel.line([(shift * p.size, end) for p in bounded for end in (p.low, p.high, None)], f"{style} faint")
        line = [(shift * point.size, point.value) for point in own]
        panel.line(line, style)
        panel.dots(line, style, 2)
        figure.add("path", style, d=f"M{left:.0f} {Figure.TOP + down}h16", stroke="currentColor")
        figure.text(left + 21, Figure.TOP + down, label)
    return figure


def _wrapped(labels: Sequence[str]) -> list[tuple[str, float, int]]:
    """Each label of a legend, with how far across and down it goes."""
    placed, left, down = [], 0.0, 0
    for label in labels:
        if left + 21 + text_width(label) > WIDTH:
            left, down = 0.0, down + 16
        placed.append((label, left, down))
        left += 34 + text_width(label)
    return placed


def training_figures(section: Section) -> Iterator[Figure]:
    """One for each model and target, with a line for each recorded fold. Every model gets one before any gets two."""
    figures = []
    for model in section.record.models:
        by_target: dict[str | None, list[CurveRecord]] = defaultdict(list)
        for curve in model.curves:
            by_target[curve.target].append(curve)
        figures += [(turn, model.name, curves[:_MAX_FOLDS]) for turn, curves in enumerate(by_target.values())]
    for _, name, curves in sorted(figures, key=lambda figure: figure[0])[:MAX_MODELS]:
        yield _training_figure(section, name, curves)


def _training_figure(section: Section, model: str, curves: Sequence[CurveRecord]) -> Figure:
    series = {
        "training loss": [_by_epoch(curve.loss) for curve in curves],
        f"validation {curves[0].score}": [_by_epoch(curve.validation) for curve in curves],
    }
    series = {name: lines for name, lines in series.items() if any(lines)} or {"training loss": []}
    scales = [linear((value for line in lines for _, value in line), 4) for lines in series.values()]
    epochs = linear([0, 5, *(epoch for lines in series.values() for line in lines for epoch, _ in line)])
    left, step = max(map(label_space, scales)), 122
    subtitle = curves[0].target or "all targets"
    figure = Figure(f"Training: {model}", subtitle, section.simulated, WIDTH, Figure.TOP + step * len(series) + 30)
    for index, ((name, lines), y) in enumerate(zip(series.items(), scales, strict=True)):
        x = epochs if index == len(series) - 1 else epochs.unlabelled()
        panel = figure.panel(left, Figure.TOP + 16 + index * step, WIDTH - left - 14, 92, x, y)
        panel.text(0, -10, shortened(name, panel.width), "heading")
        for line in lines:
            panel.line(line, f"series-{index} thin")
            panel.dots(line if len(line) == 1 else [], f"series-{index}", 2.6)
    panel.name_x("epoch")
    return figure


def _by_epoch(values: Sequence[float | None]) -> list[Point]:
    """Evenly spaced epochs, and the last."""
    stride = math.ceil(len(values) / _MAX_POINTS)
    return [
        (epoch, value) for epoch, value in enumerate(values, 1) if (epoch - 1) % stride == 0 or epoch == len(values)
    ]
