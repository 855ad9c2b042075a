"""From the options that name connectomes to the scans that they hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from harness import Faults, InputError, Request, check_shape, match_subjects, open_table, read_lines, reading

from .cache import Parsed
from .conn import NUMBERED, identified
from .containers import refuse_array
from .motion import motion_of_list, motion_of_runs
from .options import EdgeOrder, Format, SubjectAxis, TextDataset, TimeAxis
from .patterns import Scan, are_sessions, find_scans, is_pattern
from .phenotypes import Phenotypes, by_scan
from .scans import read_scans
from .stacks import read_stack, read_subject_list

if TYPE_CHECKING:
    import pandas as pd

_NAME_COLUMNS = ("name", "label")


@dataclass(frozen=True)
class Source:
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


class ConnectomeFiles(TextDataset):
    connectomes: str | None = None
    """A stack, or a pattern with {subject}."""
    timeseries: str | None = None
    """A pattern with {subject}, in place of `connectomes`."""
    subjects: Path | None = None
    """Whose each row of a stack is. With a pattern, whom to read."""
    time_axis: TimeAxis | None = None
    subject_axis: SubjectAxis | None = None
    edge_order: EdgeOrder | None = None
    regions: Annotated[int, Field(strict=True, ge=2)] | str | None = None
    """A count, or a file of names."""
    scale: Literal["fisher-z"] | None = None
    variable: str | None = None
    """Which of a file's arrays."""
    motion: str | None = None
    """For the column `motion`: a pattern with {subject}, or a file with a value for each of `subjects`."""

    def find_source(self) -> Source:
        key, name = ("connectomes", self.connectomes) if self.timeseries is None else ("timeseries", self.timeseries)
        if not name or (self.connectomes and self.timeseries):
            raise InputError("write either `connectomes` or `timeseries`.")
        if self.timeseries and self.scale:
            raise InputError("time series give r already. Remove it.", key="scale")
        faults = Faults()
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
            faults.add("required for a stack: a file that lists whose each row is, in order.", "subjects")
        faults.raise_any()
        if NUMBERED in name:
            scans = identified(scans, listed)
        return Source(list(map(Scan, listed)), form, stack) if stack else Source(among(scans, listed), form)

    def format(self) -> Format:
        names = _read_region_names(Path(self.regions), self.encoding) if isinstance(self.regions, str) else ()
        regions = self.regions if isinstance(self.regions, int) else len(names) or None
        check_shape(1, regions or 0)
        return Format(
            self.time_axis,
            self.subject_axis,
            self.edge_order,
            bool(self.scale),
            regions,
            names,
            self.variable,
            self.encoding,
        )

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
        if listed := self.listed_subjects() or [scan.subject for scan in scans if not scan.runs]:
            return motion_of_list(Path(self.motion), listed, self.encoding)
        raise InputError("a file of values needs `subjects`, to say whose each is.")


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
