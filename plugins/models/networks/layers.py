"""The layers that the networks are written in. Every tensor is members x subjects x ..."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from . import attention, crosses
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
        """On the last axis, as are `dropout` and `layer_norm`."""
        if f"{name}.transposed" in self.weights:
            product = ops.einsum("mri,moi->mro", _rows(x), self.weights[f"{name}.transposed"])
        else:
            product = ops.matmul(_rows(x), self.weights[f"{name}.kernel"])
        return _like(x, product + self._vector(f"{name}.bias"))

    def graph_convolution(self, name: str, x: Tensor, laplacian: Tensor, degree: int) -> Tensor:
        """The sum over k of T_k(laplacian) x W_k. The weights are applied first, since that makes x narrow."""
        return clenshaw(laplacian, ops.matmul(x, self.weights[f"{name}.kernel"]), degree)

    def activation(self, x: Tensor, slope: float | None = None) -> Tensor:
        return leaky(x, self.options.negative_slope if slope is None else slope)

    def tanh(self, x: Tensor) -> Tensor:
        return ops.tanh(x)

    def dropout(self, x: Tensor) -> Tensor:
        noise = self._draw()
        return _like(x, noise.apply(_rows(x))) if noise else x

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

    def layer_norm(self, name: str, x: Tensor) -> Tensor:
        return _like(x, self._rescaled(name, _centred(_rows(x))))

    def normalised_dense(self, name: str, norm: str, x: Tensor) -> Tensor:
        """Dense, and then layer norm. Centring the weights centres every output, and there are fewer of them."""
        kernel, bias = _centred(self.weights[f"{name}.kernel"]), _centred(self._vector(f"{name}.bias"))
        return _like(x, self._rescaled(norm, ops.matmul(_rows(x), kernel) + bias))

    def attention(self, name: str, tokens: Tensor, heads: int) -> Tensor:
        """Self-attention between the regions of each subject, with dropout on its shares."""
        queries, keys, values = (self.dense(f"{name}.{part}", tokens) for part in ("queries", "keys", "values"))
        return self.dense(f"{name}.merge", attention.attended(queries, keys, values, heads, self.dropout))

    def pooled_dense(self, name: str, x: Tensor, centres: str) -> Tensor:
        """Pool flattened tokens into clusters, and then dense. The kernel comes first, since that makes them narrow."""
        tokens = ops.reshape(x, (*x.shape[:2], -1, self.weights[centres].shape[2]))
        narrow = _like(tokens, ops.matmul(_rows(tokens), self.weights[f"{name}.kernel"]))
        pooled = ops.matmul(attention.memberships(tokens, self.weights[centres]), narrow)
        return pooled + self._vector(f"{name}.bias")[:, None]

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

    def join(self, *parts: Tensor) -> Tensor:
        """A part that all members share may have 1 for the first axis."""
        members = max(part.shape[0] for part in parts)
        return ops.concatenate([ops.broadcast_to(part, (members, *part.shape[1:])) for part in parts], axis=-1)

    def mean(self, x: Tensor, shares: Tensor = None) -> Tensor:
        """Over a subject's regions or volumes. Their `shares`, which sum to 1, are equal unless given."""
        return ops.mean(x, axis=2) if shares is None else ops.sum(x * shares[..., None], axis=2)

    def _rescaled(self, name: str, centred: Tensor) -> Tensor:
        unit = centred * ops.rsqrt(ops.mean(centred * centred, axis=2, keepdims=True) + self.options.norm_epsilon)
        return unit * self._vector(f"{name}.gamma") + self._vector(f"{name}.beta")

    def _biased(self, name: str, arms: crosses.Pair) -> crosses.Pair:
        return arms[0] + self._vector(f"{name}.bias")[:, None], arms[1]

    def _draw(self) -> Dropout | None:
        self._draws += 1
        return self.noise and self.noise.salted(self._draws)

    def _vector(self, name: str) -> Tensor:
        return self.weights[name][:, None]


def _rows(x: Tensor) -> Tensor:
    """Members x rows x units, where each subject has one row or several."""
    return x if x.ndim == 3 else ops.reshape(x, (x.shape[0], -1, x.shape[-1]))


def _like(x: Tensor, rows: Tensor) -> Tensor:
    """Give the `rows` that were made from those of `x` its subjects and regions again."""
    return rows if x.ndim == 3 else ops.reshape(rows, (rows.shape[0], *x.shape[1:-1], -1))


def _centred(x: Tensor) -> Tensor:
    return x - ops.mean(x, axis=-1, keepdims=True)
