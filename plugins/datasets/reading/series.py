"""What in a file is a time series: which axis holds the volumes, and which lines only number them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from harness import InputError

from .containers import StoredArray, is_text, start_of
from .edges import Numbers, is_connectome
from .options import Format, TimeAxis

_PRODUCER_HEADER = re.compile(r"#\w+\t#|File\s+Sub-brick")
"""How C-PAC and AFNI's 3dROIstats start a file. Both write a row for each volume."""
_TIME_WORD = re.compile(r"time(s|points?|stamp|sec)?|sec(onds?|s)?|vol(umes?)?|frames?|tr|tp|scan|onset|subbrick")
_REGION_WORD = re.compile(r"roi|region|parcel|node|(nz)?mean")
_FEWEST_TO_DOUBT = 10
"""A shorter series may rise throughout by chance."""


def find_time_axis(arrays: Iterable[StoredArray], form: Format) -> TimeAxis:
    """The time axis of the first array that shows it. The others are checked against it when they are read."""
    shape = ""
    for stored in arrays:
        try:
            refuse_connectome(stored)
        except InputError:
            continue
        ways: dict[TimeAxis, Numbers] = {"rows": stored.values, "columns": stored.values.T}
        fitting = [axis for axis, series in ways.items() if form.regions in _region_counts(series)]
        if told := _stated_axis(stored, form) or (len(fitting) == 1 and fitting[0]):
            return told
        if fitting or not shape:
            shape, fits = "{:,} rows and {:,} columns".format(*stored.values.shape), bool(fitting)
    if not shape:
        return "rows"  # No file can be read, which reading them all will report.
    if form.regions and not fits:
        raise form.other_regions(f"no time series has that many (one has {shape})")
    raise InputError(
        f'the {form.noun}s do not say which axis is time (one has {shape}). Write "rows" if each row is a volume, or '
        '"columns" if each column is.',
        key="time_axis",
    )


def _stated_axis(stored: StoredArray, form: Format) -> TimeAxis | None:
    """The time axis according to the producer's format, or else to the labels."""
    path = stored.path
    if path and stored.columns and (not is_text(path) or _PRODUCER_HEADER.match(start_of(path, form.encoding))):
        return "rows"
    rows, columns = _names_regions(stored.rows), _names_regions(stored.columns)
    return None if rows == columns else "rows" if columns > rows else "columns"


def _names_regions(labels: Sequence[str]) -> int:
    """1 for names of regions, -1 for labels that call themselves volumes, and 0 for those that could be either."""
    words = set(map(_word, labels))
    if len(words) == 1:
        return bool(_REGION_WORD.fullmatch(word := words.pop())) - bool(_TIME_WORD.fullmatch(word))
    # Labels that count, or that repeat a few conditions, may well be those of volumes.
    return len(words) > 2 and 2 * len(set(labels)) > len(labels)


def _word(label: str) -> str:
    return re.sub(r"[\W\d_]+", "", label.casefold())


def volumes_by_regions(stored: StoredArray, form: Format) -> tuple[Numbers, tuple[str, ...], bool]:
    """The series, its regions' labels, and whether a line of counts or times was left out."""
    refuse_connectome(stored)
    series, labels = (stored.values, stored.columns) if form.time_axis == "rows" else (stored.values.T, stored.rows)
    times, doubtful = _time_columns(series, labels)
    most = series.shape[1] - len(times)
    confirmed = form.regions in (most, most - len(doubtful)) and form.regions != len(series)
    if not confirmed and (stated := _stated_axis(stored, form)) not in (None, form.time_axis):
        raise InputError(
            f'the labels or the format put the volumes in {stated}. Write "{stated}" if that holds for all subjects. '
            "If the labels mislead, write `regions` as well.",
            key="time_axis",
        )
    if doubtful and form.regions is None:
        raise InputError(
            f"series {doubtful[0] + 1} rises throughout, as times do. Write {most - len(doubtful)} to leave it "
            f"out, or {most} if it is a region.",
            key="regions",
        )
    times += doubtful if form.regions != most else []
    if times:
        series, labels = np.delete(series, times, 1), tuple(one for at, one in enumerate(labels) if at not in times)
    numbered = _is_numbering(series[0], series)
    return series[numbered:], labels, bool(times) or numbered


def _region_counts(series: Numbers) -> range:
    times, doubtful = _time_columns(series, ())
    return range(series.shape[1] - len(times) - len(doubtful), series.shape[1] - len(times) + 1)


def _time_columns(series: Numbers, labels: Sequence[str]) -> tuple[list[int], list[int]]:
    """The columns that count or time the volumes, and those that may, since they rise throughout."""
    times, doubtful = [], []
    for column in np.flatnonzero(4 * (series[1:] <= series[:-1]).sum(axis=0) < len(series)).tolist():
        line = series[np.isfinite(series[:, column]), column].astype(np.float64)
        if len(steps := np.diff(line)) < 2 or (step := np.median(steps)) <= 0:
            continue
        even = np.isclose(steps, step, rtol=1e-3, atol=0)
        named = labels and _TIME_WORD.fullmatch(_word(labels[column]))
        if named or (even.all() and len(line) > 4) or _is_numbering(line, series):
            times.append(column)
        elif len(line) >= _FEWEST_TO_DOUBT and ((steps > 0).all() or even.mean() > 0.75):
            doubtful.append(column)
    return times, doubtful


def _is_numbering(line: Numbers, series: Numbers) -> bool:
    """Whether a line counts up from 0 or 1, or holds distinct whole numbers where the others hold fractions."""
    if len(line) < 3 or (np.rint(line) != line).any() or len(set(line)) < len(line):
        return False
    counts = line[0] in (0, 1) and (np.diff(line) == 1).all()
    return bool(counts or (np.abs(series - np.rint(series)) > 0).mean() > 0.5)


def refuse_edge_list(stored: StoredArray) -> None:
    """Refuse a table with a row for each edge: two regions, by name or by number, and its weights."""
    values = stored.values.T if len(stored.values) <= 3 < stored.values.shape[1] else stored.values
    width, nodes = values.shape[1], values[:, :2]
    named = (width == 1 and stored.rows) or {"source", "target", "weight"} & set(map(str.casefold, stored.columns))
    numbered = 1 < width <= 8 and nodes.any() and (nodes == np.abs(np.rint(nodes))).all()
    if numbered and width > 3:
        ordered = (np.diff(nodes, axis=0) >= 0).all(axis=0).any()
        recur = all(1 < len(set(column)) < len(column) for column in nodes.T)
        numbered = recur and (ordered or (np.rint(values) != values).any())
    if named or numbered:
        raise InputError("it is an edge list, which is not read. Save it as a square matrix, for `connectomes`.")


def refuse_connectome(stored: StoredArray) -> None:
    """Refuse a matrix or edge list given as a time series, since correlating it would give wrong numbers."""
    height, width = stored.values.shape
    if height == width > 2 and is_connectome(stored.values):
        raise InputError("it is a connectivity matrix. Write `connectomes` in place of `timeseries`.")
    refuse_edge_list(stored)
    if 1 in (height, width):
        raise InputError("it holds a single line of numbers, which is not a time series. Check that it is complete.")
