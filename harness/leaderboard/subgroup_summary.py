"""Chooses the scores by level that are shown first, and puts each in brief."""

from collections import defaultdict
from collections.abc import Sequence

from .board import BIAS, Standings, SubgroupScore
from .numbers import number
from .rankings import MOST_IN_FULL, by_metric

Levels = Sequence[SubgroupScore]
"""Those of one column, for one model, target and metric."""

P_MEANS = "p tests whether the levels differ, and is not corrected for the number of tests."
BIAS_MEANS = f"{BIAS} is the mean of predicted minus observed."


def leading_levels(standings: Standings) -> list[Levels]:
    """For the first model of each ranking that is shown in full: its metric, and then its signed error."""
    found: dict[tuple[str, str, str], dict[str, list[SubgroupScore]]] = defaultdict(lambda: defaultdict(list))
    for row in standings.subgroups:
        found[row.model, row.target, row.metric][row.column].append(row)
    return [
        levels
        for alike in by_metric(standings.rankings).values()
        for ranking in alike[:MOST_IN_FULL]
        for metric in dict.fromkeys((ranking.metric, BIAS))
        for levels in found[ranking.entries[0].model, ranking.target, metric].values()
    ]


def lowest_and_highest(levels: Levels, *, unitless: bool) -> list[str]:
    ends = (pick(levels, key=lambda row: row.value) for pick in (min, max))
    return [f"{number(row.value, unitless=unitless)} ({row.level})" for row in ends]


def p_of(levels: Levels) -> float | None:
    return next((row.p for row in levels if row.p is not None), None)


def describe_levels(standings: Standings) -> str:
    return " ".join([P_MEANS, *[BIAS_MEANS] * any(row.metric == BIAS for row in standings.subgroups)])
