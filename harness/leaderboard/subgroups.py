"""The rows of `subgroups.csv`, and the sentences that say what they leave out."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from ..interface.arrays import Floats, Indices, Mask
from ..interface.limits import FEWEST_IN_SUBGROUP
from ..interface.metrics import Metric, Scored
from ..results.record import BenchmarkRecord
from ..scoring.estimates import has_mean
from ..scoring.holdout import FEWEST_FOR_JACKKNIFE
from ..scoring.irregular import has_long_tail
from ..scoring.level_estimates import LevelEstimates, level_intervals, levels_differ
from ..scoring.predictions import Tested
from ..scoring.scores import FEWEST_TO_PUBLISH
from ..scoring.shares import lacks_error
from ..scoring.subgroups import ColumnScores, score_subgroups
from .board import BIAS, MEAN, SubgroupScore
from .notes import MAX_NAMED
from .numbers import counted, joined

Series = tuple[str, str]
"""A model and a target."""


def subgroup_rows(
    levels: pa.Table,
    predictions: Mapping[str, Sequence[Tested]],
    metrics: Mapping[str, Metric],
    benchmark: BenchmarkRecord,
    seed: int,
) -> tuple[tuple[SubgroupScore, ...], tuple[str, ...]]:
    """The rows and their notes. `levels` has the benchmark's rows of `Stored.levels`."""
    tested = [each for targets in predictions.values() for each in targets]
    if not (len(levels) and tested):
        return (), ()
    names = [(model, each.target) for model, targets in predictions.items() for each in targets]
    metrics = {**metrics, BIAS: metrics.get(BIAS, Metric(_signed_error, batched=True))}
    long_tail = np.array(
        [not len(one.scored.scores) and has_long_tail(one.repeat(0).scored.observed) for one in tested]
    )
    bare = {name for name, metric in metrics.items() if lacks_error(metric.of_positive_class, benchmark.split.design)}
    rows: list[SubgroupScore] = []
    notes: list[str] = []
    for column in score_subgroups(levels, tested, metrics, benchmark, seed):
        own = [row for name, one in metrics.items() for row in _metric_rows(column, name, one, names, long_tail)]
        tailed = {target for (_, target), is_long in zip(names, long_tail, strict=True) if is_long}
        notes += [*_on_subjects(column), *_on_scores(column, names), *_on_intervals(column, own, metrics, tailed)]
        rows += [
            row.model_copy(update=dict.fromkeys(("low", "high", "p"))) if row.metric in bare else row for row in own
        ]
    models = {model: position for position, model in enumerate(predictions)}
    targets = {MEAN: -1} | {target.name: position for position, target in enumerate(benchmark.targets)}
    order = {name: position for position, name in enumerate(metrics)}
    rows.sort(key=lambda row: (models[row.model], targets[row.target], order[row.metric]))
    return tuple(rows), tuple(dict.fromkeys(notes))


def _signed_error(scored: Scored) -> Floats:
    """The levels have it whichever metrics the benchmark names."""
    return np.asarray(np.vecdot(scored.weights, scored.predicted - scored.observed) / scored.weights.sum(-1))


def _metric_rows(
    column: ColumnScores, name: str, metric: Metric, names: Sequence[Series], long_tail: Mask
) -> Iterator[SubgroupScore]:
    def rows(
        found: LevelEstimates, names: Sequence[Series], subjects: Floats | Indices, long: Mask
    ) -> Iterator[SubgroupScore]:
        ends = np.where(long[:, None] & metric.needs_short_tails, np.nan, level_intervals(found, metric.bounds, long))
        given = np.isfinite(found.values)
        numbers = np.stack([found.values, *ends, levels_differ(found), subjects], -1)[given].tolist()
        for (series, level), (value, low, high, p, count) in zip(np.argwhere(given).tolist(), numbers, strict=True):
            yield SubgroupScore(
                model=names[series][0],
                target=names[series][1],
                metric=name,
                column=column.column,
                level=column.labels[level],
                value=value,
                low=None if math.isnan(low) else low,
                high=None if math.isnan(high) else high,
                subjects=int(count),
                p=None if math.isnan(p) else p,
            )

    found, by_model = column.by_metric[name], defaultdict(list)
    for series in np.flatnonzero(np.isfinite(found.values).any(1)).tolist():
        by_model[names[series][0]].append(series)
    if by_model:
        yield from rows(found, names, found.subjects, long_tail)
    for model, own in by_model.items():
        if has_mean(metric, len(own)):
            codes = np.max([column.codes[series] for series in own], axis=0)
            subjects = np.bincount(codes[codes >= 0], minlength=len(column.labels))[None]
            yield from rows(found.mean(np.array(own)), [(model, MEAN)], subjects, np.array([long_tail[own].any()]))


def _on_subjects(column: ColumnScores) -> Iterator[str]:
    if count := column.small_levels:
        yield (
            f"{counted(count, 'level')} of {column.column} {'has' if count == 1 else 'have'} under "
            f"{FEWEST_IN_SUBGROUP} test subjects with a target. Such a level is neither scored nor named for it."
        )
    if count := column.without_level:
        yield f"{counted(count, 'test subject')} {'has' if count == 1 else 'have'} no value of {column.column}."
    if count := column.set_aside:
        yield (
            f"Up to {counted(count, 'further subject')} per target {'was' if count == 1 else 'were'} left out of all "
            "levels. Otherwise, subtracting one score from another would give away the errors of one or two subjects."
        )


def _on_scores(column: ColumnScores, names: Sequence[Series]) -> Iterator[str]:
    lacking = {
        name: series
        for name, found in column.by_metric.items()
        if (series := np.flatnonzero(((found.subjects > 0) & np.isnan(found.values)).any(1)).tolist())
    }
    if lacking:
        targets = dict.fromkeys(names[series][1] for each in lacking.values() for series in each)
        yield (
            f"For {joined(list(targets), MAX_NAMED)}, some levels of {column.column} have no {joined(list(lacking))}. "
            f"Such a score needs {FEWEST_IN_SUBGROUP} subjects who share a test fold with others of their level, "
            f"values that vary, and {FEWEST_TO_PUBLISH} subjects of each class. Fewer folds can help."
        )


def _on_intervals(
    column: ColumnScores, rows: Sequence[SubgroupScore], metrics: Mapping[str, Metric], tailed: set[str]
) -> Iterator[str]:
    bare = [row for row in rows if row.low is None]
    long = [row for row in bare if row.target in tailed and metrics[row.metric].needs_short_tails]
    if column.uneven_repeats:
        yield "The levels have no interval or p, because the repeats of this design test different subjects."
    elif column.hides_groups:
        yield (
            f"The levels of {column.column} have no interval or p, because it is one of several columns in `groups`, "
            "so the groups within a level are not known. Name it as the `column` of `split`, and not in `groups`."
        )
    elif len(long) < len(bare):
        yield (
            f"Some levels of {column.column} have no interval, and take no part in p. Those need at least "
            f"{FEWEST_FOR_JACKKNIFE} independent subjects or groups, and a score without any one of them."
        )
    if long:
        targets, named = dict.fromkeys(row.target for row in long), dict.fromkeys(row.metric for row in long)
        yield (
            f"For {joined(list(targets), MAX_NAMED)}, the levels have no interval of {joined(list(named))}, because "
            "the target has a long tail."
        )
    if any(row.p is None and row.low is not None for row in rows):
        yield f"There is no p where only one level of {column.column} has an interval."
