"""What each model's tuning cost, and what it chose."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean, median_low

from pydantic import JsonValue

from ..results.record import BenchmarkRecord, ChosenRecord
from .board import MEAN, ChosenOption, Effort, Score


def efforts(benchmark: BenchmarkRecord, scores: Sequence[Score]) -> tuple[Effort, ...]:
    found = []
    for model in benchmark.models:
        if tuning := model.tuning:
            key = model.name, tuning.metric
            tests = [score.value for score in scores if (score.model, score.metric) == key and score.target != MEAN]
            found.append(Effort(model=model.name, test=fmean(tests) if tests else None, **tuning.model_dump()))
    return tuple(found)


def selections(benchmark: BenchmarkRecord) -> tuple[ChosenOption, ...]:
    choices: dict[tuple[str, str], list[ChosenRecord]] = defaultdict(list)
    for model in benchmark.models:
        for chosen in model.chosen:
            choices[model.name, chosen.option].append(chosen)
    return tuple(
        ChosenOption(
            model=model,
            option=option,
            summary=_summary([each.value for each in chosen]),
            choices=len(chosen),
            at_edge=sum(each.at_edge for each in chosen),
        )
        for (model, option), chosen in choices.items()
    )


def _summary(values: Sequence[JsonValue]) -> str:
    """The median and range of numbers, and the most common of anything else."""
    numbers = [value for value in values if isinstance(value, int | float) and not isinstance(value, bool)]
    if len(numbers) == len(values):
        middle, low, high = (_short(pick(numbers)) for pick in (median_low, min, max))
        return middle if low == high else f"{middle} ({low} to {high})"
    counts = Counter(value if isinstance(value, str) else json.dumps(value) for value in values)
    [(value, count)] = counts.most_common(1)
    return value if count == len(values) else f"{value} ({count:,} of {len(values):,})"


def _short(value: float) -> str:
    return f"{value:.0f}" if 100 <= abs(value) < 1e5 else f"{value:.3g}"
