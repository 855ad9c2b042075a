"""Loads the views that are in use, and keeps the cache free of those who have withdrawn."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..interface.datasets import Request
from ..interface.digests import digest
from ..interface.faults import Faults
from ..interface.identifiers import subject_key
from ..interface.machine import given_cores
from ..interface.reporter import Reporter
from ..registry.containment import preserve_streams, refuse_exit
from ..results.cohorts import erase_withdrawn, record_subjects
from ..results.folder import ResultsFolder, as_file_name, default_results
from ..results.ownership import is_ours
from ..results.record import DatasetRecord
from ..spec.reading import Spec
from .loading import LoadedView, load_view
from .views import check_same_phenotypes

LoadedViews = Mapping[str, LoadedView]
"""Of one dataset, by name and in the order of the file."""


@dataclass
class DatasetNeeds:
    """What the benchmarks and their models use of one dataset."""

    views: dict[str, bool] = field(default_factory=dict)
    """For each view, whether its time series are needed too."""
    values: list[str] = field(default_factory=list)
    """The columns whose values count."""
    labels: list[str] = field(default_factory=list)
    """The columns that label subjects, where numbers and words may mix."""

    def add_view(self, view: str, *, timeseries: bool) -> None:
        self.views[view] = self.views.get(view, False) or timeseries


@dataclass(frozen=True)
class DatasetSummary:
    """What is kept of a dataset once its samples are drawn."""

    record: DatasetRecord
    withdrawals: str
    """A fingerprint of who has withdrawn."""
    people: list[str]
    """The identifiers of its subjects, and of the persons whose scans they are."""

    @classmethod
    def of(cls, views: LoadedViews, plugin: str) -> "DatasetSummary":
        first = next(iter(views.values()))
        record = DatasetRecord(
            name=first.name,
            plugin=plugin,
            regions=int(first.edges.regions.sum()),
            region_names=first.region_names if len(first.edges.regions) else None,
            simulated=any(view.cohort.simulated for view in views.values()),
            credit=first.cohort.credit,
        )
        return cls(record, digest(sorted(set(map(subject_key, _withdrawn([views])))))[:12], _people(views))


def load_views(
    name: str, needs: DatasetNeeds, spec: Spec, cache: Path, reporter: Reporter, faults: Faults
) -> dict[str, LoadedView]:
    """Each needed view that loads. The faults of the others go to `faults`."""
    columns, labels = tuple(dict.fromkeys(needs.values + needs.labels)), set(needs.labels) - set(needs.values)
    loaded: dict[str, LoadedView] = {}
    for view, table in (spec.datasets[name] or {}).items():
        if view in needs.views:
            folder = cache / f"view-{as_file_name(view)}" if view else cache
            shown = f"{name}, view {view}" if view else name
            reading, downloading = partial(reporter.loading, shown), partial(reporter.downloading, shown)
            request = Request(
                columns, folder, spec.seed, given_cores(), reading, needs.views[view], downloading, reporter.warn
            )
            with faults.at(table.place), preserve_streams(), refuse_exit():
                loaded[view] = load_view(name, view, table.plugin.make(), table.keys, request, labels, faults)
                if doubt := loaded[view].atlas.doubt:
                    reporter.warn(doubt)
                if len(loaded) > 1:
                    check_same_phenotypes(next(iter(loaded.values())), loaded[view])
    return loaded


def follow_withdrawals(
    loaded: Mapping[str, LoadedViews], results: ResultsFolder, spec: Spec, reporter: Reporter, *, held: bool = False
) -> None:
    """Note whom the cache holds, and erase the withdrawn from it and from the default results folder."""
    people = {name: _people(views) for name, views in loaded.items()}
    for name in (name for name in loaded if results.parsed(name).exists() and is_ours(results.cache)):
        with contextlib.suppress(OSError):  # A disk that cannot be written to has cached nobody new.
            record_subjects(results, name, people[name])
    for folder in dict.fromkeys([results] if held else [results, default_results(spec.project.folder)]):
        hold = contextlib.nullcontext() if held else folder.locked(reporter.warn)
        erase_withdrawn(folder, _withdrawn(loaded.values()), people, hold)


def _withdrawn(datasets: Iterable[LoadedViews]) -> list[str]:
    return [subject for views in datasets for view in views.values() for subject in view.cohort.withdrawn]


def _people(views: LoadedViews) -> list[str]:
    return list(dict.fromkeys(name for view in views.values() for name in (*view.subjects, *view.persons)))
