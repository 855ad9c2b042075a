"""Each dataset plugin on simulated values in its real layout, against a loop by hand. Imports are not timed."""

import os
import shutil
from collections.abc import Callable
from functools import partial
from importlib import import_module

import numpy as np

from harness import Request

from ..baselines import loading as baseline
from ..measure import Case, Setting, Timed
from .loading import edge_sums, timed


def _matrix(random: np.random.Generator, regions: int) -> np.ndarray:
    values = random.normal(0, 0.15, (regions, regions))
    return values + values.T


def _write_hcp(setting: Setting) -> None:
    subjects, regions = (10, 15) if setting.small else (1_003, 200)
    (folder := setting.folder / f"netmats/3T_HCP1200_MSMAll_d{regions}_ts2").mkdir(parents=True)
    random, ids = np.random.default_rng(0), 100_000 + np.arange(subjects)
    np.savetxt(folder / "netmats1.txt", [20 * _matrix(random, regions).ravel() for _ in ids], "%.5g")
    np.savetxt(setting.folder / "subjectIDs.txt", ids, "%d")
    (setting.folder / "table.csv").write_text("Subject,Family_ID,score\n" + "".join(f"{n},f{n},{n % 7}\n" for n in ids))


def _write_ukb(setting: Setting) -> None:
    random, ids = np.random.default_rng(0), 1_000_000 + np.arange(10 if setting.small else 30_000)
    (setting.folder / "bulk").mkdir()
    for eid in ids:
        np.savetxt(setting.folder / f"bulk/{eid}_25751_2_0.txt", random.normal(0, 5, (1, 1_485)), "%14.8f", "")
    (setting.folder / "table.csv").write_text("eid,score\n" + "".join(f"{n},{n % 7}\n" for n in ids))


def _write_bids(setting: Setting) -> None:
    import pandas as pd

    subjects, regions = (10, 15) if setting.small else (200, 333)
    random, names = np.random.default_rng(0), [f"Parcel_{number}" for number in range(regions)]
    ids = [f"sub-{number:04}" for number in range(subjects)]
    for subject in ids:
        (folder := setting.folder / subject / "func").mkdir(parents=True)
        matrix = pd.DataFrame(_matrix(random, regions), names, names)
        matrix.iloc[5] = matrix.iloc[:, 5] = np.nan
        file = folder / f"{subject}_task-rest_seg-Gordon_stat-pearsoncorrelation_relmat.tsv"
        matrix.to_csv(file, sep="\t", na_rep="n/a", index_label="Node")
    (setting.folder / "participants.tsv").write_text("participant_id\tscore\n" + "".join(f"{n}\t1\n" for n in ids))


def _write_abide(setting: Setting) -> None:
    random, ids = np.random.default_rng(0), 50_000 + np.arange(10 if setting.small else 871)
    (folder := setting.folder / "cpac/filt_noglobal").mkdir(parents=True)
    header = "\t#".join(map(str, range(10, 121)))
    for subject in ids:
        series = random.normal(0, 20, (random.integers(120, 300), 111))
        np.savetxt(folder / f"Site_00{subject}_rois_ho.1D", series, "%.6f", "\t", header=header, comments="#")
    table = "SUB_ID,score\n" + "".join(f"{n},1\n" for n in ids)
    (setting.folder / "Phenotypic_V1_0b_preprocessed1.csv").write_text(table)


def _ours(name: str, setting: Setting) -> Timed:
    plugin = import_module(f"harness_plugins.datasets.{name}").harness_datasets()[name]
    request = Request(("score",), setting.folder / ".cache", cores=os.cpu_count() or 1)
    shutil.rmtree(request.cache, ignore_errors=True)
    return timed(lambda: plugin(root=setting.folder).load(request).edges, edge_sums)


def _by_hand(name: str, setting: Setting) -> Timed:
    return timed(partial(getattr(baseline, f"read_{name}"), setting.folder), edge_sums)


def _case(name: str, what: str, write: Callable[[Setting], None], library: str) -> Case:
    sides, agree = (partial(_ours, name), partial(_by_hand, name)), partial(np.testing.assert_allclose, rtol=1e-4)
    return Case(f"{name}: {what}", "no slower", *sides, library, agree, write)


CASES = [
    _case("hcp", "netmats of 1,003 x 200", _write_hcp, "numpy.loadtxt"),
    _case("ukb", "30,000 bulk files", _write_ukb, "numpy.loadtxt loop"),
    _case("bids", "XCP-D's matrices, 200 x 333", _write_bids, "pandas.read_csv loop"),
    _case("abide", "871 time series", _write_abide, "numpy.loadtxt and corrcoef loop"),
]
