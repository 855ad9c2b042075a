"""Tests whether a model learned the signal in a simulated cohort."""

import numpy as np

from ..interface.arrays import Floats
from ..interface.metrics import Scored
from ..interface.models import Target
from .cases import CaseResult

_MIN_R = 0.5
_MIN_BALANCED_ACCURACY = {2: 0.7, 3: 0.5}
_MAX_BIAS = 1.5
"""In standard deviations of the target. A simulated target's mean is three standard deviations from 0."""


def learning_fault(result: CaseResult) -> str:
    """Describe how the model missed the signal, with the usual causes. The text is empty if it learned the signal."""
    return max((_target_fault(target, scored) for target, scored in result.scored()), key=bool)


def _target_fault(target: Target, scored: Scored) -> str:
    causes = (
        "Check that rows and targets keep their order, that predict uses what fit learned, and that its options "
        "suit a few hundred subjects."
    )
    if not target.classes:
        if (r := _correlation(scored.observed, scored.predicted)) < _MIN_R:
            return f"it reaches r = {r:.2f} on a strong linear signal, and {_MIN_R} is needed. {causes}"
        if abs(np.mean(scored.predicted - scored.observed)) > _MAX_BIAS * scored.observed.std():
            return (
                f"its predictions average {scored.predicted.mean():.1f}, and the target {scored.observed.mean():.1f}. "
                "Predict in the target's own units: fit an intercept, and undo any scaling."
            )
        return ""
    members = [scored.observed == code for code in range(len(target.classes))]
    accuracy = np.mean([np.mean(scored.predicted[rows] == code) for code, rows in enumerate(members)])
    if accuracy < (least := _MIN_BALANCED_ACCURACY[len(members)]):
        return f"it reaches a balanced accuracy of {accuracy:.2f} on a strong signal, and {least} is needed. {causes}"
    if any(_correlation(1.0 * rows, scores) < 0 for rows, scores in zip(members, scored.scores, strict=True)):
        return "a class's score is lower for its members than for others. Give each class's members the higher scores."
    return ""


def _correlation(observed: Floats, predicted: Floats) -> float:
    return float(np.corrcoef(observed, predicted)[0, 1]) if np.ptp(predicted) else 0.0
