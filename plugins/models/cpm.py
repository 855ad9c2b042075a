"""Connectome-based predictive modelling (Shen et al., 2017), for all targets in one pass over the edges."""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from harness import (
    Choice,
    Connectomes,
    Description,
    Edges,
    Factories,
    Floats,
    Model,
    Predictor,
    State,
    Target,
    Training,
    Traits,
    Usage,
    Workload,
    hookimpl,
    missing_patterns,
)

from ..references import SHEN
from ..wording import on_classes, plain
from .classes import Criterion
from .columns import ColumnPredictor, fit_columns, least_squares, spans

Signs = NDArray[np.int8]

_BLOCK_VALUES = 200_000
_NARROWEST_BLOCK = 128


class CPM(Model):
    """Regression on two sums: of the edges that rise with the target, and of those that fall with it."""

    threshold: float = Field(0.01, gt=0, le=1, description="An edge is selected where its two-sided p is below this.")
    class_threshold: Criterion = Field(
        "balanced-accuracy", description="What the threshold between two classes is tuned for."
    )

    @property
    def traits(self) -> Traits:
        return Traits(independent=True, deterministic=True, saves=True)

    def describe(self, usage: Usage) -> Description:
        unit = "edges" if all(usage.regions) else "features"
        details = [
            f"It selected the {unit} that had a significant Pearson correlation with the target among "
            f"training subjects.",
            f"The threshold for that was a two-sided p of {plain(self.threshold)}.",
            f"The target was then regressed on two sums: of the selected {unit} that rose with it, and of those that "
            "fell.",
            *on_classes(usage, self.class_threshold),
        ]
        return Description("connectome-based predictive modelling", details, [SHEN])

    def memory(self, workload: Workload) -> int:
        block = 20 * workload.subjects * _NARROWEST_BLOCK
        return block + workload.targets * (2 * workload.edges + 100 * workload.subjects)

    def fit(self, training: Training) -> Predictor:
        state = fit_columns(training, self.class_threshold, partial(_fit, training.connectomes, self.threshold))
        predictor = ColumnPredictor(_predict, state, training.targets)
        predictor.chosen = [
            Choice("edges", int(state["signs"][span].any(axis=0).sum()), target.name)
            for target, span in spans(training.targets)
        ]
        return predictor

    def restore(self, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
        return ColumnPredictor(_predict, state, targets)


class _EdgeSelector:
    """Tests the correlation of edges with each of subjects x columns, on the subjects who are not NaN in it."""

    def __init__(self, columns: Floats, p: float) -> None:
        from scipy.special import betaincinv

        known = ~np.isnan(columns)
        counts = known.sum(axis=0)
        centred = np.where(known, columns - np.nansum(columns, axis=0) / np.maximum(counts, 1), 0)
        squares = np.square(centred).sum(axis=0)
        testable = (counts > 2) & (squares > 1e-24 * np.nansum(np.square(columns), axis=0))
        # With no correlation, 1 - r² follows Beta((n - 2) / 2, 1 / 2). This is the usual t test.
        critical = 1 - betaincinv(np.maximum(counts - 2, 1) / 2, 0.5, p)
        # After this scaling, an edge is selected where its squared product with a column exceeds its sum of squares.
        self._columns = (centred / np.sqrt(np.where(testable, squares * np.maximum(critical, 1e-30), np.inf))).T
        # Columns that lack the same subjects share the edges' sums of squares.
        patterns = missing_patterns(known)
        self._masks = np.array([mask for mask, _ in patterns], np.float64)
        self._counts = np.maximum(self._masks.sum(axis=1, keepdims=True), 1)
        self._mask_of = np.empty(len(counts), np.intp)
        for number, (_, sharing) in enumerate(patterns):
            self._mask_of[sharing] = number

    def signs(self, edges: Floats) -> Signs:
        """Columns x edges: 1 or -1 where selected, and else 0. An edge that does not vary is never selected."""
        products = self._columns @ edges
        squares = self._masks @ np.square(edges)
        spread = squares - np.square(self._masks @ edges) / self._counts
        bound = np.sqrt(np.where(spread > 1e-12 * squares, spread, np.inf))[self._mask_of]
        signs: Signs = np.subtract(products > bound, products < -bound, dtype=np.int8)
        return signs


def _fit(connectomes: Connectomes, p: float, columns: Floats) -> tuple[State, Floats]:
    selector = _EdgeSelector(columns, p)
    signs = np.empty((columns.shape[1], connectomes.edge_count), np.int8)
    sums = np.zeros((2, *columns.T.shape))
    for part in _parts(connectomes, columns.shape[1]):
        block = connectomes.edge_range(part)
        # Selection is in float64, since rounding could flip an edge at the threshold. The short sums need only float32.
        signs[:, part] = selector.signs(block.astype(np.float64))
        sums += _sums(signs[:, part], block)
    coefficients = np.array(
        [least_squares(two, column) for two, column in zip(sums.transpose(1, 2, 0), columns.T, strict=True)]
    )
    return {"signs": signs, "coefficients": coefficients}, _combine(coefficients, sums)


def _predict(state: State, connectomes: Connectomes) -> Floats:
    signs = state["signs"]
    sums = np.zeros((2, len(signs), len(connectomes)))
    for part in _parts(connectomes, len(signs)):
        sums += _sums(signs[:, part], connectomes.edge_range(part).astype(np.float64))
    return _combine(state["coefficients"], sums)


def _parts(connectomes: Connectomes, columns: int) -> list[slice]:
    """Ranges of edges that are small enough to stay in the processor's cache."""
    width = max(_NARROWEST_BLOCK, _BLOCK_VALUES // max(len(connectomes), 2 * columns))
    return [slice(start, start + width) for start in range(0, connectomes.edge_count, width)]


def _sums(signs: Signs, edges: Edges | Floats) -> Floats:
    """2 x columns x subjects: the sum of the positive edges, and that of the negative ones."""
    sums: Floats = np.matmul(np.concatenate([signs > 0, signs < 0]).astype(edges.dtype), edges.T)
    return sums.reshape(2, len(signs), len(edges))


def _combine(coefficients: Floats, sums: Floats) -> Floats:
    intercepts, positive, negative = coefficients.T
    outputs: Floats = intercepts + positive * sums[0].T + negative * sums[1].T
    return outputs


@hookimpl
def harness_models() -> Factories:
    return {"cpm": CPM}
