"""Nested cross-validation with no refit, from one eigendecomposition of the kernel.

With P = (K + λI)^-1 and duals a = P y, leaving out the subjects B gives them the errors P[B, B]^-1 a[B] (An, Liu and
Venkatesh, 2007). It turns P into its Schur complement P - P[:, B] P[B, B]^-1 P[B, :], which is the inverse that the
other subjects alone would give. So all who are outside the fold's training set are left out first, then those who
lack the target, then each inner validation set. Arrays have λ as their first axis, and subjects are the kernel's rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from harness import Floats, Indices, Training

from .inverses import Inverses, Spectrum, WholeInverses
from .mixtures import Mixture
from .problems import Path, Problem, Solution
from .sharing import storable
from .threads import even_slices, side_by_side

_ERROR_VALUES = 24_000_000
_USUAL_NODES = 24
_TASK_VALUES = 1_200_000
_BANDED_VALUES = 8_000_000
_FEWEST_BANDED = 8
# A large cohort's fold holds three arrays of up to this many kernels' size, in the room that its decomposition took.
_BANDED_KERNELS = 1.5
# Leaving subjects out cancels entries as large as 1 / (eigenvalue + λ).
_WELL_POSED = 1e-6


class _Remaining(NamedTuple):
    """What the subjects who are not yet left out give."""

    rows: Callable[[Indices], Floats]
    folds: Sequence[Indices]
    blocks: Sequence[Floats]
    """P[B, B] for each B of `folds`."""
    duals: Floats

    def without(self, subjects: Indices) -> "_Remaining":
        if not len(subjects):
            return self
        rows = self.rows(subjects)
        whitening = _inverse(np.asarray(np.linalg.cholesky(rows.take(subjects, axis=2))))
        factor = rows.mT @ whitening.mT
        del rows
        stays = np.ones(factor.shape[1], bool)
        stays[subjects] = False
        folds, blocks = [], []
        for fold, block in zip(self.folds, self.blocks, strict=True):
            if len(kept := np.flatnonzero(stays[fold])) < len(fold):
                fold, block = fold[kept], WholeInverses(block).block(kept)
            if len(fold):
                folds.append(fold)
                blocks.append(_less(block, part := factor.take(fold, axis=1), part.mT))
        duals = _less(self.duals, factor, whitening @ self.duals.take(subjects, axis=1))
        return _Remaining(lambda some: _less(self.rows(some), factor.take(some, 1), factor.mT), folds, blocks, duals)

    def errors(self) -> Iterator[Floats]:
        for fold, block in zip(self.folds, self.blocks, strict=True):
            duals = self.duals.take(fold, axis=1)
            yield _inverse(block) @ duals if duals.shape[2] > len(fold) else np.asarray(np.linalg.solve(block, duals))


@dataclass(frozen=True, eq=False)
class Layout:
    """Where a fit's subjects lie in the kernel that is decomposed. It tells the cost before any work is done."""

    training: Training
    shared: bool
    """Whether that kernel is the whole cohort's, which serves other folds too, or covers these subjects alone."""
    candidates: int = 1
    """How many kernels are tried."""

    @property
    def size(self) -> int:
        return self.training.connectomes.cohort_size if self.shared else len(self.training.connectomes)

    @property
    def rows(self) -> Indices:
        return self.training.connectomes.rows if self.shared else np.arange(self.size)

    @cached_property
    def outside(self) -> Indices:
        return np.delete(np.arange(self.size), self.rows[self.training.final])

    @cached_property
    def fold_size(self) -> int:
        return max((len(split.validation) for split in self.training.splits), default=0)

    @cached_property
    def nested(self) -> bool:
        """Whether each inner split divides the final training set."""
        final = np.sort(self.training.final)
        sides = (np.concatenate([split.train, split.validation]) for split in self.training.splits)
        return all(np.array_equal(np.sort(subjects), final) for subjects in sides)

    def stores(self, nodes: int) -> bool:
        """Whether P is formed whole, once for all folds."""
        return self.shared and self.candidates == 1 and storable(nodes * self.size**2)

    def work(self, lambdas: int, missing: Sequence[int]) -> float:
        """Time for patterns with these numbers of missing subjects, in operations of a matrix product."""
        size, outside, fold = self.size, len(self.outside), self.fold_size
        each = sum(size * (2 * left * (left + outside) + fold * (left + 3 * fold)) for left in missing)
        each += size * outside * (2 * outside + fold)
        # The cohort's own work is shared by about as many folds as it takes to test every subject.
        count = min(lambdas, _USUAL_NODES)
        stores = self.stores(count)
        once = size**2 * (outside if self.shared else size) * (8 + count * stores)
        formed = 0 if stores else size**2 * (fold + 2 * (outside + sum(missing)))
        if self.shared and self.candidates > 1 and _has_bands(count, size * max(outside, fold)):
            # Screening takes half the nodes, in float32 and from bands, and the inner folds' blocks are remembered.
            count, formed = count // 2, size**2 * (outside + sum(missing)) // 3
        return float(once + count * (each + formed))


def well_posed(spectrum: Spectrum) -> bool:
    return bool(spectrum.values[0] + spectrum.lambdas[0] >= _WELL_POSED)


@dataclass(frozen=True, eq=False)
class Blocks:
    layout: Layout
    kernel: Mixture
    spectrum: Spectrum
    intercept: bool
    stored: Floats | None = None
    """P at every node."""
    primal = False

    @property
    def lambdas(self) -> Floats:
        return self.spectrum.lambdas

    @property
    def capacity(self) -> int:
        """No fewer columns than each batch spends on leaving subjects out."""
        layout, lambdas = self.layout, len(self.lambdas)
        return max(_ERROR_VALUES // (lambdas * layout.size), 2 * len(layout.outside), 2 * layout.fold_size)

    def paths(self, problems: Sequence[Problem]) -> Iterator[Path]:
        training, rows, nodes = self.layout.training, self.layout.rows, self.spectrum.nodes
        count = len(nodes.lambdas)
        y = np.zeros((self.layout.size, sum(len(problem.owners) for problem in problems)))
        y[rows] = np.hstack([problem.y for problem in problems])
        duals = [np.empty((count, len(rows), len(problem.owners))) for problem in problems]
        errors = [[np.empty((count, len(s.validation), len(p.owners))) for s in p.splits] for p in problems]
        inverses_at, most, threads = self._inverses(y.shape[1])

        def solve(some: slice) -> None:
            inverses = inverses_at(some)
            folds = [rows[split.validation] for split in training.splits if len(split.validation)]
            trained = _Remaining(inverses.rows, folds, [*map(inverses.block, folds)], inverses.times(y))
            trained, stop = trained.without(self.layout.outside), 0
            for problem, own_duals, own_errors in zip(problems, duals, errors, strict=True):
                start, stop = stop, stop + len(problem.owners)
                missing = rows[training.final[~problem.known[training.final]]]
                known = trained._replace(duals=trained.duals[:, :, start:stop]).without(missing)
                known.duals.take(rows, axis=1, out=own_duals[some], mode="clip")
                for out, found in zip(own_errors, known.errors(), strict=True):
                    out[some] = found

        side_by_side(solve, even_slices(count, threads, most), threads)
        for problem, own_duals, own_errors in zip(problems, duals, errors, strict=True):
            everywhere = partial(map, nodes.spread, own_errors)
            yield Path(everywhere, np.ones(len(self.lambdas), bool), partial(self._solution, problem, own_duals))

    def _solution(self, problem: Problem, duals: Floats, best: Indices) -> Solution:
        fitted = np.bincount(problem.final, minlength=len(problem.y))
        coefficients = np.einsum("nsc,nc->sc", duals, self.spectrum.nodes.weights[best].T.copy()) * fitted[:, None]
        # Both the columns and the duals sum to 0, so the offset makes the mean fitted value 0.
        return Solution(coefficients, -self.kernel.mean_over(problem.final) @ coefficients * self.intercept)

    def _inverses(self, columns: int) -> tuple[Callable[[slice], Inverses], int, int]:
        """P at some nodes, how many nodes to take at once, and how many such tasks to run side by side."""
        layout, count, threads = self.layout, len(self.spectrum.nodes.lambdas), self.layout.training.threads
        each = layout.size * max(len(layout.outside), layout.fold_size, columns)
        if (stored := self.stored) is not None:
            return lambda some: WholeInverses(stored[some]), _TASK_VALUES // each, threads
        blocks = layout.candidates * count * layout.size * layout.fold_size
        room = int(_BANDED_KERNELS * layout.size**2) if layout.candidates == 1 else 0
        banded = partial(self.spectrum.banded, remembers=layout.shared and (storable(blocks) or blocks <= room))
        if _has_bands(count, each):
            return banded, count, threads
        if min(count, room // each) >= _FEWEST_BANDED:
            # These products are large enough for BLAS to spread.
            return banded, room // each, 1
        return self.spectrum.factored, _TASK_VALUES // each, threads


def _has_bands(nodes: int, values: int) -> bool:
    """Bands pay where many nodes, each with so many `values`, can be taken at once."""
    return nodes >= _FEWEST_BANDED and nodes * values <= _BANDED_VALUES


def _inverse(matrices: Floats) -> Floats:
    """Solved row by row, which makes a product with it as accurate as a solve (Du Croz and Higham, 1992)."""
    return np.asarray(np.linalg.inv(matrices.mT)).mT


def _less(whole: Floats, left: Floats, right: Floats) -> Floats:
    """`whole - left @ right`, with one new array."""
    product = left @ right
    return np.subtract(whole, product, out=product)
