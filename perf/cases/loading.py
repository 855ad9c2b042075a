"""Loading connectomes and phenotypes. The values are simulated."""

import importlib
import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from harness import Cohort, Edges, Request, read_table

from ..baselines import loading as baseline
from ..measure import Case, Setting, Timed

_COLUMNS = [f"{field}-0.0" for field in (1, 7, 200, 3_333, 5_120, 9_999)]


def timed(function: Callable[[], Any], summary: Callable[[Any], Any]) -> Timed:
    importlib.import_module("pandas")  # Either side needs it for the phenotypes.
    start = time.perf_counter()
    result = function()
    return Timed(time.perf_counter() - start, summary(result))


def edge_sums(edges: Edges) -> Any:
    """Small enough to send back, and changed by any misplaced edge."""
    weights = np.arange(edges.shape[1])
    return np.array([np.where(np.isnan(row), 0, row) @ weights for row in edges])


def _load(setting: Setting, *, fresh: bool, with_series: bool = False, **options: Any) -> Timed:
    files = importlib.import_module("harness_plugins.datasets.files")
    cache = setting.folder / "cache"
    if fresh:
        shutil.rmtree(cache, ignore_errors=True)

    def load() -> Cohort:
        request = Request((), cache, cores=os.cpu_count() or 1, timeseries=with_series)
        cohort: Cohort = files.Files(**options).load(request)
        return cohort

    return timed(load, lambda cohort: edge_sums(cohort.edges))


def _write_texts(setting: Setting, *, spelling: str = "%.6f", matrices: bool = True) -> None:
    """55 regions, as matrices or as the UK Biobank's single lines."""
    random = np.random.default_rng(0)
    for subject in range(20 if setting.small else 10_000):
        values = random.normal(0, 0.2, (55, 55))
        values = values + values.T if matrices else values[np.tril_indices(55, -1)][None]
        np.savetxt(setting.folder / f"{subject:05}.txt", values, fmt=spelling, delimiter="\t" if matrices else "  ")


def _our_texts(setting: Setting, *, fresh: bool = True) -> Timed:
    return _load(setting, fresh=fresh, connectomes=f"{setting.folder}/{{subject}}.txt", edge_order="tril")


def _write_and_parse_texts(setting: Setting) -> None:
    _write_texts(setting)
    _our_texts(setting)


def _loadtxt(setting: Setting) -> Timed:
    return timed(lambda: baseline.loadtxt_loop(sorted(setting.folder.glob("*.txt"))), edge_sums)


def _write_wide_table(setting: Setting, *, quoted: bool = False) -> None:
    subjects, fields = 50 if setting.small else 50_000, 10_000
    random = np.random.default_rng(0)
    cells = np.array(["", "", "", "1", "42", "0.125", "-3.5"])
    cells = np.array([f'"{cell}"' for cell in cells]) if quoted else cells
    rows = [",".join(random.choice(cells, fields - 1)) for _ in range(499)]
    with _table(setting).open("w") as stream:
        print("eid", *(f"{field}-0.0" for field in range(1, fields)), sep=",", file=stream)
        stream.writelines(f"{1_000_000 + subject},{rows[subject % len(rows)]}\n" for subject in range(subjects))


def _table(setting: Setting) -> Path:
    return setting.folder / "fields.csv"


def _our_columns(setting: Setting) -> Timed:
    return timed(lambda: read_table(_table(setting), "eid", _COLUMNS), lambda table: table.to_numpy(float))


def _pandas_columns(setting: Setting) -> Timed:
    return timed(lambda: baseline.read_columns(_table(setting), "eid", _COLUMNS), np.asarray)


def _write_corr_mat(setting: Setting) -> None:
    """As MATLAB saves regions x regions x subjects with -v7.3: reversed, and compressed in chunks."""
    import h5py

    subjects, regions = (10, 20) if setting.small else (953, 419)
    random, path = np.random.default_rng(0), setting.folder / "fc.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        shape = (subjects, regions, regions)
        stack = file.create_dataset("corr_mat", shape, "f8", chunks=(1, 19, regions), compression=1)
        for subject in range(subjects):
            values = random.normal(0, 0.2, (regions, regions))
            stack[subject] = values + values.T
    with path.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    np.savetxt(setting.folder / "subjects.txt", np.arange(subjects), fmt="%d")


def _our_corr_mat(setting: Setting) -> Timed:
    folder = setting.folder
    return _load(setting, fresh=True, connectomes=str(folder / "fc.mat"), subjects=folder / "subjects.txt")


def _h5py_corr_mat(setting: Setting) -> Timed:
    return timed(lambda: baseline.read_corr_mat(setting.folder / "fc.mat"), edge_sums)


def _write_series(setting: Setting) -> None:
    """Ten times ABIDE's size."""
    random = np.random.default_rng(0)
    for subject in range(10 if setting.small else 8_710):
        np.save(setting.folder / f"{subject:05}.npy", random.standard_normal((200, 111), np.float32))


def _our_series(setting: Setting, *, fresh: bool = True) -> Timed:
    pattern = f"{setting.folder}/{{subject}}.npy"
    return _load(setting, fresh=fresh, with_series=True, timeseries=pattern, time_axis="rows")


def _write_and_parse_series(setting: Setting) -> None:
    _write_series(setting)
    _our_series(setting)


def _series_in_memory(setting: Setting) -> Timed:
    def read() -> Edges:
        series, lower = [np.load(path) for path in sorted(setting.folder.glob("*.npy"))], np.tri(111, k=-1, dtype=bool)
        return np.array([np.corrcoef(one.T)[lower].astype(np.float32) for one in series])

    return timed(read, edge_sums)


def _correlated_series(setting: Setting) -> list[Edges]:
    """As in CNI's finest atlas: 200 subjects x 156 volumes x 200 regions."""
    random, (subjects, regions) = np.random.default_rng(0), (5, 20) if setting.small else (200, 200)
    mixing = random.normal(size=(10, regions))
    return [random.normal(size=(156, 10)) @ mixing + random.normal(size=(156, regions)) for _ in range(subjects)]


def _our_partial(setting: Setting) -> Timed:
    import pandas as pd

    series, plugin = _correlated_series(setting), importlib.import_module("harness_plugins.datasets.arrays").Arrays
    phenotypes = pd.DataFrame(index=range(len(series)))
    dataset = plugin(connectomes=series, phenotypes=phenotypes, time_axis="rows", measure="partial")
    return timed(lambda: dataset.load(Request((), setting.folder, cores=os.cpu_count() or 1)).edges, edge_sums)


def _nilearn_partial(setting: Setting) -> Timed:
    from nilearn.connectome import ConnectivityMeasure

    series = [(one - one.mean(axis=0)) / one.std(axis=0) for one in _correlated_series(setting)]
    measure = ConnectivityMeasure(kind="partial correlation", vectorize=True, discard_diagonal=True)
    return timed(lambda: measure.fit_transform(series), edge_sums)


_sums_agree = partial(np.testing.assert_allclose, rtol=1e-4, atol=0.1)
_series = partial(Case, baseline=_series_in_memory, baseline_name="numpy.load and corrcoef loop", agree=_sums_agree)
_texts = partial(Case, baseline=_loadtxt, baseline_name="numpy.loadtxt loop", agree=np.testing.assert_allclose)

CASES = [
    _texts("10,000 text matrices, six decimals", "no slower", _our_texts, prepare=_write_texts),
    _texts(
        "10,000 text matrices, all digits", "no slower", _our_texts, prepare=partial(_write_texts, spelling="%.17g")
    ),
    _texts(
        "10,000 text edge vectors, eight digits",
        "no slower",
        _our_texts,
        prepare=partial(_write_texts, spelling="%.8g", matrices=False),
    ),
    _texts(
        "10,000 text matrices again",
        "no parsing",
        partial(_our_texts, fresh=False),
        prepare=_write_and_parse_texts,
    ),
    *(
        Case(
            "six columns of a 50,000 x 10,000 table" + ", all cells quoted" * quoted,
            "no slower; under 1 GB",
            _our_columns,
            _pandas_columns,
            "pandas.read_csv with usecols",
            np.testing.assert_allclose,
            partial(_write_wide_table, quoted=quoted),
        )
        for quoted in (False, True)
    ),
    Case(
        "an HCP-size v7.3 .mat",
        "no slower; under 0.67 GB",
        _our_corr_mat,
        _h5py_corr_mat,
        "h5py, a subject at a time",
        np.testing.assert_allclose,
        _write_corr_mat,
    ),
    _series("8,710 time series for a model", "under 0.4 GB", _our_series, prepare=_write_series),
    _series(
        "8,710 time series again", "no parsing", partial(_our_series, fresh=False), prepare=_write_and_parse_series
    ),
    Case(
        "partial correlations, 200 subjects x 200 regions",
        "no slower",
        _our_partial,
        _nilearn_partial,
        "nilearn's ConnectivityMeasure",
        _sums_agree,
    ),
]
