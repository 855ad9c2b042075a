"""Scores on one test set, with replicates from resampling its groups. A subject in no group is a group of one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ..interface.arrays import Floats, Indices
from ..interface.metrics import Estimate, Metric, Scheme
from .estimates import MetricResults, Result, has_mean, mean_over_seeds, mean_over_targets
from .folds import TestFold, reported, score_fold
from .irregular import is_irregular, widened
from .predictions import Tested, count_subjects, number_groups

RESAMPLES = 1000
FEWEST_FOR_BOOTSTRAP = 30
FEWEST_FOR_JACKKNIFE = 5
WEIGHTS_AT_ONCE = 1 << 17
"""A megabyte, so that the metrics' passes over it stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Resampling:
    scheme: Scheme
    counts: NDArray[np.uint8]
    """Replicates x groups: how often each group is drawn."""

    def weights(self, groups: Indices) -> Iterator[Floats]:
        """Replicates x subjects, a few replicates at a time."""
        step = max(16, WEIGHTS_AT_ONCE // len(groups))
        for start in range(0, len(self.counts), step):
            yield self.counts[start : start + step].take(groups, 1).astype(float)


def scheme_for(groups: int, irregular: bool) -> Scheme:
    """With few groups, a long tail or a rare class, the bootstrap is too narrow. With very few, nothing is valid."""
    if groups < FEWEST_FOR_JACKKNIFE:
        return "none"
    return "jackknife" if irregular or groups < FEWEST_FOR_BOOTSTRAP else "bootstrap"


@lru_cache(maxsize=4)
def resample(scheme: Scheme, groups: int, seed: int) -> Resampling:
    """It depends on nothing else, so all models share it, and adding one changes no other's interval."""
    random = np.random.default_rng([*b"bootstrap", seed])
    if scheme == "bootstrap":
        draws = (np.bincount(random.integers(groups, size=groups), minlength=groups) for _ in range(RESAMPLES))
        return Resampling(scheme, np.stack([draw.astype(np.uint8) for draw in draws]))
    # Many groups are left out in random blocks, so that the work grows no faster than the bootstrap's.
    blocks = min(groups, RESAMPLES) if scheme == "jackknife" else 0
    return Resampling(scheme, (random.permutation(groups) % RESAMPLES != np.arange(blocks)[:, None]).view(np.uint8))


def score_holdout(targets: Sequence[Tested], metrics: Mapping[str, Metric], seed: int) -> dict[str, MetricResults]:
    """By metric, for targets of one kind. A model that was trained several times gets the mean over its trainings."""
    repeats = range(min(tested.repeats for tested in targets))
    trainings = [_score_training([tested.repeat(number) for tested in targets], metrics, seed) for number in repeats]
    found = {}
    for name, first in trainings[0].items():
        each = [training[name] for training in trainings]
        results = {target: mean_over_seeds([one.targets[target] for one in each]) for target in first.targets}
        means = [one.mean for one in each if one.mean]
        found[name] = MetricResults(results, mean_over_seeds(means) if means else None, first.meaningful)
    return found


def _score_training(targets: Sequence[Tested], metrics: Mapping[str, Metric], seed: int) -> dict[str, MetricResults]:
    numbers = number_groups(targets)
    groups, subjects = max(int(each.max()) for each in numbers) + 1, count_subjects(targets)
    irregular = [is_irregular(tested.scored) for tested in targets]
    # The mean needs the same resamples for every target. A target that those do not suit needs its own as well.
    shared = resample(scheme_for(groups, any(irregular)), groups, seed)
    aligned, alone = [], []
    for tested, each, is_odd in zip(targets, numbers, irregular, strict=True):
        present, renumbered = np.unique(each, return_inverse=True)
        aligned.append(_score_target(tested, metrics, shared, each))
        scheme = scheme_for(len(present), is_odd)
        if scheme == shared.scheme and (scheme == "bootstrap" or len(present) == groups):
            alone.append(aligned[-1])
        else:
            alone.append(_score_target(tested, metrics, resample(scheme, len(present), seed), renumbered))
    found = {}
    for name, metric in metrics.items():
        given = [each[name] for each in aligned if name in each]
        results = {tested.target: each[name] for tested, each in zip(targets, alone, strict=True) if name in each}
        mean = None
        if has_mean(metric, len(given)):
            mean = mean_over_targets(given, _design(groups, subjects), groups, subjects)
        found[name] = MetricResults(results, mean, {each.target: (int(each.target in results), 1) for each in targets})
    return found


def _score_target(
    tested: Tested, metrics: Mapping[str, Metric], resampling: Resampling, groups: Indices
) -> dict[str, Result]:
    """By metric, where it is given."""
    fold = TestFold(replace(tested.scored, weights=np.ones(tested.subjects)), float(tested.training_mean[0]))
    whole = {name: found for name, metric in metrics.items() if (found := score_fold(metric, fold)).meaningful}
    parts: dict[str, list[Floats]] = {name: [np.empty((2, 0))] for name in whole}
    for weights in resampling.weights(groups):
        resampled = replace(fold, scored=replace(fold.scored, weights=weights))
        for name in whole:
            found = score_fold(metrics[name], resampled)
            parts[name].append(np.stack([found.score, found.reference]))
    units = int(np.count_nonzero(np.bincount(groups)))
    results = {}
    for name, found in whole.items():
        metric, (score, reference) = metrics[name], np.concatenate(parts[name], axis=1)
        if resampling.scheme == "jackknife" and np.isnan(score).any():
            # The score rests on a single group, such as the only one with patients. The others cannot show its error.
            score = np.full_like(score, np.nan)
        value = float(reported(metric, found.score, found.reference))
        own = Estimate(value, reported(metric, score, reference), resampling.scheme, units)
        paired = replace(own, replicates=reported(metric, score, found.reference))
        result = Result(own, paired, _design(units, tested.subjects), tested.subjects, fold.scored)
        results[name] = widened(result, metric, fold.scored, groups)
    return results


def _design(groups: int, subjects: int) -> str:
    return "grouped-holdout" if groups < subjects else "holdout"
