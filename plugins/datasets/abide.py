"""ABIDE I, as preprocessed by the Preprocessed Connectomes Project and fetched by nilearn."""

import re
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from harness import Cohort, Factories, Faults, InputError, Request, hookimpl

from .reading.cohort import as_cohort
from .reading.options import Format, TextDataset, TimeAxis
from .reading.patterns import Scan, choose, refuse_copies, walk
from .reading.phenotypes import read_phenotypes
from .reading.scans import read_scans

_TABLE = "Phenotypic_V1_0b_preprocessed1.csv"
_SERIES = re.compile(r".+_0*(?P<subject>\d+)_rois_(?P<atlas>\w+)\.1D")
_PUBLISHED = re.compile(r"ccs|cpac|dparsf|niak|(no)?filt_(no)?global|aal|cc[24]00|dosenbach160|ez|ho|tt")
"""Any other pipeline or strategy is the name of a user's folder, which the methods must not give."""
_SENTINEL = -9999
_CREDIT = (
    "The Autism Brain Imaging Data Exchange (Di Martino et al., 2014) and the Preprocessed Connectomes Project "
    "(Craddock et al., 2013). CC BY-NC-SA."
)


class Abide(TextDataset):
    """ABIDE I, from the folder that nilearn's fetch_abide_pcp leaves, or with a folder for each subject within it."""

    root: Path
    pipeline: str | None = None
    strategy: str | None = None
    atlas: str | None = None
    regions: int | None = Field(None, ge=2)
    time_axis: TimeAxis = "rows"

    def load(self, request: Request) -> Cohort:
        root = self.root / "ABIDE_pcp" if (self.root / "ABIDE_pcp").is_dir() else self.root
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
        scans = [Scan(facts["subject"], None, (path,), timeseries=True) for facts, path in found]
        faults = Faults()
        with faults.at():
            phenotypes = read_phenotypes([self.open_table(root / _TABLE, "SUB_ID")], request.columns)
        with faults.at():
            parsed = read_scans(scans, Format(self.time_axis, regions=self.regions, encoding=self.encoding), request)
        faults.raise_any()
        frame = phenotypes.frame.mask(phenotypes.frame == _SENTINEL)
        cohort = as_cohort(scans, parsed, phenotypes)
        return replace(cohort, phenotypes=frame, credit=_CREDIT, how_read=(*cohort.how_read, *notes))


def _facts(path: Path, name: re.Match[str]) -> dict[str, str]:
    own_folder = path.parent.name.endswith(name["subject"])
    folder = path.parent.parent if own_folder else path.parent
    return {"pipeline": folder.parent.name, "strategy": folder.name, **name.groupdict()}


@hookimpl
def harness_datasets() -> Factories:
    return {"abide": Abide}
