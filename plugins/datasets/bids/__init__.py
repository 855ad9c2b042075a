"""A BIDS derivatives folder, as XCP-D, giga_connectome, HALFpipe and C-PAC write it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from harness import Cohort, Description, Factories, Faults, InputError, OneOrMore, Request, hookimpl, suggest

from ...references import BIDS
from ..reading.cache import Parsed
from ..reading.cohort import as_cohort
from ..reading.features import read_features
from ..reading.motion import motion_of_runs
from ..reading.options import Format, SeriesOptions, TextDataset, TimeAxis
from ..reading.patterns import Scan, are_sessions, choose, entities, refuse_copies, walk, without_combined
from ..reading.phenotypes import session_key
from ..reading.scans import read_scans, with_timeseries
from .motion import motion_tables
from .phenotypes import PARTICIPANT, SESSION, read_tables, study_tables

_KINDS = (
    r"_(relmat|relmat\.dense|conmat|desc-correlation_matrix|correlations)\.tsv(\.gz)?$",
    r"\.pconn\.nii$",
    r"_(atlas|seg)-.*_timeseries\.(tsv|1D)(\.gz)?$",
    r"\.ptseries\.nii$",
)
"""File names in order of preference. One pipeline writes several of these for the same scan."""
_FIRST_SERIES = 2
_RUN_ENTITIES = ("run", "dir", "acq")
_SCAN_ENTITIES = ("sub", "ses", "atlas", "task")
_NONE = "none"
_PEARSON = "pearsoncorrelation"
_MOTION = "Head motion was the mean framewise displacement of each run, averaged over the runs."


class File(NamedTuple):
    path: Path
    tags: dict[str, str]
    kind: int
    """Its place in `_KINDS`."""


class Bids(TextDataset, SeriesOptions):
    """A BIDS derivatives folder of connectivity matrices or parcellated time series, with participants.tsv."""

    root: Path
    """One pipeline's output folder."""
    phenotypes: OneOrMore[Path] = ()
    """Tables with `participant_id`, and with `session_id` where values differ by visit. By default, they are
    `participants.tsv` in `root` or up to two folders above, and the `phenotype/*.tsv`, `sessions.tsv` and
    `sub-*/*_sessions.tsv` beside it. A column that is given by session comes first."""
    atlas: str | None = None
    """The value of `atlas-` or `seg-` in the file names."""
    task: str | None = None
    """The value of `task-` in the file names."""
    session: OneOrMore[str | int] = ()
    """One session, a list, or `"*"`. With several, each scan is a row and each person a group."""
    entities: Mapping[str, str | int] = Field(default_factory=dict)
    """Any other parts of the file names to choose by, as `{ space = "fsLR", desc = "denoiseSimple" }`. The value
    `"none"` chooses the files without that part."""
    scale: Literal["fisher-z"] | None = None
    """`"fisher-z"` converts the values to r. `stat-fisherz` in the file names sets it too."""
    regions: int | None = Field(None, ge=2)
    """The number of regions."""
    time_axis: TimeAxis = "rows"
    """`"rows"` if each row of a time series is a volume, or else `"columns"`."""

    def describe(self) -> Description:
        return Description("preprocessed files in the Brain Imaging Data Structure", references=[BIDS])

    def load(self, request: Request) -> Cohort:
        faults, scans = Faults(), list[Scan]()
        with faults.at():
            files = [path for path in walk(self.root, "sourcedata|figures|anat|logs?") if "sub" in entities(path)]
            scans = self._find_scans(files, series_only=bool(self.series_options) and not self.features)
        with faults.at():
            paths = self.phenotypes or (study_tables(self.root, self.open_table, scans) if request.columns else [])
            phenotypes = read_tables(paths, self.open_table, request.columns, scans)
            if with_motion := bool(scans) and "motion" in request.columns and "motion" not in phenotypes.frame:
                motion = motion_of_runs(motion_tables(self.root, files, scans), self.encoding, request)
                phenotypes = phenotypes.adding("motion", motion, "the motion tables")
        if scans:
            with faults.at():
                rows, parsed = self._features(scans, request) if self.features else self._edges(files, scans, request)
        faults.raise_any()
        cohort = as_cohort(rows, parsed, phenotypes)
        cohort = replace(
            cohort, columns=(*cohort.columns, "motion"), how_read=(*cohort.how_read, *[_MOTION] * with_motion)
        )
        return cohort if len({scan.session for scan in scans}) > 1 else _by_person(cohort, scans)

    def _features(self, scans: list[Scan], request: Request) -> tuple[Sequence[Scan], Parsed]:
        """Where the folder has sessions, its scans say which of them a row of features stands for."""
        features = read_features(self, [PARTICIPANT], request, SESSION, by_session=are_sessions(scans))
        features = features.of_scans(scans) if are_sessions(scans) else features
        return features.scans, features.parsed

    def _edges(self, files: list[Path], scans: list[Scan], request: Request) -> tuple[Sequence[Scan], Parsed]:
        fisher_z = bool(self.scale) or entities(scans[0].runs[0]).get("stat") == "fisherz"
        form = self.with_measure(
            Format(self.time_axis, fisher_z=fisher_z, regions=self.regions, encoding=self.encoding)
        )
        parsed = read_scans(scans, form, request)
        if request.timeseries and parsed.timeseries is None:
            parsed = with_timeseries(parsed, scans, _series_beside(files, scans), form, request)
        pearson = all(scan.timeseries or _PEARSON in scan.runs[0].name.casefold() for scan in scans)
        return scans, replace(parsed, measure=form.measure if pearson else "")

    def _find_scans(self, paths: list[Path], *, series_only: bool) -> list[Scan]:
        """The files of one atlas, task and so on. Every choice that is still open is listed."""
        found = _recognised(paths)
        if not found:
            raise InputError(
                f"{self.root} holds no sub-*_relmat.tsv, *_desc-correlation_matrix.tsv, *.pconn.nii or parcellated "
                "time series. Name the pipeline's output folder, or use the `files` plugin with a pattern.",
                key="root",
            )
        wanted = {key: str(value) for key, value in self.entities.items()}
        wanted |= {key: value for key, value in (("atlas", self.atlas), ("task", self.task)) if value is not None}
        if wanted.get("stat") != "mean":
            found = _with_series_as_pearson(found)
        faults = Faults()
        found = self._chosen(found, [*wanted, "atlas", "task"], wanted, faults)
        with faults.at():
            present = {file.tags.get("ses", _NONE) for file in found}
            sessions = {s for one in self.session or [None] for s in self._sessions(one, present)}
            found = [file for file in found if file.tags.get("ses", _NONE) in sessions]
        if series_only and not faults:
            found = [file for file in found if file.kind >= _FIRST_SERIES]
            if not found:
                self.refuse_series_options(f"{self.root} holds only matrices for these scans", "add their time series")
        by_scan = defaultdict(list)
        for file in found:
            by_scan[f"sub-{file.tags['sub']}", file.tags.get("ses")].append(file)
        best = {scan: _best_kind(files) for scan, files in by_scan.items()}
        found = [file for files in best.values() for file in files]
        others = {key for file in found for key in file.tags} - {*wanted, *_RUN_ENTITIES, *_SCAN_ENTITIES}
        self._chosen(found, sorted(others), wanted, faults)
        faults.raise_any()
        refuse_copies(file.path for file in found)
        return [
            Scan(*scan, without_combined([file.path for file in files]), files[0].kind >= _FIRST_SERIES)
            for scan, files in best.items()
        ]

    def _chosen(self, found: list[File], keys: Iterable[str], wanted: Mapping[str, str], faults: Faults) -> list[File]:
        known = dict.fromkeys(key for file in found for key in file.tags)
        for key in keys:
            option = key if key in ("atlas", "task") else f"entities.{key}"
            with faults.at():
                if key in wanted and key not in known:
                    raise InputError(f'no file name has "{key}-". {suggest(key, known)}', key=option)
                value = choose(option, wanted.get(key), (file.tags.get(key, _NONE) for file in found), self.root)
                found = [file for file in found if file.tags.get(key, _NONE) == value]
        return found

    def _sessions(self, wanted: str | int | None, present: set[str]) -> list[str]:
        if wanted is None:
            return [choose("session", None, present, self.root)]
        matches = [name for name in present if fnmatchcase(session_key(name), session_key(str(wanted)))]
        return matches or [choose("session", str(wanted), present, self.root)]


def _recognised(paths: list[Path]) -> list[File]:
    return [File(p, _entities(p), kind) for p in paths for kind, name in enumerate(_KINDS) if re.search(name, p.name)]


def _series_beside(paths: list[Path], scans: Sequence[Scan]) -> list[Scan]:
    """For each scan that has any, the time series whose names agree with the name of its matrix."""
    by_scan, found = defaultdict(list), []
    for file in _recognised(paths):
        if file.kind >= _FIRST_SERIES:
            by_scan[tuple(map(file.tags.get, _SCAN_ENTITIES))].append(file)
    for scan in scans:
        tags = _entities(scan.runs[0])
        shared = {key: value for key, value in tags.items() if key not in (*_RUN_ENTITIES, "stat")}
        candidates = by_scan[tuple(map(tags.get, _SCAN_ENTITIES))]
        if files := [one for one in candidates if all(one.tags.get(key, shared[key]) == shared[key] for key in shared)]:
            files = _best_kind(files)
            if len({frozenset(pair for pair in one.tags.items() if pair[0] not in _RUN_ENTITIES) for one in files}) > 1:
                raise InputError(
                    f"a model needs time series, and several kinds fit {scan.runs[0]}. Write "
                    'measure = "correlation" to read the time series alone, and choose among them with `entities`.'
                )
            refuse_copies(file.path for file in files)
            found.append(replace(scan, runs=without_combined([file.path for file in files]), timeseries=True))
    return found


def _with_series_as_pearson(found: list[File]) -> list[File]:
    """Time series give what a matrix of Pearson correlations holds, so they take that part of its name."""
    tags = (pair for file in found for pair in file.tags.items())
    pearson = {key: value for key, value in tags if value.casefold() == _PEARSON}
    return [file._replace(tags=file.tags | pearson) if file.kind >= _FIRST_SERIES else file for file in found]


def _best_kind(files: list[File]) -> list[File]:
    """One scan's files of the first kind that does not lack some of its runs."""
    runs = defaultdict(set)
    for file in files:
        runs[file.kind].add(tuple(map(file.tags.get, _RUN_ENTITIES)))
    named = {kind: {run for run in some if any(run[:2])} for kind, some in runs.items()}
    best = min(kind for kind in runs if not any(set() < named[kind] < others for others in named.values()))
    return [file for file in files if file.kind == best]


def _by_person(cohort: Cohort, scans: list[Scan]) -> Cohort:
    """With a single session, a row goes by its subject's own identifier."""
    subjects = {scan.name: scan.subject for scan in scans}
    phenotypes = cohort.phenotypes.rename(index=subjects)
    return replace(
        cohort, subjects=[subjects.get(name, name) for name in cohort.subjects], phenotypes=phenotypes, persons=None
    )


def _entities(path: Path) -> dict[str, str]:
    """Pipelines call the atlas `atlas` or `seg`."""
    return {"atlas" if key == "seg" else key: value for key, value in entities(path).items()}


@hookimpl
def harness_datasets() -> Factories:
    return {"bids": Bids}
