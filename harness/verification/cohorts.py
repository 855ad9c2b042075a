"""Small simulated cohorts, with a signal so strong that any sound model finds it."""

import enum
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..interface.arrays import Edges, Floats
from ..interface.connectomes import Connectomes
from ..interface.datasets import Cohort
from ..interface.models import Traits

SUBJECTS, TESTED = 400, 100
"""The numbers of all subjects and of test subjects. The test subjects come last."""

SCORES = ("planted_score_1", "planted_score_2")
GAPS = ("planted_gaps_1", "planted_gaps_2")
TWO_CLASSES, THREE_CLASSES, CLASS_GAPS = "planted_diagnosis", "planted_subtype", "planted_gaps_class"
FAMILY, HOLDOUT, VALIDATED = "planted_family", "planted_holdout", "planted_validated"

MIN_VOLUMES, MAX_VOLUMES = 200, 300

_SOURCES = 6


@dataclass(frozen=True)
class SimulatedTraits(Traits):
    """The traits of a model together with its transforms, which say what to simulate."""

    model_columns: tuple[str, ...] = ()
    """The `columns` that the model itself reads. They carry the signal, since a model may have no other input.

    The columns of a transform are noise. Otherwise a transform that regresses them out would remove the signal.
    """


class CohortVariant(enum.Enum):
    """How a cohort differs from the first one. All cohorts have the same shapes and names."""

    FIRST = enum.auto()
    UNRELATED = enum.auto()
    """The subjects are different, and different edges carry the signal."""
    OTHER_TEST_SUBJECTS = enum.auto()
    """The second half of the test subjects have different connectomes and time series."""
    SCRAMBLED = enum.auto()
    """The second score and the target with three classes are noise."""


def simulate(variant: CohortVariant, regions: int, traits: Traits, view: int = 0) -> Cohort:
    """Simulate a cohort in which two hidden factors determine every target, and the edges of each `view`."""
    rng = np.random.default_rng(int(variant is CohortVariant.UNRELATED))
    factors = rng.standard_normal((SUBJECTS, 2))
    edges = _connectomes(rng, factors, regions)
    noisy = factors + 0.15 * rng.standard_normal(factors.shape)
    # The scores are far from mean 0 and variance 1, and negatively correlated, to reveal scaled or swapped predictions.
    scores = np.column_stack([30 + 10 * noisy[:, 0], -15 + noisy @ [-4, 3]])
    gaps = np.where(rng.random(scores.shape) < 0.15, np.nan, scores)
    subtypes = np.array(list("abc"))[(noisy @ [[1, -0.5, -0.5], [0, 0.87, -0.87]]).argmax(axis=1)]
    diagnoses = pd.Series(np.where(noisy[:, 0] > 0.25, "patient", "control"))
    with_signal = traits.model_columns if isinstance(traits, SimulatedTraits) else traits.columns
    others = {name: 0.15 * rng.standard_normal(SUBJECTS) for name in traits.columns}
    others |= {name: factors[:, 0] + others[name] for name in with_signal}
    others |= {name: np.arange(SUBJECTS, dtype=float) % 3 for name in traits.labels}
    if view:
        edges = _connectomes(np.random.default_rng([view, variant is CohortVariant.UNRELATED]), factors, regions)
    if variant is CohortVariant.OTHER_TEST_SUBJECTS:
        factors[-TESTED // 2 :] += 3
        edges[-TESTED // 2 :] = _connectomes(rng, factors[-TESTED // 2 :], regions)
    if variant is CohortVariant.SCRAMBLED:
        scores[:, 1], subtypes = 3 * rng.permutation(scores[:, 1]), rng.permutation(subtypes)
    row = np.arange(SUBJECTS)
    holdout = np.where(row < SUBJECTS - TESTED, "train", "test")
    columns = {
        **others,
        **dict(zip((*SCORES, *GAPS), (*scores.T, *gaps.T), strict=True)),
        TWO_CLASSES: diagnoses,
        CLASS_GAPS: diagnoses.where(row % 7 > 0),
        THREE_CLASSES: subtypes,
        FAMILY: row // 2,
        HOLDOUT: holdout,
        VALIDATED: np.where(row < 60, "validation", holdout),
    }
    subjects = [f"s{number:03}" for number in row]
    series = _timeseries(variant, edges, factors) if traits.timeseries else None
    return Cohort(subjects, edges, pd.DataFrame(columns).set_axis(subjects), simulated=True, timeseries=series)


def _timeseries(variant: CohortVariant, edges: Edges, factors: Floats) -> list[Edges]:
    """Simulate series of unequal lengths, whose correlations, means, variances and smoothness all carry the signal."""
    rng, cohort, found = np.random.default_rng([2, variant is CohortVariant.UNRELATED]), Connectomes.of(edges), []
    effects = rng.standard_normal((3, factors.shape[1], cohort.regions))
    for matrix, (mean, spread, smoothness) in zip(cohort.matrices, (factors @ effects).swapaxes(0, 1), strict=True):
        noise = rng.standard_normal((rng.integers(MIN_VOLUMES, MAX_VOLUMES), cohort.regions))
        series = noise @ np.linalg.cholesky(matrix + np.eye(cohort.regions)).T
        series = series[1:] + 0.5 * np.tanh(smoothness / 2) * series[:-1]
        found.append((mean + np.exp(spread / 5) * series).astype(np.float32))
    return found


def _connectomes(rng: np.random.Generator, factors: Floats, regions: int) -> Edges:
    """Return subjects x edges of positive definite correlation matrices, whose loadings depend on the `factors`."""
    common, *effects = rng.standard_normal((3, regions, _SOURCES))
    own = rng.standard_normal((len(factors), regions, _SOURCES))
    loadings = 0.5 + common + 0.35 * np.tensordot(factors, effects, 1) + 0.15 * own
    loadings *= 0.9 / np.linalg.norm(loadings, axis=2, keepdims=True)
    lower = np.tril_indices(regions, -1)
    return np.array([(one @ one.T)[lower].astype(np.float32) for one in loadings])
