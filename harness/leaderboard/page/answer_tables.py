"""Tables of tests. Each row answers its question in words, beside the numbers."""

from collections import defaultdict
from collections.abc import Iterator

from ..answers import permutation_answer, subgroup_answer
from ..board import LEVEL, Comparison, PermutationTest, Ranking, SubgroupScore
from ..numbers import ABSENT, counted, joined
from ..outline import target_words
from ..section import MAX_LEVEL_FIGURES, Section, verdict_of
from ..subgroup_summary import leading_levels
from .html_table import Cell, HtmlTable, count_cell, interval_cell, probability_cell, value_cell, verdict_cell
from .score_tables import difference_cells, score_cells

_MAX_SENTENCES = 6


def yes_or_no(found: bool | None) -> Cell:
    """A test that finds nothing does not show that there is nothing."""
    words = "not tested" if found is None else "yes" if found else "no evidence"
    return Cell(words, style="better strong" if found else "muted")


def pairs_table(section: Section, ranking: Ranking) -> HtmlTable:
    pairs = section.pairs(ranking)

    def row(pair: Comparison) -> list[Cell | str]:
        cells = verdict_cell(verdict_of(pair)), *difference_cells(section, pair), probability_cell(pair.q)
        return [pair.model, pair.baseline, *cells]

    heads = ["Model", "Against", "Verdict", f"Difference in {ranking.metric}", "95% interval", "q"]
    return HtmlTable(f"Pairs of models: {target_words(ranking.target)}", heads, map(row, pairs), len(pairs), names=2)


def equivalence_table(section: Section, ranking: Ranking) -> HtmlTable:
    unitless = section.standings.unitless(ranking.metric)
    rows = (
        (
            *(one.model, yes_or_no(one.equivalent), value_cell(one.difference, unitless, signed=True)),
            *(interval_cell(one.low_90, one.high_90, unitless, signed=True), probability_cell(one.q_equivalent)),
        )
        for one in section.equivalence_tests(ranking)
    )
    heads = ["Model", "Equivalent?", f"Difference in {ranking.metric}", "90% interval", "q_equivalent"]
    return HtmlTable(f"Equivalence: {target_words(ranking.target)}", heads, rows)


def chance_answers(section: Section) -> Iterator[tuple[str, str]]:
    """Yes or no, and a sentence, by the metrics that rank the models. Many targets are counted by model."""
    leading, every = {ranking.metric for ranking in section.rankings}, section.standings.permutations
    tests = [test for test in every if test.metric in leading] or every
    if len(tests) <= _MAX_SENTENCES:
        yield from ((yes_or_no(test.above_chance).text, permutation_answer(test).sentence) for test in tests)
        return
    families = defaultdict(list)
    for test in tests:
        families[test.model, test.metric].append(test)
    for (model, metric), own in families.items():
        found = [test.target for test in own if test.above_chance]
        how_many = f"{len(found) or 'none'} of {counted(len(own), 'target')}"
        names = f": {joined(found, 5)}" if 0 < len(found) < len(own) else ""
        yield yes_or_no(bool(found)).text, f"By {metric}, {model} predicts {how_many} better than chance{names}."


def permutations_table(section: Section) -> HtmlTable:
    """The first metric of each kind leads, as in the rankings."""
    order, unitless = list(section.metrics), section.standings.unitless
    tests = sorted(section.standings.permutations, key=lambda test: order.index(test.metric))

    def row(test: PermutationTest) -> list[Cell | str]:
        numbers = value_cell(test.value, unitless(test.metric)), *map(probability_cell, (test.p, test.p_family))
        return [test.model, test.target, test.metric, yes_or_no(test.above_chance), *numbers]

    heads = ["Model", "Target", "Metric", "Above chance?", "Score", "p", "Corrected p"]
    return HtmlTable("Tests against chance", heads, map(row, tests), len(tests), names=2)


def levels_table(section: Section) -> HtmlTable:
    """The rows that match a ranking come first, in case not all have room."""
    ranked = {(ranking.target, ranking.metric) for ranking in section.rankings}
    found = sorted(section.standings.subgroups, key=lambda one: (one.target, one.metric) not in ranked)

    def row(one: SubgroupScore) -> list[Cell | str]:
        differs = yes_or_no(None if one.p is None else one.p < LEVEL)
        numbers = *score_cells(section, one), count_cell(one.subjects), differs, probability_cell(one.p)
        return [one.model, one.target, one.metric, one.column, Cell(one.level, style="strong"), *numbers]

    heads = ["Model", "Target", "Metric", "Column", "Level", "Score", "95% interval", "Subjects", "Levels differ?", "p"]
    return HtmlTable("Scores by subgroup", heads, map(row, found), len(found), names=2)


def subgroup_answers(section: Section) -> Iterator[tuple[str, str]]:
    for levels in leading_levels(section.standings)[:MAX_LEVEL_FIGURES]:
        one = max(levels, key=lambda row: row.p is not None)
        yield yes_or_no(None if one.p is None else one.p < LEVEL).text, subgroup_answer(one).sentence


def patterns_table(section: Section) -> HtmlTable:
    found = section.standings.patterns
    rows = (
        (
            *(one.model, one.name, one.metric or ABSENT),
            *(yes_or_no(None if one.p is None else one.above_chance), probability_cell(one.p)),
        )
        for one in found
    )
    heads = ["Model", "Target", "Metric", "Above chance?", "Corrected p"]
    return HtmlTable("Patterns against chance", heads, rows, len(found), names=2)
