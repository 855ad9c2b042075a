"""Weighted sums of the views' kernels (Chen et al., 2022; Ooi et al., 2022), and the weights that a search tries."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from harness import Connectomes, Floats, Indices

from .kernels import Kernel

Weights = tuple[float, ...]
"""One for each view. They are not negative, and sum to 1."""


def searched_weights(views: int, draws: int) -> list[Weights]:
    """Equal weights, each view alone, and uniform draws from the simplex. Every fold and every run gets the same."""
    drawn = np.random.default_rng(0).dirichlet(np.ones(views), draws if views > 1 else 0)
    return list(dict.fromkeys(map(tuple, np.vstack([np.full(views, 1 / views), np.eye(views), drawn]).tolist())))


@dataclass(frozen=True, eq=False)
class View:
    """Some subjects in one view, and its kernel. All mixtures of these subjects share it."""

    kernel: Kernel
    connectomes: Connectomes

    @cached_property
    def matrix(self) -> Floats:
        return self.kernel.between(self.connectomes)


def views_of(connectomes: Connectomes, kernels: Sequence[Kernel]) -> tuple[View, ...]:
    return tuple(map(View, kernels, connectomes.views.values()))


class Part(NamedTuple):
    position: int
    view: View
    weight: float


@dataclass(frozen=True, eq=False)
class Mixture:
    """The weighted sum of the `views`' kernels. Subjects are positions in the views."""

    views: tuple[View, ...]
    weights: Weights

    @property
    def parts(self) -> list[Part]:
        """The views that have some weight."""
        return [Part(at, self.views[at], weight) for at, weight in enumerate(self.weights) if weight]

    @property
    def width(self) -> float:
        """The number of `features`."""
        return sum(
            math.inf if view.kernel.name == "gaussian" else view.connectomes.edge_count for _, view, _ in self.parts
        )

    def matrix(self) -> Floats:
        """Subjects x subjects, as a new array."""
        first, *others = self.parts
        total = first.weight * first.view.matrix
        for _, view, weight in others:
            total += weight * view.matrix
        return total

    def block(self, rows: Indices, columns: Indices) -> Floats:
        """The kernel between some subjects, as a new array."""
        first, *others = self.parts
        total: Floats = first.view.matrix[np.ix_(rows, columns)]
        if others:
            total *= first.weight
        for _, view, weight in others:
            total += weight * view.matrix[np.ix_(rows, columns)]
        return total

    def mean_over(self, subjects: Indices) -> Floats:
        """Each subject's mean kernel value with `subjects`."""
        shares = np.bincount(subjects, minlength=len(self.views[0].connectomes)) / len(subjects)
        means: Floats = np.sum([weight * shares @ view.matrix for _, view, weight in self.parts], axis=0)
        return means

    def features(self, subjects: Indices) -> Floats:
        """Subjects x `width`, whose products are the kernel: the views' own features, side by side."""
        parts = [(view.kernel.features(view.connectomes[subjects]), weight) for _, view, weight in self.parts]
        return parts[0][0] if len(parts) == 1 else np.hstack([own * math.sqrt(weight) for own, weight in parts])

    def by_view(self, coefficients: Floats, primal: bool) -> Iterator[tuple[int, Floats]]:
        """Each view's position, and what multiplies its own kernel, or in the `primal` form its own features."""
        stop = 0
        for position, view, weight in self.parts:
            start, stop = stop, stop + view.connectomes.edge_count
            yield position, coefficients[start:stop] * math.sqrt(weight) if primal else coefficients * weight
