"""Tables of scores and comparisons."""

import statistics
from functools import partial

from ...scoring.direction import as_loss
from ..board import MEAN, Comparison, Outcome, RankedModel, Ranking, Score
from ..numbers import ABSENT, interval, number, probability
from ..outline import OUTCOMES
from ..section import Breakdown, Section
from .html_table import Cell, HtmlTable, count_cell, interval_cell, probability_cell, time_cell, value_cell

_SIGNS = {"better": "▲ ", "worse": "▼ "}


def ranking_table(section: Section, ranking: Ranking) -> HtmlTable:
    """Each model's place, with its other metrics on the same target."""
    transductive = {model.name for model in section.record.models if model.transductive}
    kind = section.metrics[ranking.metric].kind
    others = [
        metric.name
        for metric in section.standings.metrics
        if metric.name != ranking.metric
        and metric.kind == kind
        and any((entry.model, ranking.target, metric.name) in section.scores for entry in ranking.entries)
    ]
    compared = any(entry.comparison for entry in ranking.entries)

    def row(entry: RankedModel) -> list[Cell]:
        scores = (section.scores.get((entry.model, ranking.target, metric)) for metric in others)
        further = (_score_cells(section, score)[0] if score else Cell(ABSENT) for score in scores)
        cells = [
            Cell(str(entry.rank), entry.rank, "muted"),
            Cell(entry.model, style="name transductive" if entry.model in transductive else "name"),
            *_score_cells(section, entry.score, "strong"),
        ]
        if compared:
            cells += [_outcome_cell(entry.outcome), *_difference_cells(section, entry.comparison)]
            cells += [probability_cell(entry.comparison.q if entry.comparison else None)]
        return [*cells, *further, time_cell(entry.seconds)]

    against = [f"Against {section.standings.baseline}", "Difference", "95% interval", "q"] if compared else []
    return HtmlTable(
        ["#", "Model", ranking.metric, "95% interval", *against, *others, "Time"], map(row, ranking.entries)
    )


def breakdown_table(section: Section, breakdown: Breakdown) -> HtmlTable:
    """Targets x models. Scores are shaded only where the targets share a scale."""
    metric = breakdown.metric

    def merit_of(score: Score) -> float:
        return -as_loss(metric, score.value)

    grid = [[section.scores.get((model, t.name, metric.name)) for model in breakdown.models] for t in breakdown.targets]
    merits = [merit_of(score) for scores in grid for score in scores if score]
    # From the lowest decile, so that one wild score does not flatten the shades.
    floor, top = statistics.quantiles(merits * 2, n=10, method="inclusive")[0], max(merits)
    shown = partial(number, unitless=metric.unitless)

    def cell(score: Score | None, rivals: list[Score | None]) -> Cell:
        if not score:
            return Cell(ABSENT)
        key, merit = (score.model, score.target, score.metric), merit_of(score)
        outcome, comparison = section.outcome(*key), section.comparisons.get(key)
        hint = f"95% interval {interval(score.low, score.high, unitless=metric.unitless)}"
        if comparison:
            hint += f"; difference {shown(comparison.difference, signed=True)}, q {probability(comparison.q)}"
        leads = len(rivals) > 1 and all(merit >= merit_of(rival) for rival in rivals if rival)
        shade = max(0, merit - floor) / (top - floor) if metric.unitless and top > floor else 0
        return Cell(_SIGNS.get(outcome, "") + shown(score.value), score.value, "strong" if leads else "", hint, shade)

    rows = (
        [Cell(target.name, style="name"), *(cell(score, scores) for score in scores)]
        for target, scores in zip(breakdown.targets, grid, strict=True)
    )
    return HtmlTable(["Target", *breakdown.models], rows, breakdown.total)


def scores_table(section: Section) -> HtmlTable:
    """Every score with its comparison. The means come first, and so are shown however many rows there are."""

    def row(score: Score) -> list[Cell | str]:
        comparison = section.comparisons.get((score.model, score.target, score.metric))
        cells: list[Cell | str] = [score.model, score.target, score.metric]
        cells += [*_score_cells(section, score), count_cell(score.subjects)]
        if not section.comparisons:
            return cells
        test, p, q = (comparison.test, comparison.p, comparison.q) if comparison else (None, None, None)
        return [
            *cells,
            *_difference_cells(section, comparison),
            test or ABSENT,
            probability_cell(p),
            probability_cell(q),
        ]

    place = {MEAN: -1} | {target.name: index for index, target in enumerate(section.record.targets)}
    scores = sorted(section.standings.scores, key=lambda score: place[score.target])
    heads = ["Model", "Target", "Metric", "Score", "95% interval", "Subjects"]
    against = ["Difference", "95% interval", "Test", "p", "q"] if section.comparisons else []
    return HtmlTable([*heads, *against], map(row, scores), len(scores))


def _outcome_cell(outcome: Outcome) -> Cell:
    return Cell(_SIGNS.get(outcome, "") + OUTCOMES.get(outcome, "not tested"), style=outcome)


def _score_cells(section: Section, score: Score, style: str = "") -> list[Cell]:
    unitless = section.standings.unitless(score.metric)
    return [value_cell(score.value, unitless, style=style), interval_cell(score.low, score.high, unitless)]


def _difference_cells(section: Section, comparison: Comparison | None) -> list[Cell]:
    if not comparison:
        return [Cell(ABSENT)] * 2
    unitless = section.standings.unitless(comparison.metric)
    return [
        value_cell(comparison.difference, unitless, signed=True),
        interval_cell(comparison.low, comparison.high, unitless, signed=True),
    ]
