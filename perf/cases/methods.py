"""CPM against a loop over targets, and the tangent space against nilearn. Each times one fold."""

import time
from functools import partial

import numpy as np

from harness import Connectomes, Floats, Request, Target, Training
from harness_plugins.datasets.simulated import Simulated
from harness_plugins.models.cpm import CPM
from harness_plugins.transforms.tangent import Tangent
from tests.inputs.abide import read_abide

from ..measure import Case, Setting, Timed


def _hcp_size(setting: Setting) -> tuple[Connectomes, Floats, int]:
    """The cohort, the training subjects' targets, and how many they are: 19 of 20 folds."""
    dataset = Simulated(subjects=100) if setting.small else Simulated(preset="hcp")
    cohort = dataset.load(Request((), setting.folder))
    train = len(cohort.edges) * 19 // 20
    return (
        Connectomes.of(cohort.edges),
        cohort.phenotypes[list(dataset.target_sets["scores"])].to_numpy()[:train],
        train,
    )


def _cpm(setting: Setting) -> Timed:
    import scipy.special  # noqa: F401  (neither side's imports are timed)

    cohort, values, train = _hcp_size(setting)
    targets = tuple(Target(str(number)) for number in range(values.shape[1]))
    start = time.perf_counter()
    training = Training(cohort[:train], targets, values, (), np.arange(train), np.arange(train), seed=0)
    predicted = CPM().fit(training).predict(cohort[train:]).values
    return Timed(time.perf_counter() - start, predicted)


def _cpm_loop(setting: Setting) -> Timed:
    from tests.oracles.methods import cpm_loop

    cohort, values, train = _hcp_size(setting)
    edges = cohort.edges
    start = time.perf_counter()
    predicted = cpm_loop(edges[:train], values, edges[train:])
    return Timed(time.perf_counter() - start, predicted)


def _abide(setting: Setting) -> tuple[Connectomes, Connectomes]:
    """Nine tenths of the cohort, and all of it."""
    _, edges, _ = read_abide(setting.data)
    cohort = Connectomes.of(edges[::30] if setting.small else edges)
    return cohort[np.arange(len(cohort)) % 10 > 0], cohort


def _tangent(setting: Setting) -> Timed:
    import scipy.linalg  # noqa: F401  (neither side's imports are timed)

    train, cohort = _abide(setting)
    start, tangent = time.perf_counter(), Tangent()
    tangent.check(cohort)
    features = tangent.apply(tangent.estimate(train), cohort)
    return Timed(time.perf_counter() - start, features)


def _nilearn(setting: Setting) -> Timed:
    from tests.oracles.methods import nilearn_tangent

    train, cohort = (connectomes.matrices for connectomes in _abide(setting))
    start = time.perf_counter()
    features = nilearn_tangent(train, cohort)
    return Timed(time.perf_counter() - start, features)


CASES = [
    Case(
        "cpm, one fold of a simulated HCP-size cohort",
        "5x",
        _cpm,
        _cpm_loop,
        "a loop over targets, with vectorised correlations",
        agree=partial(np.testing.assert_allclose, rtol=1e-5),
    ),
    Case(
        "tangent, one fold of ABIDE",
        "2x",
        _tangent,
        _nilearn,
        "nilearn",
        agree=partial(np.testing.assert_allclose, rtol=0, atol=1e-4),
        needs_data=True,
    ),
]
