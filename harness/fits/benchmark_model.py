"""A model in one benchmark."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ..cohort.coding import Coding, covariate_names
from ..cohort.sample import Sample
from ..cohort.sample_view import SampleView
from ..interface.arrays import Floats
from ..interface.digests import digest
from ..interface.limits import WORKER_BYTES
from ..interface.reporter import ModelName
from .model_config import ModelConfig


@dataclass(frozen=True, eq=False)
class BenchmarkModel:
    benchmark: str
    config: ModelConfig
    sample: Sample
    views: tuple[SampleView, ...]
    columns: tuple[int, ...]
    """The positions of the sample's targets that it takes, in the order of their names."""
    codings: tuple[Coding, ...]
    covariates: Floats
    """Subjects x the coded phenotypes that it or its transforms ask for."""
    seed: int
    """The benchmarks file's."""
    memory: int
    """The bytes of one fit, beyond its views' files."""
    gpu_memory: int = 0
    """The bytes that one fit can use on a GPU."""
    members: tuple["BenchmarkModel", ...] = ()
    """The models whose predictions it combines."""
    part_of: str = ""
    """For a member, the model on the leaderboard that its fits count toward."""

    @property
    def name(self) -> str:
        return self.config.name

    @property
    def full_name(self) -> ModelName:
        return ModelName(self.benchmark, self.part_of or self.name)

    def with_all_members(self) -> Iterator["BenchmarkModel"]:
        """Itself, its members, and theirs."""
        yield self
        for member in self.members:
            yield from member.with_all_members()

    @property
    def covariate_names(self) -> tuple[str, ...]:
        return covariate_names(self.codings)

    @property
    def view_bytes(self) -> int:
        """Of the edges that it reads, which all workers on a machine share. Time series need not fit in memory."""
        return sum(view.edge_bytes for view in self.views)

    @property
    def worker_bytes(self) -> int:
        """All the memory that one worker needs for one of its fits."""
        return self.view_bytes + self.memory + WORKER_BYTES

    @property
    def shares_work(self) -> bool:
        """Whether its folds reuse each other's work. Features that are estimated in each fold leave none."""
        is_raw = not (self.config.transforms or self.sample.residualize_edges)
        return self.config.traits.shares_work and is_raw and any(view.regions for view in self.views)

    @property
    def batches(self) -> list[tuple[int, ...]]:
        """The targets of each of a fold's fits."""
        return self.batches_of(self.columns)

    def batches_of(self, columns: tuple[int, ...]) -> list[tuple[int, ...]]:
        return [(column,) for column in columns] if self.config.traits.one_target or not columns else [columns]

    @cached_property
    def inputs_digest(self) -> str:
        """Of all the data that a fit may depend on, but for the targets."""
        views = [
            (
                view.name * (len(self.views) > 1),
                view.regions,
                view.digest,
                view.series_digest * self.config.traits.timeseries,
            )
            for view in self.views
        ]
        sample = self.sample
        return digest(
            views, sample.groups, sample.design, sample.residualize_edges, self.covariates, self.covariate_names
        )
