"""The Brain Network Transformer of Kan et al. (2022), figure 2."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from harness import Connectomes, Description, Edges, Factories, Traits, Usage, Workload, hookimpl, region_count

from ..references import KAN
from .networks import weights
from .networks.description import keras_libraries, on_layers, on_start, on_training
from .networks.inductive import InductiveNetwork
from .networks.network import DropoutRate, NoBatchNorm, OriginalPreset, StartScale, Units
from .networks.options import BatchSize, Epochs, LearningRate, Patience

if TYPE_CHECKING:
    from .networks.backend import Tensor
    from .networks.layers import Layers

_ENCODED, _REDUCED, _HEAD, _SLOPE = 32, 8, (256, 32), 0.01


class BNT(InductiveNetwork):
    """A transformer whose tokens are the rows of the matrix, followed by a pooling of the regions into clusters."""

    name = "bnt"
    unit_edges = True

    transformers: int = Field(2, ge=0, le=100, description="How many transformer layers there are.")
    heads: int = Field(4, ge=1, le=1000, description="Attention heads in each transformer layer.")
    feed_forward: Units = Field(
        1024,
        description="Units in the feed-forward part of each transformer layer. `activation` applies only to these.",
    )
    clusters: Units = Field(100, description="The number of clusters, or of regions if that is less.")
    mixup: bool = Field(
        False,
        description="Whether to train on blends of two subjects of a batch, with one uniform share for each batch. A"
        " blend lacks a target that either subject lacks.",
    )
    start_scale: StartScale = 0.01
    preset: OriginalPreset = None
    batch_norm: NoBatchNorm = False
    dropout: DropoutRate = 0.1
    learning_rate: LearningRate = 5e-5
    batch_size: BatchSize = 16
    epochs: Epochs = 40
    patience: Patience = 5

    def features(self, connectomes: Connectomes) -> Edges:
        return np.pad(connectomes.matrices, [(0, 0), (0, 0), (0, -connectomes.regions % self.heads)])

    def forward(self, layers: "Layers", *features: "Tensor") -> "Tensor":
        def leaky(name: str, x: "Tensor") -> "Tensor":
            return layers.activation(layers.dense(name, x), _SLOPE)

        (x,) = features
        for name in self._transformers:
            x = layers.layer_norm(f"{name}.norm1", x + layers.dropout(layers.attention(name, x, self.heads)))
            hidden = layers.dropout(layers.activation(layers.dense(f"{name}.expand", x)))
            x = layers.layer_norm(f"{name}.norm2", x + layers.dropout(layers.dense(f"{name}.contract", hidden)))
        encoded = layers.dense("encoder3", leaky("encoder2", leaky("encoder1", layers.flatten(x))))
        clusters = layers.activation(layers.pooled_dense("reduce", encoded, "centres"), _SLOPE)
        return layers.dense("output", leaky("dense2", leaky("dense1", layers.flatten(clusters))))

    def weights(self, features: int, outputs: int) -> list[weights.Weight]:
        regions = region_count(features)
        width, clusters, found = regions + -regions % self.heads, min(self.clusters, regions), []
        for name in self._transformers:
            for part in "queries", "keys", "values":
                found += weights.dense(f"{name}.{part}", width, width)
            found += weights.dense(f"{name}.merge", width, width, gain=self.start_scale)
            found += weights.dense(f"{name}.expand", width, self.feed_forward)
            found += weights.transposed_dense(f"{name}.contract", self.feed_forward, width, self.start_scale)
            found += weights.layer_norm(f"{name}.norm1", width) + weights.layer_norm(f"{name}.norm2", width)
        found += [
            *weights.dense("encoder1", regions * width, _ENCODED, gain=self.start_scale),
            *weights.dense("encoder2", _ENCODED, _ENCODED),
            *weights.dense("encoder3", _ENCODED, regions * width),
            weights.Weight("centres", (clusters, width), learned=False, orthonormal=True),
            *weights.dense("reduce", width, _REDUCED),
            *weights.dense("dense1", clusters * _REDUCED, _HEAD[0]),
            *weights.dense("dense2", *_HEAD),
            *weights.dense("output", _HEAD[1], outputs),
        ]
        return weights.with_penalty(found, self.l2_layer)

    @property
    def traits(self) -> Traits:
        return replace(super().traits, matrices=True)

    @property
    def uses_mixup(self) -> bool:
        return self.mixup

    def describe(self, usage: Usage) -> Description:
        details = [
            "Its tokens were the rows of the connectivity matrix.",
            f"The number of transformer layers was {self.transformers}.",
            f"The number of attention heads was {self.heads}." * bool(self.transformers),
            f"The feed-forward layers had {self.feed_forward:,} units." * bool(self.transformers),
            *on_layers(self, hidden=bool(self.transformers)),
            f"An orthonormal readout pooled the regions into at most {self.clusters:,} clusters.",
            f"The readout’s own activation was a leaky ReLU with a slope of {_SLOPE}.",
            on_start("The last layer of each residual branch, and the first of the readout,", self.start_scale),
            "It was trained on random blends of two subjects (mixup)." * self.mixup,
            *on_training(self, usage),
        ]
        return Description("the Brain Network Transformer", details, [KAN], keras_libraries())

    def widest_layer(self, features: int, volumes: int) -> int:
        regions = region_count(features)
        return regions * max(self.feed_forward, self.heads * regions)

    def working_values(self, workload: Workload) -> int:
        regions, batch = workload.regions, self.ensemble * max(16, min(self.batch_size, workload.subjects))
        layer = 3 * self.feed_forward + (3 * self.heads + 12) * regions
        return 3 * workload.subjects * regions**2 + batch * regions * (self.transformers * layer + 8 * regions)

    @property
    def _transformers(self) -> list[str]:
        return [f"transformer{number}" for number in range(1, self.transformers + 1)]


@hookimpl
def harness_models() -> Factories:
    return {"bnt": BNT}
