"""The columns of the stored tables of one model's patterns: every edge, and the means over regions and networks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..cohort.sample_view import SampleView
from ..experiments.model_fits import ModelFits
from ..experiments.pattern_null import null_correlations
from ..experiments.pattern_parts import Parts
from ..experiments.pattern_statistics import significance
from ..experiments.patterns import PatternWeights
from ..fits.outcome import Failure
from ..interface.arrays import Edges, Floats
from ..interface.connectomes import Connectomes
from ..results.record import in_view


@dataclass(frozen=True, eq=False)
class _Pattern:
    name: str
    parts: Parts
    edges: Floats
    means: Floats
    """By part."""
    statistics: Edges | None
    """Its `correlations`, where it has a null."""


def pattern_tables(
    done: ModelFits, weights: PatternWeights, cohorts: Mapping[SampleView, Connectomes]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The name of a table, and columns for it. `cohorts` has each of the model's views of connectomes."""
    patterns = [one for view, cohort in cohorts.items() for one in _patterns(done, weights, view, cohort)]
    for pattern, (p, q) in zip(patterns, _tested(patterns), strict=True):
        regions, pairs = pattern.parts.regions, pattern.parts.pairs
        names = pa.array([region.name for region in regions])
        one, other = (names.take(ends) for ends in np.tril_indices(len(names), -1))
        edges = {"region_a": one, "region_b": other, "value": pattern.edges.astype(np.float32)}
        yield "patterns", {"target": pattern.name, **edges}
        positive, negative = pattern.parts.means(np.array([pattern.edges.clip(min=0), pattern.edges.clip(max=0)]))
        labels = {
            "region": [*(region.name for region in regions), *[None] * len(pairs)],
            "network_a": [*(region.network for region in regions), *(first for first, _ in pairs)],
            "network_b": [*[None] * len(regions), *(second for _, second in pairs)],
        }
        numbers = {"value": pattern.means, "positive": positive, "negative": negative, "p": p, "q": q}
        columns = {name: pa.array(values, mask=np.isnan(values)) for name, values in numbers.items()}
        yield "pattern_parts", {"target": pattern.name, **labels, **columns}


def _patterns(done: ModelFits, weights: PatternWeights, view: SampleView, cohort: Connectomes) -> Iterator[_Pattern]:
    parts, nulls, values = Parts.of(view.atlas), dict[str, Edges](), weights.patterns(cohort)
    if done.pattern_null and not isinstance(done.pattern_null, Failure):
        means = np.vstack([parts.means(cohort[some].edges) for some in cohort.chunks()])
        nulls = null_correlations(done.plan.sample, done.pattern_null, means)
    for name, edges, own in zip(weights.by_name, values, parts.means(values), strict=True):
        yield _Pattern(in_view(name, view.name, len(done.model.views)), parts, edges, own, nulls.get(name))


def _tested(patterns: Sequence[_Pattern]) -> list[Floats]:
    """Each pattern's p and q, as 2 x parts. All the regions are one family of tests, and all the pairs another."""
    found = [np.full((2, len(one.parts)), np.nan) for one in patterns]
    if nulls := [one.statistics for one in patterns if one.statistics is not None]:
        for pairs in False, True:
            members = [one.parts.is_pair == pairs for one in patterns]
            statistics = [null[:, :, kept] for null, kept in zip(nulls, members, strict=True)]
            signs = [np.sign(one.means[kept]) for one, kept in zip(patterns, members, strict=True)]
            for own, kept, result in zip(found, members, significance(statistics, signs), strict=True):
                own[:, kept] = result
    return found
