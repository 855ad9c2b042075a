"""A simulated table of features: noisy readings of the couplings, in different units."""

import numpy as np

from harness import Edges, Floats

from .connectomes import COUPLINGS

_NOISE = 0.1
"""About the spread of a coupling between subjects."""


def draw_features(rng: np.random.Generator, couplings: Floats, count: int) -> tuple[Edges, list[str]]:
    """Subjects x features, and their names. The features follow the couplings in turn."""
    columns = np.arange(count)
    values = couplings[:, columns % COUPLINGS] + _NOISE * rng.standard_normal((count, len(couplings))).T
    # Rounded, so that the last bits of a machine's arithmetic never reach the data.
    scaled = np.round(1 + values, 4) * 10.0 ** (columns % 5)
    return np.ascontiguousarray(scaled, np.float32), [f"feature_{number}" for number in columns + 1]
