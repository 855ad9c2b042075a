"""From the options that name connectomes to the scans that they hold."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from harness import Faults, InputError, Request, check_shape, match_subjects, open_table, read_lines, reading

from .cache import Parsed
from .conn import NUMBERED, identified
from .containers import refuse_array
from .features import Features, read_features
from .motion import motion_of_list, motion_of_runs
from .options import EdgeOrder, Format, SeriesOptions, SubjectAxis, TextDataset, TimeAxis
from .patterns import Scan, are_sessions, find_scans, is_pattern
from .phenotypes import Phenotypes, by_scan
from .scans import read_scans
from .stacks import read_stack, read_subject_list

if TYPE_CHECKING:
    import pandas as pd

_NAME_COLUMNS = ("name", "label")
_ONE_SOURCE = "write either `connectomes` or `timeseries`, or else `features`."


@dataclass(frozen=True)
class FoundScans:
    """Scans that have been found, and not yet read."""

    scans: Sequence[Scan]
    form: Format
    stack: Path | None = None

    def read(self, request: Request) -> Parsed:
        if self.stack:
            parsed = read_stack(self.stack, [scan.subject for scan in self.scans], self.form, request)
        else:
            parsed = read_scans(self.scans, self.form, request)
        return replace(parsed, labels=self.form.names or parsed.labels)


RegionNames = Annotated[tuple[str | int, ...], Field(min_length=2)]


class ConnectomeFiles(TextDataset, SeriesOptions):
    """A dataset whose connectomes are in files that the user names."""

    connectomes: str | None = None
    """A pattern with `{subject}`, or a stack: one file that holds every subject."""
    timeseries: str | None = None
    """A pattern with `{subject}`, in place of `connectomes`."""
    subjects: Path | None = None
    """A file of identifiers. It is required for a stack, where it gives the subject of each row. With a pattern or
    `features`, only these subjects are read."""
    time_axis: TimeAxis | None = None
    """`"rows"` if each row of a time series is a volume, or else `"columns"`. It is needed where the files do not
    say."""
    subject_axis: SubjectAxis | None = None
    """The subjects' axis, in a stack whose shape does not tell, such as one with as many subjects as edges. For a
    `.mat` file, it is the axis as MATLAB shows it."""
    edge_order: EdgeOrder | None = None
    """Required for edge vectors: the triangle that they hold, as in numpy. MATLAB's `A(triu(true(n), 1))` is
    `"tril"`."""
    regions: Annotated[int, Field(strict=True, ge=2)] | str | RegionNames | None = None
    """A count, a list of names, or a file of names: one to a line, or a table's `name` or `label` column."""
    scale: Literal["fisher-z"] | None = None
    """`"fisher-z"` converts the values to r. Without it, they are used as they are, and need not lie in [-1, 1]."""
    variable: str | None = None
    """The array to read, in a `.npz`, `.mat` or `.h5` file that has several."""
    motion: str | None = None
    """Adds the column `motion`. A pattern gives the mean over each subject's runs, from files with one column or with
    `framewise_displacement`, as XCP-D's and fMRIPrep's tables have. A single file holds one value for each of
    `subjects`."""
    motion_subjects: Path | None = None
    """The list of subjects that a single file in `motion` follows, if that is not `subjects`."""

    @classmethod
    def options_of_view(cls, options: Mapping[str, Any], replaced: Mapping[str, Any]) -> dict[str, Any]:
        found = super().options_of_view(options, replaced)
        by_position = "motion" in options and "motion" not in replaced and not is_pattern(str(options["motion"]))
        # The values of motion follow the dataset's list of subjects, and the view's list may have another order.
        if by_position and found.get("subjects") != options.get("subjects") and "motion_subjects" not in found:
            if "subjects" in options:
                found["motion_subjects"] = options["subjects"]
            else:
                raise InputError(
                    "the dataset's `motion` is a list of values, and this view has other `subjects`. Name the list "
                    "that the values follow in the dataset's `motion_subjects`."
                )
        return found

    def listed_features(self, identifiers: Sequence[str], request: Request, session: str | None = None) -> Features:
        """The rows of `features`, of those subjects who are in `subjects` if that is set."""
        if self.connectomes or self.timeseries:
            raise InputError(_ONE_SOURCE)
        features = read_features(self, identifiers, request, session)
        return features.of_scans(among(features.scans, self.listed_subjects())) if self.subjects else features

    def found_scans(self) -> FoundScans:
        key, name = ("connectomes", self.connectomes) if self.timeseries is None else ("timeseries", self.timeseries)
        if not name or (self.connectomes and self.timeseries):
            raise InputError(_ONE_SOURCE)
        if self.timeseries and self.scale:
            raise InputError("time series give r already. Remove it.", key="scale")
        faults = Faults()
        if self.connectomes:
            with faults.at():
                self.refuse_series_options("`connectomes` names matrices or edges", "name the files in `timeseries`")
        with faults.at("regions"):
            form = self.format()
        with faults.at("subjects"):
            listed = self.listed_subjects()
        stack = None if self.timeseries or is_pattern(name) else Path(name)
        with faults.at(key):
            if stack and stack.is_dir():
                raise InputError(f'{stack} is a folder. Write a pattern, such as "{stack}/sub-{{subject}}.tsv".')
            if stack:
                with reading(stack):
                    stack.stat()
            scans = [] if stack else find_scans(name, timeseries=bool(self.timeseries))
        if stack and not self.subjects:
            faults.add("required for a stack: a file that lists the subject of each row, in order.", "subjects")
        faults.raise_any()
        if NUMBERED in name:
            scans = identified(scans, listed)
        return FoundScans(list(map(Scan, listed)), form, stack) if stack else FoundScans(among(scans, listed), form)

    def format(self) -> Format:
        names = _read_region_names(Path(self.regions), self.encoding) if isinstance(self.regions, str) else ()
        names = tuple(map(str, self.regions)) if isinstance(self.regions, tuple) else names
        regions = self.regions if isinstance(self.regions, int) else len(names) or None
        check_shape(1, regions or 0)
        form = Format(
            self.time_axis,
            self.subject_axis,
            self.edge_order,
            bool(self.scale),
            regions,
            names,
            self.variable,
            self.encoding,
        )
        return self.with_measure(form)

    def listed_subjects(self) -> list[str]:
        return read_subject_list(self.subjects, self.encoding) if self.subjects else []

    def with_motion(self, phenotypes: Phenotypes, scans: Sequence[Scan], request: Request) -> Phenotypes:
        if "motion" not in request.columns or ("motion" in phenotypes.frame and self.motion is None):
            return phenotypes
        try:
            motion = self.read_motion(scans, request)
        except InputError as error:
            raise InputError(*error.faults, key="motion") from None
        if motion is None:
            return phenotypes
        if are_sessions(scans) and "{session}" not in (self.motion or ""):
            motion = by_scan(motion.to_frame("motion"), scans)["motion"]
        return phenotypes.adding("motion", motion, self.motion or "the motion files")

    def read_motion(self, scans: Sequence[Scan], request: Request) -> "pd.Series[float] | None":
        if self.motion is None:
            return None
        if is_pattern(self.motion):
            runs = [(scan.name, path) for scan in find_scans(self.motion) for path in scan.runs]
            return motion_of_runs(runs, self.encoding, request)
        listed = read_subject_list(self.motion_subjects, self.encoding) if self.motion_subjects else []
        stacked = [] if self.features else [scan.subject for scan in scans if not scan.runs]
        if listed := listed or self.listed_subjects() or stacked:
            return motion_of_list(Path(self.motion), listed, self.encoding)
        raise InputError("a file of values needs `subjects` or `motion_subjects`, to give the subject of each value.")


def _read_region_names(path: Path, encoding: str) -> tuple[str, ...]:
    """One name to a line, or the `name` or `label` column of a table such as an atlas's dseg.tsv."""
    refuse_array(path, "name")
    names = read_lines(path, encoding=encoding)
    if any(cell.strip() in _NAME_COLUMNS for line in names for cell in re.split(r'[\t,;"]', line.casefold())):
        table = open_table(path, _NAME_COLUMNS, encoding=encoding)
        names = table.cells(table.identifier)
    else:
        names = [name for name in names if not name.startswith("# ")]
    if len(names) < 2:
        raise InputError(f"{path} names fewer than two regions. Write one name to a line.")
    return tuple(names)


def among(scans: Sequence[Scan], listed: Sequence[str]) -> Sequence[Scan]:
    """The scans of the listed subjects, in the list's order, or all where there is no list."""
    if not listed:
        return scans
    places = match_subjects([scan.subject for scan in scans], listed)
    if kept := [scans[position] for position in places.argsort(kind="stable") if places[position] >= 0]:
        return kept
    raise InputError(
        f'none of them has a file. It lists "{listed[0]}", and files have "{scans[0].subject}".', key="subjects"
    )
