"""A few λ that determine the fits at all the others."""

from typing import NamedTuple

import numpy as np

from harness import Floats

TOLERANCE = 1e-8
ROUGH_TOLERANCE = 1e-4


class Nodes(NamedTuple):
    lambdas: Floats
    weights: Floats
    """All λ x nodes: a quantity at each λ is this mixture of its values at the nodes."""

    def spread(self, values: Floats) -> Floats:
        """From nodes x ... to all λ x ..."""
        return (self.weights @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def interpolation_nodes(lambdas: Floats, smallest: float, largest: float) -> Nodes:
    """Nodes among the ascending `lambdas`, for kernels whose eigenvalues s lie between `smallest` and `largest`.

    A dual or a prediction is a constant plus multiples of 1 / (s + λ). Interpolating that by a rational function with
    nodes n and poles -p, one fewer, has the relative error

        prod((λ - n) / (s + n)) * prod((s - p) / (λ + p)),

    a function of λ times one of s. Nodes and poles are added where those are greatest (Leja-Bagby points), until the
    error is under `TOLERANCE` for every λ and s. At worst every λ is a node.
    """
    spectrum = _eigenvalues(lambdas, smallest, largest)
    nodes, poles = [lambdas[-1]], []
    by_lambda, by_eigenvalue = lambdas - nodes[0], 1 / (spectrum + nodes[0])
    while abs(by_lambda).max() * abs(by_eigenvalue).max() > TOLERANCE:
        nodes.append(lambdas[abs(by_lambda).argmax()])
        poles.append(spectrum[abs(by_eigenvalue).argmax()])
        by_lambda *= (lambdas - nodes[-1]) / (lambdas + poles[-1])
        by_eigenvalue *= (spectrum - poles[-1]) / (spectrum + nodes[-1])
    return _interpolation(lambdas, np.array(nodes), np.array(poles))


def rough_nodes(lambdas: Floats, smallest: float, largest: float, most: int) -> Nodes | None:
    """The same for `ROUGH_TOLERANCE`, or None where that takes over `most` nodes.

    Greedy points are wasteful when they are few. These are Zolotarev's, which are the best possible: the points
    ±α dn(u), under the Möbius map from [-α, -1] and [1, α] to the -s and the λ (Beckermann and Townsend, 2017).
    """
    spectrum, low, high = _eigenvalues(lambdas, smallest, largest), lambdas[0], lambdas[-1]
    ratio = (low + largest) * (high + smallest) / ((low + smallest) * (high + largest))
    if ratio < 2:
        return None
    alpha = 2 * ratio - 1 + 2 * np.sqrt(ratio**2 - ratio)
    period = np.log(4 * alpha)
    for count in range(1, most):
        u = (np.arange(count) + 0.5) / count * period
        # Jacobi's dn, where its modulus is near 1.
        z = np.outer([1, -1], alpha / np.cosh(u) + alpha / np.cosh(2 * period - u))
        cross = (z + 1) / (z - 1) * (alpha - 1) / (alpha + 1) * (high + smallest) / (high - low)
        mapped = (smallest + cross * low) / (cross - 1)
        nodes, poles = np.append(mapped[0], high), -mapped[1]
        by_lambda = np.prod(lambdas[:, None] - nodes, axis=1) / np.prod(lambdas[:, None] + poles, axis=1)
        by_eigenvalue = np.prod(spectrum[:, None] - poles, axis=1) / np.prod(spectrum[:, None] + nodes, axis=1)
        if abs(by_lambda).max() * abs(by_eigenvalue).max() <= ROUGH_TOLERANCE:
            return _interpolation(lambdas, nodes, poles)
    return None


def _eigenvalues(lambdas: Floats, smallest: float, largest: float) -> Floats:
    """A fine grid, on which to find the greatest error."""
    grid: Floats = np.geomspace(smallest + lambdas[0], largest + lambdas[0], 1_000) - lambdas[0]
    return grid


def _interpolation(lambdas: Floats, at: Floats, below: Floats) -> Nodes:
    """Lagrange's weights, for a rational function with nodes `at` and poles `-below`."""
    others = np.array([np.delete(at, position) for position in range(len(at))])
    every, each = lambdas[:, None, None], at[:, None]
    return Nodes(at, np.prod((every - others) / (each - others) * (each + below) / (every + below), axis=2))
