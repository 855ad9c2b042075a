"""Loading as one would by hand."""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from harness import Edges


def loadtxt_loop(paths: list[Path]) -> Edges:
    """Subjects x edges, from a text file per subject that holds a matrix or its lower triangle."""
    first = np.loadtxt(paths[0])
    lower = np.tril_indices(len(first), -1) if first.ndim == 2 else slice(None)
    edges = np.empty((len(paths), len(first[lower])), np.float32)
    for row, path in enumerate(paths):
        edges[row] = np.loadtxt(path)[lower]
    return edges


def read_columns(path: Path, identifier: str, columns: list[str]) -> np.ndarray:
    """Subjects x columns."""
    import pandas as pd

    return pd.read_csv(path, usecols=[identifier, *columns], index_col=identifier)[columns].to_numpy(float)


def read_corr_mat(path: Path) -> Edges:
    """Subjects x edges, from a v7.3 file, a subject at a time."""
    import h5py

    with h5py.File(path) as file:
        stack = file["corr_mat"]
        lower = np.tril_indices(stack.shape[1], -1)
        edges = np.empty((len(stack), len(lower[0])), np.float32)
        for row in range(len(stack)):
            edges[row] = stack[row][lower]
    return edges


def read_hcp(root: Path) -> Edges:
    np.loadtxt(root / "subjectIDs.txt")
    read_columns(root / "table.csv", "Subject", ["score"])
    rows = np.loadtxt(next(root.rglob("netmats1.txt")), np.float32)
    regions = math.isqrt(rows.shape[1])
    return rows.reshape(-1, regions, regions)[:, *np.tril_indices(regions, -1)]


def read_ukb(root: Path) -> Edges:
    read_columns(root / "table.csv", "eid", ["score"])
    return loadtxt_loop(sorted(root.glob("bulk/*_25751_2_0.txt")))


def read_bids(root: Path) -> Edges:
    import pandas as pd

    pd.read_table(root / "participants.tsv")
    matrices = (pd.read_table(path, index_col=0).to_numpy() for path in sorted(root.glob("sub-*/func/*_relmat.tsv")))
    return _lower_triangles(matrices)


def read_abide(root: Path) -> Edges:
    read_columns(root / "Phenotypic_V1_0b_preprocessed1.csv", "SUB_ID", ["score"])
    return _lower_triangles(np.corrcoef(np.loadtxt(path).T) for path in sorted(root.rglob("*.1D")))


def _lower_triangles(matrices: Iterable[np.ndarray]) -> Edges:
    return np.array([matrix[np.tri(len(matrix), k=-1, dtype=bool)] for matrix in matrices], np.float32)
