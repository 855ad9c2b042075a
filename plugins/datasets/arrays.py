"""A cohort from arrays and data frames in memory, as `harness.evaluate` is given them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from pydantic import Field

from harness import Cohort, Description, Factories, Faults, InputError, Request, check_shape, hookimpl, in_threads

from .reading.cache import Parsed
from .reading.cohort import as_cohort
from .reading.containers import StoredArray, check_numbers
from .reading.edges import Numbers, is_connectome
from .reading.features import as_features
from .reading.frames import column_names, frame_phenotypes, refuse_repeated, subjects_of, subjects_of_rows
from .reading.gathering import ScanRuns, gather
from .reading.options import EdgeOrder, Format, SeriesOptions, TimeAxis
from .reading.patterns import Scan
from .reading.runs import read_run
from .reading.series import find_time_axis
from .reading.series_store import SeriesInMemory
from .reading.stacks import stack_edges
from .reading.views import view_options

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["matrices", "edge vectors", "time series", "features"]

_APPLIES_TO: Mapping[str, tuple[Kind, ...]] = {
    "edge_order": ("edge vectors",),
    "scale": ("matrices", "edge vectors"),
    "time_axis": ("time series",),
    "measure": ("time series",),
    "volumes": ("time series",),
}
_SAMPLE, _BATCH = 8, 16


class Arrays(SeriesOptions):
    """Connectomes, time series or features in memory, with a data frame of phenotypes. For use from Python."""

    connectomes: Any = Field(repr=False)
    """An array or list with an entry for each subject, or a data frame of features."""
    phenotypes: Any = Field(repr=False)
    """A data frame whose index names the subjects, each once. Its row i belongs to row i of `connectomes`. Column names
    are read as text, and booleans as the classes `True` and `False`."""
    edge_order: EdgeOrder | None = None
    """Required for edge vectors: the triangle that they hold, as in numpy. MATLAB's `A(triu(true(n), 1))` is
    `"tril"`."""
    time_axis: TimeAxis | None = None
    """`"rows"` if each row of a time series is a volume, or else `"columns"`."""
    scale: Literal["fisher-z"] | None = None
    """`"fisher-z"` converts the values to r. Without it, they are used as they are, and need not lie in [-1, 1]."""
    regions: Annotated[int, Field(ge=2)] | Annotated[tuple[str, ...], Field(min_length=2)] | None = None
    """A count, or a list of names."""

    @classmethod
    def options_of_view(cls, options: Mapping[str, Any], replaced: Mapping[str, Any]) -> dict[str, Any]:
        """A view with its own `connectomes` inherits the options that apply to their kind."""
        if "connectomes" not in replaced:
            return view_options(options, replaced)
        # An inherited `time_axis` may be meant for another view, so it does not make time series of square arrays.
        kind = _kind(replaced["connectomes"], replaced.get("time_axis"))
        fitting = {key: options[key] for key, kinds in _APPLIES_TO.items() if key in options and kind in kinds}
        if "regions" in options and "connectomes" not in options and kind != "features":
            fitting["regions"] = options["regions"]  # It can only be meant for the views.
        return view_options(options, {**fitting, **replaced})

    def describe(self) -> Description:
        return Description("the study’s own arrays")

    def load(self, request: Request) -> Cohort:
        import pandas as pd

        faults, kind = Faults(), _kind(self.connectomes, self.time_axis)
        with faults.at("phenotypes"):
            if not isinstance(self.phenotypes, pd.DataFrame):
                raise InputError(
                    f"it is a {type(self.phenotypes).__name__}. Give a pandas DataFrame with a row for each subject."
                )
            subjects: Sequence[str] = subjects_of(self.phenotypes.index)
            phenotypes = frame_phenotypes(self.phenotypes, subjects, request.columns)
        with faults.at():
            self._check_options(kind)
        faults.raise_any()
        with faults.at("connectomes"):
            self._check_rows(len(subjects))
            if isinstance(self.connectomes, pd.DataFrame | pd.Series):
                subjects = subjects_of_rows(self.connectomes.index, subjects)
        faults.raise_any()
        scans = [Scan(name, timeseries=kind == "time series") for name in subjects]
        try:
            parsed = self._read(kind, scans, request)
        except InputError as error:
            raise InputError(*(replace(fault, key=fault.key or "connectomes") for fault in error.faults)) from None
        edges = parsed.edges.view()
        edges.flags.writeable = False  # It may be the caller's own array.
        names = self.regions if isinstance(self.regions, tuple) else parsed.labels
        return as_cohort(scans, replace(parsed, edges=edges, labels=names), phenotypes)

    def _check_options(self, kind: Kind) -> None:
        faults = Faults()
        if kind != "time series":
            with faults.at():
                self.refuse_series_options(f"`connectomes` holds {kind}", "give time series")
        if self.scale and kind == "time series":
            faults.add("time series give r already. Remove it.", "scale")
        for key in ("scale", "regions", "edge_order") if kind == "features" else ():
            if getattr(self, key) is not None:
                faults.add(
                    "it applies to connectomes, and a data frame is a table of features. Remove it, or give the "
                    "edges as an array, with `to_numpy()`.",
                    key,
                )
        faults.raise_any()

    def _check_rows(self, subjects: int) -> None:
        if not (_is_list(self.connectomes) or len(shape := getattr(self.connectomes, "shape", ())) in (2, 3)):
            found = f"has shape {tuple(shape)}" if shape else f"is a {type(self.connectomes).__name__}"
            raise InputError(
                f"it {found}. Give subjects x regions x regions, subjects x edges, a list of matrices or time series, "
                "or a data frame of features."
            )
        rows = len(self.connectomes) if _is_list(self.connectomes) else self.connectomes.shape[0]
        if rows != subjects:
            last = getattr(self.connectomes, "shape", (0,))[-1] == subjects
            raise InputError(
                f"it has {rows:,} rows, and the phenotypes have {subjects:,}. Give both one row for each subject, in "
                "the same order." + " If the subjects are on the last axis, use `numpy.moveaxis(array, -1, 0)`." * last
            )

    def _read(self, kind: Kind, scans: Sequence[Scan], request: Request) -> Parsed:
        subjects = [scan.subject for scan in scans]
        if kind == "features":
            refuse_repeated(names := column_names(self.connectomes))
            return as_features(self.connectomes.set_axis(subjects).set_axis(names, axis=1), "the data frame")
        names = list(self.regions) if isinstance(self.regions, tuple) else []
        regions = self.regions if isinstance(self.regions, int) else len(names) or None
        check_shape(len(scans), regions or 0)
        form = Format(self.time_axis, "first", self.edge_order, bool(self.scale), regions, tuple(names), noun="array")
        if kind == "time series" or _is_list(self.connectomes):
            return _read_each(list(self.connectomes), scans, self.with_measure(form), request)
        return stack_edges("the array", StoredArray(_numbers(self.connectomes)), subjects, form, request)


def _kind(connectomes: Any, time_axis: TimeAxis | None) -> Kind:
    """By the first subjects' arrays. Square ones are matrices, unless none is symmetric and there is a `time_axis`."""
    import pandas as pd

    if isinstance(connectomes, pd.DataFrame):
        return "features"
    if not _is_list(connectomes) and len(getattr(connectomes, "shape", ())) != 3:
        return "edge vectors"
    sample = [stored.values for stored in islice(_readable(connectomes), _SAMPLE)]
    if any(values.shape[0] == values.shape[1] > 1 and is_connectome(values) for values in sample):
        return "matrices"
    if all(1 in values.shape for values in sample):
        return "edge vectors"
    return "matrices" if not time_axis and all(len(values) == values.shape[1] for values in sample) else "time series"


def _is_list(connectomes: Any) -> bool:
    """Whether each subject has an array of its own, as in a list, or in an array or pandas Series of objects."""
    of_objects = getattr(connectomes, "ndim", 0) == 1 and getattr(connectomes, "dtype", None) == np.dtype(object)
    return (isinstance(connectomes, Sequence) and not isinstance(connectomes, str | bytes)) or of_objects


def _read_each(arrays: Sequence[Any], scans: Sequence[Scan], form: Format, request: Request) -> Parsed:
    timeseries = scans[0].timeseries
    store = SeriesInMemory() if timeseries and request.timeseries else None
    if timeseries:
        form = replace(form, time_axis=form.time_axis or find_time_axis(_readable(arrays), form))

    def read(row: int) -> ScanRuns:
        run = read_run(lambda: _one_subject(arrays[row], keep_float32=timeseries), form, timeseries, bool(store))
        return {f"subject {scans[row].subject}": run}

    def read_all() -> Iterator[ScanRuns]:
        rows = range(len(arrays))
        batches = (rows[start : start + _BATCH] for start in rows[::_BATCH])
        for number, batch in enumerate(in_threads(lambda some: list(map(read, some)), batches, request.cores), 1):
            yield from batch
            request.progress(min(number * _BATCH, len(rows)), len(rows))

    return gather(scans, read_all, form, store)


def _readable(arrays: Any) -> Iterator[StoredArray]:
    for array in arrays:
        with suppress(InputError):  # Reading all the arrays will report it.
            yield _one_subject(array, keep_float32=True)


def _one_subject(array: Any, *, keep_float32: bool) -> StoredArray:
    """As rows x columns. The labels of a data frame count as those of a file do."""
    import pandas as pd

    values = _numbers(array)
    shape = [length for length in values.shape if length != 1]
    if len(shape) not in (1, 2) or 0 in shape:
        raise InputError(f"the array has shape {values.shape}. Give each subject one array with one or two axes.")
    values = values if keep_float32 and values.dtype == np.float32 else np.asarray(values, np.float64)
    rows, columns = map(_labels, array.axes) if isinstance(array, pd.DataFrame) else ((), ())
    return StoredArray(values if values.ndim == 2 else values.reshape(shape[0], -1), rows, columns)


def _labels(index: "pd.Index[Any]") -> tuple[str, ...]:
    return () if list(index) == list(range(len(index))) else tuple(map(str, index))


def _numbers(array: Any) -> Numbers:
    """The caller's own array where it is one. Masked values are missing."""
    try:
        values = np.asarray(array)
    except (TypeError, ValueError) as error:
        raise InputError(f"the values are no array of numbers ({error}). Give a numpy array.") from None
    check_numbers(values.dtype, "the array")
    return np.where(np.ma.getmask(array), np.nan, values) if isinstance(array, np.ma.MaskedArray) else values


@hookimpl
def harness_datasets() -> Factories:
    return {"arrays": Arrays}
