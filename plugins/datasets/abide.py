"""ABIDE I, as preprocessed by the Preprocessed Connectomes Project and fetched by nilearn."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import Field

from harness import Cohort, Description, Factories, Faults, InputError, Request, hookimpl

from ..references import ABIDE, PCP
from .reading.cohort import as_cohort
from .reading.features import read_features
from .reading.options import Format, SeriesOptions, TextDataset, TimeAxis
from .reading.patterns import Scan, choose, refuse_copies, walk
from .reading.phenotypes import read_phenotypes
from .reading.scans import read_scans

_TABLE = "Phenotypic_V1_0b_preprocessed1.csv"
_IDENTIFIER = "SUB_ID"
_SERIES = re.compile(r".+_0*(?P<subject>\d+)_rois_(?P<atlas>\w+)\.1D")
_PUBLISHED = re.compile(r"ccs|cpac|dparsf|niak|(no)?filt_(no)?global|aal|cc[24]00|dosenbach160|ez|ho|tt")
"""Any other pipeline or strategy is the name of a user's folder, which the methods must not give."""
_SENTINEL = -9999
_CREDIT = (
    "The Autism Brain Imaging Data Exchange (Di Martino et al., 2014) and the Preprocessed Connectomes Project "
    "(Craddock et al., 2013). CC BY-NC-SA."
)


class Abide(TextDataset, SeriesOptions):
    """ABIDE I, from the folder that nilearn's fetch_abide_pcp leaves, or with a folder for each subject within it."""

    root: Path
    pipeline: str | None = None
    strategy: str | None = None
    atlas: str | None = None
    regions: int | None = Field(None, ge=2)
    time_axis: TimeAxis = "rows"

    def describe(self) -> Description:
        name = (
            f"the Autism Brain Imaging Data Exchange (ABIDE I; {ABIDE}), as preprocessed by the Preprocessed "
            f"Connectomes Project ({PCP})"
        )
        return Description(name, references=[ABIDE, PCP])

    def load(self, request: Request) -> Cohort:
        root = self.root / "ABIDE_pcp" if (self.root / "ABIDE_pcp").is_dir() else self.root
        scans, notes = ([], []) if self.features else self._find_scans(root)
        faults = Faults()
        with faults.at():
            phenotypes = read_phenotypes([self.open_table(root / _TABLE, _IDENTIFIER)], request.columns)
        with faults.at():
            if self.features:
                features = read_features(self, [_IDENTIFIER], request)
                scans, values = list(features.scans), features.parsed.edges
                parsed = replace(features.parsed, edges=np.where(values == _SENTINEL, np.nan, values))
            else:
                form = Format(self.time_axis, regions=self.regions, encoding=self.encoding)
                parsed = read_scans(scans, self.with_measure(form), request)
        faults.raise_any()
        cohort = as_cohort(scans, parsed, phenotypes)
        frame = cohort.phenotypes.mask(cohort.phenotypes == _SENTINEL)
        return replace(cohort, phenotypes=frame, credit=_CREDIT, how_read=(*cohort.how_read, *notes))

    def _find_scans(self, root: Path) -> tuple[list[Scan], list[str]]:
        """The files of one pipeline, strategy and atlas, and sentences that say which."""
        found = [(_facts(path, name), path) for path in walk(root) if (name := _SERIES.fullmatch(path.name))]
        if not found:
            raise InputError(
                f'{root} holds no *_rois_*.1D files. Fetch them with fetch_abide_pcp(derivatives=["rois_ho"]).',
                key="root",
            )
        atlas = self.atlas and self.atlas.removeprefix("rois_")
        notes = []
        for option, wanted in ("pipeline", self.pipeline), ("strategy", self.strategy), ("atlas", atlas):
            chosen = choose(option, wanted, (facts[option] for facts, _ in found), root)
            found = [(facts, path) for facts, path in found if facts[option] == chosen]
            notes += [f"The {option} was {chosen}."] if _PUBLISHED.fullmatch(chosen) else []
        refuse_copies(path for _, path in found)
        return [Scan(facts["subject"], None, (path,), timeseries=True) for facts, path in found], notes


def _facts(path: Path, name: re.Match[str]) -> dict[str, str]:
    own_folder = path.parent.name.endswith(name["subject"])
    folder = path.parent.parent if own_folder else path.parent
    return {"pipeline": folder.parent.name, "strategy": folder.name, **name.groupdict()}


@hookimpl
def harness_datasets() -> Factories:
    return {"abide": Abide}
