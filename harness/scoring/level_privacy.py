"""Decides who counts in a level, so that no published score, and no difference of them, is one subject's."""

import numpy as np

from ..interface.arrays import Floats, Indices
from ..interface.limits import FEWEST_IN_SUBGROUP
from .scores import FEWEST_TO_PUBLISH


def publishable_levels(codes: Indices, seed: int) -> tuple[Indices, int]:
    """Columns x subjects, with -1 for no level -> the levels that may be scored, and how many subjects were set aside.

    A small level is removed. The overall score less those of the levels is then the score of whoever remains, and two
    columns' levels may differ by a single subject. Where such a difference would rest on one or two subjects, they are
    set aside from all levels, and are joined by members of the largest levels until they are enough.
    """
    codes, set_aside = codes.copy(), 0
    order = np.random.default_rng([*b"levels", seed]).permutation(codes.shape[1])
    while True:
        sizes = np.stack([np.bincount(column + 1)[column + 1] for column in codes])
        codes[sizes < FEWEST_IN_SUBGROUP] = -1
        counted = (codes >= 0).any(0)
        exposed = leverages(codes) > 1 / (FEWEST_TO_PUBLISH - 0.9)
        if not (exposed.any() and counted.any()):
            return codes, set_aside
        if not (chosen := np.flatnonzero(exposed & counted)).size:
            smallest = np.where(codes >= 0, sizes, codes.shape[1]).min(0) * counted
            chosen = order[smallest[order].argmax(keepdims=True)]
        codes[:, chosen], set_aside = -1, set_aside + len(chosen)


def leverages(codes: Indices) -> Floats:
    """For each subject, the largest share of the squared weights that they have in any combination of levels' sums.

    It is the diagonal of the hat matrix of a constant and the levels' indicators: 1 / k where k subjects can be
    singled out.
    """
    kinds, kind, counts = np.unique(codes, axis=1, return_inverse=True, return_counts=True)
    indicators = [column[:, None] == np.unique(column[column >= 0]) for column in kinds]
    design = np.hstack([np.ones((len(counts), 1)), *indicators])
    inverse = np.linalg.pinv((design.T * counts) @ design, rtol=1e-10, hermitian=True)
    return np.asarray(np.vecdot(design @ inverse, design)[kind.ravel()])
