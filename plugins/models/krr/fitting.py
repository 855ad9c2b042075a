"""One fit: solve every target at every λ with every mixture of the views, and keep the best."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from harness import Choice, Floats, Indices, InputError, Training, missing_patterns

from ..classes import Criterion
from ..columns import spans
from .mixtures import Mixture
from .predictor import KernelPredictor, Term
from .problems import Solver, batches
from .screening import shortlisted
from .selection import Selection, best_lambdas, thresholds
from .sharing import can_share, kernels_at_once
from .solvers import quicker_solvers
from .threads import side_by_side


class FitOptions(NamedTuple):
    lambdas: Floats
    """They ascend."""
    intercept: bool
    select: Selection
    criterion: Criterion


class _KernelFit(NamedTuple):
    """Every target's fit with one mixture, at its best λ."""

    kernel: Mixture
    primal: bool
    coefficients: Floats
    """Features x columns, as in `Solution`."""
    offsets: Floats
    """By column. The fields below are by target."""
    thresholds: Floats
    lambdas: Floats
    losses: Floats
    """Infinite where no λ has a unique solution."""


def fit(training: Training, mixtures: Sequence[Mixture], options: FitOptions) -> KernelPredictor:
    """Each target takes the mixture with the least inner loss. A tie goes to the earlier one."""
    fits = _fit_kernels(training, mixtures, options)
    losses = np.array([each.losses for each in fits])
    if np.isinf(losses).all(axis=0).any():
        raise InputError(
            f"the kernel is singular, so λ = {options.lambdas[-1]:g} has no unique solution. Add a larger value.",
            key="lambdas",
        )
    winners = losses.argmin(axis=0)
    by_column = np.repeat(winners, [span.stop - span.start for _, span in spans(training.targets)])
    return KernelPredictor(
        training.targets,
        [view.kernel for view in mixtures[0].views],
        _terms(fits, by_column),
        _picked([each.offsets for each in fits], by_column),
        _picked([each.thresholds for each in fits], winners),
        (
            *_lambda_choices(training, _picked([each.lambdas for each in fits], winners), options.lambdas),
            *_weight_choices(training, [fits[winner].kernel for winner in winners]),
        ),
    )


def _fit_kernels(training: Training, mixtures: Sequence[Mixture], options: FitOptions) -> list[_KernelFit]:
    """In the order of `mixtures`, less those that can be no target's best."""
    patterns = [targets for _, targets in missing_patterns(~np.isnan(training.values))]
    missing = np.isnan(training.values[:, [pattern[0] for pattern in patterns]][training.final]).sum(axis=0)
    at_once = min(len(mixtures), kernels_at_once(len(training.final), training.threads))
    makers = quicker_solvers(
        training, mixtures, options.lambdas, options.intercept, missing.tolist(), training.threads // at_once
    )
    fit_kernel = partial(_fit_kernel, training, patterns, options)
    if len(mixtures) > 1 and options.select == "mse" and can_share(training.connectomes, mixtures):
        solvers = shortlisted(training, [make() for make in makers], patterns, at_once)
        return side_by_side(fit_kernel, solvers, at_once)
    return side_by_side(lambda make: fit_kernel(make()), makers, at_once)


def _fit_kernel(training: Training, patterns: list[list[int]], options: FitOptions, solver: Solver) -> _KernelFit:
    slices = [span for _, span in spans(training.targets)]
    coefficients = np.zeros((int(solver.kernel.width) if solver.primal else len(training.connectomes), slices[-1].stop))
    offsets, cuts, chosen = np.zeros(slices[-1].stop), np.zeros(len(slices)), np.zeros(len(slices))
    losses = np.full(len(slices), np.inf)
    for batch in batches(training, patterns, solver.capacity):
        for problem, path in zip(batch, solver.paths(batch), strict=True):
            if not path.regular.any():
                continue
            best, losses[problem.targets] = best_lambdas(problem, path, options.select)
            solution = path.solution(best[problem.owners])
            columns = np.r_[tuple(slices[target] for target in problem.targets)]
            coefficients[:, columns], offsets[columns] = solution.coefficients, solution.offsets + problem.means
            chosen[problem.targets] = solver.lambdas[best]
            two_classes = np.array([len(training.targets[target].classes) == 2 for target in problem.targets])
            if two_classes.any():
                found = thresholds(problem, path, best, two_classes, options.criterion, options.intercept)
                cuts[problem.targets[two_classes]] = found
    return _KernelFit(solver.kernel, solver.primal, coefficients, offsets, cuts, chosen, losses)


def _picked(by_mixture: Sequence[Floats], winners: Indices) -> Floats:
    return np.array(by_mixture)[winners, np.arange(len(winners))]


def _terms(fits: Sequence[_KernelFit], winners: Indices) -> list[Term]:
    """At most one term for each view and form, whichever mixture each column has taken."""
    terms: dict[tuple[int, bool], Term] = {}
    for winner in np.unique(winners):
        mixture, primal, columns = fits[winner].kernel, fits[winner].primal, winners == winner
        for view, own in mixture.by_view(fits[winner].coefficients, primal):
            if (view, primal) not in terms:
                terms[view, primal] = Term(
                    view, np.zeros_like(own), None if primal else mixture.views[view].connectomes
                )
            np.copyto(terms[view, primal].coefficients, own, where=columns)
    return list(terms.values())


def _lambda_choices(training: Training, chosen: Floats, lambdas: Floats) -> Iterator[Choice]:
    # One λ is no search, and nothing lies below 0.
    ends = {lambdas[0], lambdas[-1]} - {0} if len(lambdas) > 1 else set()
    for target, value in zip(training.targets, chosen.tolist(), strict=True):
        yield Choice("lambda", value, target.name, value in ends)


def _weight_choices(training: Training, chosen: Sequence[Mixture]) -> Iterator[Choice]:
    if len(names := list(training.connectomes.views)) > 1:
        for target, mixture in zip(training.targets, chosen, strict=True):
            for name, weight in zip(names, mixture.weights, strict=True):
                yield Choice(f"weights.{name}", weight, target.name)
