"""Figures of the further comparisons in one ranking: equivalence with the baseline, and every pair of models."""

from collections import Counter
from collections.abc import Iterator

from ..board import Comparison, Ranking
from ..numbers import counted, joined
from ..outline import target_words
from ..section import Section, verdict_of
from .figure import Figure, first_of, make_figure
from .forest import ForestRow, forest, verdict_key
from .parts import category, data, fitted, label_width, reference, row_height, wrapped_rows
from .scores import MAX_ENTRIES
from .style import BAND, RULE

_MAX_PAIRED = 20
_WITHIN = {True: "equivalent", False: "not shown equivalent"}
_REVERSED = {"better": "worse", "worse": "better"}


def equivalence_figures(section: Section, ranking: Ranking, width: float) -> Iterator[Figure]:
    if not (tested := section.equivalence_tests(ranking)):
        return
    baseline, margin = section.standings.baseline, tested[0].margin or 0
    rows = [
        ForestRow(one.model, one.difference, one.low_90, one.high_90, _WITHIN[one.equivalent])
        for one in tested[:MAX_ENTRIES]
    ]
    band = {
        "data": data([{"from": -margin, "to": margin}]),
        "mark": {"type": "rect", "fill": BAND, "stroke": RULE, "strokeWidth": 0.5, "strokeDash": [2, 2]},
        "encoding": {"x": {"field": "from", "type": "quantitative"}, "x2": {"field": "to"}},
    }
    x, legend = f"Difference in {section.symbol(ranking.metric)} from {baseline}", f"Within ±{margin:g} (shaded)"
    yield make_figure(
        section,
        "equivalence",
        ranking.target,
        ranking.metric,
        title=f"Equivalence with {baseline}: {target_words(ranking.target)}",
        caption=f"The band is the margin of ±{margin:g}. Lines are 90% intervals, which match two one-sided tests at "
        "5%. A model is equivalent if its line lies within the band, and that holds after correction for the number "
        f"of tests.{first_of(len(rows), len(tested), 'models')}",
        alt=f"Dot plot of differences from {baseline}, over the margin. Equivalent: "
        f"{joined([one.model for one in tested if one.equivalent]) or 'none'}.",
        width=width,
        chart=forest(rows, width, x=x, y="Model", legend=legend, behind=[band, reference("x", 0)]),
    )


def pairs_figures(section: Section, ranking: Ranking, column: float, page: float) -> Iterator[Figure]:
    models = [entry.model for entry in ranking.entries[:_MAX_PAIRED]]
    pairs = [pair for pair in section.pairs(ranking) if pair.model in models and pair.baseline in models]
    if len(pairs) < 3:
        return
    width = column if len(models) <= _MAX_PAIRED // 2 else page
    cells = [cell for pair in pairs for cell in _both_ways(pair)]
    room = min(0.36 * width, 130)
    key = verdict_key((cell["verdict"] for cell in cells), "The row’s model is", width - label_width(models, room) - 24)
    marks = {
        "data": data(cells),
        "mark": {"type": "point", "size": 55},
        "encoding": {
            "y": wrapped_rows("model", models, "Model", room),
            "x": category("other", models, "Compared with", room, grid=True, domain=False, labelAngle=-45),
            **key,
        },
    }
    counts = Counter(map(verdict_of, pairs))
    yield make_figure(
        section,
        "pairs",
        ranking.target,
        ranking.metric,
        title=f"Every pair of models: {target_words(ranking.target)}",
        caption=f"Each mark compares the {section.symbol(ranking.metric)} of its row’s model with its column’s, at "
        "q < 0.05 after Holm’s correction. Models are in order of rank."
        + first_of(len(models), len(ranking.entries), "models"),
        alt=f"Grid of {counted(len(pairs), 'pair')} of models. The one that ranks higher is "
        f"{joined([f'{verdict} in {count}' for verdict, count in counts.items()])}.",
        width=width,
        chart=fitted(width, row_height(models, room, 15) * len(models), [marks]),
    )


def _both_ways(pair: Comparison) -> list[dict[str, str]]:
    mirrored = pair.model_copy(update={"outcome": _REVERSED.get(pair.outcome, pair.outcome)})
    return [
        {"model": pair.model, "other": pair.baseline, "verdict": verdict_of(pair)},
        {"model": pair.baseline, "other": pair.model, "verdict": verdict_of(mirrored)},
    ]
