"""The rankings that a reader can pick from: one for each target and metric."""

from collections import defaultdict
from dataclasses import dataclass

from ..board import MEAN, Ranking, Score
from ..rankings import ranked_models
from ..section import Section

_MAX_CHOICES, _MAX_ENTRIES = 240, 2_000


@dataclass(frozen=True)
class Picker:
    rankings: list[Ranking]
    """In the order of the targets, and then of the metrics."""
    total: int


def picker(section: Section) -> Picker:
    """Where the page lacks room for all, the metrics that rank the models come first."""
    rivals: dict[tuple[str, str], list[Score]] = defaultdict(list)
    for score in section.standings.scores:
        rivals[score.target, score.metric].append(score)
    # The mean goes last, since the ranking above the picker shows it.
    targets = {name: place for place, name in enumerate([*(one.name for one in section.record.targets), MEAN])}
    metrics, leading = list(section.metrics), {ranking.metric for ranking in section.rankings}
    room = min(_MAX_CHOICES, _MAX_ENTRIES // max(map(len, rivals.values()), default=1))
    wanted = sorted(rivals, key=lambda key: (key[1] not in leading, key[0] != MEAN, targets[key[0]]))[:room]
    rankings = [
        Ranking(
            target=target,
            metric=metric,
            entries=ranked_models(section.record, rivals[target, metric], section.metrics[metric], section.comparisons),
            verdict=(),
        )
        for target, metric in sorted(wanted, key=lambda key: (targets[key[0]], metrics.index(key[1])))
    ]
    return Picker(rankings, len(rivals))
