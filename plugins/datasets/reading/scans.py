"""A cohort's edges from one or more files per subject."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import mode

import numpy as np

from harness import InputError, Request, check_shape, in_threads, read_grids

from .cache import Parsed, cached
from .censoring import outliers_file
from .containers import Stored, is_text, read_array
from .description import describe_scans
from .edges import Numbers, alignment, are_correlations, edge_positions, mean_of_runs, odd_triangles
from .faults import refuse
from .options import Format
from .patterns import Scan
from .runs import Layout, Run, connectome_run, series_run
from .series import find_time_axis

_BATCH_BYTES = 2_000_000


def read_scans(scans: Sequence[Scan], form: Format, request: Request) -> Parsed:
    """Scans x edges, with each scan's runs averaged. Every file at fault is named at once."""
    check_shape(len(scans), form.regions or 0)
    series = [path for scan in scans if scan.timeseries for path in scan.runs]

    def parse() -> Parsed:
        settled = replace(form, time_axis=form.time_axis or find_time_axis(series, form))
        # A value outside [-1, 1] anywhere shows that no subject's are correlations, to average in Fisher z.
        parsed = _gather(scans, settled, request, correlations=True)
        parsed = parsed or _gather(scans, settled, request, correlations=False)
        assert parsed is not None
        return parsed

    paths = [path for scan in scans for path in scan.runs] + list(filter(None, map(outliers_file, series)))
    return cached(request.cache, paths, (form, [(len(scan.runs), scan.timeseries) for scan in scans]), parse)


def _gather(scans: Sequence[Scan], form: Format, request: Request, *, correlations: bool) -> Parsed | None:
    """None if runs were to be averaged as correlations, and are not that."""
    averages = correlations and any(len(scan.runs) > 1 for scan in scans)
    errors, layouts, distinct = dict[Path, InputError](), dict[Path, Layout](), dict[Layout, Layout]()
    edges, labels = np.empty((0, 0), np.float32), tuple[str, ...]()
    for row, results in enumerate(_read_runs(scans, form, request)):
        runs = []
        for path, result in zip(scans[row].runs, results, strict=True):
            if isinstance(result, InputError):
                errors[path] = result
                continue
            values, layout = result
            if averages and not are_correlations(values):
                return None
            if not layouts:
                check_shape(len(scans), layout.regions)
                edges = np.empty((len(scans), len(values)), np.float32)
            layouts[path], labels = distinct.setdefault(layout, layout), labels or layout.labels
            if len(values) == edges.shape[1]:  # Any other is refused below.
                runs.append(_reordered(values, layout.labels, labels))
        if runs:
            with np.errstate(over="ignore"):
                edges[row] = mean_of_runs(np.array(runs), correlations=correlations) if runs[1:] else runs[0]
    usual = mode([layout.labels for layout in layouts.values() if layout.labels] or [()])
    refuse(errors | _odd_files(layouts, usual, form), len(errors) + len(layouts))
    usual = form.names if alignment(usual, form.names) else usual
    for row in range(len(edges)) if usual != labels else ():
        edges[row] = _reordered(edges[row], labels, usual)
    return Parsed(edges, usual, tuple(describe_scans(scans, list(layouts.values()), form, correlations)))


def _reordered(edges: Numbers, labels: tuple[str, ...], wanted: tuple[str, ...]) -> Numbers:
    order = alignment(labels, wanted) if labels != wanted else ()
    return edges.take(edge_positions(order)) if order else edges


def _odd_files(layouts: Mapping[Path, Layout], labels: tuple[str, ...], form: Format) -> dict[Path, InputError]:
    """Those whose regions or triangles are not the cohort's."""
    counts = [layout.regions for layout in layouts.values()]
    if not counts:
        return {}
    turned = f", with the volumes in {form.time_axis}" if any(one.volumes for one in layouts.values()) else ""
    if form.regions and form.regions not in counts:
        raise form.other_regions(f"the files have {mode(counts)}{turned}")
    regions, source = (form.regions, "`regions` says") if form.regions else (mode(counts), "most files have")
    errors = odd_triangles({path: layout.filled for path, layout in layouts.items()})
    for path, layout in layouts.items():
        if layout.regions != regions:
            advice = "Use one atlas for all" + ", and save all the same way round" * bool(turned)
            errors[path] = InputError(f"it has {layout.regions} regions{turned}, and {source} {regions}. {advice}.")
        elif layout.labels not in ((), labels) and len(labels) == regions and not alignment(layout.labels, labels):
            own, usual = next(pair for pair in zip(layout.labels, labels, strict=True) if pair[0] != pair[1])
            errors[path] = InputError(f'it has the label "{own}" in place of "{usual}". Use one atlas for all.')
    return errors


def _read_runs(scans: Sequence[Scan], form: Format, request: Request) -> Iterator[list[Run | InputError]]:
    """Each scan's runs, or what is wrong with their files. Small files are read in batches."""
    sample = scans[:: max(1, len(scans) // 8)]
    largest = max(sum(path.stat().st_size for path in scan.runs if path.is_file()) for scan in sample)
    step = min(256, max(1, _BATCH_BYTES // max(1, largest)))
    batches = (scans[start : start + step] for start in range(0, len(scans), step))
    for number, batch in enumerate(in_threads(lambda some: _read_batch(some, form), batches, request.cores), 1):
        yield from batch
        request.progress(min(number * step, len(scans)), len(scans))


def _read_batch(scans: Sequence[Scan], form: Format) -> list[list[Run | InputError]]:
    texts, grids = [path for scan in scans for path in scan.runs if is_text(path)], {}
    with suppress(InputError):  # Each file is then read alone, to find all that are at fault.
        grids = dict(zip(texts, map(Stored.of, read_grids(texts, encoding=form.encoding)), strict=True))

    def read(path: Path, timeseries: bool) -> Run | InputError:
        try:
            stored = grids.get(path) or read_array(path, form)
            return series_run(stored, path, form) if timeseries else connectome_run(stored, form)
        except InputError as error:
            return InputError(*error.faults)  # Its traceback would keep the file's values in memory.

    return [[read(path, scan.timeseries) for path in scan.runs] for scan in scans]
