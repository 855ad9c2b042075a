"""meanMLP (Popov et al., 2024), which reads time series."""

from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from harness import Description, Factories, Traits, Usage, Workload, hookimpl

from ..references import POPOV
from .networks import weights
from .networks.description import keras_libraries, on_layers, on_training
from .networks.inductive import InductiveNetwork
from .networks.network import DropoutRate, NoBatchNorm, OriginalPreset, Units
from .networks.options import BatchSize, LearningRate

if TYPE_CHECKING:
    from .networks.backend import Tensor
    from .networks.layers import Layers


class MeanMLP(InductiveNetwork):
    """A small network on each volume of the time series, averaged over the subject's volumes."""

    name = "meanmlp"

    units: Units = Field(160, description="Units in the hidden layer.")
    inputs: Literal["scaled"] = Field("scaled", description="Each region is standardised over the subject's volumes.")
    preset: OriginalPreset = None
    batch_norm: NoBatchNorm = False
    dropout: DropoutRate = 0.49
    learning_rate: LearningRate = 3e-3
    batch_size: BatchSize = 16

    def forward(self, layers: "Layers", *features: "Tensor") -> "Tensor":
        volumes, shares = features
        hidden = layers.dropout(layers.activation(layers.normalised_dense("dense", "norm", volumes)))
        # The output layer is linear, so it gives the same after the mean as before it.
        return layers.dense("output", layers.mean(hidden, shares))

    def weights(self, features: int, outputs: int) -> list[weights.Weight]:
        hidden = weights.dense("dense", features, self.units) + weights.layer_norm("norm", self.units)
        return weights.with_penalty(hidden + weights.dense("output", self.units, outputs), self.l2_layer)

    @property
    def traits(self) -> Traits:
        return replace(super().traits, timeseries=True)

    def describe(self, usage: Usage) -> Description:
        details = [
            "Each region’s time series was standardised within its subject.",
            "One network was applied to each volume, and its outputs were averaged over the subject’s volumes.",
            f"Its hidden layer had {self.units:,} units, with layer normalisation.",
            *on_layers(self),
            *on_training(self, usage),
        ]
        return Description("the time-series network meanMLP", details, [POPOV], keras_libraries())

    def widest_layer(self, features: int, volumes: int) -> int:
        return volumes * max(features, self.units)

    def working_values(self, workload: Workload) -> int:
        batch = self.ensemble * max(16, min(self.batch_size, workload.subjects))
        return workload.volumes * (
            3 * workload.subjects * workload.regions + batch * (workload.regions + 6 * self.units)
        )


@hookimpl
def harness_models() -> Factories:
    return {"meanmlp": MeanMLP}
