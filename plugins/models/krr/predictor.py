"""The fitted model: a sum of linear functions, each of one view's features or of its kernel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness import Choice, Connectomes, Floats, Predictions, Predictor, State, Target

from ..columns import from_columns
from .kernels import Kernel


@dataclass(frozen=True, eq=False)
class Term:
    view: int
    """A position among the model's views."""
    coefficients: Floats
    """Features x columns, or with `support` its subjects x columns."""
    support: Connectomes | None = None

    def outputs(self, kernel: Kernel, connectomes: Connectomes) -> Floats:
        """Subjects x columns."""
        if self.support is not None:
            return kernel.between(connectomes, self.support) @ self.coefficients
        outputs = np.empty((len(connectomes), self.coefficients.shape[1]))
        for part, features in kernel.feature_chunks(connectomes):
            outputs[part] = features @ self.coefficients
        return outputs

    def feature_weights(self, kernel: Kernel) -> Floats:
        """Features x columns: the same function, with no need of the training subjects."""
        if self.support is None:
            return self.coefficients
        weights = np.zeros((self.support.edge_count, self.coefficients.shape[1]))
        for part, features in kernel.feature_chunks(self.support):
            weights += features.T @ self.coefficients[part]
        return weights


@dataclass(eq=False)
class KernelPredictor(Predictor):
    targets: tuple[Target, ...]
    kernels: Sequence[Kernel]
    """By view."""
    terms: Sequence[Term]
    offsets: Floats
    thresholds: Floats
    """By target; used where it has two classes."""
    chosen: tuple[Choice, ...] = ()

    @classmethod
    def restored(cls, state: State, targets: tuple[Target, ...]) -> "KernelPredictor":
        kernels = [Kernel("linear", scale) if scale else Kernel("correlation") for scale in state.get("scales", [0])]
        terms = [Term(view, state[key]) for view in range(len(kernels)) if (key := _weights_key(view)) in state]
        return cls(targets, kernels, terms, state["offsets"], state["thresholds"])

    def predict(self, connectomes: Connectomes) -> Predictions:
        views = list(connectomes.views.values())
        outputs = sum((term.outputs(self.kernels[term.view], views[term.view]) for term in self.terms), self.offsets)
        return from_columns(self.targets, outputs, self.thresholds)

    def state(self) -> State:
        """`scales` has each view's linear scale, or 0 for the correlation kernel. One such view alone needs none."""
        if any(kernel.name == "gaussian" for kernel in self.kernels):
            raise NotImplementedError("the Gaussian kernel predicts from the training subjects' own features")
        state = {"offsets": self.offsets, "thresholds": self.thresholds}
        for term in self.terms:
            key = _weights_key(term.view)
            state[key] = state.get(key, 0) + term.feature_weights(self.kernels[term.view])
        if (scales := [kernel.scale if kernel.name == "linear" else 0.0 for kernel in self.kernels]) != [0]:
            state["scales"] = np.array(scales)
        return state


def _weights_key(view: int) -> str:
    return f"weights_{view}" if view else "weights"
