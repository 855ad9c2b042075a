"""The layers that the networks are written in. Every tensor is members x subjects x ..."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from . import crosses
from .backend import Tensor, ops
from .chebyshev import clenshaw
from .literal_sums import leaky
from .noise import Dropout


class LayerOptions(Protocol):
    """The options of a network that its layers read."""

    @property
    def negative_slope(self) -> float: ...

    @property
    def batch_norm(self) -> bool: ...

    @property
    def norm_epsilon(self) -> float: ...


@dataclass
class Layers:
    """One pass through an ensemble. Outside training, `noise` and `present` are None."""

    options: LayerOptions
    device: str
    weights: Mapping[str, Tensor]
    noise: Dropout | None = None
    present: Tensor | None = None
    """Members x subjects x 1: 0 where a short batch is padded."""
    statistics: dict[str, Tensor] = field(default_factory=dict)
    """What batch norm saw in this batch, under the names of its moving statistics."""
    _draws: int = 0

    def dense(self, name: str, x: Tensor) -> Tensor:
        return ops.matmul(x, self.weights[f"{name}.kernel"]) + self._vector(f"{name}.bias")

    def graph_convolution(self, name: str, x: Tensor, laplacian: Tensor, degree: int) -> Tensor:
        """The sum over k of T_k(laplacian) x W_k. The weights are applied first, since that makes x narrow."""
        return clenshaw(laplacian, ops.matmul(x, self.weights[f"{name}.kernel"]), degree)

    def activation(self, x: Tensor) -> Tensor:
        return leaky(x, self.options.negative_slope)

    def dropout(self, x: Tensor) -> Tensor:
        noise = self._draw()
        return noise.apply(x) if noise else x

    def batch_norm(self, name: str, x: Tensor) -> Tensor:
        if not self.options.batch_norm:
            return x
        mean, variance = self._vector(f"{name}.mean"), self._vector(f"{name}.variance")
        if self.present is not None:
            shares = self.present / ops.maximum(ops.sum(self.present, axis=1, keepdims=True), 1)
            mean = ops.sum(x * shares, axis=1, keepdims=True)
            variance = ops.sum(ops.square(x - mean) * shares, axis=1, keepdims=True)
            self.statistics |= {f"{name}.mean": mean[:, 0], f"{name}.variance": variance[:, 0]}
        scale = ops.rsqrt(variance + self.options.norm_epsilon) * self._vector(f"{name}.gamma")
        return (x - mean) * scale + self._vector(f"{name}.beta")

    def cross_of_matrices(self, name: str, matrices: Tensor) -> crosses.Pair:
        """The two arms of each cross filter, over symmetric matrices: each members x subjects x regions x filters."""
        rows, columns = self.weights[f"{name}.rows"], self.weights[f"{name}.columns"]
        return self._biased(name, crosses.of_matrices(matrices, rows, columns))

    def cross_of_edges(self, name: str, arms: crosses.Pair, activation: bool, dropout: bool) -> crosses.Pair:
        """The same over the output of an E2E layer, which is given as its `arms` and is activated and dropped here."""
        rows, columns = self.weights[f"{name}.rows"], self.weights[f"{name}.columns"]
        slope = self.options.negative_slope if activation else 1
        noise = self._draw() if dropout else None
        return self._biased(name, crosses.of_edges(arms, rows, columns, slope, noise, self.device == "gpu"))

    def flatten(self, x: Tensor) -> Tensor:
        return ops.reshape(x, (*x.shape[:2], -1))

    def _biased(self, name: str, arms: crosses.Pair) -> crosses.Pair:
        return arms[0] + self._vector(f"{name}.bias")[:, None], arms[1]

    def _draw(self) -> Dropout | None:
        self._draws += 1
        return self.noise and self.noise.salted(self._draws)

    def _vector(self, name: str) -> Tensor:
        return self.weights[name][:, None]
