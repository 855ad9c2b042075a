"""Stacking (Wolpert, 1992; Breiman, 1996): a linear combination of other models' predictions."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field

import harness
from harness import (
    Choice,
    Connectomes,
    Description,
    Floats,
    OneOrMore,
    Predictor,
    State,
    Target,
    Training,
    Traits,
    Usage,
    Workload,
)

from ..references import BREIMAN, WOLPERT
from ..wording import on_classes
from .classes import Criterion, best_threshold
from .columns import ColumnPredictor, as_columns, spans


class Stack(harness.Model):
    """Least squares with an intercept and no negative weight, on its members' predictions for validation subjects."""

    of: OneOrMore[str] = Field(
        min_length=1,
        description="The models to combine: any of the file's, other stacks included. They need not be among the "
        "benchmark's `models`.",
    )
    threshold: Criterion = Field("balanced-accuracy", description="What the cut between two classes is tuned for.")

    @property
    def traits(self) -> Traits:
        return Traits(members=self.of, independent=True, deterministic=True, saves=True)

    def describe(self, usage: Usage) -> Description:
        details = [
            "The weights were fitted by non-negative least squares with an intercept, to predictions for the inner "
            "validation subjects from fits that had not seen them.",
            *on_classes(usage, self.threshold),
        ]
        return Description("a stacked linear combination of other models", details, [WOLPERT, BREIMAN])

    def memory(self, workload: Workload) -> int:
        return 64 * workload.subjects * workload.targets * len(self.of)

    def fit(self, training: Training) -> Predictor:
        rows, targets = np.concatenate([split.validation for split in training.splits]), training.targets
        inputs, columns = _inputs(training.connectomes[rows], targets), as_columns(targets, training.values[rows])
        found = [combine(inputs[:, :, position], column) for position, column in enumerate(columns.T)]
        state = {"coefficients": np.array(found), "thresholds": np.zeros(len(targets))}
        outputs = _combined(state["coefficients"], inputs)
        for position, (target, span) in enumerate(spans(targets)):
            if len(target.classes) == 2:
                known = ~np.isnan(labels := columns[:, span.start])
                scores = outputs[known, span.start]
                state["thresholds"][position] = best_threshold(scores, labels[known], self.threshold)
        predictor = self.restore(state, targets, 0)
        members = list(dict.fromkeys(training.connectomes.covariate_names))
        predictor.chosen = list(_weights(members, targets, state["coefficients"], inputs))
        return predictor

    def restore(self, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
        return ColumnPredictor(
            lambda own, subjects: _combined(own["coefficients"], _inputs(subjects, targets)), state, targets
        )


def combine(predictions: Floats, values: Floats) -> Floats:
    """The intercept, and then a weight for each column of subjects x members, from those who are not NaN in `values`.

    The predictions are standardised for the solver. The weights apply to them as they came.
    """
    from scipy.optimize import nnls

    known = ~np.isnan(values)
    predictions, values = predictions[known], values[known]
    means, spreads = predictions.mean(axis=0), predictions.std(axis=0)
    # A member that is constant but for rounding gets no weight.
    spreads[spreads <= 1e-9 * np.abs(means)] = np.inf
    weights = nnls((predictions - means) / spreads, values - values.mean())[0] / spreads
    return np.concatenate([[values.mean() - means @ weights], weights])


def _inputs(subjects: Connectomes, targets: tuple[Target, ...]) -> Floats:
    """Subjects x members x columns, with the columns of `as_columns`: of two classes, only the second's score."""
    kept = np.concatenate([np.arange(len(one.classes) or 1) >= (len(one.classes) == 2) for one in targets])
    return subjects.covariates.reshape(len(subjects), -1, len(kept))[:, :, kept]


def _combined(coefficients: Floats, inputs: Floats) -> Floats:
    """Subjects x columns. Not by BLAS, whose rounding depends on a row's position: equal inputs must tie exactly."""
    return np.asarray(coefficients[:, 0] + (inputs * coefficients[:, 1:].T).sum(axis=1))


def _weights(
    members: Sequence[str], targets: tuple[Target, ...], coefficients: Floats, inputs: Floats
) -> Iterator[Choice]:
    """Class scores have no common unit, so their weights are given for standardised scores."""
    for target, span in spans(targets):
        weights = coefficients[span, 1:] * (inputs[:, :, span].std(axis=0).T if target.classes else 1)
        for member, weight in zip(members, weights.mean(axis=0).tolist(), strict=True):
            yield Choice(f"{'standardised ' * bool(target.classes)}weight of {member}", weight, target.name)


@harness.hookimpl
def harness_models() -> harness.Factories:
    return {"stack": Stack}
