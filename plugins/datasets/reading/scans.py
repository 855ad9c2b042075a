"""A cohort's edges, and its time series on request, from one or more files per subject."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness import InputError, Request, check_shape, in_threads, listing, read_grids

from .cache import SECOND_SOURCE, Parsed, cached
from .censoring import outliers_file
from .containers import StoredArray, is_text, read_array
from .description import describe_series
from .gathering import ScanRuns, gather
from .options import Format
from .patterns import Scan
from .runs import RunEdges, read_run
from .series import find_time_axis
from .series_store import SeriesStore

_BATCH_BYTES = 2_000_000


def read_scans(scans: Sequence[Scan], form: Format, request: Request) -> Parsed:
    """Scans x edges, with each scan's runs averaged. Every file at fault is named at once."""
    check_shape(len(scans), form.regions or 0)
    series = [path for scan in scans if scan.timeseries for path in scan.runs]

    def parse(store: SeriesStore | None) -> Parsed:
        settled = replace(form, time_axis=form.time_axis or find_time_axis(_readable(series, form), form))
        return gather(scans, lambda: _read_runs(scans, settled, request, keep_series=bool(store)), settled, store)

    paths = [path for scan in scans for path in scan.runs] + list(filter(None, map(outliers_file, series)))
    options = form, [(len(scan.runs), scan.timeseries) for scan in scans]
    wanted = request.timeseries and all(scan.timeseries for scan in scans)
    return cached(request.cache, paths, options, parse, timeseries=wanted)


def with_timeseries(
    parsed: Parsed, scans: Sequence[Scan], series: Sequence[Scan], form: Format, request: Request
) -> Parsed:
    """Adds time series from other files than the edges came from, so that asking for them changes no edge."""
    by_name = {scan.name: scan for scan in series}
    lacking = [scan.name for scan in scans if scan.name not in by_name]
    if len(lacking) == len(scans):
        return parsed
    advice = 'Write measure = "correlation", to read the time series alone.'
    if lacking:
        raise InputError(f"a model needs time series, and {listing(lacking)} have only matrices. {advice}")
    form = replace(form, names=parsed.labels)
    found = read_scans([by_name[s.name] for s in scans], form, replace(request, cache=request.cache / SECOND_SOURCE))
    other_labels = parsed.labels and found.labels not in ((), parsed.labels)
    if other_labels or found.edges.shape != parsed.edges.shape:
        raise InputError(f"a model needs time series, and they have other regions than the matrices. {advice}")
    how_read = (*parsed.how_read, *describe_series(second_source=True))
    return replace(parsed, how_read=how_read, timeseries=found.timeseries, joined=found.joined)


def _readable(paths: Sequence[Path], form: Format) -> Iterator[StoredArray]:
    for path in paths:
        with suppress(InputError):  # Reading all the files will report it.
            yield read_array(path, form)


def _read_runs(scans: Sequence[Scan], form: Format, request: Request, *, keep_series: bool) -> Iterator[ScanRuns]:
    """Each scan's runs, or what is wrong with their files. Small files are read in batches."""
    sample = scans[:: max(1, len(scans) // 8)]
    largest = max(sum(path.stat().st_size for path in scan.runs if path.is_file()) for scan in sample)
    step = min(256, max(1, _BATCH_BYTES // max(1, largest)))
    batches = (scans[start : start + step] for start in range(0, len(scans), step))
    read = in_threads(lambda some: _read_batch(some, form, keep_series), batches, request.cores)
    for number, batch in enumerate(read, 1):
        yield from batch
        request.progress(min(number * step, len(scans)), len(scans))


def _read_batch(scans: Sequence[Scan], form: Format, keep_series: bool) -> list[ScanRuns]:
    texts, grids = [path for scan in scans for path in scan.runs if is_text(path)], {}
    with suppress(InputError):  # Each file is then read alone, to find all that are at fault.
        grids = dict(zip(texts, map(StoredArray.of, read_grids(texts, encoding=form.encoding), texts), strict=True))

    def read(path: Path, timeseries: bool) -> RunEdges | InputError:
        return read_run(lambda: grids.get(path) or read_array(path, form), form, timeseries, keep_series)

    return [{path: read(path, scan.timeseries) for path in scan.runs} for scan in scans]
