"""The memory that fits need when they run on one machine."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

from ..fits.benchmark_model import BenchmarkModel
from ..interface.limits import WORKER_BYTES


@dataclass(frozen=True)
class FitMemory:
    own: int
    """The bytes of its worker."""
    views: Mapping[Hashable, int]
    """The bytes of each file that it maps, which a machine holds once."""

    @classmethod
    def of(cls, model: BenchmarkModel) -> "FitMemory":
        return cls(model.memory + WORKER_BYTES, {view.sources: view.edge_bytes for view in model.views})


def total_bytes(fits: Iterable[FitMemory]) -> int:
    own, views = 0, dict[Hashable, int]()
    for fit in fits:
        own += fit.own
        views |= {view: max(size, views.get(view, 0)) for view, size in fit.views.items()}
    return own + sum(views.values())
