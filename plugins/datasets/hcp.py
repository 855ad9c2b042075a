"""The Human Connectome Project's young adults."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from harness import Cohort, Description, Factories, Faults, InputError, OneOrMore, Request, Table, hookimpl, listing

from ..references import HCP
from .reading.cache import Parsed
from .reading.cohort import as_cohort
from .reading.motion import motion_of_runs
from .reading.patterns import Scan, choose, refuse_copies, walk
from .reading.phenotypes import open_tables, read_phenotypes, search_tables
from .reading.scans import with_timeseries
from .reading.sources import ConnectomeFiles, FoundScans, among
from .reading.stacks import read_stack, read_subject_list
from .reading.views import SOURCE_OPTIONS

if TYPE_CHECKING:
    import pandas as pd

COGNITIVE = (
    "PicSeq_Unadj", "CardSort_Unadj", "Flanker_Unadj", "PMAT24_A_CR", "ReadEng_Unadj", "PicVocab_Unadj",
    "ProcSpeed_Unadj", "DDisc_AUC_40K", "VSPLOT_TC", "SCPT_SEN", "SCPT_SPEC", "IWRD_TOT", "ListSort_Unadj",
)  # fmt: skip
HE2020 = (
    *COGNITIVE, "MMSE_Score", "PSQI_Score", "Endurance_Unadj", "GaitSpeed_Comp", "Dexterity_Unadj", "Strength_Unadj",
    "Odor_Unadj", "PainInterf_Tscore", "Taste_Unadj", "Mars_Final", "Emotion_Task_Face_Acc",
    "Language_Task_Math_Avg_Difficulty_Level", "Language_Task_Story_Avg_Difficulty_Level", "Relational_Task_Acc",
    "Social_Task_Perc_Random", "Social_Task_Perc_TOM", "WM_Task_Acc", "NEOFAC_A", "NEOFAC_O", "NEOFAC_C", "NEOFAC_N",
    "NEOFAC_E", "ER40_CR", "ER40ANG", "ER40FEAR", "ER40HAP", "ER40NOE", "ER40SAD", "AngAffect_Unadj", "AngHostil_Unadj",
    "AngAggr_Unadj", "FearAffect_Unadj", "FearSomat_Unadj", "Sadness_Unadj", "LifeSatisf_Unadj", "MeanPurp_Unadj",
    "PosAffect_Unadj", "Friendship_Unadj", "Loneliness_Unadj", "PercHostil_Unadj", "PercReject_Unadj", "EmotSupp_Unadj",
    "InstruSupp_Unadj", "PercStress_Unadj", "SelfEff_Unadj",
)  # fmt: skip

_FAMILIES: tuple[tuple[str, ...], ...] = (("Family_ID",), ("Mother_ID", "Father_ID"))
_NO_FAMILIES = (
    "HCP's subjects are twins and siblings, and relatives on both sides of a split inflate the scores. No table has "
    "Family_ID: add the restricted table, or write groups = false to go on regardless."
)
_SUBJECT = r"\d{6}"
_DIMENSION = re.compile(r"d(\d+)_ts\d")
_MOTION = "MNINonLinear/Results/rfMRI_REST?_[LR][LR]/Movement_RelativeRMS_mean.txt"
_NETMATS = {"full": "netmats1.txt", "partial": "netmats2.txt"}
_PTN_OPTIONS = {"dimension", "correlation"}


class Hcp(ConnectomeFiles):
    """The HCP's young adults: the PTN release or your own connectomes, with families as groups."""

    root: Path = Path()
    """The folder to search. By default, it is that of the benchmarks file."""
    phenotypes: OneOrMore[Path] = ()
    """By default, the tables in `root` and its folders that have a `Subject` column."""
    dimension: int | None = None
    """Which of the PTN release's ICA parcellations to read, where several are unpacked."""
    correlation: Literal["full", "partial"] = "full"
    """`"full"` reads `netmats1.txt`, or else correlates the node time series. `"partial"` reads `netmats2.txt`."""

    @property
    def target_sets(self) -> Mapping[str, tuple[str, ...]]:
        return {"he2020": HE2020, "cognitive": COGNITIVE}

    @classmethod
    def options_of_view(cls, options: Mapping[str, Any], replaced: Mapping[str, Any]) -> dict[str, Any]:
        if not replaced.keys().isdisjoint(SOURCE_OPTIONS):
            options = {key: value for key, value in options.items() if key not in _PTN_OPTIONS}
        return super().options_of_view(options, replaced)

    def describe(self) -> Description:
        return Description("the Human Connectome Project of the WU-Minn Consortium", references=[HCP])

    def load(self, request: Request) -> Cohort:
        faults = Faults()
        with faults.at():
            tables = self._tables()
            names = {name for table in tables for name in table.names}
            families = next((columns for columns in _FAMILIES if names.issuperset(columns)), ())
            phenotypes = read_phenotypes(tables, [*request.columns, *families])
        with faults.at():
            scans, parsed = self._connectomes(request)
        faults.raise_any()
        families = tuple(name for name in families if phenotypes.frame[name].notna().any())
        cohort = as_cohort(scans, parsed, self.with_motion(phenotypes, scans, request), listed=bool(self.subjects))
        credit = "The Human Connectome Project, WU-Minn Consortium (Van Essen et al., 2013)."
        return replace(cohort, groups=families, groups_needed="" if families else _NO_FAMILIES, credit=credit)

    def _tables(self) -> list[Table]:
        def open_one(path: Path) -> Table:
            return self.open_table(path, "Subject")

        if self.phenotypes:
            return open_tables(self.phenotypes, open_one)
        return search_tables(self.root, open_one, 'HCP\'s behavioural data, with a "Subject" column')

    def _connectomes(self, request: Request) -> tuple[Sequence[Scan], Parsed]:
        if not (self.connectomes or self.timeseries or self.features):
            return self._from_ptn(request)
        if ptn := _PTN_OPTIONS & self.model_fields_set:
            raise InputError("it chooses among the PTN release's files, and others are named. Remove it.", key=min(ptn))
        if self.features:
            features = self.listed_features(["Subject"], request)
            return features.scans, features.parsed
        found = self.found_scans()
        if found.stack and found.stack.name.startswith("Mnet"):
            raise InputError(f"{found.stack} is a group mean. Name the subjects' connectomes.", key="connectomes")
        self._refuse_scale(found.stack is not None and found.stack.name in _NETMATS.values())
        return found.scans, found.read(request)

    def _from_ptn(self, request: Request) -> tuple[Sequence[Scan], Parsed]:
        self._refuse_scale(True)
        files = list(walk(self.root, skip=_SUBJECT))
        netmats = [path for path in files if path.name == _NETMATS[self.correlation]]
        series = [
            path for path in files if "node_timeseries" in path.parts and re.fullmatch(rf"{_SUBJECT}\.txt", path.name)
        ]
        if self.correlation == "partial":
            self.refuse_series_options('correlation = "partial" reads netmats2.txt', "remove `correlation`")
        elif not series:
            self.refuse_series_options(f"{self.root} holds none", "unpack the PTN release's NodeTimeseries_*.tar.gz")
        netmats = [] if self.series_options else netmats
        chosen = self._of_dimension(netmats + series if self.correlation == "full" else netmats)
        series = [path for path in series if _dimension(path) == _dimension(chosen[0])]
        of_series = [Scan(path.stem, None, (path,), timeseries=True) for path in series]
        series_format = replace(self.format(), time_axis=self.time_axis or "rows")
        netmats = [path for path in chosen if path.name in _NETMATS.values()]
        refuse_copies(netmats + series if request.timeseries or not netmats else netmats)
        if not netmats:
            scans = among(of_series, self.listed_subjects())
            return scans, FoundScans(scans, series_format).read(request)
        parsed = read_stack(netmats[0], None, self.format(), request)
        scans = list(map(Scan, self._ptn_subjects(files, netmats[0], len(parsed.edges))))
        if request.timeseries:
            parsed = with_timeseries(parsed, scans, of_series, series_format, request)
        return scans, replace(parsed, measure="correlation" if self.correlation == "full" else "partial")

    def _refuse_scale(self, ptn: bool) -> None:
        if ptn and self.scale:
            raise InputError(
                "the PTN release holds z-statistics, which cannot be turned into r. Remove it.", key="scale"
            )

    def _of_dimension(self, paths: list[Path]) -> list[Path]:
        if not paths:
            raise InputError(
                f"{self.root} holds no {_NETMATS[self.correlation]} or node_timeseries. Unpack the PTN release's "
                "netmats_*.tar.gz there (its Mnet*.pconn.nii are group means), or name `connectomes` of your own.",
                key="root",
            )
        wanted = None if self.dimension is None else str(self.dimension)
        dimension = choose("dimension", wanted, map(_dimension, paths), self.root)
        return [path for path in paths if _dimension(path) == dimension]

    def _ptn_subjects(self, files: list[Path], netmats: Path, rows: int) -> list[str]:
        """The release has a list for each reconstruction version. The right one has a subject for each row."""
        paths = [self.subjects] if self.subjects else [path for path in files if path.match("subjectIDs*.txt")]
        lists = {path: read_subject_list(path, self.encoding) for path in paths}
        fitting = {tuple(subjects) for subjects in lists.values() if len(subjects) == rows}
        if len(fitting) == 1:
            return list(*fitting)
        found = listing(f"{path} ({len(subjects):,})" for path, subjects in lists.items()) or "no subjectIDs*.txt"
        raise InputError(f"{netmats} has {rows:,} rows. Name the list of its subjects; found {found}.", key="subjects")

    def read_motion(self, scans: Sequence[Scan], request: Request) -> "pd.Series[float] | None":
        if self.motion is not None:
            return super().read_motion(scans, request)
        subjects = {scan.subject.removeprefix("sub-") for scan in scans}
        folders = (folder for pattern in ("*", "*/*") for folder in self.root.glob(pattern) if folder.name in subjects)
        runs = [(folder.name, path) for folder in folders for path in folder.glob(_MOTION)]
        if not runs:
            raise InputError(
                f"{self.root} holds no <subject>/{_MOTION}. Download those, or name a pattern with {{subject}}, or a "
                "file with one value for each listed subject."
            )
        return motion_of_runs(runs, self.encoding, request)


def _dimension(path: Path) -> str:
    found = _DIMENSION.findall(path.parent.as_posix())
    return found[-1] if found else "unknown"


@hookimpl
def harness_datasets() -> Factories:
    return {"hcp": Hcp}
