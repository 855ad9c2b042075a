"""Scores each level of a column within each repeat, with a jackknife over the level's groups."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..interface.arrays import Floats, Indices, Mask
from ..interface.limits import FEWEST_IN_SUBGROUP
from ..interface.metrics import Estimate, Metric, Scored
from ..results.record import SplitRecord
from .estimates import Result
from .folds import TestFold, is_given, reported, score_fold
from .holdout import FEWEST_FOR_JACKKNIFE
from .irregular import widened
from .level_estimates import LevelEstimates
from .pooling import as_copies, balanced_within_folds, centred_within_folds, on_one_scale
from .predictions import Tested
from .scores import FEWEST_TO_PUBLISH

MAX_BLOCKS = 100
_VALUES_AT_ONCE = 1 << 21


@dataclass(frozen=True, eq=False)
class SeriesStack:
    """Series that have the same rows and number of classes. A series is one model's predictions of one target."""

    series: Indices
    """Their positions among all the series."""
    scored: Scored
    training_mean: Floats
    """This and the one above are series x rows."""
    subject: Indices
    fold: Indices
    repeat: Indices
    """This and the two above are by row. Folds are numbered over all repeats."""

    @classmethod
    def of(cls, tested: Sequence[Tested], series: Sequence[int], subject: Indices, folds: int) -> "SeriesStack":
        like = [tested[position] for position in series]
        observed, predicted, scores = (
            np.stack([getattr(each.scored, name) for each in like]) for name in ("observed", "predicted", "scores")
        )
        scored, fold = Scored(observed, predicted, scores, np.ones((1, len(subject)))), like[0].fold_of_rows
        means = np.stack([each.training_mean for each in like])
        return cls(np.array(series), scored, means, subject, fold, fold // folds)

    @property
    def tests_the_same_subjects(self) -> bool:
        """Whether all repeats do, as the jackknife needs."""
        counts = np.bincount(self.subject)
        return bool((counts[counts > 0] == len(np.unique(self.repeat))).all())


def deal_blocks(groups: Indices, codes: Indices, seed: int) -> Indices:
    """Each subject's block for the jackknife. It holds whole groups, and a level's groups are spread evenly."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((np.random.default_rng([*b"blocks", seed]).permutation(len(first)), codes[first]))
    return np.asarray(order.argsort()[group] % MAX_BLOCKS)


def score_levels(
    stack: SeriesStack,
    codes: Indices,
    blocks: Indices | None,
    split: SplitRecord,
    into: Sequence[tuple[Metric, LevelEstimates]],
) -> None:
    """Fill in the stack's series for each metric. `codes` and `blocks` are by row. Without blocks, values alone."""
    rescaled = on_one_scale(stack.scored, np.flatnonzero(np.diff(stack.fold, prepend=-1)), codes)
    for code in np.unique(codes[codes >= 0]):
        rows = np.flatnonzero(codes == code)
        repeats = np.split(rows, np.flatnonzero(np.diff(stack.repeat[rows])) + 1)
        touched = np.empty(0, np.intp) if blocks is None else np.unique(blocks[rows])
        touched = touched if len(touched) >= FEWEST_FOR_JACKKNIFE else touched[:0]
        parts = [_LevelPart.of(stack, rescaled, each, codes if blocks is None else blocks, touched) for each in repeats]
        left_out = all(len(part.starts) == 1 for part in parts)
        subjects = len(np.unique(stack.subject[rows]))
        for metric, found in into:
            at = stack.series, code
            scores = np.stack([_replicates(part, metric) for part in parts])
            scored = np.isfinite(scores[..., 0])
            with np.errstate(all="ignore"):
                means = np.sum(scores, axis=0, where=scored[..., None]) / scored.sum(0)[:, None]
            found.values[at] = np.where(is_given(scored.sum(0), len(parts)), means[:, 0], np.nan)
            found.subjects[at], found.degrees[at] = subjects, len(touched) - 1
            overlap, in_differences = _overlap(stack, repeats[0], split, metric, left_out=left_out)
            found.in_differences[at] = in_differences / overlap
            if len(touched):
                factor = overlap * parts[0].lost_to_centring(metric) * (1 - 1 / len(touched))
                deviations = np.zeros((len(means), found.deviations.shape[-1]))
                deviations[:, touched] = (means[:, 1:] - means[:, 1:].mean(1, keepdims=True)) * math.sqrt(factor)
                found.deviations[at] = deviations
            if split.design == "holdout" and (count := len(parts)) > 1:
                found.seeds[(*at, slice(count))] = (scores[..., 0] - means[:, 0]).T / math.sqrt(count * (count - 1))
            if metric.kind == "class" and len(touched):
                found.added[at], found.degrees[at] = np.transpose(list(_class_allowances(parts[0], metric)))


@dataclass(frozen=True, eq=False)
class _LevelPart:
    """A level's subjects in one repeat."""

    plain: Scored
    pooled: Scored
    """For a metric that compares subjects with each other."""
    enough: Mask
    """By series, whether `pooled` rests on enough subjects, in each class too, to be published."""
    training_mean: Floats
    starts: Indices
    blocks: Indices
    kept: Floats
    """Replicates x subjects. The first has everyone, and each of the others lacks a block."""

    @classmethod
    def of(cls, stack: SeriesStack, rescaled: Scored, rows: Indices, blocks: Indices, touched: Indices) -> "_LevelPart":
        plain, pooled = (Scored(*(each[..., rows] for each in vars(one).values())) for one in (stack.scored, rescaled))
        starts, classes = np.flatnonzero(np.diff(stack.fold[rows], prepend=-1)), plain.scores.shape[-2]
        pool = balanced_within_folds if classes else centred_within_folds
        pooled = pool(pooled, starts) if len(starts) > 1 else plain
        used = np.broadcast_to(pooled.weights > 0, plain.observed.shape)
        enough = used.sum(-1) >= FEWEST_IN_SUBGROUP
        for members in (np.sum(used & (plain.observed == code), -1) for code in range(classes)):
            enough &= (members == 0) | (members >= FEWEST_TO_PUBLISH)
        kept = 1.0 * (blocks[rows] != np.append(-2, touched)[:, None])
        return cls(plain, pooled, enough, stack.training_mean[:, rows], starts, blocks[rows], kept)

    def lost_to_centring(self, metric: Metric) -> float:
        """The factor by which the jackknife's variance falls short, since each fold's mean took a degree of freedom."""
        if metric.kind == "class" or not metric.needs_spread or len(self.starts) == 1:
            return 1
        used = self.pooled.weights[0] > 0
        fold = self.starts.searchsorted(np.flatnonzero(used), "right")
        units = len(np.unique(fold * MAX_BLOCKS + self.blocks[used]))
        return units / max(units - int(used[self.starts].sum()), units / 2) if units else 1


def _replicates(part: _LevelPart, metric: Metric) -> Floats:
    """Series x replicates."""
    scored = part.pooled if metric.needs_spread else part.plain
    weights = scored.weights if metric.batched else as_copies(scored.weights)
    bare, found = replace(metric, relative=False) if metric.relative else metric, []
    step = max(1, _VALUES_AT_ONCE // part.kept.size)
    for series in (slice(start, start + step) for start in range(0, len(scored.observed), step)):
        kept = (weights if len(weights) == 1 else weights[series])[:, None] * part.kept
        whole = Scored(scored.observed[series, None], scored.predicted[series, None], scored.scores[series, None], kept)
        score = reference = score_fold(bare, TestFold(whole, math.nan)).score
        if metric.relative:
            constant = replace(whole, predicted=part.training_mean[series, None])
            reference = score_fold(bare, TestFold(constant, math.nan)).score
        found.append(reported(metric, score, reference))
    replicates = np.concatenate(found)
    return np.where(np.isfinite(replicates) & (part.enough[:, None] | (not metric.needs_spread)), replicates, np.nan)


def _overlap(
    stack: SeriesStack, rows: Indices, split: SplitRecord, metric: Metric, *, left_out: bool
) -> tuple[float, float]:
    """How far the variance exceeds that over test subjects, because they are also the other folds' training subjects.

    The first factor is for a score: Nadeau and Bengio's (2003) correction, times the number of folds. The second is for
    a difference between levels. A mean over subjects needs half of the correction there, as simulations show.

    A level in one fold has one model, whose training subjects add their own error. Those are the other levels, so in a
    difference the two errors add up.
    """
    if split.folds == 1:
        return 1, 1
    tested, fold = np.sum(stack.repeat == stack.repeat[rows[0]]), np.sum(stack.fold == stack.fold[rows[0]])
    if left_out and fold < tested:
        return (alone := float(tested / (tested - fold))), alone * min(2, alone)
    corrected = 1 + split.folds / (split.folds - 1)
    return corrected, corrected if metric.needs_spread else (1 + corrected) / 2


def _class_allowances(part: _LevelPart, metric: Metric) -> Iterator[tuple[float, float]]:
    """For each series, a variance to add and the most degrees of freedom. A few subjects are often all hits."""
    scored, degrees = part.pooled if metric.needs_spread else part.plain, len(part.kept) - 2
    blank = Estimate(math.nan, np.empty(0), "jackknife", degrees + 1)
    for series, weights in enumerate(np.broadcast_to(scored.weights, scored.observed.shape)):
        if not (used := weights > 0).any():
            yield 0, degrees
            continue
        rows = series, used
        one = Scored(scored.observed[rows], scored.predicted[rows], scored.scores[series][:, used], weights[used])
        own = widened(Result(blank, blank, "", int(used.sum())), metric, one, part.blocks[used]).own
        least = 2 / used.sum() ** 2 if metric.bounds == (0, 1) else 0
        yield max(least, sum(each.value for each in own.added)), min(degrees, own.most_degrees)
