"""The simulated cohorts, the networks' settings for each, and the form of a table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from harness import Connectomes, InnerSplit, Request, Target, Training
from harness_plugins.datasets.simulated import Simulated
from harness_plugins.models.bnt import BNT
from harness_plugins.models.brainnetcnn import BrainNetCNN
from harness_plugins.models.fnn import FNN
from harness_plugins.models.gcnn import GCNN
from harness_plugins.models.meanmlp import MeanMLP
from harness_plugins.models.neurograph import NeuroGraph

PAPER = {"fnn": FNN, "brainnetcnn": BrainNetCNN, "gcnn": GCNN}
NETWORKS = PAPER | {"bnt": BNT, "neurograph": NeuroGraph, "meanmlp": MeanMLP}
PRESETS = {"HCP": "he2020-hcp", "UKB": "he2020-ukb-fluid"}
_VOLUMES = 200


@dataclass(frozen=True)
class Bench:
    device: str
    small: bool
    folder: Path


@dataclass(frozen=True)
class Table:
    columns: tuple[str, ...]
    rows: Mapping[str, Callable[[Bench], list[str]]]
    """By the first cell, what measures the others."""


def network(name: str, size: str, **options: object) -> Any:
    """The paper's rates can diverge on other data, and a rate takes no time."""
    preset = {"preset": PRESETS[size]} if name in PAPER else {}
    return NETWORKS[name](**preset | {"learning_rate": 1e-6, "patience": 0} | options)


@cache
def one_fit(size: str, bench: Bench, with_series: bool = False) -> Training:
    """One of HCP's 20 folds, with its 19 inner splits, or the UK Biobank's holdout. Time series are noise."""
    dataset = Simulated(subjects=160, regions=8) if bench.small else Simulated(preset=size.lower())
    cohort = dataset.load(Request((), bench.folder))
    names = dataset.target_sets["scores"][: 1 if size == "UKB" else None]
    values, connectomes = cohort.phenotypes[list(names)].to_numpy(float), Connectomes.of(cohort.edges)
    if with_series:
        shape = len(values), 16 if bench.small else _VOLUMES, connectomes.regions
        series = np.random.default_rng(0).standard_normal(shape, np.float32)
        connectomes = Connectomes.of(cohort.edges, timeseries=list(series))
    folds = 9 if size == "UKB" else 4 if bench.small else 20
    known = np.arange(len(values) - len(values) // folds)
    parts = known % (folds - 1)
    splits = [
        InnerSplit(known[parts != part], known[parts == part]) for part in range(1 if size == "UKB" else folds - 1)
    ]
    final, test = splits[0].train if size == "UKB" else known, connectomes[len(known) :]
    targets = tuple(map(Target, names))
    return Training(connectomes[known], targets, values[known], tuple(splits), final, known, 0, test, bench.device)


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
