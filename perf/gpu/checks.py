"""Each network agrees with the CPU, repeats under one seed, and gives the same with its inner splits apart."""

from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np

from harness import Floats, Training

from .bench import NETWORKS, Bench, Table, network, one_fit

FAILED = "FAILED"
# A GPU multiplies float32 matrices with a 10-bit mantissa.
_TOLERANCE = 0.02


def _row(name: str, bench: Bench) -> list[str]:
    options = {"epochs": 1, "learning_rate": 1e-4, "inner_splits": "all"}
    model = network(name, "HCP", **options, **{"inputs": "scaled"} if name != "meanmlp" else {})
    training = one_fit("HCP", replace(bench, small=True), model.traits.timeseries)
    first, again = (_results(model, training, len(training.splits)) for _ in range(2))
    on_cpu = _results(model, replace(training, device="cpu"), 1)
    difference = float(np.abs(first - on_cpu).max())
    repeats = np.array_equal(first, again)
    return [
        f"{difference:.0e}",
        "yes" if repeats else "no",
        "passed" if repeats and difference < _TOLERANCE else FAILED,
    ]


def _results(model: Any, training: Training, at_once: int) -> Floats:
    """The predictions in standard deviations, and the inner splits' loss and score."""
    with patch.object(type(model), "runs_at_once", lambda *_: at_once):
        fitted = model.fit(training)
    predicted, (curve,) = fitted.predict(training.unlabelled).values / training.values.std(axis=0), fitted.curves
    return np.concatenate([predicted.ravel(), curve.loss, curve.validation])


TABLE = Table(
    ("check of", "differs from the CPU, one split at a time", "repeats", "result"),
    {name: partial(_row, name) for name in NETWORKS},
)
