"""How the manuscript writes numbers and names. It rounds as the leaderboard does, with a true minus sign."""

from ..leaderboard.board import MEAN, Comparison, CurvePoint, Score
from ..leaderboard.numbers import counted, number
from ..leaderboard.section import Section


def amount(section: Section, metric: str, value: float | None, *, signed: bool = False) -> str:
    return typeset(number(value, unitless=section.standings.unitless(metric), signed=signed))


def typeset(written: str) -> str:
    return written.replace("-", "−")


def centre(section: Section, row: Score | CurvePoint | Comparison) -> str:
    """A score, or a difference with its sign."""
    if isinstance(row, Comparison):
        return amount(section, row.metric, row.difference, signed=True)
    return amount(section, row.metric, row.value)


def ends(section: Section, row: Score | CurvePoint | Comparison) -> str:
    """Of its interval. It is empty where there is none."""
    if row.low is None or row.high is None:
        return ""
    signed = isinstance(row, Comparison)
    return " to ".join(amount(section, row.metric, end, signed=signed) for end in (row.low, row.high))


def target_name(section: Section, target: str, metric: str) -> str:
    if target != MEAN:
        return target
    targets = {score.target for score in section.standings.scores if score.metric == metric} - {MEAN}
    return f"the mean over {counted(len(targets), 'target')}"
