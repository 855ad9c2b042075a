"""Figures of one ranking: the scores, and the differences from the baseline."""

from collections.abc import Iterator

from ..answers import verdict_words
from ..board import Comparison, RankedModel, Ranking
from ..numbers import ABSENT, interval, number
from ..outline import target_words
from ..section import Section
from .figure import Figure, make_figure
from .forest import Estimate, forest
from .parts import reference

MAX_ENTRIES = 40


def verdict_of(compared: RankedModel | Comparison) -> str:
    return verdict_words(compared).replace(ABSENT, "not tested")


def ranking_figures(section: Section, ranking: Ranking, width: float) -> Iterator[Figure]:
    yield scores_figure(section, ranking, width)
    if any(entry.comparison for entry in ranking.entries):
        yield _differences_figure(section, ranking, width)


def scores_figure(section: Section, ranking: Ranking, width: float) -> Figure:
    target, unitless = target_words(ranking.target), section.standings.unitless(ranking.metric)
    rows = [
        Estimate(entry.model, entry.score.value, entry.score.low, entry.score.high, verdict_of(entry))
        for entry in ranking.entries[:MAX_ENTRIES]
    ]
    first, last = (f"{row.row} at {number(row.value, unitless=unitless)}" for row in (rows[0], rows[-1]))
    return make_figure(
        section,
        "scores",
        ranking.target,
        ranking.metric,
        title=f"Scores: {target}",
        caption=f"Each model’s {ranking.metric} on the test subjects, best first. {_marks(section, ranking)}",
        alt=f"Dot plot of {ranking.metric} by model: {first if len(rows) == 1 else f'from {first} to {last}'}.",
        width=width,
        chart=forest(rows, width, x=f"{section.direction(ranking.metric)}, {target}", y="Model", legend=_key(section)),
    )


def _differences_figure(section: Section, ranking: Ranking, width: float) -> Figure:
    baseline, unitless = section.standings.baseline, section.standings.unitless(ranking.metric)
    rows = [
        Estimate(entry.model, versus.difference, versus.low, versus.high, verdict_of(entry))
        if (versus := entry.comparison)
        else Estimate(entry.model, 0, None, None, verdict_of(entry))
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
        caption=f"Each model’s {ranking.metric} minus that of {baseline}, on the same test subjects. "
        f"{_marks(section, ranking)} The intervals are not corrected, so one can miss 0 where the verdict is unclear.",
        alt=f"Dot plot of differences from {baseline}. The first of the other models is {best.row}, at "
        f"{number(best.value, unitless=unitless, signed=True)} ({ends}; {best.verdict}).",
        width=width,
        chart=forest(rows, width, x=x, y="Model", legend=_key(section), behind=[reference("x", 0)]),
    )


def _key(section: Section) -> str:
    return f"Against {section.standings.baseline}"


def _marks(section: Section, ranking: Ranking) -> str:
    words = ["Lines are 95% intervals."] * any(entry.score.low is not None for entry in ranking.entries)
    if any(entry.comparison for entry in ranking.entries):
        words.append(f"Marks give the verdict against {section.standings.baseline}, at q < 0.05.")
    if len(ranking.entries) > MAX_ENTRIES:
        words.append(f"These are the first {MAX_ENTRIES} of {len(ranking.entries):,} models.")
    return " ".join(words)
