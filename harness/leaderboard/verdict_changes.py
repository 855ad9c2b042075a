"""The verdicts that differ between two leaderboards of one benchmark."""

from collections.abc import Iterator

from .answers import lead_answer, verdict_words
from .blocks import Block, Heading, table
from .board import Ranking, Standings
from .numbers import ABSENT, joined
from .outline import target_words


def verdict_changes(old: Standings | None, new: Standings) -> Iterator[Block]:
    before = {(each.target, each.metric): _verdicts(each, old.baseline) for each in old.rankings} if old else {}
    rows = []
    for ranking in new.rankings:
        was = before.get((ranking.target, ranking.metric), {})
        for subject, now in _verdicts(ranking, new.baseline).items():
            if now != (then := was.get(subject, ABSENT)):
                rows.append((target_words(ranking.target), ranking.metric, subject, then, now))
    if rows:
        yield Heading("Verdicts that changed", 3)
        yield from table(("target", "metric", "verdict on", "old", "new"), rows, 5, "the two leaderboards")


def _verdicts(ranking: Ranking, baseline: str) -> dict[str, str]:
    """By what each is about. They hold no numbers, which would change with every run."""
    found = {}
    if lead := ranking.lead:
        rivals = f" over {joined(sorted(lead.contenders))}" * bool(lead.contenders)
        within = f"; within the margin: {joined(sorted(lead.equivalent))}" * bool(lead.equivalent)
        found["first place"] = f"{lead.leader}: {lead_answer(lead).words}{rivals}{within}"
    return found | {f"{one.model} against {baseline}": verdict_words(one) for one in ranking.entries if one.comparison}
