"""One factorisation for each training set, which serves every λ and column. It fits any splits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from harness import Floats, Indices, Mask, Training

from .mixtures import Mixture
from .problems import Path, Problem, Solution
from .shifted import Shifted, factorise

# The kernel's diagonal is about 1, so an eigenvalue under this is 0 but for rounding.
_SINGULAR = 1e-9
_ERROR_VALUES = 16_000_000
_CHUNK_VALUES = 2_000_000


def centre(kernel: Floats) -> Floats:
    """Centre a kernel (subjects x subjects) on its own subjects, in place, and return the column means that it had."""
    means: Floats = kernel.mean(axis=0)
    kernel -= means
    kernel -= (means - means.mean())[:, None]
    return means


class _Moments(NamedTuple):
    """Sums over some subjects, of their features x and their columns y."""

    xx: Floats
    xy: Floats
    x: Floats


class _Factorised(NamedTuple):
    """A prediction is `(features - feature_means) @ x + means`, where x solves `system`."""

    system: Shifted
    feature_means: Floats
    means: Floats


@dataclass(frozen=True, eq=False)
class Refits:
    training: Training
    kernel: Mixture
    lambdas: Floats
    intercept: bool

    @property
    def primal(self) -> bool:
        """With more subjects than features, the same model is ridge regression on the kernel's features."""
        return len(self.training.final) >= self.kernel.width

    @property
    def capacity(self) -> int:
        # Every batch factorises anew, so a large cohort may spend as much on errors as on its own array.
        values = max(_ERROR_VALUES, len(self.training.final) * self._size // 2)
        validated = sum(len(split.validation) for split in self.training.splits)
        return 1 + values // (len(self.lambdas) * max(validated, 1))

    def work(self, missing: Sequence[int]) -> float:
        """Time for patterns with these numbers of missing subjects, in operations of a matrix product."""
        sizes = [len(self.training.final), *(len(split.train) for split in self.training.splits)]
        return 3 * sum(size**3 for size in sizes) * sum((1 - left / sizes[0]) ** 3 for left in missing)

    def paths(self, problems: Sequence[Problem]) -> Iterator[Path]:
        final = self.training.final
        whole = cache(lambda: self._moments(final, np.hstack([problem.y[final] for problem in problems])))

        def own_moments(columns: slice) -> _Moments:
            return whole()._replace(xy=whole().xy[:, columns])

        stop = 0
        for problem in problems:
            start, stop = stop, stop + len(problem.owners)
            yield self._path(problem, partial(own_moments, slice(start, stop)))

    @property
    def _size(self) -> int:
        return int(min(len(self.training.final), self.kernel.width))

    def _path(self, problem: Problem, whole: Callable[[], _Moments]) -> Path:
        def fit(train: Indices) -> _Factorised:
            return self._primal(problem.y, train, whole) if self.primal else self._dual(problem.y, train)

        final = fit(problem.final)
        regular, errors = self._regular(final), []
        for split in problem.splits:
            inner = final if np.array_equal(split.train, problem.final) else fit(split.train)
            regular &= self._regular(inner)
            features = self._features(split.validation, split.train)
            features -= inner.feature_means
            predicted = inner.system.project(features, np.where(regular, self.lambdas, 1))
            errors.append(np.subtract(problem.y[split.validation] - inner.means, predicted, out=predicted))

        def solution(best: Indices) -> Solution:
            coefficients = solved = final.system.solve(self.lambdas[best])
            if not self.primal:
                coefficients = np.zeros_like(problem.y)
                coefficients[problem.final] = solved
            return Solution(coefficients, final.means - final.feature_means @ solved)

        return Path(lambda: errors, regular, solution)

    def _features(self, subjects: Indices, train: Indices) -> Floats:
        return self.kernel.features(subjects) if self.primal else self.kernel.block(subjects, train)

    def _regular(self, fit: _Factorised) -> Mask:
        regular = self.lambdas > _SINGULAR
        if self.primal or regular.all():
            return regular
        return self.lambdas + fit.system.smallest_eigenvalue() > _SINGULAR

    def _dual(self, y: Floats, train: Indices) -> _Factorised:
        kernel = self._features(train, train)
        feature_means, means = np.zeros(len(train)), y[train].mean(axis=0) * self.intercept
        if self.intercept:
            feature_means = centre(kernel)
            # Centring gives the constant vector the eigenvalue 0. No centred column has any of it, so 1 does as well.
            kernel += 1 / len(train)
        return _Factorised(factorise(kernel, y[train] - means, len(self.lambdas)), feature_means, means)

    def _primal(self, y: Floats, train: Indices, whole: Callable[[], _Moments]) -> _Factorised:
        final = self.training.final
        others = np.setdiff1d(final, train, assume_unique=True)
        if len(others) < len(train) == len(final) - len(others):
            xx, xy, x = removed = self._moments(others, y[others])
            for total, part in zip(whole(), removed, strict=True):
                np.subtract(total, part, out=part)
        else:
            xx, xy, x = self._moments(train, y[train])
        feature_means, means = x / len(train) * self.intercept, y[train].mean(axis=0) * self.intercept
        xx -= np.outer(x, feature_means)
        return _Factorised(factorise(xx, xy - np.outer(x, means), len(self.lambdas)), feature_means, means)

    def _moments(self, subjects: Indices, y: Floats) -> _Moments:
        width = self._size
        xx, xy, x = np.zeros((width, width)), np.zeros((width, y.shape[1])), np.zeros(width)
        step = max(min(width, 4096), _CHUNK_VALUES // width)
        for start in range(0, len(subjects), step):
            features = self.kernel.features(subjects[start : start + step])
            xx += features.T @ features
            xy += features.T @ y[start : start + step]
            x += features.sum(axis=0)
        return _Moments(xx, xy, x)
