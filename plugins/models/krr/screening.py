"""A rough pass over a search's mixtures and λ, so that only those that may be the best are solved exactly."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness import Floats, Training

from .blocks import Blocks
from .nodes import ROUGH_TOLERANCE
from .problems import Solver, batches
from .selection import error_lengths
from .threads import side_by_side

# Each target leaves a λ or two to be solved again, so with more targets than this per mixture nothing is saved.
_MAX_TARGETS = 4


def shortlisted(training: Training, solvers: Sequence[Solver], patterns: list[list[int]], threads: int) -> list[Solver]:
    """The solvers that may give some target its least squared error, each with only the λ at which it may."""
    if len(training.targets) > _MAX_TARGETS * len(solvers):
        return list(solvers)
    screened = [solver for solver in solvers if isinstance(solver, Blocks) and solver.spectrum.rough]
    found = side_by_side(lambda solver: length_range(training, solver, patterns), screened, threads)
    ranges = dict(zip(map(id, screened), found, strict=True))
    best = np.min([high.min(axis=0) for _, high in found] or [np.inf], axis=0)
    kept: list[Solver] = []
    for solver in solvers:
        if not isinstance(solver, Blocks) or id(solver) not in ranges:
            kept.append(solver)
        elif (contends := (ranges[id(solver)][0] <= best).any(axis=1)).any():
            kept.append(replace(solver, spectrum=solver.spectrum.at(solver.lambdas[contends])))
    return kept


def length_range(training: Training, solver: Blocks, patterns: list[list[int]]) -> tuple[Floats, Floats]:
    """The least and the greatest that the length of the inner errors can be, as λ x targets.

    Each eigenvector's share of the predictions is right to `ROUGH_TOLERANCE`, so they move by about that share of
    their length at most. The errors' length moves by less, since only the part of that along the errors counts.
    """
    assert solver.spectrum.rough
    rough = replace(solver, spectrum=solver.spectrum.rough)
    errors, predictions = np.empty((2, len(solver.lambdas), len(training.targets)))
    for batch in batches(training, patterns, rough.capacity):
        for problem, path in zip(batch, rough.paths(batch), strict=True):
            errors[:, problem.targets], predictions[:, problem.targets] = error_lengths(problem, path, solver.intercept)
    return errors - ROUGH_TOLERANCE * predictions, errors + ROUGH_TOLERANCE * predictions
