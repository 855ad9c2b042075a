"""Problems that the search methods are tried on."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness.search.search import Search
from harness.search.space import Dimension, Method, Range

from .abide import read_abide

Score = Callable[..., float | None]
History = list[tuple[dict[str, Any], float | None]]


class Problem(NamedTuple):
    score: Score
    space: Mapping[str, Dimension]


def run(
    space: Mapping[str, Dimension], score: Score, method: Method, trials: int = 50, seed: int = 0, batch: int = 4
) -> History:
    search = Search(space, method, trials, seed)
    history: History = []
    while len(history) < trials:
        proposed = search.ask(min(batch, trials - len(history)))
        scores = [score(**options) for options in proposed]
        search.tell(scores)
        history += zip(proposed, scores, strict=True)
    return history


def best(history: History) -> float:
    return max(score for _, score in history if score is not None)


def _branin(x: float, y: float) -> float:
    valley = y - 5.1 * x**2 / (4 * math.pi**2) + 5 * x / math.pi - 6
    return -(valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10)


def _hartmann(**point: float) -> float:
    sharpness = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centres = np.array([[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]) / 1e4
    return float(np.array([1, 1.2, 3, 3.2]) @ np.exp(-(sharpness * (list(point.values()) - centres) ** 2).sum(axis=1)))


def _ackley(**point: float) -> float:
    x = np.array(list(point.values()))
    return float(20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) + np.exp(np.mean(np.cos(2 * np.pi * x))) - 20 - np.e)


FUNCTIONS = {
    "Branin": Problem(_branin, {"x": Range(low=-5.0, high=10.0), "y": Range(low=0.0, high=15.0)}),
    "Hartmann": Problem(_hartmann, dict.fromkeys("abc", Range(low=0.0, high=1.0))),
    "Ackley": Problem(
        _ackley, dict.fromkeys("abc", Range(low=-15, high=20)) | dict.fromkeys("def", Range(low=-15.0, high=20.0))
    ),
}
"""Negated, so that higher is better."""


def abide_problems(data: Path) -> dict[str, Problem]:
    """The validation r for age, with 250 training and 150 validation subjects."""
    from scipy.spatial.distance import pdist, squareform
    from sklearn.linear_model import Ridge
    from sklearn.svm import SVR

    _, edges, age = read_abide(data)
    order = np.random.default_rng(0).permutation(len(age))[:400]
    edges, age = edges[order], age[order]
    features = np.linalg.qr(edges.T.astype(float), "r").T  # The same distances, on 400 columns.
    distances = squareform(pdist(features, "sqeuclidean"))[:, :250]

    def r(model: Any, inputs: Any) -> float:
        predicted = model.fit(inputs[:250], age[:250]).predict(inputs[250:])
        return float(np.corrcoef(predicted, age[250:])[0, 1]) if np.ptp(predicted) > 1e-9 else 0

    def svr(gamma: float, **options: float) -> float:
        return r(SVR(kernel="precomputed", **options), np.exp(-gamma * distances))

    ends = {"C": (0.01, 1e4), "epsilon": (0.01, 10.0), "gamma": (1e-6, 0.1)}
    return {
        "ridge": Problem(lambda alpha: r(Ridge(alpha), features), {"alpha": Range(low=0.1, high=1e5, log=True)}),
        "SVR": Problem(svr, {name: Range(low=low, high=high, log=True) for name, (low, high) in ends.items()}),
    }
