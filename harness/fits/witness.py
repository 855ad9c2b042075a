"""Made-up subjects, whose predictions are saved with a model. They show whether its plugins still compute the same."""

import numpy as np

from ..interface.arrays import Floats
from ..interface.connectomes import Connectomes
from ..interface.models import Predictor, State, Target
from ..interface.transforms import Transform
from .features import apply_features
from .outcome import predict_outputs

WITNESS = "witness"
"""Their name among a fit's saved arrays. Saved models hold these, so the subjects must never change."""

_DECAYS = 0.2, 0.5, 0.7


def witness_outputs(
    predictor: Predictor, targets: tuple[Target, ...], transform: Transform | None, state: State, like: Connectomes
) -> Floats:
    """Subjects x the continuous predictions and class scores. `like` gives the numbers of regions and covariates."""
    rows, columns = np.tril_indices(like.regions, -1)
    edges = np.power.outer(_DECAYS, 1 + (rows - columns) / like.regions).astype(np.float32)
    features = apply_features(Connectomes.of(edges), transform, None, state)
    covariates = np.outer(_DECAYS, np.ones(like.covariates.shape[1]))
    outputs = predict_outputs(predictor, Connectomes.of(features, covariates=covariates), targets)
    # A predicted class can flip with rounding.
    return np.delete(outputs, [position for position, target in enumerate(targets) if target.classes], axis=1)


def is_unchanged(saved: Floats, now: Floats, *, uses_device: bool) -> bool:
    """A GPU multiplies with a 10-bit mantissa."""
    return bool((np.abs(now - saved) <= (0.05 if uses_device else 1e-3) * np.abs(saved).max(axis=0) + 1e-6).all())
