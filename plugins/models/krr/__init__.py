"""Kernel ridge regression, with the correlation between two subjects' edges as the kernel."""

import numpy as np
from pydantic import Field, NonNegativeFloat

import harness
from harness import Model, OneOrMore, Predictor, State, Target, Training, Traits, Workload

from ..classes import Criterion
from .blocks import STORED_BYTES
from .fitting import fit
from .predictor import Fitted
from .selection import Selection

LAMBDAS = (
    1e-5, 1e-4, 0.001, 0.004, 0.007, 0.01, 0.04, 0.07, 0.1, 0.4, 0.7, 1, 1.5, 2, 2.5, 3, 3.5, 4, 5, 10, 15, 20,
    30, 40, 50, 60, 70, 80, 100, 150, 200, 300, 500, 700, 1e3, 1e4, 1e5, 1e6,
)  # fmt: skip


class KRR(Model):
    """Kernel ridge regression on the correlation between subjects' edges."""

    lambdas: OneOrMore[NonNegativeFloat] = Field(LAMBDAS, min_length=1, description="The penalties to choose from.")
    select: Selection = Field("mse", description="The inner score that chooses the penalty.")
    intercept: bool = Field(True, description="Whether to fit an unpenalised intercept.")
    threshold: Criterion = Field("balanced-accuracy", description="The inner score that places a two-class cut.")

    @property
    def traits(self) -> Traits:
        return Traits(independent=True, deterministic=True, shares_work=True, saves=True)

    def fit(self, training: Training) -> Predictor:
        return fit(training, np.unique(np.array(self.lambdas, float)), self.intercept, self.select, self.threshold)

    def memory(self, workload: Workload) -> int:
        size = min(workload.subjects, workload.edges)
        # An eigendecomposition holds its input, a copy, two of workspace and its output, beside the kernel itself.
        matrices = 8 * 6 * size**2 + min(STORED_BYTES, 8 * len(self.lambdas) * size**2)
        unit_edges = 12 * min(workload.subjects, max(4096, workload.subjects // 5)) * size
        errors = 16 * min(
            len(self.lambdas) * workload.subjects * workload.targets, 16_000_000 + workload.subjects * size // 2
        )
        return matrices + unit_edges + errors + 16 * workload.subjects * workload.targets + 100_000_000

    def restore(self, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
        return Fitted(targets, state["weights"], state["offsets"], state["thresholds"])


@harness.hookimpl
def harness_models() -> harness.Factories:
    return {"krr": KRR}
