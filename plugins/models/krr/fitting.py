"""One fit: pick the solver, solve every target at every λ, and keep the best."""

import numpy as np

from harness import Choice, Floats, InputError, Training, missing_patterns

from ..classes import Criterion
from ..columns import spans
from .blocks import Blocks
from .predictor import Fitted
from .problems import Solver, batches
from .refits import Refits
from .selection import Selection, best_lambdas, thresholds


def fit(training: Training, lambdas: Floats, intercept: bool, select: Selection, criterion: Criterion) -> Fitted:
    """`lambdas` ascend."""
    patterns = [targets for _, targets in missing_patterns(~np.isnan(training.values))]
    solver = quicker_solver(training, lambdas, intercept, patterns)
    connectomes, slices = training.connectomes, [span for _, span in spans(training.targets)]
    coefficients = np.empty((connectomes.edge_count if solver.primal else len(connectomes), slices[-1].stop))
    offsets, cuts, chosen = np.empty(slices[-1].stop), np.zeros(len(slices)), np.empty(len(slices))
    for batch in batches(training, patterns, solver.capacity):
        for problem, path in zip(batch, solver.paths(batch), strict=True):
            if not path.regular.any():
                raise InputError(
                    f"the kernel is singular, so λ = {lambdas[-1]:g} has no unique solution. Add a larger value.",
                    key="lambdas",
                )
            best = best_lambdas(problem, path, select)
            solution = path.solution(best[problem.owners])
            columns = np.r_[tuple(slices[target] for target in problem.targets)]
            coefficients[:, columns], offsets[columns] = solution.coefficients, solution.offsets + problem.means
            chosen[problem.targets] = lambdas[best]
            two_classes = np.array([len(training.targets[target].classes) == 2 for target in problem.targets])
            if two_classes.any():
                cuts[problem.targets[two_classes]] = thresholds(problem, path, best, two_classes, criterion, intercept)
    # One λ is no search, and nothing lies below 0.
    ends = {lambdas[0], lambdas[-1]} - {0} if len(lambdas) > 1 else set()
    choices = tuple(
        Choice("lambda", value, target.name, value in ends)
        for target, value in zip(training.targets, chosen.tolist(), strict=True)
    )
    return Fitted(training.targets, coefficients, offsets, cuts, None if solver.primal else connectomes, choices)


def quicker_solver(training: Training, lambdas: Floats, intercept: bool, patterns: list[list[int]]) -> Solver:
    """Both give the same answers. The choice rests on sizes and the kernel, never on a target's values."""
    blocks, refits = Blocks(training, lambdas, intercept), Refits(training, lambdas, intercept)
    missing = np.isnan(training.values[:, [pattern[0] for pattern in patterns]][training.final]).sum(axis=0)
    if blocks.applies() and blocks.work(missing.tolist()) < refits.work(missing.tolist()) and blocks.well_posed():
        return blocks
    return refits
