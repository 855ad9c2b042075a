"""What a model receives in place of a view's own columns. All of it is estimated on training subjects alone.

A table of features is standardised, then the transforms are applied in order, and then the confounds are regressed
out where the benchmark asks for that.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..interface.arrays import Edges, Floats, Indices
from ..interface.connectomes import Connectomes
from ..interface.models import State, Traits
from ..interface.transforms import Transform
from .confounds import explained, known_mean, least_squares
from .outcome import ContractError, prefixed, within

_BLOCK_VALUES = 1_000_000


class _Standardise(Transform):
    """Features come in different units. A missing one becomes the training subjects' mean."""

    def estimate(self, training: Connectomes) -> State:
        values = training.edges.astype(np.float64)
        mean = known_mean(values)
        spread = np.sqrt(known_mean(np.square(values - mean)))
        return {"mean": mean, "scale": np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)}

    def apply(self, state: State, connectomes: Connectomes) -> Edges:
        scaled = (connectomes.edges - state["mean"]) * state["scale"]
        return np.where(np.isnan(scaled), 0, scaled).astype(np.float32)


def prepare_features(
    subjects: Connectomes,
    transforms: Sequence[Transform],
    design: Floats | None,
    *,
    training: Indices | None = None,
    state: State | None = None,
) -> tuple[Connectomes, State]:
    """The `subjects` as a cohort of their own in each view, and what was estimated to make their features.

    Give either the positions of the `training` subjects to estimate from, or the `state` of an earlier call.
    `design` is subjects x the confounds to regress out.
    """
    found, views = dict(state or {}), {}
    for position, (name, view) in enumerate(subjects.views.items()):
        steps = {f"view{position}/transform{number}/": one for number, one in enumerate(transforms)}
        steps = steps if view.regions else {f"view{position}/scaling/": _Standardise(), **steps}
        for prefix, transform in steps.items():
            given = with_own_columns(view, transform.traits)
            if training is not None:
                found |= prefixed(prefix, _checked_state(transform.estimate(given[training])))
            view = view.with_features(_checked(transform.apply(within(found, prefix), given), len(view)))
        if design is not None:
            features, key = view.edges, f"view{position}/confounds"
            if training is not None:
                solver = least_squares(design[training])
                found[key] = np.hstack([solver @ features[training, block] for block in _blocks(features)])
            view = view.with_features(_regress_out(features, design, found[key]))
        # A whole cohort that no step has changed keeps the work that its folds share.
        views[name] = view if len(view) == view.cohort_size else view.with_features(view.edges)
    return Connectomes.of_views(views), found


def with_own_columns(subjects: Connectomes, traits: Traits) -> Connectomes:
    """With only the covariates that a model or transform asks for, in its order."""
    if traits.members:
        return subjects
    names = subjects.covariate_names
    asked = dict.fromkeys([*traits.columns, *traits.labels])
    own = [position for column in asked for position, name in enumerate(names) if name == column]
    return replace(subjects, covariates=subjects.covariates[:, own], covariate_names=tuple(names[one] for one in own))


def _checked_state(state: object) -> State:
    if not isinstance(state, Mapping) or any(np.asarray(array).dtype.hasobject for array in state.values()):
        raise ContractError("its transform's estimate must give a dict of arrays, which holds no other objects")
    return state


def _checked(made: object, subjects: int) -> Edges:
    features = np.require(made, np.float32, ["C"])
    if features.ndim != 2 or len(features) != subjects or not features.shape[1]:
        raise ContractError("its transform must give subjects x features, with at least one feature")
    if not np.isfinite(features.sum(dtype=np.float64)):
        raise ContractError("its transform must give finite features, and some are NaN or infinite")
    return features


def _regress_out(features: Edges, design: Floats, coefficients: Floats) -> Edges:
    for block in _blocks(features):
        features[:, block] -= explained(design, coefficients[:, block])
    return features


def _blocks(features: Edges) -> list[slice]:
    width = max(1, _BLOCK_VALUES // len(features))
    return [slice(start, start + width) for start in range(0, features.shape[1], width)]
