"""Choosing each target's λ and threshold from its inner predictions."""

from typing import Literal

import numpy as np

from harness import Floats, Indices, Mask

from ..classes import Criterion
from ..columns import cut_from_centred
from .problems import Path, Problem

Selection = Literal["mse", "correlation"]

# Values that vary by less than this share of the target's size are constant, but for rounding.
_CONSTANT = 1e-11


def best_lambdas(problem: Problem, path: Path, select: Selection) -> tuple[Indices, Floats]:
    """Each target's position among the λ, which ascend, and its inner loss there. A tie goes to the larger λ."""
    losses = np.zeros((len(path.regular), len(problem.owners)))
    for split, errors in zip(problem.splits, path.errors(), strict=True):
        if select == "mse":
            losses += _products(errors, errors)
        else:
            losses -= _correlations(problem.y[split.validation], errors)
    losses[~path.regular] = np.inf
    by_target = _by_target(problem, losses)
    return len(losses) - 1 - by_target[::-1].argmin(axis=0), by_target.min(axis=0)


def error_lengths(problem: Problem, path: Path, intercept: bool) -> tuple[Floats, Floats]:
    """The lengths of the pooled inner errors, and of the predictions less their intercepts, as λ x targets."""
    squares = np.zeros((2, len(path.regular), len(problem.owners)))
    for split, errors in zip(problem.splits, path.errors(), strict=True):
        predicted = problem.y[split.validation] - intercept * problem.y[split.train].mean(axis=0) - errors
        squares += _products(errors, errors), _products(predicted, predicted)
    return np.sqrt(_by_target(problem, squares[0])), np.sqrt(_by_target(problem, squares[1]))


def thresholds(
    problem: Problem, path: Path, best: Indices, two_classes: Mask, criterion: Criterion, intercept: bool
) -> Floats:
    """The cuts of the targets that have `two_classes`, on their pooled inner predictions at their `best` λ."""
    columns = np.flatnonzero(two_classes[problem.owners])
    y, rates = problem.y[:, columns], problem.means[columns]
    scores = [
        y[split.validation] - errors[best[two_classes], :, columns].T - intercept * y[split.train].mean(axis=0)
        for split, errors in zip(problem.splits, path.errors(), strict=True)
    ]
    labels = np.rint(y[np.concatenate([split.validation for split in problem.splits])] + rates)
    return cut_from_centred(np.vstack(scores), labels, rates, criterion)


def _by_target(problem: Problem, by_column: Floats) -> Floats:
    """From λ x columns, the sums over each target's columns."""
    return np.add.reduceat(by_column, np.searchsorted(problem.owners, np.arange(len(problem.targets))), axis=1)


def _correlations(observed: Floats, errors: Floats) -> Floats:
    """Pearson's r (λ x columns) of `observed` (subjects x columns) with `observed - errors`. A constant gives 0."""
    floor = _CONSTANT**2 * _products(observed, observed)
    predicted = observed - errors
    predicted -= predicted.mean(axis=1, keepdims=True)
    observed = observed - observed.mean(axis=0)
    one, two = _products(observed, observed), _products(predicted, predicted)
    return _products(observed, predicted) / np.sqrt(np.where((one > floor) & (two > floor), one * two, np.inf))


def _products(left: Floats, right: Floats) -> Floats:
    """Sums of products over subjects, the last axis but one."""
    sums: Floats = np.einsum("...sc,...sc->...c", left, right)
    return sums
