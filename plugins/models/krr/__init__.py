"""Kernel ridge regression, on one view's kernel or on a weighted sum of several."""

from typing import Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, ValidationInfo, field_validator

import harness
from harness import (
    Choice,
    Connectomes,
    Description,
    InputError,
    Model,
    OneOrMore,
    Predictor,
    State,
    Target,
    Training,
    Traits,
    Usage,
    Workload,
)

from ..classes import Criterion
from .description import describe
from .fitting import FitOptions, fit
from .kernels import FEWEST_TO_CORRELATE, KernelName, estimate_kernel
from .mixtures import Mixture, Weights, searched_weights, views_of
from .predictor import KernelPredictor
from .selection import Selection
from .sharing import SPECTRA_BYTES, STORED_BYTES

LAMBDAS = (
    1e-5, 1e-4, 0.001, 0.004, 0.007, 0.01, 0.04, 0.07, 0.1, 0.4, 0.7, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 10, 15, 20,
    30, 40, 50, 60, 70, 80, 100, 150, 200, 300, 500, 700, 1e3, 1e4, 1e5, 1e6,
)  # fmt: skip


class KRR(Model):
    """Kernel ridge regression, by default on the correlation between subjects' edges."""

    lambdas: OneOrMore[NonNegativeFloat] = Field(
        LAMBDAS,
        min_length=1,
        description="The penalties λ to choose from. A tie goes to the larger. 0 is skipped where the kernel is "
        "singular.",
    )
    select: Selection = Field(
        "mse",
        description="What chooses λ: the squared error pooled over the inner validation subjects, or the correlation"
        " averaged over the inner splits.",
    )
    intercept: bool = Field(
        True,
        description="An unpenalised intercept, which centres the kernel and the target on the subjects fitted. With "
        "`false`, only the target is centred, on the fold's training mean.",
    )
    threshold: Criterion = Field("balanced-accuracy", description="What the cut between two classes is tuned for.")
    kernel: Literal["auto", KernelName] = Field(
        "auto", description='`"auto"` is correlation for connectomes, and linear for a table of features.'
    )
    bandwidth: PositiveFloat = Field(
        1,
        description="The Gaussian kernel's width, as a multiple of the typical distance between two training subjects.",
    )
    weights: Literal["equal", "search"] | tuple[float, ...] = Field(
        "equal", description="The weights of several views. A list has a number for each view."
    )
    draws: int = Field(16, ge=0, le=1_000, description='How many random weight vectors `"search"` tries.')

    @field_validator("weights", mode="before")
    @classmethod
    def _check_weights(cls, weights: object) -> object:
        if isinstance(weights, list | tuple) and all(isinstance(weight, int | float) for weight in weights):
            if not np.isfinite(weights).all() or min(weights, default=0) < 0 or not any(weights):
                raise ValueError("each weight must be 0 or more, and at least one must be above 0")
        elif not isinstance(weights, str) or weights not in ("equal", "search"):
            raise ValueError('write "equal", "search", or a list with a number for each view')
        return weights

    @field_validator("bandwidth")
    @classmethod
    def _check_bandwidth(cls, bandwidth: float, info: ValidationInfo) -> float:
        if bandwidth != 1 and info.data.get("kernel", "gaussian") != "gaussian":
            raise ValueError('only the Gaussian kernel has one. Set kernel = "gaussian", or leave it out')
        return bandwidth

    @property
    def traits(self) -> Traits:
        saves = self.kernel != "gaussian"
        return Traits(independent=True, deterministic=True, shares_work=True, saves=saves, several_views=True)

    def fit(self, training: Training) -> Predictor:
        views = training.connectomes.views
        kernels = [
            estimate_kernel(self._kernel_of(view), view[training.final], self.bandwidth) for view in views.values()
        ]
        parts = views_of(training.connectomes, kernels)
        mixtures = [Mixture(parts, weights) for weights in self._candidates(len(views))]
        lambdas = np.unique(np.array(self.lambdas, float))
        predictor = fit(training, mixtures, FitOptions(lambdas, self.intercept, self.select, self.threshold))
        if self.kernel == "auto":
            linear = [name for name, kernel in zip(views, kernels, strict=True) if kernel.name == "linear"]
            predictor.chosen += tuple(Choice(f"kernel.{name}" if name else "kernel", "linear") for name in linear)
        return predictor

    def describe(self, usage: Usage) -> Description:
        pairs = (regions * (regions - 1) // 2 for regions in usage.regions)
        return describe(self, usage, [self._kernel_for(edges) for edges in pairs])

    def memory(self, workload: Workload) -> int:
        self._check_width(workload.edges)
        subjects, views, candidates = workload.subjects, workload.views, len(self._candidates(workload.views))
        size = subjects if self.kernel == "gaussian" else min(subjects, views * workload.edges)
        # An eigendecomposition holds its input, a copy, two of workspace and its output, beside the kernel itself.
        matrices = 8 * 6 * size**2 + min(STORED_BYTES, 8 * candidates * len(self.lambdas) * size**2)
        if views > 1:
            # Each view has a kernel for the cohort and one for the fit, and each candidate its eigenvectors.
            matrices += 16 * views * size**2 + min(SPECTRA_BYTES, 8 * candidates * size**2)
        features = 12 * min(subjects, max(4096, subjects // 5)) * size
        errors = 16 * min(len(self.lambdas) * subjects * workload.targets, 16_000_000 + subjects * size // 2)
        return matrices + features + errors + 8 * (candidates + views) * subjects * workload.targets + 100_000_000

    def restore(self, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
        return KernelPredictor.restored(state, targets)

    def _kernel_of(self, view: Connectomes) -> KernelName:
        self._check_width(view.edge_count)
        return self._kernel_for(view.edge_count if view.regions else 0)

    def _kernel_for(self, edges: int) -> KernelName:
        """`edges` is 0 for features that are not edges."""
        if self.kernel != "auto":
            return self.kernel
        return "correlation" if edges >= FEWEST_TO_CORRELATE else "linear"

    def _check_width(self, features: int) -> None:
        if self.kernel == "correlation" and features < FEWEST_TO_CORRELATE:
            raise InputError(
                f"the correlation between two subjects needs at least {FEWEST_TO_CORRELATE} features, and a view has "
                f'{features}. Use "linear" or "gaussian".',
                key="kernel",
            )

    def _candidates(self, views: int) -> list[Weights]:
        if self.weights == "search":
            return searched_weights(views, self.draws)
        weights = (1.0,) * views if self.weights == "equal" else self.weights
        if len(weights) != views:
            raise InputError(
                f"expected one weight for each of the model's views, which number {views}, and got {len(weights)}. "
                "List them in the order of `view`.",
                key="weights",
            )
        return [tuple(weight / sum(weights) for weight in weights)]


@harness.hookimpl
def harness_models() -> harness.Factories:
    return {"krr": KRR}
