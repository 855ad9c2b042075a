"""Scores and their replicates over test folds, for all of a model's targets at once."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..interface.arrays import Floats, Indices
from ..interface.metrics import Estimate, Metric, Scored
from ..results.record import SplitRecord
from .estimates import MetricResults, Result, has_mean, mean_over_targets
from .folds import FoldScores, TestFold, average, is_given, reported, score_fold
from .irregular import widened
from .predictions import Tested, count_subjects, effective_groups
from .shares import lacks_error


def score_cross_validation(
    targets: Sequence[Tested], metrics: Mapping[str, Metric], split: SplitRecord
) -> dict[str, MetricResults]:
    """The results by metric, for targets of one kind, in any design but a holdout."""
    shape = len(targets), split.repeats * split.folds
    grids = {
        name: FoldScores(np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape, bool)) for name in metrics
    }
    for cells, fold in _stack_like_folds(targets):
        for name, grid in grids.items():
            found = score_fold(metrics[name], fold)
            grid.score[cells], grid.reference[cells] = found.score, found.reference
            grid.meaningful[cells] = found.meaningful
    subjects, blanks = count_subjects(targets), [_without_scores(each, split) for each in targets]
    return {name: _results(targets, blanks, metrics[name], grid, subjects) for name, grid in grids.items()}


def _without_scores(tested: Tested, split: SplitRecord) -> Result:
    """What a target's results have in common for all metrics."""
    blank = Estimate(math.nan, np.empty(0), "folds", math.nan, repeats=split.repeats)
    if split.design == "folds":
        return Result(blank, blank, split.design, tested.subjects)
    # The repeats of a plugin's design may test different subjects.
    subjects, groups = count_subjects([tested]), effective_groups(tested)
    blank = replace(blank, scheme="plugin", groups=groups)
    return Result(blank, blank, split.design, subjects)


def _stack_like_folds(targets: Sequence[Tested]) -> Iterator[tuple[tuple[Indices, Indices], TestFold]]:
    """Folds with as many subjects and classes as each other on one leading axis, with each one's target and number."""
    for classes in {len(each.scored.scores) for each in targets}:
        positions = [position for position, each in enumerate(targets) if len(each.scored.scores) == classes]
        like = [targets[position] for position in positions]
        observed = np.concatenate([each.scored.observed for each in like])
        predicted = np.concatenate([each.scored.predicted for each in like])
        scores = np.concatenate([each.scored.scores for each in like], axis=1)
        means = np.concatenate([each.training_mean[each.starts] for each in like])
        sizes = np.concatenate([np.diff(each.starts, append=len(each.rows)) for each in like])
        starts = sizes.cumsum() - sizes
        target = np.repeat(positions, [len(each.folds) for each in like])
        number = np.concatenate([each.folds for each in like])
        for size in np.flatnonzero(np.bincount(sizes)):
            at = np.flatnonzero(sizes == size)
            rows = starts[at, None] + np.arange(size)
            scored = Scored(observed[rows], predicted[rows], scores[:, rows].swapaxes(0, 1), np.ones(size))
            yield (target[at], number[at]), TestFold(scored, means[at])


def _results(
    targets: Sequence[Tested], blanks: Sequence[Result], metric: Metric, grid: FoldScores, subjects: int
) -> MetricResults:
    design, repeats = blanks[0].design, blanks[0].own.repeats
    values, meaningful = average(metric, grid), grid.meaningful.sum(-1)
    own, paired = _relative_replicates(metric, grid, values) if metric.relative else (grid.score, grid.score)
    given = [row for row, each in enumerate(targets) if is_given(meaningful[row], len(each.folds))]
    results = {}
    for row in given:
        value, folds = float(values[row]), float(meaningful[row] / repeats)
        estimates = (replace(blanks[row].own, value=value, replicates=each[row], units=folds) for each in (own, paired))
        result, first = replace(blanks[row], own=next(estimates), paired=next(estimates)), targets[row].repeat(0)
        if lacks_error(metric.of_positive_class, design):
            bare = Estimate(value, np.empty(0), "none", folds)
            results[first.target] = replace(result, own=bare, paired=bare)
        else:
            results[first.target] = widened(result, metric, first.scored, first.fold_of_rows)
    mean = None
    if has_mean(metric, len(given)):
        folds = float(grid.meaningful[given].any(0).sum() / repeats)
        mean = mean_over_targets(list(results.values()), design, folds, subjects)
    return MetricResults(
        results, mean, {each.target: (int(meaningful[row]), len(each.folds)) for row, each in enumerate(targets)}
    )


def _relative_replicates(metric: Metric, grid: FoldScores, values: Floats) -> tuple[Floats, Floats]:
    """Targets x folds, for a model's own interval and for differences. Both average to `values`.

    The first is the ratio's linearisation (the delta method): a fold whose subjects vary widely raises the score and
    the reference together, and so says little against the model.
    """
    with np.errstate(all="ignore"):
        reference = (np.sum(grid.reference, axis=-1, where=grid.meaningful) / grid.meaningful.sum(-1))[:, None]
        adjusted = grid.score - (1 - values[:, None]) * (grid.reference - reference)
    return reported(metric, adjusted, reference), reported(metric, grid.score, reference)
