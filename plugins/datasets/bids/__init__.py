"""A BIDS derivatives folder, as XCP-D, giga_connectome, HALFpipe and C-PAC write it."""

import re
from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from pydantic import Field

from harness import Cohort, Factories, Faults, InputError, OneOrMore, Request, hookimpl, suggest

from ..reading.cohort import as_cohort
from ..reading.options import Format, TextDataset
from ..reading.patterns import RUN_ENTITIES, Scan, as_scans, choose, entities, refuse_copies, walk
from ..reading.phenotypes import session_key
from ..reading.scans import read_scans
from .tables import read_tables, study_tables

_KINDS = (
    (r"_(relmat|relmat\.dense|conmat|desc-correlation_matrix|correlations)\.tsv(\.gz)?$", False),
    (r"\.pconn\.nii$", False),
    (r"_(atlas|seg)-.*_timeseries\.(tsv|1D)(\.gz)?$", True),
    (r"\.ptseries\.nii$", True),
)
"""File names in order of preference, and whether they are time series. One pipeline writes several of these."""
_NONE = "none"

Found = list[tuple[dict[str, str], Path]]


class Bids(TextDataset):
    """A BIDS derivatives folder of connectivity matrices or parcellated time series, with participants.tsv."""

    root: Path
    phenotypes: OneOrMore[Path] = ()
    """By default, the study's own, in `root` or up to two folders above it."""
    atlas: str | None = None
    task: str | None = None
    session: OneOrMore[str | int] = ()
    """One session, or several, or "*". With several, each scan is a row and each person a group."""
    entities: Mapping[str, str | int] = Field(default_factory=dict)
    """Any other part of the file names to choose by, such as { space = "fsLR" }."""
    scale: Literal["fisher-z"] | None = None
    regions: int | None = Field(None, ge=2)
    """For time series without a header."""

    def load(self, request: Request) -> Cohort:
        faults, scans = Faults(), list[Scan]()
        with faults.at():
            scans, timeseries = self._find_scans()
        with faults.at():
            paths = self.phenotypes or (study_tables(self.root, self.open_table, scans) if request.columns else [])
            phenotypes = read_tables(paths, self.open_table, request.columns, scans)
        if scans:
            with faults.at():
                fisher_z = not timeseries and (bool(self.scale) or entities(scans[0].runs[0]).get("stat") == "fisherz")
                form = Format(timeseries, None, fisher_z, self.regions, encoding=self.encoding)
                parsed = read_scans(scans, form, request)
        faults.raise_any()
        cohort = as_cohort(scans, parsed, phenotypes)
        return cohort if len({scan.session for scan in scans}) > 1 else _by_person(cohort, scans)

    def _find_scans(self) -> tuple[list[Scan], bool]:
        files = [path for path in walk(self.root, skip="sourcedata|figures|anat|logs?") if "sub" in entities(path)]
        for name, timeseries in _KINDS:
            if found := [(_entities(path), path) for path in files if re.search(name, path.name)]:
                found = self._chosen(found)
                refuse_copies(path for _, path in found)
                return as_scans((f"sub-{tags['sub']}", tags.get("ses"), path) for tags, path in found), timeseries
        raise InputError(
            f"{self.root} holds no sub-*_relmat.tsv, *_desc-correlation_matrix.tsv, *.pconn.nii or parcellated time "
            "series. Name the pipeline's output folder, or use the `files` plugin with a pattern.",
            key="root",
        )

    def _chosen(self, found: Found) -> Found:
        """The files of one atlas, task and so on. Every choice that is still open is listed."""
        wanted = {key: str(value) for key, value in self.entities.items()}
        wanted |= {key: value for key, value in (("atlas", self.atlas), ("task", self.task)) if value is not None}
        keys = dict.fromkeys(key for tags, _ in found for key in tags)
        faults = Faults()
        for key in [*wanted, *(key for key in keys if key not in {*wanted, *RUN_ENTITIES, "sub", "ses"})]:
            option = key if key in ("atlas", "task") else f"entities.{key}"
            with faults.at():
                if key not in keys:
                    raise InputError(f'no file name has "{key}-". {suggest(key, keys)}', key=option)
                value = choose(option, wanted.get(key), (tags.get(key, _NONE) for tags, _ in found), self.root)
                found = [(tags, path) for tags, path in found if tags.get(key, _NONE) == value]
        with faults.at():
            present = {tags.get("ses", _NONE) for tags, _ in found}
            sessions = {s for one in self.session or [None] for s in self._sessions(one, present)}
            found = [(tags, path) for tags, path in found if tags.get("ses", _NONE) in sessions]
        faults.raise_any()
        return found

    def _sessions(self, wanted: str | int | None, present: set[str]) -> list[str]:
        if wanted is None:
            return [choose("session", None, present, self.root)]
        matches = [name for name in present if fnmatchcase(session_key(name), session_key(str(wanted)))]
        return matches or [choose("session", str(wanted), present, self.root)]


def _by_person(cohort: Cohort, scans: list[Scan]) -> Cohort:
    """With a single session, a row goes by its subject's own identifier."""
    subjects = {scan.name: scan.subject for scan in scans}
    phenotypes = cohort.phenotypes.rename(index=subjects)
    return replace(cohort, subjects=list(subjects.values()), phenotypes=phenotypes, persons=None)


def _entities(path: Path) -> dict[str, str]:
    """Pipelines call the atlas `atlas` or `seg`."""
    return {"atlas" if key == "seg" else key: value for key, value in entities(path).items()}


@hookimpl
def harness_datasets() -> Factories:
    return {"bids": Bids}
