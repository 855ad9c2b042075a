import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Connectomes, InputError
from harness_plugins.transforms.tangent import Tangent
from tests.oracles.methods import nilearn_tangent


def correlations(subjects, regions, times=60, seed=0):
    rng = np.random.default_rng(seed)
    mixing = rng.standard_normal((regions, regions)) + 0.5 * rng.standard_normal((subjects, regions, regions))
    series = mixing @ rng.standard_normal((subjects, regions, times))
    return np.array([np.corrcoef(one)[np.tril_indices(regions, -1)] for one in series], np.float32)


def transformed(train, everyone, **options):
    tangent = Tangent(**options)
    tangent.check(everyone)
    return tangent.apply(tangent.estimate(train), everyone)


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(2, 12), st.sampled_from([0.01, 0.1, 0.5, 0.9]))
def test_features_equal_nilearns(seed, subjects, regions, shrinkage):
    everyone = Connectomes.of(correlations(subjects + 2, regions, seed=seed))
    expected = nilearn_tangent(everyone[2:].matrices, everyone.matrices, shrinkage)
    np.testing.assert_allclose(transformed(everyone[2:], everyone, shrinkage=shrinkage), expected, atol=1e-4)


def test_the_mean_settles_where_matrices_are_nearly_singular_and_far_apart():
    cohort = Connectomes.of(correlations(12, 15, times=8))
    whitening = Tangent(shrinkage=1e-3).estimate(cohort)["whitening"]
    shrunk = 0.999 * cohort.matrices.astype(float) + np.eye(15)
    values, vectors = np.linalg.eigh(whitening @ shrunk @ whitening)
    assert abs(np.mean(vectors * np.log(values)[:, None] @ vectors.mT, axis=0)).max() < 1e-3


def test_a_subjects_features_do_not_depend_on_who_else_is_transformed():
    cohort = Connectomes.of(correlations(20, 10))
    assert np.array_equal(transformed(cohort[:12], cohort)[15], transformed(cohort[:12], cohort[[15]])[0])


def test_values_that_are_not_correlations_are_refused():
    edges = correlations(10, 10)
    state, fisher = Tangent().estimate(Connectomes.of(edges)), Connectomes.of(np.arctanh(edges))
    with pytest.raises(InputError, match=r"needs correlations.*fisher-z"):
        Tangent().check(fisher)
    with pytest.raises(InputError, match="needs correlations"):
        Tangent().apply(state, fisher)


def test_an_indefinite_matrix_is_refused_with_a_shrinkage_that_works():
    edges = correlations(10, 12)
    state = Tangent().estimate(Connectomes.of(edges))
    edges[[3, 7]] = -0.4
    cohort = Connectomes.of(edges)
    with pytest.raises(InputError, match="positive definite"):
        Tangent().apply(state, cohort)
    with pytest.raises(InputError, match="finds 2 ") as caught:
        Tangent().check(cohort)
    advised = float(re.search(r"Raise shrinkage to ([\d.]+)", str(caught.value))[1])
    assert np.isfinite(transformed(cohort, cohort, shrinkage=advised)).all()


def test_short_scans_need_some_shrinkage():
    cohort = Connectomes.of(correlations(5, 12, times=6))
    Tangent(shrinkage=0.01).check(cohort)
    with pytest.raises(InputError, match="positive definite"):
        Tangent(shrinkage=0).check(cohort)


def test_features_equal_nilearns_on_abide_with_its_missing_regions(data, thorough):
    cohort = Connectomes.of(np.nan_to_num(np.load(data / "abide/edges.npy"))[:: 1 if thorough else 12])
    expected = nilearn_tangent(cohort[10:].matrices, cohort.matrices)
    np.testing.assert_allclose(transformed(cohort[10:], cohort), expected, atol=5e-5)
