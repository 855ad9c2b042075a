"""Simulated values, written in the layouts of real downloads."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harness import Request
from harness_plugins.datasets.files import Files
from harness_plugins.datasets.hcp import HE2020


@dataclass(frozen=True)
class Truth:
    """A cohort, with numpy's correlations as the oracle."""

    series: list[np.ndarray]

    @property
    def subjects(self):
        return [str(8 + 3 * row) for row in range(len(self.series))]  # As text, they sort in another order.

    @property
    def matrices(self):
        return np.array([np.corrcoef(series.T) for series in self.series])

    @property
    def regions(self):
        return self.series[0].shape[1]

    @property
    def names(self):
        return [f"Region_{chr(65 + region)}" for region in range(self.regions)]

    @property
    def edges(self):
        return self.matrices[:, *np.tril_indices(self.regions, -1)]


@pytest.fixture(scope="session")
def simulate():
    def simulate(subjects=12, regions=7, seed=0, time=None):
        random = np.random.default_rng(seed)
        lengths = [time or 30 + row % 5 for row in range(subjects)]
        return Truth([random.normal(size=(length, regions)) + random.normal(size=(length, 1)) for length in lengths])

    return simulate


@pytest.fixture(scope="session")
def partial_edges():
    def partial_edges(series):
        """nilearn's, which standardises nothing for this measure."""
        from nilearn.connectome import ConnectivityMeasure
        from scipy.stats import zscore

        measure = ConnectivityMeasure(kind="partial correlation", vectorize=True, discard_diagonal=True)
        return measure.fit_transform([zscore(one) for one in series])

    return partial_edges


@pytest.fixture
def truth(simulate):
    return simulate()


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads a dataset as the core does, in a new working directory."""
    monkeypatch.chdir(tmp_path)

    def load(*columns, plugin=Files, progress=lambda done, total: None, with_series=False, **options):
        request = Request(columns, Path("cache"), cores=2, progress=progress, timeseries=with_series)
        return plugin(**options).load(request)

    return load


@pytest.fixture(scope="session")
def write_hcp(simulate):
    def write_hcp(root, subjects=12, regions=15):
        """The PTN release, both tables and the motion files. Returns the netmats and the merged table."""
        random = np.random.default_rng(0)
        ids = [str(100206 + 101 * row) for row in range(subjects)]
        netmats = 20 * np.arctanh(simulate(subjects, regions).matrices * (1 - np.eye(regions)))
        folder = root / f"HCP_PTN1200/netmats/3T_HCP1200_MSMAll_d{regions}_ts2"
        folder.mkdir(parents=True)
        for name, values in ("netmats1.txt", netmats), ("netmats2.txt", netmats / 2):
            np.savetxt(folder / name, values.reshape(subjects, -1), fmt="%.8g")
        (folder / "Mnet1.pconn.nii").write_text("a group mean")
        for suffix, listed in ("", ids), ("_recon1", ids[:3]), ("_recon2", ids[3:]):
            (root / f"HCP_PTN1200/subjectIDs{suffix}.txt").write_text("\n".join(listed))
        table = pd.DataFrame(random.normal(100, 10, (subjects, 58)).round(2), pd.Index(ids, name="Subject"), HE2020)
        table = table.assign(Gender=np.resize(list("MFF"), subjects), Age="26-30")
        mothers, fathers = 51000 + np.arange(subjects) // 2, 81000 + np.arange(subjects) // 2
        restricted = pd.DataFrame({"Mother_ID": mothers, "Father_ID": fathers}, table.index).assign(
            Age_in_Yrs=random.integers(22, 37, subjects), Family_ID=list(map("{}_{}".format, mothers, fathers))
        )
        table[::-1].to_csv(root / "unrestricted_user_1_2_2024.csv")
        restricted.to_csv(root / "RESTRICTED_user_1_2_2024.csv")
        motion = random.uniform(0.05, 0.2, (subjects, 2))
        for subject, runs in zip(ids, motion, strict=True):
            for run, value in zip(("REST1_LR", "REST2_RL", "REST1_7T_PA"), (*runs, 9), strict=True):
                (results := root / subject / f"MNINonLinear/Results/rfMRI_{run}").mkdir(parents=True)
                (results / "Movement_RelativeRMS_mean.txt").write_text(f"{value}\n")
        return netmats, table.join(restricted).assign(motion=motion.mean(axis=1))

    return write_hcp


@pytest.fixture(scope="session")
def write_ukb(simulate):
    def write_ukb(root, subjects=12, regions=21):
        """Bulk files of field 25751, a second visit for the first three, and a table. Returns edges and table."""
        random = np.random.default_rng(0)
        eids = [str(1000015 + 13 * row) for row in range(subjects)]
        edges = 10 * np.arctanh(simulate(subjects + 3, regions).edges)
        (root / "bulk").mkdir(parents=True)
        names = [f"{eid}_25751_2_0.txt" for eid in eids] + [f"{eid}_25751_3_0.txt" for eid in eids[:3]]
        for name, values in zip(names, edges, strict=True):
            np.savetxt(root / "bulk" / name, values[None], fmt="%.8g", delimiter="  ")
        fields = {
            "31-0.0": np.arange(subjects) % 2,
            "34-0.0": random.integers(1940, 1970, subjects),
            "52-0.0": random.integers(1, 13, subjects),
            "53-2.0": "2016-03-31",
            "53-3.0": "2019-03-31",
            "54-2.0": np.resize([11025, 11026, 11027], subjects),
            "399-2.1": random.integers(0, 6, subjects),
            "20016-2.0": random.integers(1, 14, subjects),
            "20016-3.0": random.integers(1, 14, subjects),
            "21003-2.0": 60,
            "21022-0.0": 50,
            "25741-2.0": random.uniform(0.05, 0.3, subjects).round(4),
        }
        table = pd.DataFrame(fields, pd.Index(eids, name="eid"))
        table.to_csv(root / "ukb12345.csv", quoting=1)
        return edges, table

    return write_ukb
