"""The scores, their intervals, and the tests between models."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ...interface.references import BENJAMINI_HOCHBERG, HOLM, SCHUIRMANN
from ...results.record import Run
from ..board import MEAN, Comparison
from ..notes import on_folds, on_positive_class
from ..section import Section, metric_symbol
from .passage import Passage, all_of, passage


def on_statistics(section: Section) -> Iterator[Passage]:
    run, standings = section.run, section.standings
    scored = {score.metric for score in standings.scores}
    if metrics := [name for name in section.metrics if name in scored]:
        sources = [*map(run.metrics.get, metrics), *run.comparators.values()]
        yield passage("Statistics", _scores(section, metrics), *sources)
    if tested := [row for row in (*standings.comparisons, *standings.pairs) if row.test]:
        yield passage("Statistics", _tests(section, tested), *run.comparators.values())
        yield passage("Statistics", _corrections(section, tested), *run.comparators.values())


def _scores(section: Section, metrics: Sequence[str]) -> Iterator[str]:
    run, standings = section.run, section.standings
    yield f"Predictions were scored by {all_of(_metric(run, name) for name in metrics)}."
    yield from (line for name in metrics if name in run.metrics for line in run.metrics[name].details)
    if section.record.split.design != "holdout":
        yield "Scores were computed within each test fold, and averaged over folds."
    if means := dict.fromkeys(score.metric for score in standings.scores if score.target == MEAN):
        yield f"We also averaged {all_of(metric_symbol(run, name) for name in means)} over the targets."
    yield from on_folds(standings)
    yield from on_positive_class(section.record, standings)
    yield standings.intervals


def _metric(run: Run, name: str) -> str:
    if not (described := run.metrics.get(name)):
        return f"the metric {name}"
    symbol, citations = metric_symbol(run, name), described.cited_name.removeprefix(described.name).strip()[1:-1]
    aside = "; ".join(
        filter(None, [symbol * (symbol not in (described.name, described.name.replace(" ", "-"))), citations])
    )
    return f"{described.name} ({aside})" if aside else described.name


def _tests(section: Section, tested: Sequence[Comparison]) -> Iterator[str]:
    run, standings = section.run, section.standings
    uses = defaultdict[str, list[Comparison]](list)
    for row in tested:
        uses[row.test or ""].append(row)
    against = [row for row in standings.comparisons if row.test]
    compared = (
        f"Each model was compared with the baseline, {standings.baseline}," if against else "Models were compared"
    )
    tests = [_test(run, name) + _where(section, rows, tested) * (len(uses) > 1) for name, rows in uses.items()]
    yield f"{compared} by {'; by '.join(tests[:-1])}{'; and by ' * (len(tests) > 1)}{tests[-1]}."
    yield from (line for name in uses if name in run.comparators for line in run.comparators[name].details)
    yield "All these tests were two-sided." if len(uses) > 1 else "The test was two-sided."


def _corrections(section: Section, tested: Sequence[Comparison]) -> Iterator[str]:
    run, standings = section.run, section.standings
    if against := [row for row in standings.comparisons if row.test]:
        yield (
            "For each metric, we controlled the false discovery rate at 5% over models and targets "
            f"({BENJAMINI_HOCHBERG}), and we report the adjusted p values as q."
        )
        yield "Means over targets formed a family of their own." * any(row.target == MEAN for row in against)
    if any(row.test for row in standings.pairs) and (len(standings.pairs) > 1 or not against):
        yield (
            "To test whether the first model’s lead was more than chance, we compared every pair of models on the "
            f"metric that ranked them, with Holm’s correction over all the pairs ({HOLM})."
        )
    if margins := {row.metric: row.margin for row in tested if row.p_equivalent is not None}:
        stated = all_of(f"{margin:g} in {metric_symbol(run, name)}" for name, margin in margins.items())
        names = dict.fromkeys(row.equivalence_test for row in tested if row.equivalence_test)
        tests = " or ".join(
            f"two one-sided tests ({SCHUIRMANN})" if one == "tost" else _test(run, one) for one in names
        )
        yield (
            f"We called two models equivalent where {tests} showed their difference to lie within a "
            f"margin of {stated}, "
            "at the 5% level and with the same corrections."
        )


def _test(run: Run, name: str) -> str:
    return run.comparators[name].cited_name if name in run.comparators else f"the test {name}"


def _where(section: Section, rows: Sequence[Comparison], tested: Sequence[Comparison]) -> str:
    """The scores that one of several tests was used for."""
    whole, means, some = list[str](), list[str](), list[str]()
    for metric in dict.fromkeys(row.metric for row in rows):
        own = [row for row in rows if row.metric == metric]
        others = [row for row in tested if row.metric == metric and row.test != own[0].test]
        symbol = metric_symbol(section.run, metric)
        if all(row.target == MEAN for row in own):
            means.append(symbol)
        else:
            (some if any(row.target != MEAN for row in others) else whole).append(symbol)
    parts = [
        *whole,
        *(f"some comparisons of {symbol}" for symbol in some),
        *[f"the mean of {all_of(means)} over targets"] * bool(means),
    ]
    return f", for {all_of(parts)}"
