"""Which edge patterns may be shown. Those of pure noise follow the edges' main components, and look like findings."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..interface.metrics import Comparator, Metric
from ..results.record import BenchmarkRecord, in_view
from ..scoring.comparisons import benjamini_hochberg, p_against_chance
from .board import LEVEL, PatternRecord, PermutationTest
from .rows import ByModel

Test = tuple[str, float]
"""A metric, and a p."""


def pattern_rows(
    benchmark: BenchmarkRecord,
    stored: Collection[tuple[str, str]],
    results: ByModel,
    metrics: Mapping[str, Metric],
    comparators: Mapping[str, Comparator],
    permutations: Sequence[PermutationTest],
) -> tuple[PatternRecord, ...]:
    """`stored` has the model and the name of each pattern. A permutation test decides, and else the score's error."""
    found = [
        (model.name, target.name, name, view, label)
        for model in benchmark.models
        for target in benchmark.targets
        for pattern, label in target.published().patterns.items()
        for view in model.views or [""]
        for name in [in_view(pattern, view, len(model.views))]
        if (model.name, name) in stored
    ]
    keys = {row[:2] for row in found}
    tests = {key: test for key in keys if (test := _by_error(*key, results, metrics, comparators))}
    corrected = benjamini_hochberg(np.array([p for _, p in tests.values()])).tolist()
    tests = {key: (metric, q) for (key, (metric, _)), q in zip(tests.items(), corrected, strict=True)}
    last_metric_first = sorted(permutations, key=lambda test: -list(metrics).index(test.metric))
    tests |= {(test.model, test.target): (test.metric, test.p_family) for test in last_metric_first}
    rows = []
    for model, target, name, view, label in found:
        metric, p = tests.get((model, target), (None, None))
        shown = p is not None and p <= LEVEL
        rows.append(
            PatternRecord(
                model=model,
                target=target,
                name=name,
                view=view,
                points_to=label,
                metric=metric,
                p=p,
                above_chance=shown,
            )
        )
    return tuple(rows)


def _by_error(
    model: str, target: str, results: ByModel, metrics: Mapping[str, Metric], comparators: Mapping[str, Comparator]
) -> Test | None:
    """By the first metric that has a level of chance."""
    for name, each in results.get(model, {}).items():
        result = each.targets.get(target)
        if result and not math.isnan(p := p_against_chance(name, result, metrics[name], comparators)):
            return name, p
    return None
