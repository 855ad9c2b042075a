"""The fully connected network of He et al. (2020), figure 1."""

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from harness import Description, Factories, OneOrMore, Usage, Workload, hookimpl

from ..references import HE
from ..wording import listed
from .networks import weights
from .networks.description import keras_libraries, on_layers, on_training
from .networks.inductive import InductiveNetwork
from .networks.network import BATCHED_SPACE, Units

if TYPE_CHECKING:
    from .networks.backend import Tensor
    from .networks.layers import Layers


class FNN(InductiveNetwork):
    """A fully connected neural network on the edges."""

    name = "fnn"
    # The paper's two to four layers count the output.
    he2020_space = {
        "depth": {"low": 1, "high": 3},
        **{f"layers.{position}": {"low": 2, "high": 512} for position in range(3)},
        **BATCHED_SPACE,
    }

    layers: OneOrMore[Units] = Field((64,), max_length=100, description="Units in each hidden layer.")
    depth: int | None = Field(None, ge=0, description="Use only this many of `layers`, so that a search can vary it.")

    @model_validator(mode="after")
    def _has_depth(self) -> Self:
        if self.depth and self.depth > len(self.layers):
            raise ValueError(f"depth is {self.depth}, and layers lists {len(self.layers)}. List more, or lower depth")
        return self

    @property
    def hidden(self) -> tuple[int, ...]:
        return self.layers[: self.depth]

    def describe(self, usage: Usage) -> Description:
        layers = f"Its hidden layers had {listed(self.hidden)} units." if self.hidden else "It had no hidden layer."
        details = [layers, *on_layers(self, hidden=bool(self.hidden)), *on_training(self, usage)]
        return Description("a fully connected neural network", details, [HE], keras_libraries())

    def forward(self, layers: "Layers", *features: "Tensor") -> "Tensor":
        (x,) = features
        for number in range(1, len(self.hidden) + 1):
            x = layers.activation(layers.dense(f"dense{number}", layers.dropout(x)))
            x = layers.batch_norm(f"norm{number}", x)
        return layers.dense("output", layers.dropout(x))

    def weights(self, features: int, outputs: int) -> list[weights.Weight]:
        found, width = [], features
        for number, units in enumerate(self.hidden, 1):
            found += weights.dense(f"dense{number}", width, units, number == self.l2_layer)
            found += weights.batch_norm(f"norm{number}", units) if self.batch_norm else []
            width = units
        return found + weights.dense("output", width, outputs, len(self.hidden) + 1 == self.l2_layer)

    def working_values(self, workload: Workload) -> int:
        batch = self.ensemble * min(self.batch_size, workload.subjects)
        return 3 * workload.subjects * workload.edges + batch * (3 * workload.edges + 8 * sum(self.hidden))


@hookimpl
def harness_models() -> Factories:
    return {"fnn": FNN}
