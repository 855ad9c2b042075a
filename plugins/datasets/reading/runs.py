"""The edges in one subject's file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from harness import InputError, check_memory, check_shape, listing, read_grids

from .containers import Stored, is_text, open_array
from .edges import Numbers, correlation_edges, find_packing, is_symmetric, matrix_edges
from .options import Format


@dataclass(frozen=True, eq=False)
class Run:
    edges: Numbers
    labels: tuple[str, ...] = ()


def read_arrays(paths: Sequence[Path], form: Format) -> list[Stored | InputError]:
    """Each file's vector or table, in memory, or else what is wrong with the file."""
    if len(paths) > 1 and all(map(is_text, paths)):
        try:
            return [Stored.of(grid) for grid in read_grids(paths, encoding=form.encoding)]
        except InputError:
            pass
    return [_read_array(path, form) for path in paths]


def _read_array(path: Path, form: Format) -> Stored | InputError:
    try:
        with open_array(path, form.variable, form.encoding) as stored:
            shape = [length for length in stored.values.shape if length != 1]
            if len(shape) > 2 or not shape or 0 in shape:
                raise InputError(
                    f"{path} holds an array of shape {stored.values.shape}, and one subject's has one or two axes. "
                    "Name a stack without {subject}, and list its `subjects`."
                )
            check_memory(24 * stored.values.size, f"reading {path}", "Use fewer regions")
            values = np.array(stored.values, np.float64)
            return Stored(values if values.ndim == 2 else values.reshape(shape[0], -1), stored.rows, stored.columns)
    except InputError as error:
        return error


def to_run(stored: Stored, form: Format) -> Run:
    if form.timeseries:
        return _correlated(stored, form.regions)
    values = stored.values
    if 1 in values.shape:
        vector = values.ravel()
        return Run(find_packing(vector, form.edge_order, form.regions).edges(vector))
    height, width = values.shape
    if height > width:
        values = _without_empty_rows(values)
    if len(values) != width:
        raise InputError(
            f"{height:,} rows and {width:,} columns are not a square matrix. It is cut off, or it is a time series, "
            "for which write `timeseries` in place of `connectomes`."
        )
    check_shape(1, width)
    labels = stored.columns or (stored.rows if len(stored.rows) == width else ())
    if stored.rows != labels and (order := alignment(stored.rows, labels)):
        values = values[order]
    return Run(matrix_edges(values), labels)


def _without_empty_rows(values: Numbers) -> Numbers:
    """A spreadsheet's empty rows go, and those of regions without signal, whose columns are empty too, stay."""
    rows, columns = (np.asarray(~np.isnan(values).all(axis=axis)) for axis in (1, 0))
    if rows.sum() != columns.sum():
        return values
    square = np.full((len(columns), len(columns)), np.nan)
    square[columns] = values[rows]
    return square


def in_file(path: Path, error: InputError) -> InputError:
    """The same faults, naming the file. One that is about an option holds for every file, and is told once."""
    return InputError(*(fault if fault.key else f"{path}: {fault.message}" for fault in error.faults))


def alignment(labels: Sequence[str], wanted: Sequence[str]) -> list[int] | None:
    """The position in `labels` of each wanted label, if they are the same distinct labels."""
    position = {label: place for place, label in enumerate(labels)}
    same = len(position) == len(labels) == len(wanted) and position.keys() == set(wanted)
    return [position[label] for label in wanted] if same else None


def _correlated(stored: Stored, regions: int | None) -> Run:
    height, width = stored.values.shape
    if height == width > 2 and np.isfinite(stored.values).any() and is_symmetric(stored.values):
        raise InputError("it is a symmetric matrix, and no time series. Write `connectomes` in place of `timeseries`.")
    axis = _labelled_axis(stored)
    if regions is not None and (axis is None or stored.values.shape[axis] != regions):
        axis = 1 if width == regions else 0 if height == regions else axis
    if axis is None:
        raise InputError(f"it is {height:,} x {width:,}, and the others have {regions} regions. Use one atlas for all.")
    check_shape(1, stored.values.shape[axis])
    return Run(correlation_edges(stored.values if axis else stored.values.T), stored.columns if axis else stored.rows)


def _labelled_axis(stored: Stored) -> int | None:
    """The axis of the regions, where labels tell. Labels that merely count could be time points."""
    if stored.columns and not counts_up(stored.columns):
        return 1
    if stored.rows and not all(label.replace(".", "").isdigit() for label in stored.rows):
        return 0
    return 1 if stored.columns and len(stored.values) > len(stored.columns) else None


def counts_up(labels: Sequence[str]) -> bool:
    """Whether these are the labels that pandas, R and MATLAB make up."""
    numbers = [label.lstrip("VXar") for label in labels]
    return any(numbers == list(map(str, range(first, first + len(numbers)))) for first in (0, 1))


def regions_of_series(paths: Sequence[Path], form: Format) -> int | None:
    """How many regions these time series have, or None if no file can be read."""
    for sample in (paths[:: max(1, len(paths) // 24)], paths):
        shapes, labelled = {}, []
        for path in sample:
            if isinstance(stored := _read_array(path, form), Stored):
                shapes[path] = stored.values.shape
                if (axis := _labelled_axis(stored)) is not None:
                    labelled.append(shapes[path][axis])
            if len(labelled) == 3:
                break
        if labelled:
            return int(median(labelled)) if len(labelled) == 3 else labelled[0]
        if shapes and (regions := _constant_length(list(shapes.values()))):
            return regions
    if not shapes:
        return None
    usual = Counter(shapes.values()).most_common(1)[0][0]
    odd = listing(f"{path} ({shape[0]} x {shape[1]})" for path, shape in shapes.items() if shape != usual)
    raise InputError(
        f"the time series are {usual[0]} x {usual[1]}{f', except {odd},' if odd else ','} and nothing tells time from "
        "regions. Write the number of regions.",
        key="regions",
    )


def _constant_length(shapes: list[tuple[int, int]]) -> int | None:
    """The length that most files share, if it is plainly not the number of time points.

    With equally long scans and one subject who lacks a region, it is time that is constant. So two of three signs
    are needed: it is the columns, it is the shorter axis, and the other axis varies in many files.
    """
    (length, count), *rivals = Counter(length for shape in shapes for length in set(shape)).most_common(2)
    if rivals and rivals[0][1] == count:
        return None
    others = [sum(shape) - length for shape in shapes if length in shape]
    signs = (
        2 * sum(shape[1] == length for shape in shapes) > count,
        length <= median(others),
        4 * Counter(others).most_common(1)[0][1] <= 3 * count,
    )
    return length if sum(signs) >= 2 else None
