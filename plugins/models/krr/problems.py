"""Targets as regression problems, and what a solver returns for one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from harness import Floats, Indices, InnerSplit, InputError, Mask, Training

from ..columns import as_columns, spans
from .mixtures import Mixture


@dataclass(frozen=True, eq=False)
class Problem:
    """Targets that the same subjects have, so that they share every matrix. Subjects are positions in the training."""

    targets: Indices
    """Positions in `Training.targets`."""
    owners: Indices
    """Each column's target, as a position in `targets`."""
    y: Floats
    """Subjects x columns, less `means`, and 0 where missing."""
    means: Floats
    known: Mask
    final: Indices
    splits: tuple[InnerSplit, ...]


class Solution(NamedTuple):
    """A column's prediction is `features @ coefficients + offsets`."""

    coefficients: Floats
    """Features x columns. A feature is the kernel with a training subject, or in the primal form the kernel's own."""
    offsets: Floats


class Path(NamedTuple):
    """A problem solved at every λ."""

    errors: Callable[[], Iterable[Floats]]
    """By inner split: λ x validation subjects x columns, observed less predicted."""
    regular: Mask
    """By λ: whether every fit has a unique solution."""
    solution: Callable[[Indices], Solution]
    """The final fit, given each column's position among the λ."""


class Solver(Protocol):
    @property
    def kernel(self) -> Mixture: ...

    @property
    def lambdas(self) -> Floats:
        """They ascend."""

    @property
    def primal(self) -> bool: ...

    @property
    def capacity(self) -> int:
        """How many columns to give `paths` at once."""

    def paths(self, problems: Sequence[Problem]) -> Iterator[Path]: ...


def batches(training: Training, patterns: list[list[int]], capacity: int) -> Iterator[list[Problem]]:
    """Every target as part of one problem, in batches of about `capacity` columns."""
    widths = [span.stop - span.start for _, span in spans(training.targets)]
    batch: list[list[int]] = []
    columns = 0
    for pattern in patterns:
        batch.append([])
        for target in pattern:
            if columns >= capacity:
                yield [_problem(training, targets) for targets in batch if targets]
                batch, columns = [[]], 0
            batch[-1].append(target)
            columns += widths[target]
    yield [_problem(training, targets) for targets in batch]


def _problem(training: Training, targets: list[int]) -> Problem:
    known = ~np.isnan(training.values[:, targets[0]])
    final = training.final[known[training.final]]
    splits = [InnerSplit(s.train[known[s.train]], s.validation[known[s.validation]]) for s in training.splits]
    splits = [split for split in splits if len(split.train) and len(split.validation)]
    if not splits or not len(final):
        raise InputError(
            f'only {known.sum():,} training subjects have "{training.targets[targets[0]].name}", and no inner split '
            "has them on both sides, so λ cannot be chosen. Remove the target, or name it in `require`."
        )
    own = tuple(training.targets[target] for target in targets)
    owners = np.repeat(np.arange(len(own)), [span.stop - span.start for _, span in spans(own)])
    y = as_columns(own, training.values[:, targets])
    means = y[final].mean(axis=0)
    return Problem(np.array(targets), owners, np.where(known[:, None], y - means, 0), means, known, final, (*splits,))
