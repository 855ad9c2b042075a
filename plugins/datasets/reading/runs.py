"""The edges in one subject's file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import InputError, check_shape

from .censoring import censored
from .containers import Stored
from .edges import Filled, Numbers, alignment, correlation_edges, from_fisher_z, matrix_edges
from .options import Format
from .series import refuse_edge_list, volumes_by_regions
from .vectors import Packing, find_packing


@dataclass(frozen=True)
class Layout:
    """What a file turned out to hold."""

    kind: str
    """In words, as a plural."""
    regions: int
    labels: tuple[str, ...] = ()
    filled: Filled = ""
    volumes: int = 0
    censored: bool = False


Run = tuple[Numbers, Layout]


def connectome_run(stored: Stored, form: Format) -> Run:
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
    return from_fisher_z(edges) if form.fisher_z else edges, Layout(str(packing), packing.regions, labels, filled)


def _square(stored: Stored) -> tuple[Numbers, tuple[str, ...]]:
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


def series_run(stored: Stored, path: Path, form: Format) -> Run:
    series, labels, numbered = volumes_by_regions(stored, path, form)
    check_shape(1, series.shape[1])
    kept = censored(series, path)
    kind = f"time series with the volumes in {form.time_axis}" + " (a line of counts or times was left out)" * numbered
    return correlation_edges(kept), Layout(kind, kept.shape[1], labels, "", len(kept), len(kept) < len(series))
