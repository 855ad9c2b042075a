"""The residual graph network of NeuroGraph (Said et al., 2023)."""

from dataclasses import replace
from typing import TYPE_CHECKING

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

from ..references import SAID
from ..wording import listed, plain
from .networks import weights
from .networks.description import keras_libraries, on_layers, on_start, on_training
from .networks.inductive import InductiveNetwork
from .networks.network import DropoutRate, OriginalPreset, StartScale, Units
from .networks.options import LearningRate
from .networks.region_graphs import adjacencies

if TYPE_CHECKING:
    from .networks.backend import Tensor
    from .networks.layers import Layers


class NeuroGraph(InductiveNetwork):
    """A convolutional network on each subject's graph of regions, whose summary is joined to the edges."""

    name = "neurograph"
    unit_edges = True
    even_batches = True

    convolutions: int = Field(3, ge=1, le=100, description="How many graph convolutions there are.")
    filters: Units = Field(32, description="Filters in each graph convolution.")
    graph_share: float = Field(
        0.1,
        gt=0,
        le=1,
        description="The share of a subject's positive edges that are links, rounded up. An edge that ties with the "
        "weakest link is one too.",
    )
    layers: OneOrMore[Units] = Field(
        (64, 32, 32), min_length=1, max_length=100, description="Units in each dense layer before the output."
    )
    start_scale: StartScale = 0.01
    preset: OriginalPreset = None
    batch_norm: bool = Field(True, description="Whether to normalise by each batch's mean and variance.")
    dropout: DropoutRate = 0.5
    learning_rate: LearningRate = 1e-3
    batch_size: int = Field(16, ge=2, description="The most subjects in each update. Batch norm needs two.")

    def arrays(self, scaled: Connectomes, raw: Connectomes) -> tuple[Edges, ...]:
        """The first convolution's product of graph and rows has no weights in it, so it is made only once."""
        graphs = adjacencies(raw, self.graph_share)
        return graphs @ scaled.matrices, graphs, scaled.edges

    def forward(self, layers: "Layers", *features: "Tensor") -> "Tensor":
        (neighbours, graphs, edges), means = features, []
        for number in range(1, self.convolutions + 1):
            nodes = layers.tanh(layers.dense(f"convolution{number}", neighbours))
            neighbours = graphs @ nodes
            means.append(layers.mean(nodes))
        x = layers.join(layers.batch_norm("edge_norm", edges), layers.batch_norm("mean_norm", layers.join(*means)))
        for number in range(1, len(self.layers) + 1):
            x = layers.batch_norm(f"norm{number}", layers.dense(f"dense{number}", x))
            x = layers.dropout(layers.activation(x))
        return layers.dense("output", x)

    def weights(self, features: int, outputs: int) -> list[weights.Weight]:
        def norm(name: str, units: int) -> list[weights.Weight]:
            return weights.batch_norm(name, units) if self.batch_norm else []

        found, width, means = [], region_count(features), self.convolutions * self.filters
        for number in range(1, self.convolutions + 1):
            found += weights.dense(f"convolution{number}", width, self.filters)
            width = self.filters
        found += norm("edge_norm", features) + norm("mean_norm", means)
        width = features + means
        for number, units in enumerate(self.layers, 1):
            found += weights.dense(f"dense{number}", width, units, gain=self.start_scale if number == 1 else 1)
            found += norm(f"norm{number}", units)
            width = units
        return weights.with_penalty(
            found + weights.dense("output", width, outputs, gain=self.start_scale), self.l2_layer
        )

    @property
    def traits(self) -> Traits:
        return replace(super().traits, matrices=True)

    def describe(self, usage: Usage) -> Description:
        details = [
            "Its nodes were regions, with their rows of the connectivity matrix as features.",
            f"The strongest {plain(100 * self.graph_share)}% of each subject’s positive edges were its links.",
            f"The number of graph convolutions was {self.convolutions}.",
            f"Each had {self.filters:,} filters, and its mean over the nodes was joined to the edges.",
            f"The dense layers that followed had {listed(self.layers)} units.",
            *on_layers(self),
            "The graph convolutions’ own activation was tanh.",
            on_start("The first dense layer and the output layer", self.start_scale),
            *on_training(self, usage),
        ]
        return Description("the residual graph network of NeuroGraph", details, [SAID], keras_libraries())

    def widest_layer(self, features: int, volumes: int) -> int:
        return 4 * features

    def working_values(self, workload: Workload) -> int:
        batch, inputs = (
            self.ensemble * min(self.batch_size, workload.subjects),
            2 * workload.regions**2 + workload.edges,
        )
        nodes = 4 * self.convolutions * self.filters * workload.regions
        return 2 * workload.subjects * inputs + batch * (2 * inputs + nodes + 8 * sum(self.layers))


@hookimpl
def harness_models() -> Factories:
    return {"neurograph": NeuroGraph}
