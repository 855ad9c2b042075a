"""ABIDE I, as preprocessed by the Preprocessed Connectomes Project and fetched by nilearn."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, StrictBool

from harness import Cohort, Description, Factories, Faults, InputError, Request, hookimpl, suggest

from ...references import ABIDE, PCP
from ..reading.cohort import as_cohort
from ..reading.features import read_features
from ..reading.options import Format, SeriesOptions, TextDataset, TimeAxis
from ..reading.patterns import Scan, choose, refuse_copies, walk
from ..reading.phenotypes import read_phenotypes
from ..reading.scans import read_scans
from .description import describe_choice
from .release import CREDIT, IDENTIFIER, RELEASED, TABLE, Derivative, checksum

_SERIES = re.compile(r".+_0*(?P<subject>\d+)_rois_(?P<atlas>\w+)\.1D")
_SENTINEL = -9999
_CHOICE_OF_FILES = {*RELEASED, "root", "features", "quality_checked"}


class Abide(TextDataset, SeriesOptions):
    """ABIDE I, from the folder that nilearn's fetch_abide_pcp leaves, or downloaded into it on request."""

    root: Path
    """`ABIDE_pcp`, or the folder that holds it. Each subject's file may lie in a folder of its own, such as
    `cpac/filt_noglobal/50003/`."""
    pipeline: str | None = None
    """`"cpac"`, `"ccs"`, `"dparsf"` or `"niak"`. It is needed where several were fetched. A download takes the first by
    default."""
    strategy: str | None = None
    """Likewise, `"filt_noglobal"`, `"filt_global"`, `"nofilt_noglobal"` or `"nofilt_global"`."""
    atlas: str | None = None
    """Likewise, `"ho"`, `"aal"`, `"cc200"`, `"cc400"`, `"dosenbach160"`, `"ez"` or `"tt"`."""
    regions: int | None = Field(None, ge=2)
    """The number of regions that every file must have."""
    time_axis: TimeAxis = "rows"
    """`"rows"` if each row of a time series is a volume, or else `"columns"`."""
    download: StrictBool = Field(False, description="Whether to fetch the files that `root` lacks.")
    quality_checked: StrictBool = Field(
        True,
        description="With `download`, whether the cohort is the 871 subjects who passed the raters' checks, or all "
        "1,035 who have files.",
    )
    checksum: str | None = Field(
        None,
        description="A hash of the table and the time series. Other files are refused, and the message gives their "
        'checksum, so write `""` to learn it. A view of other files does not inherit it.',
    )

    @classmethod
    def options_of_view(cls, options: Mapping[str, Any], replaced: Mapping[str, Any]) -> dict[str, Any]:
        """A view of other files does not inherit the checksum, nor a table of features `quality_checked`."""
        if "features" in replaced:
            options = {key: value for key, value in options.items() if key != "quality_checked"}
        if any(replaced[key] != options.get(key) for key in replaced.keys() & _CHOICE_OF_FILES):
            options = {key: value for key, value in options.items() if key != "checksum"}
        return super().options_of_view(options, replaced)

    def describe(self) -> Description:
        name = (
            f"the Autism Brain Imaging Data Exchange (ABIDE I; {ABIDE}), as preprocessed by the Preprocessed "
            f"Connectomes Project ({PCP})"
        )
        return Description(name, references=[ABIDE, PCP])

    def load(self, request: Request) -> Cohort:
        if "quality_checked" in self.model_fields_set and (self.features or not self.download):
            advice = (
                "Remove it, and choose subjects with `where`"
                if self.features
                else "Remove it, or write download = true"
            )
            raise InputError(f"it chooses whose time series to download. {advice}.", key="quality_checked")
        root = self._folder()
        scans, notes = self._download(root, request) if self.download else self._find_scans(root, self._wanted())
        faults = Faults()
        with faults.at():
            phenotypes = read_phenotypes([self.open_table(root / TABLE, IDENTIFIER)], request.columns)
        with faults.at():
            if self.features:
                features = read_features(self, [IDENTIFIER], request)
                values = features.parsed.edges
                parsed = replace(features.parsed, edges=np.where(values == _SENTINEL, np.nan, values))
            else:
                form = Format(self.time_axis, regions=self.regions, encoding=self.encoding)
                parsed = read_scans(scans, self.with_measure(form), request)
        faults.raise_any()
        self._check_files(root, scans)
        cohort = as_cohort(list(features.scans) if self.features else scans, parsed, phenotypes)
        frame = cohort.phenotypes.mask(cohort.phenotypes == _SENTINEL)
        credit = f"{CREDIT[0].upper()}{CREDIT[1:]}. CC BY-NC-SA."
        return replace(cohort, phenotypes=frame, credit=credit, how_read=(*cohort.how_read, *notes))

    def _folder(self) -> Path:
        """The folder that holds the table, or will."""
        inner = self.root / "ABIDE_pcp"
        is_new = self.download and self.root.name != inner.name and not (self.root / TABLE).exists()
        return inner if is_new or inner.is_dir() else self.root

    def _wanted(self) -> dict[str, str | None]:
        atlas = self.atlas and self.atlas.removeprefix("rois_")
        return {"pipeline": self.pipeline, "strategy": self.strategy, "atlas": atlas}

    def _derivative(self) -> Derivative:
        faults, chosen = Faults(), {option: value or RELEASED[option][0] for option, value in self._wanted().items()}
        for option, value in chosen.items():
            if value not in RELEASED[option]:
                faults.add(f'ABIDE has no {option} "{value}". {suggest(value, RELEASED[option])}', option)
        faults.raise_any()
        return Derivative(**chosen)

    def _download(self, root: Path, request: Request) -> tuple[list[Scan], list[str]]:
        """The files of the subjects that the table calls for, whatever else the folder holds."""
        from .download import Download

        derivative = self._derivative()
        download = Download(root, derivative, request)
        if self.features:
            download.table()
            return [], []

        def present() -> set[str]:
            return {facts["subject"] for facts, _ in _series(root) if asdict(derivative).items() <= facts.items()}

        subjects = download.series(present, quality_checked=self.quality_checked)
        scans, notes = self._find_scans(root, asdict(derivative))
        notes += ["Only subjects who passed the raters’ quality checks were read."] if self.quality_checked else []
        return [scan for scan in scans if scan.subject in subjects], notes

    def _find_scans(self, root: Path, wanted: Mapping[str, str | None]) -> tuple[list[Scan], list[str]]:
        """The files of one pipeline, strategy and atlas, and sentences that say which."""
        if self.features:
            return [], []
        advice = "Correct the path, which is relative to the benchmarks file, or write download = true to fetch them."
        if not (found := _series(root) if root.is_dir() else []):
            absent = "holds no" if root.is_dir() else "is not a folder with ABIDE's"
            raise InputError(f"{root} {absent} *_rois_*.1D files. {advice}", key="root")
        notes = []
        for option, value in wanted.items():
            chosen = choose(option, value, (facts[option] for facts, _ in found), root)
            found = [(facts, path) for facts, path in found if facts[option] == chosen]
            # Any other pipeline or strategy is the name of a user's folder, which the methods must not give.
            notes += [describe_choice(option, chosen)] if chosen in RELEASED[option] else []
        refuse_copies(path for _, path in found)
        return [Scan(facts["subject"], None, (path,), timeseries=True) for facts, path in found], notes

    def _check_files(self, root: Path, scans: Sequence[Scan]) -> None:
        if self.checksum is None:
            return
        found = checksum([root / TABLE, *(scan.runs[0] for scan in sorted(scans, key=lambda scan: scan.subject))])
        if found != self.checksum:
            raise InputError(
                f"the table and the {len(scans):,} subjects' files in {root} are not those that it stands for. If a "
                "file may be damaged or absent, move the folder away and download it again. To use these files, write "
                f'checksum = "{found}".',
                key="checksum",
            )


def _series(root: Path) -> list[tuple[dict[str, str], Path]]:
    """Each file of time series below `root`, with its subject, pipeline, strategy and atlas."""
    return [(_facts(path, name), path) for path in walk(root) if (name := _SERIES.fullmatch(path.name))]


def _facts(path: Path, name: re.Match[str]) -> dict[str, str]:
    own_folder = path.parent.name.endswith(name["subject"])
    folder = path.parent.parent if own_folder else path.parent
    return {"pipeline": folder.parent.name, "strategy": folder.name, **name.groupdict()}


@hookimpl
def harness_datasets() -> Factories:
    return {"abide": Abide}
