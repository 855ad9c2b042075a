"""The options that the built-in networks share, and what each must supply."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field, model_validator

from harness import Connectomes, Device, Edges, Training, Traits, Workload, gpu_memory

from . import environment
from .options import BatchSize, TrainedModel
from .presets import presets
from .weights import Weight

if TYPE_CHECKING:
    from .backend import Tensor
    from .layers import Layers

Preset = Literal["he2020-hcp", "he2020-ukb-sex", "he2020-ukb-age", "he2020-ukb-pairs", "he2020-ukb-fluid", "original"]
Units = Annotated[int, Field(ge=1, le=100_000)]
DropoutRate = Annotated[float, Field(ge=0, lt=1, description="The share of values that each dropout layer zeroes.")]
Penalty = Annotated[float, Field(ge=0, le=1e30, description="The factor of one layer's squared weights in the loss.")]
StartScale = Annotated[
    float, Field(gt=0, le=1, description="The factor of the starting weights that would add most noise to the output.")
]
OriginalPreset = Annotated[Literal["original"] | None, Field(description="The published settings.")]
NoBatchNorm = Annotated[Literal[False], Field(description="This network has no batch norm.")]
Space = Mapping[str, Mapping[str, object]]

_LIBRARY_BYTES = 600_000_000
_GPU_LIBRARY_BYTES = 3_000_000_000
"""CUDA's context and work space, and the largest whole tensors that a layer makes."""
_MOST_SPLITS = 19

# These options need no new program: they reach it as inputs, through its weights, or not at all.
_NOT_COMPILED = {
    "preset", "dropout", "l2", "weight_decay", "learning_rate", "decay", "step", "momentum", "epochs", "patience",
    "batch_size", "inputs", "validation_score", "smoothing", "inner_splits", "refit", "threshold", "graph",
    "graph_share", "graph_neighbours", "layers", "depth", "final_learning_rate", "average_weights",
}  # fmt: skip


class Network(TrainedModel):
    name: ClassVar[str]
    he2020_space: ClassVar[Space | None] = None
    """The ranges of He et al. (2020), Appendix A2, for their three networks."""

    preset: Preset | None = Field(None, description="Published settings. An option beside it overrides it.")
    activation: Literal["relu", "leaky-relu", "linear"] = Field("relu", description="It follows each hidden layer.")
    slope: float = Field(0.3, ge=0, le=1, description='The slope of "leaky-relu" below zero.')
    dropout: DropoutRate = 0.4
    batch_norm: bool = Field(False, description="Whether to normalise by each batch's mean and variance.")
    norm_momentum: float = Field(
        0.9,
        ge=0,
        lt=1,
        description="The momentum of batch norm's statistics, in Keras's terms. The default equals PyTorch's.",
    )
    norm_epsilon: float = Field(
        1e-5, gt=0, description="Added to the variance in batch norm and layer norm. The default is PyTorch's."
    )
    l2: Penalty = 0
    l2_layer: int = Field(1, ge=1, description="The layer that `l2` applies to, counted from 1.")

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, options: Any) -> Any:
        preset = options.get("preset") if isinstance(options, dict) else None
        return presets(cls.name).get(preset, {}) | options if isinstance(preset, str) else options

    @model_validator(mode="after")
    def _has_l2_layer(self) -> "Network":
        if self.l2 and not any(weight.penalised for weight in self.weights(1, 1)):
            raise ValueError(f"l2_layer is {self.l2_layer}, and the network has fewer layers. Name an earlier one")
        return self

    @abstractmethod
    def weights(self, features: int, outputs: int) -> list[Weight]:
        """The weights of one member, where a subject has this many edges or other `features`, or a volume has."""

    @abstractmethod
    def forward(self, layers: "Layers", *features: "Tensor") -> "Tensor":
        """Apply the network to its inputs, and return members x subjects x outputs."""

    @abstractmethod
    def working_values(self, workload: Workload) -> int:
        """About how many float32 values a fit holds, beside its weights."""

    @property
    def negative_slope(self) -> float:
        return {"relu": 0, "leaky-relu": self.slope, "linear": 1}[self.activation]

    @property
    def uses_mixup(self) -> bool:
        """Whether training blends each subject with another of its batch, in features and in targets."""
        return False

    @property
    def architecture(self) -> Hashable:
        """Networks with the same architecture share their compiled programs."""
        compiled = tuple(self.model_dump(exclude=_NOT_COMPILED).items())
        return self.name, compiled, tuple(self.weights(1, 1)), self.dropout > 0, self.l2 > 0, self.weight_decay > 0

    @property
    def traits(self) -> Traits:
        return Traits(uses_device=True, environment=environment.describe())

    def memory(self, workload: Workload) -> int:
        environment.check()
        return _LIBRARY_BYTES + self._array_bytes(workload, 1)

    def gpu_memory(self, workload: Workload) -> int:
        return _GPU_LIBRARY_BYTES + self._array_bytes(workload, _MOST_SPLITS if self.inner_splits == "all" else 1)

    def runs_at_once(self, training: Training, device: str) -> int:
        """How many inner splits to train as members of one program. One is enough to keep a CPU busy."""
        if device != "gpu":
            return 1
        subjects, splits, limit = training.connectomes, len(training.splits), gpu_memory() or math.inf
        workload = Workload(
            subjects=len(subjects) + len(training.unlabelled or ()),
            regions=subjects.regions,
            targets=len(training.targets),
            features=0 if subjects.regions else subjects.edge_count,
            volumes=max(map(len, subjects.timeseries)) if self.traits.timeseries else 0,
        )
        # Groups of equal size, so that few programs are compiled.
        sizes = (math.ceil(splits / groups) for groups in range(1, splits + 1))
        return next((size for size in sizes if _GPU_LIBRARY_BYTES + self._array_bytes(workload, size) <= limit), 1)

    def _array_bytes(self, workload: Workload, runs: int) -> int:
        together = self.model_copy(update={"ensemble": runs * self.ensemble})
        # The weights and the optimiser's moments, before and after an epoch; a step's temporaries; and the best epochs.
        copies = 7 + self.smoothing // 2 + 2 * self.average_weights + 3 * (self.optimizer == "adam")
        features = workload.regions if self.traits.timeseries else workload.edges
        weights = sum(weight.size for weight in self.weights(features, 2 * workload.targets))
        return 4 * (copies * together.ensemble * weights + together.working_values(workload))

    def find_device(self, device: Device) -> str:
        from .backend import find_device

        return find_device(device)

    def search_space(self, name: str) -> Space | None:
        return self.he2020_space if name == "he2020" else None


class BatchedNetwork(Network):
    """A network that sees each subject alone, and so can be trained in batches."""

    unit_edges: ClassVar[bool] = False
    """Whether scaled edges have a mean square of 1, which suits layers that normalise. Otherwise they are small."""
    even_batches: ClassVar[bool] = False
    """Whether an epoch's batches differ by at most one subject. Otherwise the last has the rest, however few."""

    batch_size: BatchSize = 64

    def features(self, connectomes: Connectomes) -> Edges:
        """The network's input, with subjects as the first axis."""
        return connectomes.edges

    def arrays(self, scaled: Connectomes, raw: Connectomes) -> tuple[Edges, ...]:
        """The arguments of `forward`. A network overrides this if it has several, or needs the unscaled edges."""
        return (self.features(scaled),)

    def widest_layer(self, features: int, volumes: int) -> int:
        """About how many values one subject has in the largest tensor, which sets how many are predicted at once."""
        return features


SHARED_SPACE: Space = {
    "dropout": {"low": 0.0, "high": 0.8},
    "learning_rate": {"low": 1e-4, "high": 1e-2, "log": True},
}
BATCHED_SPACE: Space = {
    **SHARED_SPACE,
    "weight_decay": {"low": 1e-7, "high": 1e-3, "log": True},
    "step": {"low": 10, "high": 200},
}
