"""Models that never see a connectome. A model that cannot beat them has learned nothing from the brain."""

import numpy as np
from pydantic import Field

from harness import (
    Connectomes,
    Description,
    Factories,
    Floats,
    Model,
    OneOrMore,
    Predictor,
    State,
    Target,
    Training,
    Traits,
    Usage,
    Workload,
    hookimpl,
)

from ..wording import listed, on_classes
from .classes import Criterion
from .columns import ColumnPredictor, as_columns, fit_columns, least_squares


class Mean(Model):
    """Predicts the training subjects' mean, or their most common class."""

    @property
    def traits(self) -> Traits:
        return Traits(independent=True, deterministic=True, saves=True, constant=True)

    def describe(self, usage: Usage) -> Description:
        guesses = {"continuous": "mean", "class": "most common class"}
        guess = " or ".join(dict.fromkeys(guesses[target.kind] for target in usage.targets))
        return Description(f"a constant prediction of the training subjects’ {guess}")

    def memory(self, workload: Workload) -> int:
        return 32 * workload.subjects * workload.targets

    def fit(self, training: Training) -> Predictor:
        means = np.nanmean(as_columns(training.targets, training.values[training.final]), axis=0)
        state = {"means": means, "thresholds": np.full(len(training.targets), 0.5)}
        return ColumnPredictor(_constant, state, training.targets)

    def restore(self, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
        return ColumnPredictor(_constant, state, targets)


class Covariates(Model):
    """Linear regression on phenotypes alone, such as age and head motion."""

    columns: OneOrMore[str] = Field(
        min_length=1,
        description="The phenotypes to predict from. Text becomes indicators, and a blank becomes the training mean.",
    )
    threshold: Criterion = Field(
        "balanced-accuracy", description="What the threshold between two classes is tuned for."
    )

    @property
    def traits(self) -> Traits:
        return Traits(independent=True, deterministic=True, saves=True, columns=self.columns)

    def describe(self, usage: Usage) -> Description:
        details = ["It used no imaging features.", *on_classes(usage, self.threshold)]
        return Description(f"linear regression on {listed(self.columns)}", details)

    def memory(self, workload: Workload) -> int:
        return 32 * workload.subjects * (workload.targets + len(self.columns))

    def fit(self, training: Training) -> Predictor:
        def regress(columns: Floats) -> tuple[State, Floats]:
            covariates = training.connectomes.covariates
            state = {"coefficients": np.array([least_squares(covariates, column) for column in columns.T])}
            return state, _linear(state, training.connectomes)

        return ColumnPredictor(_linear, fit_columns(training, self.threshold, regress), training.targets)

    def restore(self, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
        return ColumnPredictor(_linear, state, targets)


def _constant(state: State, connectomes: Connectomes) -> Floats:
    return np.tile(state["means"], (len(connectomes), 1))


def _linear(state: State, connectomes: Connectomes) -> Floats:
    coefficients: Floats = state["coefficients"]
    # Not BLAS, whose rounding depends on a row's position: subjects with the same covariates must tie exactly.
    outputs = np.tile(coefficients[:, 0], (len(connectomes), 1))
    for covariate, slopes in zip(connectomes.covariates.T, coefficients.T[1:], strict=True):
        outputs += np.outer(covariate, slopes)
    return outputs


@hookimpl
def harness_models() -> Factories:
    return {"mean": Mean, "covariates": Covariates}
