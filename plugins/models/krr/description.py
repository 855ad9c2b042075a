"""Kernel ridge regression in the words of a methods section."""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from harness import Description, Usage

from ...references import HE
from ...wording import listed, on_classes, plain
from ..classes import Criterion
from .kernels import KernelName

_NAMES = {
    "correlation": "on Pearson correlations between subjects",
    "linear": "with a linear kernel",
    "gaussian": "with a Gaussian kernel",
}
_MAX_LISTED = 6


class KRROptions(Protocol):
    """The options of `KRR` that its description reads."""

    @property
    def lambdas(self) -> Sequence[float]: ...
    @property
    def select(self) -> str: ...
    @property
    def intercept(self) -> bool: ...
    @property
    def threshold(self) -> Criterion: ...
    @property
    def bandwidth(self) -> float: ...
    @property
    def weights(self) -> Literal["equal", "search"] | Sequence[float]: ...
    @property
    def draws(self) -> int: ...


def describe(model: KRROptions, usage: Usage, kernels: Sequence[KernelName]) -> Description:
    """`kernels` has the kernel of each view."""
    name = "kernel ridge regression" + (f" {_NAMES[kernels[0]]}" if len(kernels) == 1 else " on a sum of kernels")
    details = [
        *_kernels(model, kernels),
        *_weights(model, len(kernels)),
        _penalty(model),
        "The intercept was not penalised."
        if model.intercept
        else "The target was centred, and no intercept was fitted.",
        *on_classes(usage, model.threshold),
    ]
    return Description(name, details, [HE])


def _kernels(model: KRROptions, kernels: Sequence[KernelName]) -> Iterator[str]:
    factor = f"{plain(model.bandwidth)} times " * (model.bandwidth != 1)
    formulas = {
        "correlation": "the Pearson correlation between two subjects’ vectors of edges",
        "linear": "the inner product of two subjects’ features, divided by the sum of the features’ variances",
        "gaussian": f"Gaussian, and fell to 1/e at {factor}the root mean square distance between two training subjects",
    }
    if len(set(kernels)) == 1:
        yield f"{'The' if len(kernels) == 1 else 'Each view’s'} kernel was {formulas[kernels[0]]}."
    else:
        yield f"For connectomes, the kernel was {formulas['correlation']}."
        yield f"For other features, it was {formulas['linear']}."


def _weights(model: KRROptions, views: int) -> Iterator[str]:
    if views == 1:
        return
    if model.weights == "search":
        yield (
            "The kernels’ weights were chosen together with the penalty, from equal weights, each view alone, and "
            f"{model.draws:,} random draws from a uniform Dirichlet distribution."
        )
    elif model.weights == "equal":
        yield "The kernels had equal weights."
    else:
        yield f"The kernels had the relative weights {listed(map(plain, model.weights))}."


def _penalty(model: KRROptions) -> str:
    grid = sorted(set(model.lambdas))
    if len(grid) == 1:
        return f"The penalty λ was {plain(grid[0])}."
    values = f"the values {listed(map(plain, grid))}"
    if len(grid) > _MAX_LISTED:
        values = f"a grid of {len(grid):,} values from {plain(grid[0])} to {plain(grid[-1])}"
    score = "lowest squared error" if model.select == "mse" else "highest correlation"
    return f"For each target, the penalty λ was chosen from {values}, by the {score} on the inner validation subjects."
