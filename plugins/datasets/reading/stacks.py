"""A cohort's edges from one file that holds every subject."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harness import InputError, Request, check_shape, in_threads, listing, match_subjects, read_subjects

from .cache import Parsed, cached
from .containers import StoredArray, open_array, refuse_array
from .description import describe_values
from .edges import (
    Filled,
    Numbers,
    alignment,
    edge_positions,
    from_fisher_z,
    has_value,
    is_connectome,
    matrix_edges,
    odd_triangles,
)
from .faults import refuse
from .npy import NpyFile
from .options import Format
from .vectors import Packing, find_packing, likely_regions, may_hold_variances, undecided_diagonal

_BLOCK_VALUES = 1_000_000
_SAMPLE = 8


def read_subject_list(path: Path, encoding: str) -> list[str]:
    """The subject of each row of a stack."""
    refuse_array(path, "identifier")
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
    """Subjects x edges. Without `subjects`, each row of the file is a subject."""

    def parse(_: object) -> Parsed:
        with open_array(path, form, request.cores) as stack:
            return stack_edges(path, stack, subjects, form, request)

    return cached(request.cache, [path], (form, subjects), parse)


def stack_edges(
    path: Path | str, stack: StoredArray, subjects: Sequence[str] | None, form: Format, request: Request
) -> Parsed:
    """Subjects x edges, from an open file or an array in memory. `path` names it in messages."""
    axis = 0 if subjects is None else _subject_axis(path, stack, len(subjects), form)
    for labels in (stack.rows, stack.columns)[axis] if len(stack.shape) == 2 else (), *stack.identifiers:
        _check_labels(path, labels, subjects or ())
    return _parse(path, stack, axis, _packing(path, stack, axis, form), subjects, form, request)


def _subject_axis(path: Path | str, stack: StoredArray, count: int, form: Format) -> int:
    shape = stack.shape
    ends = {"first": 0, "last": len(shape) - 1} if len(shape) in (2, 3) and 0 not in shape else {}
    ends = {end: axis for end, axis in ends.items() if len(shape) == 2 or shape[1] == shape[2 - axis]}
    if not ends:
        raise InputError(
            f"{path} has shape {shape}. A stack is subjects x edges or subjects x regions x regions, with the "
            "subjects first or last. Save time series one to a file."
        )
    axes = [axis for axis in ends.values() if shape[axis] == count]
    if not axes:
        raise InputError(
            f"it lists {count:,} subjects, and {path} holds {' or '.join(f'{shape[at]:,}' for at in ends.values())} "
            f"(shape {shape}). List one identifier for each, in the same order.",
            key="subjects",
        )
    if form.subject_axis:
        axes = [axis for axis in axes if axis == ends.get(form.subject_axis)]
        if not axes:
            raise InputError(f"{path} has shape {shape}, for {count:,} subjects. Remove it.", key="subject_axis")
    if len(axes) > 1 and len(shape) == 3:
        check_shape(count, count)
        axes = [axis for axis in axes if all(map(is_connectome, stack.part(axis, 0, _SAMPLE)))]
    if len(axes) != 1:
        raise InputError(
            f'{path} has shape {shape}, which does not tell which axis holds the subjects. Write "first" or "last".',
            key="subject_axis",
        )
    return axes[0]


def _check_labels(path: Path | str, labels: Sequence[str], subjects: Sequence[str]) -> None:
    """Refuse a stack that names its subjects in another order than the list. Row numbers are not names."""
    numbers = [re.sub(r"^(V|X|Var)", "", label) for label in labels]
    if any(numbers == list(map(str, range(first, first + len(numbers)))) for first in (0, 1)):
        return
    found = match_subjects(labels, subjects)
    if len(found) == len(subjects) and (found >= 0).all() and (found != np.arange(len(found))).any():
        raise InputError(f"its order differs from the labels in {path}. List them in that order.", key="subjects")


def _packing(path: Path | str, stack: StoredArray, axis: int, form: Format) -> Packing:
    if len(stack.shape) == 3:
        if form.regions not in (None, stack.shape[1]):
            raise form.other_regions(f"{path} has {stack.shape[1]}")
        return Packing(stack.shape[1])
    check_shape(stack.shape[axis], form.regions or likely_regions(stack.shape[1 - axis]))
    sample = stack.part(axis, 0, _SAMPLE)
    try:
        packing = find_packing(sample[has_value(sample).sum(axis=1).argmax()], form)
    except InputError as error:
        refuse({path: error}, 1)
    if form.regions or packing.order == "whole" or packing.diagonal or packing.regions < _SAMPLE:
        return packing
    # nilearn keeps the diagonal unless told not to, and only that of correlations is constant.
    first = stack.part(1 - axis, 0, _SAMPLE).astype(np.float64)
    with np.errstate(all="ignore"):
        tangent = (np.abs(first.mean(axis=1)) < 1e-3 * first.std(axis=1)).all()
    if tangent or all(may_hold_variances(vector, packing) for vector in sample[:3]):
        looks = "tangent vectors" if tangent else "covariances"
        raise undecided_diagonal(packing.regions, f"{path} may hold {looks}")
    return packing


def _parse(
    path: Path | str,
    stack: StoredArray,
    axis: int,
    packing: Packing,
    names: Sequence[str] | None,
    form: Format,
    request: Request,
) -> Parsed:
    count, regions = stack.shape[axis], packing.regions
    check_shape(count, regions)
    shape = " x ".join(f"{length:,}" for length in stack.shape)
    how = (
        f"Connectomes of {regions:,} regions were read from one array of {shape} values, which held {packing}, with "
        f"the subjects along its {'last' if axis else 'first'} axis."
    )
    if stack.values.dtype == np.float32 and packing.is_native and not (axis or stack.reversed or form.fisher_z):
        if isinstance(stack.values, NpyFile):
            return Parsed(np.load(path, mmap_mode="r"), (), (how,))
        if isinstance(stack.values, np.ndarray):
            return Parsed(stack.values, (), (how,))
    labels = stack.columns if len(stack.shape) == 3 else ()
    order = alignment(labels, form.names)
    edges = np.empty((count, regions * (regions - 1) // 2), np.float32)
    errors, filled = dict[int, InputError](), dict[int, Filled]()

    @np.errstate(over="ignore")
    def store(rows: int | slice, values: Numbers) -> None:
        values = values.take(edge_positions(order)) if order else values
        edges[rows] = from_fisher_z(values) if form.fisher_z else values

    def convert(part: tuple[int, Numbers]) -> int:
        start, block = part
        if packing.order != "whole":
            store(slice(start, start + len(block)), packing.edges(block))
        for row, matrix in enumerate(block, start) if packing.order == "whole" else ():
            try:
                values, filled[row] = matrix_edges(np.ascontiguousarray(matrix).reshape(regions, regions))
                store(row, values)
            except InputError as error:
                errors[row] = InputError(*error.faults)  # Its traceback would keep the block in memory.
        return start + len(block)

    small = max(1, _BLOCK_VALUES * count // math.prod(stack.shape))
    # Each block costs a pass over all that is stored together with it, so where that is much, blocks are large.
    together = stack.stored_together(axis)
    step = min(max(small // together, 1) * together, max(16 * small, count // 8))
    blocks = ((start, stack.part(axis, start, start + step)) for start in range(0, count, step))
    for done in map(convert, blocks) if step > small else in_threads(convert, blocks, request.cores):
        request.progress(done, count)
    errors |= odd_triangles(dict(sorted(filled.items())))
    refuse(
        {f"{path}, subject {names[row] if names else row + 1}": errors[row] for row in sorted(errors)}, count, "subject"
    )
    return Parsed(edges, labels, (how, *describe_values(set(filled.values()), form)))
