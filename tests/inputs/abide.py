"""ABIDE, from the folder of real data."""

import json
from pathlib import Path

import numpy as np

from harness import Edges, Floats

PHENOTYPES = "ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv"


def read_abide(data: Path) -> tuple[list[str], Edges, Floats]:
    """The subjects, their edges with 0 where missing, and their ages."""
    import pandas as pd

    subjects = (data / "abide/subjects.txt").read_text().split()
    ages = pd.read_csv(data / "abide" / PHENOTYPES, index_col="SUB_ID").AGE_AT_SCAN[list(map(int, subjects))]
    return subjects, np.nan_to_num(np.load(data / "abide/edges.npy")), ages.to_numpy()


def abide_options(data: Path) -> str:
    """Those of a `files` dataset, as TOML."""
    names = {"connectomes": "edges.npy", "subjects": "subjects.txt", "phenotypes": PHENOTYPES}
    paths = "".join(f"{key} = {json.dumps(str(data / 'abide' / name))}\n" for key, name in names.items())
    return f'plugin = "files"\n{paths}edge_order = "tril"\nid = "SUB_ID"\nmissing = [-9999]\n'
