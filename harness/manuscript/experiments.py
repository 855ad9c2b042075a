"""The results of a benchmark's further analyses, in sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..leaderboard.answers import stated
from ..leaderboard.board import LEVEL, MEAN, CurvePoint, NetworkPair, PatternRecord, PermutationTest, RegionStrength
from ..leaderboard.numbers import counted, joined
from ..leaderboard.outline import sign_words
from ..leaderboard.section import MAX_FIGURES, Section
from ..leaderboard.subgroup_summary import leading_levels, p_of
from .document import Statement
from .pointers import Pointers
from .wording import amount, centre, target_name

_MAX_LISTED = 4


def on_experiments(section: Section, see: Pointers) -> list[list[str | Statement]]:
    """A paragraph on chance, searches and sizes, one on subgroups, and one on patterns. Any may be empty."""
    return [
        [*_permutations(section, see), *_searches(section, see), *_curves(section, see)],
        list(_subgroups(section, see)),
        list(_patterns(section, see)),
    ]


def _permutations(section: Section, see: Pointers) -> Iterator[Statement]:
    tests = [test for test in section.standings.permutations if test.target != MEAN]
    first = {
        test.target: test.metric for test in sorted(tests, key=lambda one: -list(section.metrics).index(one.metric))
    }
    by_model = defaultdict[str, list[PermutationTest]](list)
    for test in (test for test in tests if first[test.target] == test.metric):
        by_model[test.model].append(test)
    start = "In the permutation test, "
    for model, own in by_model.items():
        above = [test for test in own if test.above_chance]
        aside = ""
        if len(own) > _MAX_LISTED:
            share = f"{len(above):,} of {counted(len(own), 'target')}"
            text = f"{model} predicted {share} better than chance, after correction"
        elif len(own) == 1:
            words = "predicted {} better than chance" if above else "could not be told from chance on {}"
            text, aside = f"{model} {words.format(own[0].target)}", stated("p", own[0].p_family)
        else:
            found, others = ([_with_p(one) for one in own if (one in above) == side] for side in (True, False))
            clauses = [f"predicted {joined(found)} better than chance"] * bool(found)
            clauses += [f"could not be told from chance on {joined(others)}"] * bool(others)
            text = f"{model} {', but '.join(clauses)}"
        yield Statement(start + text, aside, see("permutations"))
        start = "In the same test, "


def _with_p(test: PermutationTest) -> str:
    return f"{test.target} ({stated('corrected p', test.p_family)})"


def _searches(section: Section, see: Pointers) -> Iterator[Statement]:
    for effort in [one for one in section.standings.tuning if one.test is not None][:_MAX_LISTED]:
        validation, test = (amount(section, effort.metric, value) for value in (effort.validation, effort.test))
        yield Statement(
            f"The options that the search chose for {effort.model} gave {section.symbol(effort.metric)} = "
            f"{validation} in validation, and {test} on the test subjects",
            see=see("searches"),
        )
    if at_edge := [f"{one.option} ({one.model})" for one in section.standings.selections if one.at_edge]:
        text = f"Some chosen values of {joined(at_edge)} lay at an end of the range that was searched"
        yield Statement(text, see=see("chosen-values"))


def _curves(section: Section, see: Pointers) -> Iterator[Statement]:
    for ranking in section.rankings:
        by_model = defaultdict[str, list[CurvePoint]](list)
        for point in sorted(section.standings.curves, key=lambda point: point.size):
            if (point.target, point.metric) == (ranking.target, ranking.metric):
                by_model[point.model].append(point)
        sizes = sorted({point.size for points in by_model.values() for point in points})
        whole = [own for entry in ranking.entries if len(own := by_model[entry.model]) == len(sizes) > 1]
        if changes := [f"from {centre(section, a)} to {centre(section, b)} for {a.model}" for a, *_, b in whole]:
            subject = f"the {section.symbol(ranking.metric)} for {target_name(section, ranking.target, ranking.metric)}"
            yield Statement(
                f"Between {sizes[0]:,} and {sizes[-1]:,} training subjects, {subject} went "
                f"{joined(changes[:_MAX_LISTED])}",
                see=see("learning-curves", "learning-curve"),
            )


def _subgroups(section: Section, see: Pointers) -> Iterator[str | Statement]:
    compared = leading_levels(section.standings)
    for levels in compared[: 2 * _MAX_LISTED]:
        first, p = levels[0], p_of(levels)
        low, high = (pick(levels, key=lambda row: row.value) for pick in (min, max))
        target = target_name(section, first.target, first.metric)
        subject = f"For {target}, the {section.symbol(first.metric)} of {first.model}"
        verdict = "was not tested" if p is None else "differed" if p < LEVEL else "did not differ significantly"
        values = " to ".join(f"{centre(section, row)} for {row.level}" for row in (low, high))
        aside = "; ".join([values, *[stated("uncorrected p", p)] * (p is not None)])
        if len(levels) > 1:
            yield Statement(
                f"{subject} {verdict} between the levels of {first.column}",
                aside,
                see("subgroup-scores", "subgroups", about=(first.target, first.metric, first.column)),
            )
    if len(compared) > 2 * _MAX_LISTED:
        yield f"The table has {counted(len(compared) - 2 * _MAX_LISTED, 'further such comparison')}."


def _patterns(section: Section, see: Pointers) -> Iterator[str | Statement]:
    patterns = section.standings.patterns
    shown = [pattern for pattern in patterns if pattern.above_chance]
    for pattern in shown[:MAX_FIGURES]:
        figures = see("pattern", "brain", "networks", "regions", about=(pattern.model, pattern.name))
        text = (
            f"In the edge pattern of {pattern.model} for {pattern.name}, a positive value points to "
            f"{sign_words(pattern)}"
        )
        yield Statement(text, see=figures)
        yield from _parts(section, pattern, see)
    if len(shown) > MAX_FIGURES:
        yield f"We do not show {counted(len(shown) - MAX_FIGURES, 'further pattern')}."
    if hidden := [f"{one.name} by {one.model}" for one in patterns if not one.above_chance]:
        yield (
            f"We show no pattern for {joined(hidden, _MAX_LISTED)}, where prediction was not shown to be above chance."
        )


def _parts(section: Section, pattern: PatternRecord, see: Pointers) -> Iterator[Statement]:
    standings = section.standings
    parts: list[tuple[str, str, Sequence[NetworkPair | RegionStrength]]] = [
        ("pairs of networks", "network-pairs", standings.networks),
        ("regions", "region-means", standings.regions),
    ]
    clauses, tables = [], []
    for noun, kind, rows in parts:
        tested = [row for row in rows if (row.model, row.target) == (pattern.model, pattern.name) and row.q is not None]
        if found := sorted((row for row in tested if row.found), key=lambda row: -abs(row.value)):
            largest = joined(
                [
                    f"{_place(row)} ({'positive' if row.value > 0 else 'negative'}, {stated('q', row.q)})"
                    for row in found[:3]
                ]
            )
            which = "the largest being" if len(found) > 3 else "namely"
            clauses.append(f"for {len(found):,} of {len(tested):,} {noun}, {which} {largest}")
            tables += see(kind)
        elif tested:
            clauses.append(f"for none of the {len(tested):,} {noun}")
    if clauses:
        yield Statement(f"Its mean stood out from permuted targets {'; and '.join(clauses)}", see=tables)


def _place(row: NetworkPair | RegionStrength) -> str:
    if isinstance(row, RegionStrength):
        return row.region
    return (
        f"the edges within {row.network_a}"
        if row.network_a == row.network_b
        else f"{row.network_a} with {row.network_b}"
    )
