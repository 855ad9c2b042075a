"""The edges of one run, from its matrix, vector or time series."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from harness import InputError, check_shape

from .censoring import censored
from .containers import StoredArray
from .edges import Filled, Numbers, alignment, edge_positions, from_fisher_z, matrix_edges
from .measures import estimate_edges
from .options import Format
from .series import refuse_edge_list, volumes_by_regions
from .vectors import Packing, find_packing

_LARGEST_VALUE = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class RunContents:
    """What a file turned out to hold."""

    kind: str
    """A plural for descriptions, such as "matrices"."""
    regions: int
    labels: tuple[str, ...] = ()
    filled: Filled = ""
    volumes: int = 0
    censored: bool = False
    too_short: bool = False
    """Whether it has fewer volumes than the option `volumes` asks for. It then gives no edges."""


class RunEdges(NamedTuple):
    edges: Numbers
    contents: RunContents
    series: Numbers | None = None
    """Volumes x regions, where a model asks for them."""

    def reordered(self, order: tuple[int, ...]) -> "RunEdges":
        """Region i becomes the former region `order[i]`. An empty `order` changes nothing."""
        if not order:
            return self
        series = None if self.series is None else self.series[:, order]
        return RunEdges(self.edges.take(edge_positions(order)), self.contents, series)


def read_run(
    read: Callable[[], StoredArray], form: Format, timeseries: bool, keep_series: bool
) -> RunEdges | InputError:
    """A fault is returned, so that those of all runs can be reported together."""
    try:
        return _series_run(read(), form, keep_series) if timeseries else _connectome_run(read(), form)
    except InputError as error:
        return InputError(*error.faults)  # Its traceback would keep the file's values in memory.


def _connectome_run(stored: StoredArray, form: Format) -> RunEdges:
    values = stored.values
    if 1 in values.shape and len(set(stored.rows)) == len(stored.rows):
        packing, labels = find_packing(values.ravel(), form), tuple[str, ...]()
    else:
        values, labels = _square(stored)
        packing = Packing(len(values))
    filled: Filled = ""
    if packing.order == "whole":
        edges, filled = matrix_edges(values.reshape(packing.regions, -1))
    else:
        edges = packing.edges(values.ravel())
    edges = from_fisher_z(edges) if form.fisher_z else edges
    return RunEdges(edges, RunContents(str(packing), packing.regions, labels, filled))


def _square(stored: StoredArray) -> tuple[Numbers, tuple[str, ...]]:
    """A matrix with its rows in the order of its columns, and their labels."""
    values, (height, width) = stored.values, stored.values.shape
    if height > width:
        # A spreadsheet's empty rows go, and those of regions without signal, whose columns are empty too, stay.
        rows, columns = (np.asarray(~np.isnan(values).all(axis=axis)) for axis in (1, 0))
        if rows.sum() == columns.sum():
            values = np.full((width, width), np.nan)
            values[columns] = stored.values[rows]
    if len(values) != width:
        refuse_edge_list(stored)
        raise InputError(
            f"{height:,} rows and {width:,} columns are not a square matrix. It is cut off, or it is a time series, "
            "for which write `timeseries` in place of `connectomes`."
        )
    check_shape(1, width)
    labels = stored.columns or (stored.rows if len(stored.rows) == width else ())
    order = alignment(stored.rows, labels) if stored.rows != labels else ()
    return values[list(order)] if order else values, labels


def _series_run(stored: StoredArray, form: Format, keep_series: bool) -> RunEdges:
    series, labels, numbered = volumes_by_regions(stored, form)
    check_shape(1, regions := series.shape[1])
    kept = censored(series, stored.path)
    kind = f"time series with the volumes in {form.time_axis}" + " (a line of counts or times was left out)" * numbered
    if len(kept) < (form.volumes or 0):
        return RunEdges(np.empty(0), RunContents(kind, regions, labels, volumes=len(kept), too_short=True))
    used = kept[: form.volumes]
    edges = estimate_edges(used, form.measure)
    if keep_series and (np.abs(used) > _LARGEST_VALUE).any():
        raise InputError("the time series holds values that are too large for float32. Write NaN for a missing value.")
    contents = RunContents(kind, regions, labels, volumes=len(used), censored=len(kept) < len(series))
    return RunEdges(edges, contents, used if keep_series else None)
