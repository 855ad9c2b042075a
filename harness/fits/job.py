"""A fit as a worker receives it. No test subject's target is ever in a job."""

from dataclasses import dataclass
from pathlib import Path

from ..cohort.view_files import MappedView
from ..folds.fold import Fold
from ..interface.arrays import Floats, Indices
from ..interface.models import Device, Target
from ..interface.reporter import ModelName
from .model_config import ModelConfig


@dataclass(frozen=True)
class RequestedOutputs:
    """What a fit gives beside its test predictions."""

    details: bool = True
    """Chosen values and training curves."""
    fitted: bool = False
    """Predictions for its training subjects."""
    state: bool = False
    """The arrays of a saved model."""


@dataclass(frozen=True, eq=False)
class Job:
    """The fold, the groups, `design` and `covariates` cover all the benchmark's subjects."""

    model: ModelName
    config: ModelConfig
    views: tuple[MappedView, ...]
    fold: Fold
    groups: Indices
    design: Floats | None
    """The confounds, where they are regressed from the edges."""
    covariates: Floats
    covariate_names: tuple[str, ...]
    subjects: Indices
    """The positions of the subjects that the model learns from."""
    targets: tuple[Target, ...]
    values: Floats
    """`subjects` x targets."""
    seed: int
    requested: RequestedOutputs
    pruning_thresholds: tuple[float, ...]
    """A trial stops where its n-th validation score is below the n-th of these."""
    device: Device
    result: Path
    """Where its outcome is cached."""
    log: Path

    @property
    def checkpoint(self) -> Path:
        return self.result.with_suffix(".checkpoint")

    @property
    def status(self) -> Path:
        """The file in which it says how far it has come."""
        return self.log.with_suffix(".status")

    def read_status(self) -> str:
        try:
            return self.status.read_text()
        except OSError:
            return ""
