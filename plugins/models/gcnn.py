"""The graph convolutional network of Parisot et al. (2018), as in He et al. (2020), figure 3."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import Field

from harness import (
    Description,
    Factories,
    OneOrMore,
    Predictor,
    Training,
    Traits,
    Usage,
    Workload,
    check_memory,
    hookimpl,
)

from ..references import HE, PARISOT
from ..wording import listed, plain
from .networks import weights
from .networks.description import keras_libraries, on_layers, on_training
from .networks.graph import Rule, laplacian, neighbourhoods
from .networks.network import SHARED_SPACE, DropoutRate, Network, Penalty, Units
from .networks.options import LearningRate, Patience, Smoothing

if TYPE_CHECKING:
    from harness import Edges

    from .networks.backend import Tensor
    from .networks.layers import Layers


class GCNN(Network):
    """A convolutional network on a graph of subjects, in which similar connectomes are neighbours."""

    name = "gcnn"
    he2020_space = {
        "layers.0": {"low": 2, "high": 128},
        "graph": {"choices": ["both", "neighbours", "share"]},
        "l2": {"low": 1e-7, "high": 1e-3, "log": True},
        **SHARED_SPACE,
    }

    layers: OneOrMore[Units] = Field((32,), max_length=100, description="Filters in each hidden layer.")
    degree: int = Field(1, ge=0, le=50, description="The polynomials' degree: how many links a layer reaches.")
    graph: Rule = Field(
        "both",
        description='Keep the strongest links overall (`"share"`), each subject\'s strongest (`"neighbours"`), or '
        "both.",
    )
    graph_share: float = Field(0.05, gt=0, le=1, description="The share of all links that is kept.")
    graph_neighbours: int = Field(5, ge=1, description="How many of each subject's links are kept.")
    # An epoch is one update, and the neighbours' term overfits without strong regularisation.
    dropout: DropoutRate = 0.6
    l2: Penalty = 1e-3
    learning_rate: LearningRate = 3e-3
    patience: Patience = 40
    smoothing: Smoothing = 5

    def describe(self, usage: Usage) -> Description:
        share = f"the strongest {plain(100 * self.graph_share)}% of all links"
        own = f"each subject’s {self.graph_neighbours} strongest links"
        details = [
            "Its nodes were subjects, linked by the correlation between their edges.",
            f"The graph kept {({'share': share, 'neighbours': own, 'both': f'{share}, and {own}'})[self.graph]}.",
            f"Its hidden layers had {listed(self.layers)} filters." if self.layers else "It had no hidden layer.",
            f"Each filter was a Chebyshev polynomial of degree {self.degree}.",
            *on_layers(self, hidden=bool(self.layers)),
            *on_training(self, usage),
        ]
        return Description("a graph convolutional network", details, [PARISOT, HE], keras_libraries())

    def forward(self, layers: "Layers", *features: "Tensor") -> "Tensor":
        x, graph = features
        for number in range(1, len(self.layers) + 1):
            x = layers.activation(
                layers.graph_convolution(f"convolution{number}", layers.dropout(x), graph, self.degree)
            )
            x = layers.batch_norm(f"norm{number}", x)
        return layers.graph_convolution("output", layers.dropout(x), graph, self.degree)

    def weights(self, features: int, outputs: int) -> list[weights.Weight]:
        def convolution(name: str, number: int, filters: int) -> weights.Weight:
            shape, fans = (width, (self.degree + 1) * filters), (self.degree + 1) * width + filters
            return weights.Weight(f"{name}.kernel", shape, fans, penalised=number == self.l2_layer)

        found, width = [], features
        for number, filters in enumerate(self.layers, 1):
            found.append(convolution(f"convolution{number}", number, filters))
            found += weights.batch_norm(f"norm{number}", filters) if self.batch_norm else []
            width = filters
        return [*found, convolution("output", len(self.layers) + 1, outputs)]

    def laplacian(self, edges: "Edges") -> "Edges":
        return laplacian(neighbourhoods(edges, self.graph, self.graph_share, self.graph_neighbours))

    @property
    def traits(self) -> Traits:
        return replace(super().traits, transductive=True)

    def working_values(self, workload: Workload) -> int:
        graph = 3 * workload.subjects**2
        check_memory(4 * graph, f"GCNN's graph of {workload.subjects:,} subjects", "Use fewer subjects")
        hidden = 8 * (self.degree + 1) * sum(self.layers)
        return graph + workload.subjects * (2 * workload.edges + self.ensemble * (workload.edges + hidden))

    def fit(self, training: Training) -> Predictor:
        from .networks.transductive import fit

        return fit(self, training, self.laplacian)


@hookimpl
def harness_models() -> Factories:
    return {"gcnn": GCNN}
