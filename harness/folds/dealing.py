"""Deals whole groups into folds, or picks them to resemble a cohort."""

from collections import defaultdict, deque
from collections.abc import Sequence

import numpy as np

from ..interface.arrays import Floats, Indices, Mask

_CANDIDATES = 16
_QUANTILES = 16
_MAX_FEATURES = 2000


def deal(groups: Indices, strata: Sequence[Indices], folds: int, rng: np.random.Generator) -> Indices:
    """Each subject's fold. Folds are as even as groups allow, in size and in each of the `strata` (codes from -1)."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    if len(sizes) == len(groups):
        dealt = np.empty(len(groups), np.intp)
        dealt[np.lexsort([rng.random(len(groups)), *reversed(strata)])] = np.arange(len(groups)) % folds
        return dealt
    counts = [sizes[:, None]]
    for codes in strata:
        counts.append(np.zeros((len(sizes), codes.max() + 2), np.intp))
        np.add.at(counts[-1], (groups, codes), 1)
    members = np.hstack(counts)
    weights = members / np.maximum(members.sum(axis=0), 1) ** 2
    held, fold_of = np.zeros((folds, members.shape[1])), np.empty(len(sizes), np.intp)
    # Large groups first, so that small ones even the folds out. The jitter makes repeats differ.
    for group in np.argsort(-sizes * np.exp(rng.uniform(-0.5, 0.5, len(sizes))), kind="stable"):
        fold_of[group] = fold = (held * weights[group]).sum(axis=1).argmin()
        held[fold] += members[group]
    return fold_of[groups]


def distribution_features(continuous: Sequence[Floats], classes: Sequence[Indices], subjects: int) -> Mask:
    """Subjects x indicators, whose means are the class shares, the distribution functions and the shares missing."""
    features = [np.zeros((subjects, 0), bool)]
    for codes in classes:
        features.append(codes[:, None] == np.arange(-1, min(codes.max() + 1, _QUANTILES)))
    levels = int(np.clip(_MAX_FEATURES // max(len(continuous), 1), 2, _QUANTILES))
    for values in continuous[:_MAX_FEATURES]:
        known = values[~np.isnan(values)]
        cuts = np.unique(np.quantile(known, np.arange(1, levels) / levels, method="lower")) if len(known) else known
        features += [values[:, None] <= cuts, np.isnan(values)[:, None]]
    return np.hstack(features)


def matched_order(groups: Indices, features: Mask, count: int, rng: np.random.Generator) -> Indices:
    """Positions of `count` subjects, or as near below as whole groups allow, in runs by group.

    Every prefix resembles all the subjects: each next group is the one among a few drawn at random that best repairs
    the `features`' means so far. They are drawn among groups of like size, so that no size is favoured.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    sizes, by_group = np.bincount(groups), np.argsort(groups, kind="stable")
    starts = np.cumsum(sizes) - sizes
    sums = (
        features[by_group] if len(sizes) == len(groups) else np.add.reduceat(features[by_group], starts, dtype=np.int32)
    )
    # Scaled by the number of subjects, so that all is in whole numbers and the same on every machine.
    total, excess = features.sum(axis=0), np.zeros(features.shape[1], np.int64)
    shuffled = rng.permutation(len(sizes))
    bands = np.ceil(np.log2(sizes)).astype(int)
    queues: dict[int, deque[int]] = defaultdict(deque)
    for group in shuffled.tolist():
        queues[bands[group]].append(group)
    chosen: list[int] = []
    for band in bands[shuffled]:
        queue, drawn = queues[band], list[int]()
        wanted = min(_CANDIDATES, max(1, len(queue) // 3))
        while queue and len(drawn) < wanted:
            if sizes[group := queue.popleft()] <= count:
                drawn.append(group)
        if drawn:
            surplus = sums[drawn].astype(np.int64) * len(groups) - sizes[drawn, None] * total
            best = int((surplus @ excess).argmin())
            excess += surplus[best]
            chosen.append(drawn.pop(best))
            count -= sizes[chosen[-1]]
            queue.extend(drawn)
        if not count:
            break
    return np.concatenate([by_group[:0], *(by_group[starts[group] : starts[group] + sizes[group]] for group in chosen)])
