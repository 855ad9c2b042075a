"""Collects the runs of all scans into one array of edges, and checks that they have the same regions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import mode

import numpy as np

from harness import InputError, check_shape

from .cache import Parsed
from .description import describe_scans
from .edges import Numbers, alignment, are_correlations, edge_positions, mean_of_runs, odd_triangles
from .faults import refuse
from .options import Format
from .patterns import Scan
from .runs import RunContents, RunEdges
from .series_store import SeriesStore, joined_runs

Place = Path | str
"""What names a run in a message."""
ScanRuns = Mapping[Place, RunEdges | InputError]
"""The runs of one scan, or what is wrong with them."""


def gather(
    scans: Sequence[Scan], read: Callable[[], Iterable[ScanRuns]], form: Format, store: SeriesStore | None
) -> Parsed:
    """Scans x edges, with each scan's runs averaged, and its time series in `store`. All faults are raised at once."""
    # A value outside [-1, 1] anywhere shows that no subject's values are correlations, to be averaged in Fisher z.
    parsed = _gather(scans, read(), form, store, correlations=True)
    parsed = parsed or _gather(scans, read(), form, store, correlations=False)
    assert parsed is not None
    return parsed


def _gather(
    scans: Sequence[Scan], results: Iterable[ScanRuns], form: Format, store: SeriesStore | None, *, correlations: bool
) -> Parsed | None:
    """None if runs were to be averaged as correlations, and are not correlations."""
    averages = correlations and any(len(scan.runs) > 1 for scan in scans)
    errors, contents, distinct = dict[Place, InputError](), dict[Place, RunContents](), dict[RunContents, RunContents]()
    edges, regions, labels = np.empty((0, 0), np.float32), 0, tuple[str, ...]()
    run_counts, row = list[int](), 0
    if store:
        store.clear()
    for of_scan in results:
        runs = []
        for place, run in of_scan.items():
            if isinstance(run, InputError):
                errors[place] = run
                continue
            if averages and not are_correlations(run.edges):
                return None
            if not contents:
                check_shape(len(scans), regions := run.contents.regions)
                edges = np.empty((len(scans), regions * (regions - 1) // 2), np.float32)
            contents[place], labels = distinct.setdefault(run.contents, run.contents), labels or run.contents.labels
            if run.contents.regions == regions and not run.contents.too_short:  # Other regions are refused below.
                runs.append(run.reordered(_order(run.contents.labels, labels)))
        run_counts.append(len(runs))
        if runs:
            with np.errstate(over="ignore"):
                edges[row] = _mean(runs, correlations)
            if store:
                store.append(joined_runs([run.series for run in runs if run.series is not None]))
            row += 1
    usual = mode([one.labels for one in contents.values() if one.labels] or [()])
    refuse(errors | _odd_runs(contents, usual, form), len(errors) + len(contents), form.noun)
    if not row:
        longest = max(one.volumes for one in contents.values())
        raise InputError(f"no run has that many volumes. The longest has {longest:,}. Write fewer.", key="volumes")
    usual = form.names if alignment(usual, form.names) else usual
    order = _order(labels, usual)
    for values in edges[:row] if order else ():
        values[:] = values.take(edge_positions(order))
    return Parsed(
        edges[:row],
        usual,
        tuple(describe_scans(scans, run_counts, list(contents.values()), form, correlations)),
        measure=form.measure if all(scan.timeseries for scan in scans) else "",
        too_short=tuple(position for position, count in enumerate(run_counts) if not count),
        joined=max(run_counts) > 1,
        timeseries=store.finish(order) if store else None,
    )


def _mean(runs: Sequence[RunEdges], correlations: bool) -> Numbers:
    if len(runs) == 1:
        return runs[0].edges
    return mean_of_runs(np.array([run.edges for run in runs]), correlations=correlations)


def _order(labels: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[int, ...]:
    return alignment(labels, wanted) if labels != wanted else ()


def _odd_runs(contents: Mapping[Place, RunContents], labels: tuple[str, ...], form: Format) -> dict[Place, InputError]:
    """The runs whose regions or triangles differ from those of the cohort."""
    counts = [one.regions for one in contents.values()]
    if not counts:
        return {}
    turned = f", with the volumes in {form.time_axis}" if any(one.volumes for one in contents.values()) else ""
    if form.regions and form.regions not in counts:
        raise form.other_regions(f"the {form.noun}s have {mode(counts)}{turned}")
    regions, source = (form.regions, "`regions` says") if form.regions else (mode(counts), f"most {form.noun}s have")
    errors = odd_triangles({place: one.filled for place, one in contents.items()})
    for place, one in contents.items():
        if one.regions != regions:
            advice = "Use one atlas for all subjects" + ", with time along the same axis" * bool(turned)
            errors[place] = InputError(f"it has {one.regions} regions{turned}, and {source} {regions}. {advice}.")
        elif one.labels not in ((), labels) and len(labels) == regions and not alignment(one.labels, labels):
            own, usual = next(pair for pair in zip(one.labels, labels, strict=True) if pair[0] != pair[1])
            errors[place] = InputError(
                f'it has the label "{own}" in place of "{usual}". Use one atlas for all subjects.'
            )
    return errors
