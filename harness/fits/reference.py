"""Predictions for made-up subjects. They are saved with a model, to show whether its plugins still compute the same."""

import warnings
from collections.abc import Sequence

import numpy as np

from ..interface.arrays import Floats
from ..interface.connectomes import Connectomes
from ..interface.models import Predictor, State, Target, Traits
from ..interface.transforms import Transform
from .features import prepare_features, with_own_columns
from .outcome import predict_outputs

REFERENCE = "reference_predictions"
"""Their name among a fit's saved arrays. Saved models hold these, so the subjects must never change."""

_DECAYS = 0.2, 0.5, 0.7
_VOLUMES = 100


def reference_predictions(
    predictor: Predictor,
    traits: Traits,
    targets: tuple[Target, ...],
    transforms: Sequence[Transform],
    state: State,
    like: Connectomes,
) -> Floats:
    """Subjects x the continuous predictions and class scores. `like` gives the shapes, before any transform."""
    labels = {column for one in (traits, *(transform.traits for transform in transforms)) for column in one.labels}
    covariates = np.outer(_DECAYS, [name not in labels for name in like.covariate_names])
    views = {name: _made_up(view, covariates) for name, view in like.views.items()}
    with warnings.catch_warnings(action="ignore"):  # They would be about subjects that the user does not have.
        subjects, _ = prepare_features(Connectomes.of_views(views), transforms, None, state=state)
        outputs = predict_outputs(predictor, with_own_columns(subjects, traits), targets)
    # A predicted class can flip with rounding.
    return np.delete(outputs, [position for position, target in enumerate(targets) if target.classes], axis=1)


def is_unchanged(saved: Floats, now: Floats, *, uses_device: bool) -> bool:
    """A GPU multiplies with a 10-bit mantissa."""
    return bool((np.abs(now - saved) <= (0.05 if uses_device else 1e-3) * np.abs(saved).max(axis=0) + 1e-6).all())


def _made_up(like: Connectomes, covariates: Floats) -> Connectomes:
    rows, columns = np.tril_indices(like.regions, -1)
    distances = (rows - columns) / like.regions if like.regions else np.linspace(0, 1, like.edge_count)
    phases = np.outer(np.arange(_VOLUMES), np.linspace(1, 2, like.regions))
    return Connectomes.of(
        np.power.outer(_DECAYS, 1 + distances).astype(np.float32),
        covariates=covariates,
        covariate_names=like.covariate_names,
        timeseries=[np.sin(decay * phases).astype(np.float32) for decay in _DECAYS],
        features=not like.regions,
    )
