"""Turns scikit-learn's `X` and `groups` into what a model receives."""

from typing import Any

import numpy as np
import pandas as pd

from ..folds.dealing import deal
from ..folds.inner import INNER_FOLDS
from ..interface.arrays import Indices
from ..interface.faults import InputError
from ..interface.models import InnerSplit


def flatten_matrices(X: Any) -> Any:
    """Subjects x edges where `X` is subjects x regions x regions, whose diagonal is ignored. Any other `X` is kept."""
    if not hasattr(X, "shape"):
        X = np.asarray(X)
    if len(X.shape) != 3:
        return X
    matrices = np.asarray(X)
    if matrices.shape[1] != matrices.shape[2]:
        raise InputError(f"expected subjects x regions x regions, and got the shape {matrices.shape}.", key="X")
    rows, columns = np.tril_indices(matrices.shape[1], -1)
    edges = matrices[:, rows, columns]
    for subject, (matrix, lower) in enumerate(zip(matrices, edges, strict=True)):
        if not np.allclose(lower, matrix[columns, rows], 1e-3, 1e-4 * np.abs(lower).max(initial=0), equal_nan=True):
            raise InputError(f"matrix {subject} is not symmetric. Make it so, or give subjects x features.", key="X")
    return edges


def group_codes(groups: Any, subjects: int) -> Indices:
    """A number for each subject's group. Without `groups`, each subject is a group."""
    if groups is None:
        return np.arange(subjects)
    labels = np.asarray(groups, object)
    if labels.shape != (subjects,):
        raise InputError(f"expected {subjects:,} labels, and got the shape {labels.shape}.", key="groups")
    codes: Indices = pd.factorize(labels)[0]
    if (codes < 0).any():
        raise InputError(f"subject {codes.argmin()} has no label. Give every subject one.", key="groups")
    return codes


def inner_splits(groups: Indices, strata: list[Indices], seed: int) -> tuple[InnerSplit, ...]:
    """Five splits that keep groups whole, or one per group where there are fewer."""
    if (count := len(np.unique(groups))) < 2:
        raise InputError("the subjects who have the target are all of one group. Inner splits need two or more groups.")
    folds = deal(groups, strata, min(INNER_FOLDS, count), np.random.default_rng(seed))
    return tuple(InnerSplit(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in np.unique(folds))
