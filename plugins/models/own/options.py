"""The options of a user's own network."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from harness import Description, Faults, InputError, Traits, Usage, Workload, listing, suggest

from ..networks.description import on_training
from ..networks.options import BatchSize, LearningRate, TrainedModel
from .source import check_path

HELD_BYTES = 2_000_000_000
"""The inputs of all subjects are prepared once if they take at most this much, and otherwise for each batch."""
_SUPPLIED = "regions", "outputs"


class OwnNetwork(TrainedModel):
    module: str | Callable[..., Any] = Field(
        description='The network\'s class or function: `"file.Class"` for a file beside the benchmarks file, or '
        '`"package.module.Class"` for an installed package.'
    )
    params: dict[str, Any] = Field(
        {}, description="Further keywords of the class or function, beside `regions` and `outputs`."
    )
    input: Literal["matrices", "edges", "timeseries"] = Field("matrices", description="What a batch holds.")
    batch_size: BatchSize = 64
    learning_rate: LearningRate = 1e-3

    @field_validator("module", mode="before")
    @classmethod
    def _names_code(cls, module: object) -> object:
        if not isinstance(module, str | type | FunctionType):
            raise ValueError('expected the name of a class, such as "network.Net", or from Python the class itself')
        return module

    @model_validator(mode="after")
    def _fits_its_code(self) -> Self:
        faults, valid = Faults(), check_path(self.module) if isinstance(self.module, str) else None
        if valid is not None and (lacking := [name for name in _SUPPLIED if name not in valid]):
            raise InputError(
                f"it is called as {self.name}(regions=..., outputs=..., **params), and has no parameter "
                f"{listing(lacking)}. Add that.",
                key="module",
            )
        for name in self.params:
            if name in _SUPPLIED:
                faults.add("the harness sets this from the data. Remove it.", f"params.{name}")
            elif valid is not None and name not in valid:
                others = [one for one in valid if one not in _SUPPLIED]
                faults.add(f"{self.name} has no such parameter. {suggest(name, others)}", f"params.{name}")
        faults.raise_any()
        return self

    @property
    def name(self) -> str:
        return self.module if isinstance(self.module, str) else self.module.__name__

    def traits_in(self, *environment: str) -> Traits:
        return Traits(
            uses_device=True,
            saves=True,
            environment=environment,
            matrices=self.input == "matrices",
            timeseries=self.input == "timeseries",
            imports=(self.module,) if isinstance(self.module, str) else (),
        )

    def described(self, usage: Usage, library: str, libraries: tuple[str, ...]) -> Description:
        """A class among the `params` is given by its name, and what may be a path is left out."""
        values = {key: str(getattr(one, "__name__", one)) for key, one in self.params.items()}
        params = [f"Its parameter {key} was {one}." for key, one in values.items() if not set(one) & set("/\\<")]
        over_time = {"scaled": "standardised", "centred": "centred"}.get(self.inputs)
        series = f"time series, with each region {over_time} over time" if over_time else "time series"
        read = {"matrices": "connectivity matrices", "edges": "a vector for each subject", "timeseries": series}
        details = [f"It read {read[self.input]}.", *params, *on_training(self, usage)]
        return Description(f"a neural network written in {library}, {self.name}", details, libraries=libraries)

    def values_per_subject(self, regions: int, edges: int, volumes: int) -> int:
        return {"matrices": regions**2, "edges": edges, "timeseries": volumes * regions}[self.input]

    def memory(self, workload: Workload) -> int:
        """The network itself is unknown until a worker imports it, so each member counts as a small one."""
        each = 4 * self.values_per_subject(workload.regions, workload.edges, workload.volumes)
        held, batch = min(workload.subjects * each, HELD_BYTES), min(self.batch_size, workload.subjects) * each
        libraries, member = 600_000_000, 100_000_000
        return libraries + held + 8 * batch + self.ensemble * member
