"""Chooses the scores by level that are shown first, and puts each in brief."""

from collections import defaultdict
from collections.abc import Sequence

from .board import BIAS, MEAN, Standings, SubgroupScore
from .numbers import number
from .rankings import MAX_IN_FULL, by_metric

Levels = Sequence[SubgroupScore]
"""Those of one column, for one model, target and metric."""

P_MEANS = "p tests whether the levels differ, and is not corrected for the number of tests."
BIAS_MEANS = f"{BIAS} is the mean of predicted minus observed."


def leading_levels(standings: Standings) -> list[Levels]:
    """For the first model of each ranking that is shown in full: its metric, and then its signed error.

    A mean over a few targets gives way to those targets, since it has no signed error.
    """
    found: dict[tuple[str, str, str], dict[str, list[SubgroupScore]]] = defaultdict(lambda: defaultdict(list))
    for row in standings.subgroups:
        found[row.model, row.target, row.metric][row.column].append(row)
    leading: list[Levels] = []
    for ranking in (each for alike in by_metric(standings.rankings).values() for each in alike[:MAX_IN_FULL]):
        leader = ranking.entries[0].model
        targets = [key[1] for key in found if (key[0], key[2]) == (leader, ranking.metric) and key[1] != MEAN]
        for target in targets if ranking.target == MEAN and len(targets) <= MAX_IN_FULL else [ranking.target]:
            for metric in dict.fromkeys((ranking.metric, BIAS)):
                leading += found.get((leader, target, metric), {}).values()
    return leading


def lowest_and_highest(levels: Levels, *, unitless: bool) -> list[str]:
    ends = (pick(levels, key=lambda row: row.value) for pick in (min, max))
    return [f"{number(row.value, unitless=unitless)} ({row.level})" for row in ends]


def p_of(levels: Levels) -> float | None:
    return next((row.p for row in levels if row.p is not None), None)


def describe_levels(standings: Standings) -> str:
    return " ".join([P_MEANS, *[BIAS_MEANS] * any(row.metric == BIAS for row in standings.subgroups)])
