"""Figures of scores: the ranking, the forest plots, and accuracy against time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ..board import Comparison, RankedModel, Ranking, Score
from ..outline import target_words
from ..section import Breakdown, Section
from .plotting import WIDTH, Figure, Panel, Scale, label_space, linear, logarithmic, rows, shortened, text_width

_MAX_ENTRIES = 40
_SHORTEST = 0.01
_TIMES = {0.01: "10 ms", 0.1: "0.1 s", 1: "1 s", 10: "10 s", 60: "1 min", 600: "10 min", 3600: "1 h"}
_TIMES |= {36_000: "10 h", 360_000: "100 h", 3_600_000: "1,000 h"}


class Mark(NamedTuple):
    row: int
    value: float
    low: float | None
    high: float | None
    outcome: str

    @classmethod
    def of(cls, row: int, estimate: Score | Comparison, outcome: str) -> "Mark":
        value = estimate.value if isinstance(estimate, Score) else estimate.difference
        return cls(row, value, estimate.low, estimate.high, outcome)


def ranking_figures(section: Section, ranking: Ranking) -> Iterator[Figure]:
    """The scores, the differences from the baseline, and the cost. The first two share their rows."""
    entries, baseline = ranking.entries[:_MAX_ENTRIES], section.standings.baseline
    names = rows([shortened(entry.model, 130) for entry in entries])
    left, height = label_space(names), max(26 * len(entries), 168 if len(entries) > 1 else 44)

    def titled(title: str) -> Figure:
        return Figure(title, target_words(ranking.target), section.simulated, WIDTH, Figure.TOP + height + 44)

    def row_figure(title: str, marks: list[Mark], rule: float | None, x_name: str) -> Figure:
        figure = titled(title)
        panel = figure.panel(left, Figure.TOP, WIDTH - left - 14, height, spanning(marks, rule), names)
        draw_marks(panel, marks, rule)
        panel.name_x(x_name)
        return figure

    scores = [Mark.of(row, entry.score, entry.outcome) for row, entry in enumerate(entries)]
    yield row_figure("Score", scores, None, section.direction(ranking.metric))
    if differences := [Mark.of(row, e.comparison, e.outcome) for row, e in enumerate(entries) if e.comparison]:
        differences += [Mark(row, 0, None, None, e.outcome) for row, e in enumerate(entries) if e.model == baseline]
        yield row_figure(f"Difference from {baseline}", differences, 0, f"difference in {ranking.metric}")
    if len(entries) > 1:
        figure = titled(f"{ranking.metric} against time")
        _draw_cost(figure, entries, height, spanning(scores))
        yield figure


def breakdown_figure(section: Section, breakdown: Breakdown) -> Figure:
    """A row for each target and a column for each model: the baseline's score, and the others' differences from it."""
    metric, baseline = breakdown.metric.name, section.standings.baseline
    compared = breakdown.models[1:] if breakdown.models[0] == baseline else []

    def marks_of(model: str) -> Iterator[Mark]:
        estimates = section.comparisons if model in compared else section.scores
        for row, target in enumerate(breakdown.targets):
            if (key := (model, target.name, metric)) in estimates:
                yield Mark.of(row, estimates[key], section.outcome(*key))

    columns = {model: list(marks_of(model)) for model in breakdown.models}
    names = rows([shortened(target.name, 270) for target in breakdown.targets])
    tall = len(breakdown.targets) > 12
    left, heading = label_space(names), 16 if tall else 0
    top, height = Figure.TOP + 32 + heading, len(breakdown.targets) * (16 if tall else 24)
    step = min(max(250, (WIDTH - left) / len(columns)), (3 * WIDTH + 40 - left) / len(columns))
    most = max(2, min(6, int(step / 34)))
    scales = {
        True: spanning([mark for model in compared for mark in columns[model]], 0, most),
        False: spanning([mark for model in columns if model not in compared for mark in columns[model]], None, most),
    }
    subtitle = f"with 95% intervals; differences are from {baseline}" if compared else "with 95% intervals"
    figure = Figure(f"{metric} by target", subtitle, section.simulated, left + step * len(columns), top + height + 28)
    for index, (model, marks) in enumerate(columns.items()):
        x, y = scales[model in compared], names.unlabelled() if index else names
        panel = figure.panel(left + index * step, top, step - 14, height, x, y)
        panel.text(panel.width / 2, -26 - heading, shortened(model, step - 6), "heading middle")
        panel.text(panel.width / 2, -12 - heading, "difference" if model in compared else "score", "muted middle")
        for tick, label in x.labels.items() if tall else ():
            panel.text(panel.position(tick, 0)[0], -10, label, "muted middle")
        draw_marks(panel, marks, 0 if x.low < 0 < x.high else None, radius=2.8)
    return figure


def spanning(marks: Iterable[Mark], rule: float | None = None, most: int = 6) -> Scale:
    return linear([rule, *(end for mark in marks for end in (mark.value, mark.low, mark.high))], most)


def draw_marks(panel: Panel, marks: Sequence[Mark], rule: float | None, radius: float = 4) -> None:
    if rule is not None:
        panel.rule(rule)
    for outcome in dict.fromkeys(mark.outcome for mark in marks):
        alike = [mark for mark in marks if mark.outcome == outcome]
        panel.line([(end, mark.row) for mark in alike for end in (mark.low, mark.high, None)], outcome)
        panel.dots([(mark.value, mark.row) for mark in alike], outcome, radius)


def _draw_cost(figure: Figure, entries: Sequence[RankedModel], height: float, scores: Scale) -> None:
    seconds = [max(entry.seconds, _SHORTEST) for entry in entries]
    left = label_space(scores)
    panel = figure.panel(left, Figure.TOP, WIDTH - left - 14, height, logarithmic(seconds, _TIMES, 0.6), scores)
    panel.name_x("time to fit, tuning included (log scale)")
    for entry, time in zip(entries, seconds, strict=True):
        panel.line([(time, entry.score.low), (time, entry.score.high)], f"{entry.outcome} faint")
    for entry, time in zip(entries, seconds, strict=True):
        panel.dots([(time, entry.score.value)], entry.outcome)
    places = [panel.position(time, entry.score.value) for entry, time in zip(entries, seconds, strict=True)]
    taken = [(x - 3, x + 3, y) for x, y in places]
    for entry, (x, y) in zip(entries, places, strict=True):
        # The first free place beside the dot. A name that finds none gives way to the rank.
        spots = (
            (label, start, start + text_width(label), y + rise)
            for label in (shortened(entry.model, 110), f"#{entry.rank}")
            for rise in (0, -11, 11)
            for start in (x + 7, x - 7 - text_width(label))
        )
        for label, start, end, level in spots:
            if (
                start > 0
                and end < panel.width + 14
                and all(end < a or b < start or abs(level - c) > 10 for a, b, c in taken)
            ):
                panel.text(*((start, level, label, "halo") if start > x else (end, level, label, "halo end")))
                taken.append((start, end, level))
                break
