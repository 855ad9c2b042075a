"""BrainNetCNN (Kawahara et al., 2017), as in He et al. (2020), figure 2."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from harness import (
    Connectomes,
    Description,
    Edges,
    Factories,
    OneOrMore,
    Traits,
    Usage,
    Workload,
    hookimpl,
    region_count,
)

from ..references import HE, KAWAHARA
from ..wording import listed
from .networks import weights
from .networks.description import keras_libraries, on_layers, on_training
from .networks.inductive import InductiveNetwork
from .networks.network import BATCHED_SPACE, DropoutRate, Units
from .networks.options import LearningRate

if TYPE_CHECKING:
    from .networks.backend import Tensor
    from .networks.layers import Layers

LayerKind = Literal["e2e", "e2n", "n2g"]
_LAYER_NAMES = {"e2e": "edge-to-edge", "e2n": "edge-to-node", "n2g": "node-to-graph"}


class BrainNetCNN(InductiveNetwork):
    """A convolutional network whose filters are crosses: one row and one column of the matrix."""

    name = "brainnetcnn"
    he2020_space = {
        "e2e.0": {"low": 2, "high": 48},
        "e2n": {"low": 2, "high": 96},
        "n2g": {"low": 2, "high": 128},
        **BATCHED_SPACE,
    }

    e2e: OneOrMore[Units] = Field(
        (32,), max_length=100, description="Filters in each edge-to-edge layer. `[]` has no such layer."
    )
    e2n: Units = Field(32, description="Filters in the edge-to-node layer.")
    n2g: Units = Field(32, description="Units in the node-to-graph layer.")
    activation_after: OneOrMore[LayerKind] = Field(
        ("e2n", "n2g"),
        description='The layers that are activated. Add `"e2e"` for the paper\'s network, which is slower.',
    )
    dropout_after: OneOrMore[LayerKind] = Field(
        ("e2n",),
        description='The layers that dropout follows. With `"e2e"`, time grows with the square of the regions.',
    )
    dropout: DropoutRate = 0.3
    # A faster rate overfits within a few epochs, and then the seed decides the score.
    learning_rate: LearningRate = 3e-4

    @property
    def traits(self) -> Traits:
        return replace(super().traits, matrices=True)

    def features(self, connectomes: Connectomes) -> Edges:
        return connectomes.matrices

    def describe(self, usage: Usage) -> Description:
        details = [
            f"Its edge-to-edge layers had {listed(self.e2e)} filters." if self.e2e else "It had no edge-to-edge layer.",
            f"Its edge-to-node layer had {self.e2n} filters.",
            f"Its node-to-graph layer had {self.n2g} units.",
            *(
                f"{what} followed the {listed(_LAYER_NAMES[kind] for kind in present)} layers."
                for what, kinds in (("An activation", self.activation_after), ("Dropout", self.dropout_after))
                if (present := [kind for kind in kinds if kind != "e2e" or self.e2e])
            ),
            *on_layers(self),
            *on_training(self, usage),
        ]
        return Description("the convolutional network BrainNetCNN", details, [KAWAHARA, HE], keras_libraries())

    def forward(self, layers: "Layers", *features: "Tensor") -> "Tensor":
        def after(kind: LayerKind, x: "Tensor") -> "Tensor":
            x = layers.activation(x) if kind in self.activation_after else x
            return layers.dropout(x) if kind in self.dropout_after else x

        first, *others = self._crosses
        arms = layers.cross_of_matrices(first, *features)
        for name in others:
            arms = layers.cross_of_edges(name, arms, "e2e" in self.activation_after, "e2e" in self.dropout_after)
        nodes = after("e2n", layers.flatten(arms[0] + arms[1]))
        graph = after("n2g", layers.dense("n2g", nodes))
        return layers.dense("output", layers.batch_norm("norm", graph))

    def weights(self, features: int, outputs: int) -> list[weights.Weight]:
        found, regions, channels = [], region_count(features), 1
        for number, (name, filters) in enumerate(self._crosses.items(), 1):
            shape, fans = (regions, channels, filters), regions * (channels + filters)
            for arm in ("rows", "columns"):
                found.append(weights.Weight(f"{name}.{arm}", shape, fans, penalised=number == self.l2_layer))
            found.append(weights.bias(name, filters))
            channels = filters
        found += weights.dense("n2g", regions * self.e2n, self.n2g, len(self._crosses) + 1 == self.l2_layer)
        found += weights.batch_norm("norm", self.n2g) if self.batch_norm else []
        return found + weights.dense("output", self.n2g, outputs, len(self._crosses) + 2 == self.l2_layer)

    def working_values(self, workload: Workload) -> int:
        batch, matrix = self.ensemble * min(self.batch_size, workload.subjects), workload.regions**2
        arms = workload.regions * sum(self._crosses.values())
        return 3 * workload.subjects * matrix + batch * (2 * matrix + 30 * arms)

    @property
    def _crosses(self) -> dict[str, int]:
        """The filters of each layer of crosses."""
        return {f"e2e{number}": filters for number, filters in enumerate(self.e2e, 1)} | {"e2n": self.e2n}


@hookimpl
def harness_models() -> Factories:
    return {"brainnetcnn": BrainNetCNN}
