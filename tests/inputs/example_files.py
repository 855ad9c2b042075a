"""Simulated files, under the names that the examples in the docs read."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

SUBJECTS = 60
VARIABLES = {"CNI": "cni", "HCP_DIR": "hcp", "UKB_DIR": "ukb"}
"""The environment variables that the examples use, and their folders."""


@dataclass(frozen=True)
class ExampleCohort:
    series: np.ndarray
    table: pd.DataFrame

    @classmethod
    def simulate(cls, regions=7):
        random, rows = np.random.default_rng(0), np.arange(SUBJECTS)
        series = random.normal(size=(SUBJECTS, 90, regions)) + random.normal(size=(SUBJECTS, 90, 1))
        numbers = {name: random.uniform(20, 40, SUBJECTS) for name in ("score_1", "iq", "age", "motion")}
        labels = {"sex": np.resize(list("MFF"), SUBJECTS), "family": rows // 2, "site": np.where(rows < 30, "a", "b")}
        return cls(series, pd.DataFrame(numbers | labels, index=1000001 + rows))

    @property
    def matrices(self):
        return np.array([np.corrcoef(one.T) for one in self.series])

    def each(self, pattern, arrays, delimiter="\t", header=""):
        for subject, values in zip(self.table.index, arrays, strict=True):
            np.savetxt(_new(pattern.format(subject)), values, "%.6f", delimiter, header=header, comments="")

    def phenotypes(self, name, identifier, **renamed):
        table = self.table.rename(columns=renamed)
        table.to_csv(_new(name), sep="\t" if name.endswith(".tsv") else ",", index_label=identifier)

    def subjects(self, name):
        _new(name).write_text("\n".join(map(str, self.table.index)))


def _new(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(name)


def write_example_files():
    """Into the working directory."""
    cohort = ExampleCohort.simulate()
    matrices, names = cohort.matrices, [f"Region_{letter}" for letter in "ABCDEFG"]

    cohort.phenotypes("phenotypes.csv", "subject")
    cohort.phenotypes("participants.csv", "participant_id")
    cohort.subjects("subjects.txt")
    for pattern in "fc/sub-{}.tsv", "runs/sub-{}_run-1.tsv", "runs/sub-{}_run-2.tsv":
        cohort.each(pattern, matrices)
    np.save("fc.npy", matrices)
    cohort.each("series/sub-{}.tsv", cohort.series)
    pd.DataFrame(cohort.series[:, 0], cohort.table.index, names).to_csv("thickness.csv", index_label="participant_id")

    cohort.phenotypes("cni/SupportingInfo/phenotypic_training.csv", "Subj", age="Age")
    for fewer, atlas in enumerate(["aal", "ho", "cc200"]):
        cohort.each(f"cni/Training/{{}}/timeseries_{atlas}.csv", cohort.series[:, :, fewer:].mT, ",")

    cohort.phenotypes("study/participants.tsv", "participant_id")
    scan = "sub-{0}/func/sub-{0}_task-rest_seg-Gordon_stat-pearsoncorrelation_relmat.tsv"
    cohort.each(f"study/derivatives/xcp_d/{scan}", matrices, header="\t".join(names))

    cohort.phenotypes("data/ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv", "SUB_ID")
    labels = "\t".join(f"#{region}" for region in range(1, 8))
    cohort.each("data/ABIDE_pcp/cpac/filt_noglobal/NYU_{}_rois_ho.1D", cohort.series, header=labels)

    cohort = ExampleCohort.simulate(regions=15)
    cohort.phenotypes("hcp/restricted.csv", "Subject", family="Family_ID")
    cohort.subjects("hcp/HCP_PTN1200/subjectIDs.txt")
    netmats = _new("hcp/HCP_PTN1200/netmats/3T_HCP1200_MSMAll_d15_ts2/netmats1.txt")
    np.savetxt(netmats, cohort.matrices.reshape(SUBJECTS, -1), "%.6f")

    cohort = ExampleCohort.simulate(regions=55)
    cohort.phenotypes("ukb/ukb12345.csv", "eid")
    cohort.each("ukb/{}_25751_2_0.txt", cohort.matrices[:, None, *np.tril_indices(55, -1)], "  ")
