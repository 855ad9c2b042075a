"""What the Preprocessed Connectomes Project has released of ABIDE I, and under which names."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness import InputError

TABLE = "Phenotypic_V1_0b_preprocessed1.csv"
IDENTIFIER = "SUB_ID"
CREDIT = (
    "the Autism Brain Imaging Data Exchange (Di Martino et al., 2014) and the Preprocessed Connectomes Project "
    "(Craddock et al., 2013)"
)
LICENCE = "Its licence is CC BY-NC-SA: use it only for non-commercial research, cite both, and share it alike."
RELEASED = {
    "pipeline": ("cpac", "ccs", "dparsf", "niak"),
    "strategy": ("filt_noglobal", "filt_global", "nofilt_noglobal", "nofilt_global"),
    "atlas": ("ho", "aal", "cc200", "cc400", "dosenbach160", "ez", "tt"),
}
"""The values of each option. The first is the default of a download."""
_PASSING_RATINGS = {
    "qc_rater_1": ("OK",),
    "qc_anat_rater_2": ("OK", "maybe"),
    "qc_func_rater_2": ("OK", "maybe"),
    "qc_anat_rater_3": ("OK",),
    "qc_func_rater_3": ("OK",),
}
"""Those of nilearn's `quality_checked`."""


@dataclass(frozen=True)
class Derivative:
    """One version of the time series."""

    pipeline: str
    strategy: str
    atlas: str

    def __str__(self) -> str:
        return f"{self.pipeline}/{self.strategy}/rois_{self.atlas}"

    def path(self, file_id: str) -> Path:
        """Where nilearn puts a subject's file, within `ABIDE_pcp`."""
        return Path(self.pipeline, self.strategy, f"{file_id}_rois_{self.atlas}.1D")

    @property
    def nilearn_arguments(self) -> dict[str, object]:
        return {
            "pipeline": self.pipeline,
            "band_pass_filtering": self.strategy.startswith("filt_"),
            "global_signal_regression": self.strategy.endswith("_global"),
            "derivatives": [f"rois_{self.atlas}"],
        }


def released_scans(table: Path, *, quality_checked: bool) -> dict[str, str]:
    """By subject, the name that their files start with, as the phenotype `table` gives it."""
    ratings = _PASSING_RATINGS if quality_checked else {}
    advice = "Remove it, and it is downloaded again."
    with table.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        reader = csv.DictReader(file)
        try:
            rows, columns = list(reader), set(reader.fieldnames or ())
        except csv.Error:
            rows, columns = [], set()
    if not {IDENTIFIER, "FILE_ID", *ratings} <= columns or any(None in row or None in row.values() for row in rows):
        raise InputError(f"{table} lacks some cells of ABIDE's phenotype table. {advice}")
    scans = {
        row[IDENTIFIER]: row["FILE_ID"]
        for row in rows
        if row["FILE_ID"] != "no_filename" and all(row[rater] in passing for rater, passing in ratings.items())
    }
    # These names become paths and addresses.
    if not scans or not all(re.fullmatch(r"([1-9]\d*) \w+_0*\1", " ".join(scan), re.ASCII) for scan in scans.items()):
        raise InputError(f"{table} does not name the subjects' files as ABIDE does. {advice}")
    return scans


def checksum(files: Iterable[Path]) -> str:
    """A hash of the files' contents, in this order. It ignores line endings, which git may have changed."""
    import xxhash

    state = xxhash.xxh3_64()
    for file in files:
        state.update(xxhash.xxh3_64_digest(file.read_bytes().replace(b"\r", b"")))
    return state.hexdigest()
