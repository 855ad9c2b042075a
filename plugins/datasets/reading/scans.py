"""A cohort's edges from one or more files per subject."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np

from harness import Edges, Faults, InputError, Request, check_shape, in_threads, listing, region_count

from .cache import Parsed, cached
from .censoring import censored, outliers_file
from .containers import Stored
from .edges import are_correlations, mean_of_runs, reordered, store
from .options import Format
from .patterns import Scan
from .runs import Run, alignment, in_file, read_arrays, regions_of_series, to_run

_BATCH_BYTES = 1_000_000
_MOST_NAMED = 500

Atlas = tuple[int, tuple[str, ...]]
"""A number of edges, and the regions' labels if any."""


def read_scans(scans: Sequence[Scan], form: Format, request: Request) -> Parsed:
    """Scans x edges, with each scan's runs averaged. Every file at fault is named at once."""
    check_shape(len(scans), form.regions or 0)
    paths = [path for scan in scans for path in scan.runs]

    def parse() -> Parsed:
        settled = form
        if form.timeseries and form.regions is None:
            settled = replace(form, regions=regions_of_series(paths, form))
        # Values outside [-1, 1] anywhere show that no subject's are correlations, to average in Fisher z.
        parsed = None if form.fisher_z else _gather(scans, settled, request, correlations=True)
        parsed = parsed or _gather(scans, settled, request, correlations=False)
        assert parsed is not None
        return parsed

    masks = list(filter(None, map(outliers_file, paths))) if form.timeseries else []
    return cached(request.cache, paths + masks, (form, [len(scan.runs) for scan in scans]), parse)


def _gather(scans: Sequence[Scan], form: Format, request: Request, *, correlations: bool) -> Parsed | None:
    """None if runs were to be averaged as correlations, and are not that."""
    rows, faults, against_options = _Rows(len(scans), form), Faults(), list[Path]()
    averages = correlations and any(len(scan.runs) > 1 for scan in scans)
    batches = _batches(scans)
    read = in_threads(lambda batch: _read_batch(scans[batch], form), batches, request.cores)
    for batch, results in zip(batches, read, strict=True):
        for row, runs in enumerate(results, batch.start):
            good = [run for run in runs if isinstance(run, Run)]
            with faults.at():
                if len(good) < len(runs):
                    pairs = zip(scans[row].runs, runs, strict=True)
                    bad = {path: run.faults for path, run in pairs if isinstance(run, InputError)}
                    against_options += (path for path, found in bad.items() if found[0].key)
                    raise InputError(*chain(*bad.values()))
                if averages and not all(are_correlations(run.edges) for run in good):
                    return None
                rows.add(row, scans[row], good, correlations)
        request.progress(batch.start + len(results), len(scans))
    if against_options and rows.atlases:
        # A matrix that was cut after its first row looks like an edge vector.
        faults.add(f"{listing(against_options, _MOST_NAMED)}: of another shape than the other files. Is it cut off?")
    with faults.at():
        labels = rows.align()
    try:
        faults.raise_any()
    except InputError as error:
        # Where no file can be read, they share a cause, and a few show it.
        most = _MOST_NAMED if rows.atlases else 3
        more = [f"{len(error.faults) - most:,} more files have faults."] if error.faults[most:] else []
        raise InputError(*error.faults[:most], *more) from None
    assert rows.edges is not None
    return Parsed(rows.edges, labels)


def _batches(scans: Sequence[Scan]) -> list[slice]:
    sample = scans[:: max(1, len(scans) // 8)]
    largest = max(sum(path.stat().st_size for path in scan.runs if path.is_file()) for scan in sample)
    step = min(128, max(1, _BATCH_BYTES // max(1, largest)))
    return [slice(start, start + step) for start in range(0, len(scans), step)]


def _read_batch(scans: Sequence[Scan], form: Format) -> list[list[Run | InputError]]:
    arrays = iter(read_arrays([path for scan in scans for path in scan.runs], form))
    return [[_to_run(path, next(arrays), form) for path in scan.runs] for scan in scans]


def _to_run(path: Path, array: Stored | InputError, form: Format) -> Run | InputError:
    if isinstance(array, InputError):
        return array
    try:
        return to_run(censored(array, path) if form.timeseries else array, form)
    except InputError as error:
        return in_file(path, error)


@dataclass
class _Rows:
    """The cohort's array as it fills, and which files have which regions."""

    count: int
    form: Format
    edges: Edges | None = None
    atlases: dict[Atlas, list[tuple[int, Path]]] = field(default_factory=dict)

    def add(self, row: int, scan: Scan, runs: list[Run], correlations: bool) -> None:
        first, edges = runs[0], runs[0].edges
        if len(runs) > 1:
            aligned = [_like(first, run, scan.runs[0], path) for run, path in zip(runs, scan.runs, strict=True)]
            edges = mean_of_runs(np.array([run.edges for run in aligned]), correlations=correlations)
        self.atlases.setdefault((len(edges), first.labels), []).append((row, scan.runs[0]))
        if self.edges is None:
            check_shape(self.count, region_count(len(edges)))
            self.edges = np.empty((self.count, len(edges)), np.float32)
        if len(edges) == self.edges.shape[1]:
            store(self.edges[row], edges, fisher_z=self.form.fisher_z)

    def align(self) -> tuple[str, ...]:
        """Put every row's regions in the usual order, and return their labels. Files with other regions are refused."""
        if self.edges is None:
            return ()
        sizes = Counter(size for (size, _), files in self.atlases.items() for _ in files)
        regions = self.form.regions or region_count(sizes.most_common(1)[0][0])
        fitting = {labels: files for (size, labels), files in self.atlases.items() if region_count(size) == regions}
        usual = max(fitting, key=lambda labels: (bool(labels), len(fitting[labels])), default=())
        usual = self.form.names if alignment(usual, self.form.names) else usual
        faults = Faults()
        for (size, labels), files in self.atlases.items():
            odd = listing((path for _, path in files), _MOST_NAMED)
            if region_count(size) != regions:
                source = "`regions` says" if self.form.regions else "most files have"
                faults.add(f"{odd}: {region_count(size)} regions, and {source} {regions}. Use one atlas for all.")
            elif labels and labels != usual:
                if (order := alignment(labels, usual)) is None:
                    faults.add(f"{odd}: {_other_labels(labels, usual)} Use one atlas for all.")
                elif size == self.edges.shape[1]:
                    source_edges = reordered(np.arange(size), order)
                    for row, _ in files:
                        self.edges[row] = self.edges[row, source_edges]
        faults.raise_any()
        return usual


def _like(first: Run, run: Run, first_path: Path, path: Path) -> Run:
    """A run with its regions in the order of the subject's first."""
    if len(run.edges) != len(first.edges):
        counts = region_count(len(run.edges)), region_count(len(first.edges))
        raise InputError(f"{path} has {counts[0]} regions, and {first_path} has {counts[1]}. Use one atlas for all.")
    if run.labels == first.labels or not (run.labels and first.labels):
        return run
    if (order := alignment(run.labels, first.labels)) is None:
        raise InputError(f"{path}: {_other_labels(run.labels, first.labels)} Use one atlas for all.")
    return Run(reordered(run.edges, order), first.labels)


def _other_labels(labels: Sequence[str], usual: Sequence[str]) -> str:
    own, expected = next(pair for pair in zip(labels, usual, strict=True) if pair[0] != pair[1])
    return f'the regions\' labels differ from the other files\', with "{own}" in place of "{expected}".'
