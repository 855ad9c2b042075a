"""All models across all benchmarks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..board import Ranking
from ..numbers import joined
from ..outline import target_words
from ..section import MAX_MODELS, Section
from .figure import Figure, first_of, make_figure
from .series import Point, dots_in_rows, model_looks

_MAX_ROWS = 9


def overview_figures(sections: Sequence[Section], width: float) -> Iterator[Figure]:
    """One for each metric without units that ranks several benchmarks. Simulated and real data are kept apart."""
    alike: dict[tuple[str, bool], list[tuple[Section, Ranking]]] = defaultdict(list)
    for section in sections:
        for ranking in section.rankings:
            if section.standings.unitless(ranking.metric):
                alike[ranking.metric, section.simulated].append((section, ranking))
    for (metric, _), rankings in alike.items():
        if len({section.record.name for section, _ in rankings}) > 1:
            yield replace(_figure(metric, rankings, width), benchmark="")


def _figure(metric: str, rankings: Sequence[tuple[Section, Ranking]], width: float) -> Figure:
    first = rankings[0][0]
    rows = {
        section.record.name + f": {target_words(ranking.target)}" * (len(section.rankings) > 1): ranking
        for section, ranking in rankings[:_MAX_ROWS]
    }
    models = list(dict.fromkeys(entry.model for ranking in rows.values() for entry in ranking.entries))
    looks = model_looks(first, models[:MAX_MODELS])
    points = [
        Point(row, entry.model, entry.score.value, entry.score.low, entry.score.high)
        for row, ranking in rows.items()
        for entry in ranking.entries
        if entry.model in looks
    ]
    return make_figure(
        first,
        "overview",
        metric,
        title=f"{first.symbol(metric)} in each benchmark",
        caption="Lines are 95% intervals. Models share their subjects and splits within a benchmark, and not across "
        f"benchmarks.{first_of(len(rows), len(rankings), 'rankings')}{first_of(len(looks), len(models), 'models')}",
        alt=f"Dot plot of {first.symbol(metric)} by benchmark and model. First place goes to "
        f"{joined([f'{ranking.entries[0].model} in {row}' for row, ranking in rows.items()])}.",
        width=width,
        chart=dots_in_rows(points, looks, width, x=first.direction(metric), y="Benchmark", legend="Model"),
    )
