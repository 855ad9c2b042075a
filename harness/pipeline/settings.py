"""How a run is carried out. No setting changes a result by more than rounding."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ..experiments.study import Study
from ..fits.benchmark_model import BenchmarkModel
from ..interface.faults import Faults, InputError, suggest
from ..interface.models import Device
from ..spec.reading import Spec, full_names


@dataclass(frozen=True)
class Settings:
    out: Path | None = None
    jobs: int | None = None
    device: Device = "auto"
    cluster: str | None = None
    fresh: bool = False
    only: Collection[str] = ()
    models: Collection[str] = ()
    temporary: bool = False
    """Whether the results folder is deleted afterwards, so that nothing need be published in it."""

    def selects(self, model: BenchmarkModel) -> bool:
        benchmark, name = model.full_name
        return benchmark in (self.only or [benchmark]) and name in (self.models or [name])

    def checked(self, spec: Spec, faults: Faults) -> "Settings":
        """The same, with the full name of each model."""
        for key, names, valid in ("--only", self.only, spec.benchmarks), ("--model", self.models, spec.model_names):
            for name in (name for name in names if name not in valid):
                faults.add(f'nothing in the file is named "{name}". {suggest(name, valid)}', key)
        chosen = [table for name, table in spec.benchmarks.items() if name in (self.only or [name])]
        # A table with a fault of its own may use any model.
        used = {name for table in chosen for name in (table and table.models) or spec.models}
        for name in self.models if chosen else ():
            if name in spec.model_names and used.isdisjoint(spec.model_names[name]):
                where = "none of the benchmarks in --only uses" if self.only else "no benchmark uses"
                advice = "so nothing would be fitted. Add it to a benchmark's `models`."
                faults.add(f'{where} "{name}", {advice}', "--model")
        if self.jobs is not None and self.jobs < 1:
            faults.add("it must be 1 or more.", "--jobs")
        if self.device not in ("auto", "cpu", "gpu"):
            faults.add(suggest(self.device, ("auto", "cpu", "gpu")), "--device")
        return replace(self, models=[name for name in full_names(self.models, spec.model_names) if name in used])

    def check_models_apply(self, study: Study) -> None:
        fitted = {model.name for model in study.fit_counts if model.columns and self.selects(model)}
        if idle := [name for name in self.models if name not in fitted]:
            advice = "so nothing would be fitted. Name a model that does."
            raise InputError(*(f'"{name}" takes none of the targets, {advice}' for name in idle), key="--model")
