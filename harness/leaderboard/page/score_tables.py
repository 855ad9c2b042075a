"""Tables of scores: a ranking, the models on one target, and targets by models."""

import statistics

from ...scoring.direction import as_loss
from ..board import Comparison, RankedModel, Ranking, Score
from ..methods.passage import span
from ..numbers import ABSENT, joined, number
from ..outline import target_words
from ..section import Breakdown, Section, verdict_of
from .html_table import (
    Cell,
    HtmlTable,
    interval_cell,
    probability_cell,
    signed,
    time_cell,
    value_cell,
    verdict_cell,
)


def ranking_table(section: Section, ranking: Ranking) -> HtmlTable:
    """Each model's place, with its other metrics on the same target, and its time."""
    others = section.other_metrics(ranking)

    def row(entry: RankedModel) -> list[Cell]:
        scores = (section.scores.get((entry.model, ranking.target, metric)) for metric in others)
        further = (score_cells(section, score)[0] if score else Cell(ABSENT) for score in scores)
        return [*_place(section, ranking, entry), *further, time_cell(entry.seconds)]

    return HtmlTable(_title(ranking), [*_heads(section, ranking), *others, "Time"], map(row, ranking.entries))


def target_table(section: Section, ranking: Ranking) -> HtmlTable:
    rows = (_place(section, ranking, entry) for entry in ranking.entries)
    return HtmlTable(_title(ranking), _heads(section, ranking), rows)


def target_basis(ranking: Ranking) -> str:
    """The subjects and the tests behind `target_table`."""
    tests = dict.fromkeys(one.test for entry in ranking.entries if (one := entry.comparison) and one.test)
    subjects = f"Scored on {span([entry.score.subjects for entry in ranking.entries])} test subjects."
    return f"{subjects} Tested by {joined(list(tests))}." if tests else subjects


def breakdown_table(section: Section, breakdown: Breakdown) -> HtmlTable:
    """Targets x models. Scores are shaded only where the targets share a scale."""
    metric = breakdown.metric

    def merit_of(score: Score) -> float:
        return -as_loss(metric, score.value)

    grid = [[section.scores.get((model, t.name, metric.name)) for model in breakdown.models] for t in breakdown.targets]
    merits = [merit_of(score) for scores in grid for score in scores if score] or [0]
    # From the lowest decile, so that one wild score does not flatten the shades.
    floor, top = statistics.quantiles(merits * 2, n=10, method="inclusive")[0], max(merits)

    def cell(score: Score | None, rivals: list[Score | None]) -> Cell:
        if not score:
            return Cell(ABSENT)
        merit = merit_of(score)
        leads = len(rivals) > 1 and all(merit >= merit_of(rival) for rival in rivals if rival)
        shade = max(0, merit - floor) / (top - floor) if metric.unitless and top > floor else 0
        return marked_score(section, score, leads=leads)._replace(shade=shade)

    rows = (
        [Cell(target.name), *(cell(score, scores) for score in scores)]
        for target, scores in zip(breakdown.targets, grid, strict=True)
    )
    return HtmlTable(f"{metric.name} by target", ["Target", *breakdown.models], rows, breakdown.total)


def marked_score(section: Section, score: Score, *, leads: bool) -> Cell:
    """With the sign of its verdict against the baseline."""
    shown = number(score.value, unitless=section.standings.unitless(score.metric))
    return Cell(signed(shown, section.verdict(score.model, score.target, score.metric)), score.value, "strong" * leads)


def score_cells(section: Section, score: Score, style: str = "") -> list[Cell]:
    unitless = section.standings.unitless(score.metric)
    return [value_cell(score.value, unitless, style=style), interval_cell(score.low, score.high, unitless)]


def difference_cells(section: Section, comparison: Comparison | None) -> list[Cell]:
    if not comparison:
        return [Cell(ABSENT)] * 2
    unitless = section.standings.unitless(comparison.metric)
    return [
        value_cell(comparison.difference, unitless, signed=True),
        interval_cell(comparison.low, comparison.high, unitless, signed=True),
    ]


def _title(ranking: Ranking) -> str:
    return f"Ranking by {ranking.metric}: {target_words(ranking.target)}"


def _is_compared(ranking: Ranking) -> bool:
    return any(entry.comparison for entry in ranking.entries)


def _heads(section: Section, ranking: Ranking) -> list[str]:
    against = [f"Against {section.standings.baseline}", "Difference", "Its 95% interval", "q"]
    return ["Model", "Rank", ranking.metric, "95% interval", *against * _is_compared(ranking)]


def _place(section: Section, ranking: Ranking, entry: RankedModel) -> list[Cell]:
    cells = [
        Cell(entry.model, note="transductive" * (entry.model in section.transductive)),
        Cell(str(entry.rank), entry.rank, "muted"),
        *score_cells(section, entry.score, "strong"),
    ]
    if _is_compared(ranking):
        cells += [verdict_cell(verdict_of(entry)), *difference_cells(section, entry.comparison)]
        cells += [probability_cell(entry.comparison.q if entry.comparison else None)]
    return cells
