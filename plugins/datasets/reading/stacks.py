"""A cohort's edges from one file that holds every subject."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from harness import Indices, InputError, Request, check_shape, in_threads, listing, match_subjects, read_subjects

from .blocks import subject_blocks
from .cache import Parsed, cached
from .containers import Stored, open_array
from .edges import (
    Numbers,
    Packing,
    find_packing,
    is_symmetric,
    likely_regions,
    matrix_edges,
    may_hold_variances,
    reordered,
    store,
)
from .options import Format
from .runs import alignment, counts_up, in_file

_MOST_NAMED = 20
_FEWEST_TO_TELL = 8


def read_subject_list(path: Path, encoding: str) -> list[str]:
    """Whose each row of a stack is."""
    subjects = read_subjects(path, encoding=encoding)
    if not subjects:
        raise InputError(f"{path} lists no subjects. Write one identifier to a line.")
    check_shape(len(subjects), 0)
    if twice := [name for name, count in Counter(name.removeprefix("sub-") for name in subjects).items() if count > 1]:
        raise InputError(
            f"{path} lists {listing(twice)} more than once. Keep one scan per subject, or give each scan an "
            "identifier and a phenotype row of its own, with the person in a column for `groups`."
        )
    return subjects


def read_stack(path: Path, subjects: Sequence[str] | None, form: Format, request: Request) -> Parsed:
    """Subjects x edges. Without `subjects`, each row of the file is one."""

    def parse() -> Parsed:
        with open_array(path, form.variable, form.encoding, request.cores) as stack:
            axis = 0 if subjects is None else _subject_axis(path, stack.values, len(subjects))
            for labels in (stack.rows, stack.columns)[axis] if stack.values.ndim == 2 else (), *stack.identifiers:
                _check_labels(path, labels, subjects or ())
            return _parse(path, stack, axis, subjects, form, request)

    return cached(request.cache, [path], (form, subjects), parse)


def _subject_axis(path: Path, values: Any, count: int) -> int:
    shape = values.shape
    if len(shape) not in (2, 3) or 0 in shape:
        raise InputError(
            f"{path} has shape {shape}. A stack is subjects x edges or subjects x regions x regions, with the "
            "subjects first or last."
        )
    ends = [0, len(shape) - 1]
    if len(shape) == 3:
        ends = [axis for axis in ends if shape[1] == shape[2 - axis]]
        if not ends:
            raise InputError(
                f"{path} has shape {shape}, which holds no square matrices. Save time series one to a file."
            )
    axes = [axis for axis in ends if shape[axis] == count]
    if not axes:
        raise InputError(
            f"it lists {count:,} subjects, and {path} holds {' or '.join(f'{shape[axis]:,}' for axis in ends)} "
            f"(shape {shape}). List one identifier for each, in the same order.",
            key="subjects",
        )
    if len(axes) > 1 and len(shape) == 3:
        check_shape(count, count)
        axes = [axis for axis in axes if all(is_symmetric(_subject(values, axis, at)) for at in _sample(count))]
    if len(axes) != 1:
        raise InputError(
            f"{path} has shape {shape}, and neither shape nor symmetry tells which axis holds the subjects. Save one "
            "file per subject."
        )
    return axes[0]


def _sample(count: int) -> list[int]:
    return sorted({0, count // 2, count - 1})


def _subject(values: Any, axis: int, position: int) -> Numbers:
    return np.asarray(values[position] if axis == 0 else values[..., position])


def _check_labels(path: Path, labels: Sequence[str], subjects: Sequence[str]) -> None:
    """Refuse a stack that names its subjects in another order than the list. A mere index names nobody."""
    if counts_up(labels):
        return
    found = match_subjects(labels, subjects)
    if len(found) == len(subjects) and (found >= 0).all() and (found != np.arange(len(found))).any():
        raise InputError(f"its order differs from the labels in {path}. List them as they stand there.", key="subjects")


def _check_no_diagonal(path: Path, values: Any, axis: int, packing: Packing) -> None:
    """nilearn keeps the diagonal unless told not to, and only that of correlations is constant."""
    if packing.order == "whole" or packing.diagonal or packing.regions < _FEWEST_TO_TELL:
        return
    first = np.asarray(values[:, :_FEWEST_TO_TELL] if axis == 0 else values[:_FEWEST_TO_TELL], np.float64)
    with np.errstate(all="ignore"):
        tangent = (np.abs(first.mean(axis)) < 1e-3 * first.std(axis)).all()
    if tangent or all(may_hold_variances(_subject(values, axis, at), packing) for at in _sample(values.shape[axis])):
        raise InputError(
            f"{path} looks like {'tangent vectors' if tangent else 'covariances'}, whose diagonal cannot be told from "
            f"edges. Write {packing.regions - 1} if it is there, as nilearn leaves it, and else {packing.regions}.",
            key="regions",
        )


def _parse(
    path: Path, stack: Stored, axis: int, subjects: Sequence[str] | None, form: Format, request: Request
) -> Parsed:
    values, count = stack.values, stack.values.shape[axis]
    labels: tuple[str, ...] = ()
    to_edges: Callable[[Numbers], Numbers] = matrix_edges
    regions = values.shape[1]
    if values.ndim == 3:
        labels = stack.columns
        if form.regions not in (None, regions):
            raise InputError(f"it says {form.regions}, and {path} has {regions} regions. Correct it.", key="regions")
    else:
        check_shape(count, form.regions or likely_regions(values.shape[1 - axis]))
        try:
            vectors = (_subject(values, axis, position) for position in _sample(count))
            packing = find_packing(min(vectors, key=lambda v: np.isnan(v).sum()), form.edge_order, form.regions)
        except InputError as error:
            raise in_file(path, error) from None
        if form.regions is None:
            _check_no_diagonal(path, values, axis, packing)
        regions, to_edges = packing.regions, packing.edges
        mapped = isinstance(values, np.memmap) and values.dtype == np.float32 and values.flags.c_contiguous
        if mapped and axis == 0 and packing.is_native and not form.fisher_z:
            check_shape(count, regions)
            return Parsed(values)
    check_shape(count, regions)
    order = alignment(labels, form.names)
    edges, faults = np.empty((count, regions * (regions - 1) // 2), np.float32), list[str]()

    def convert(part: tuple[Indices, Numbers]) -> list[str]:
        found = []
        for row, array in zip(*part, strict=True):
            try:
                own = to_edges(np.ascontiguousarray(array))
                store(edges[row], reordered(own, order) if order else own, fisher_z=form.fisher_z)
            except InputError as error:
                found.append(f'{path}, subject "{subjects[row] if subjects else row + 1}": {error}')
        return found

    for start, block in subject_blocks(values, axis, request.cores):
        rows = start + np.arange(len(block))
        parts = zip(np.array_split(rows, request.cores), np.array_split(block, request.cores), strict=True)
        faults += chain(*in_threads(convert, parts, request.cores))
        del block, parts
        if len(faults) >= _MOST_NAMED:
            break
        request.progress(int(rows[-1]) + 1, count)
    if faults:
        raise InputError(*faults[:_MOST_NAMED])
    return Parsed(edges, labels)
