"""Figures of models that differ in their view or in the keys of `each`: atlas by measure, or score by scan length."""

from collections.abc import Iterator

from ..board import Ranking
from ..numbers import joined, number
from ..outline import target_words
from ..section import MAX_FIGURES, Section
from .factors import DEFAULT, Factors, is_number, model_families
from .figure import Figure, first_of, make_figure
from .scores import MAX_ENTRIES
from .series import Point, dots_in_rows, lines_along, looks_of

_LOG_FROM = 20
"""The ratio of the largest value to the smallest, from which an axis is logarithmic."""


def variant_figures(section: Section, width: float) -> Iterator[Figure]:
    wanted = [
        (ranking, factors)
        for factors in model_families(section)
        for ranking in section.rankings
        if sum(entry.model in next(iter(factors.values())) for entry in ranking.entries) > 1
    ]
    return (_figure(section, ranking, factors, width) for ranking, factors in wanted[:MAX_FIGURES])


def _figure(section: Section, ranking: Ranking, factors: Factors, width: float) -> Figure:
    along = next((key for key, levels in factors.items() if is_number(levels)), next(iter(factors)))
    levels, others = factors[along], [key for key in factors if key != along]
    scored = {entry.model: entry.score for entry in ranking.entries if entry.model in levels}
    shown = list(scored)[:MAX_ENTRIES]
    stem = ", ".join(dict.fromkeys(m.plugin for m in section.record.models if m.name in scored))
    points = [
        Point(level, ", ".join(factors[key][model] for key in others) or stem, score.value, score.low, score.high)
        for model, level in levels.items()
        if model in shown and (score := scored[model])
    ]
    looks, score_title = looks_of(point.series for point in points), section.direction(ranking.metric)
    legend = ", ".join(others) or "Model"
    if is_number(levels):
        points.sort(key=lambda point: float("inf" if point.at == DEFAULT else point.at))
    if is_number(levels) and DEFAULT not in levels.values():
        log = 0 < _LOG_FROM * float(points[0].at) <= float(points[-1].at)
        chart = lines_along(points, looks, width, x=along, y=score_title, legend=legend, log=log)
    else:
        chart = dots_in_rows(points, looks, width, x=score_title, y=along, legend=legend)
    best, by = scored[shown[0]], joined([along, *others])
    default = f" At “{DEFAULT}”, the key was not set." * any(DEFAULT in each.values() for each in factors.values())
    return make_figure(
        section,
        "each",
        *factors,
        ranking.target,
        title=f"{section.symbol(ranking.metric)} by {by}: {target_words(ranking.target)}",
        caption=f"Each mark is one model, on the same subjects and splits. Lines through the marks are 95% intervals."
        f"{default} The best of many is an optimistic score.{first_of(len(shown), len(scored), 'models by rank')}",
        alt=f"Plot of {section.symbol(ranking.metric)} by {by}. The best is {best.model}, at "
        f"{number(best.value, unitless=section.standings.unitless(ranking.metric))}.",
        width=width,
        chart=chart,
    )
