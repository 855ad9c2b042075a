import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness import Connectomes


def draw(subjects, regions, seed=0):
    return np.random.default_rng(seed).normal(0.3, 0.2, (subjects, regions * (regions - 1) // 2)).astype(np.float32)


def test_a_selection_of_a_selection_keeps_its_subjects_edges_and_covariates():
    edges, ages = draw(10, 5), np.arange(4.0)[:, None]
    selected = Connectomes.of(edges, np.array([9, 2, 4, 7]), ages)[1:][np.array([True, False, True])]
    assert (len(selected), selected.cohort_size, selected.regions, selected.edge_count) == (2, 4, 5, 10)
    assert selected.rows.tolist() == [1, 3]
    np.testing.assert_array_equal(selected.edges, edges[[2, 7]])
    np.testing.assert_array_equal(selected.covariates, ages[[1, 3]])


def test_writing_to_the_returned_arrays_changes_nothing():
    cohort = Connectomes.of(draw(6, 5))
    for array in (cohort.edges, cohort.matrices, cohort.similarity()):
        array[:] = 0
    np.testing.assert_array_equal(cohort.edges, draw(6, 5))
    np.testing.assert_allclose(cohort.similarity(), np.corrcoef(draw(6, 5)))


@pytest.mark.parametrize(("subjects", "regions"), [(3, 2), (4, 7), (30, 419)])
def test_matrices_are_symmetric_with_edges_in_the_lower_triangles_order(subjects, regions):
    edges = draw(subjects, regions)
    lower = np.zeros((subjects, regions, regions), np.float32)
    lower[:, *np.tril_indices(regions, -1)] = edges
    np.testing.assert_array_equal(Connectomes.of(edges).matrices, lower + lower.mT)


@given(seed=st.integers(0, 1000), regions=st.sampled_from([4, 20, 130]), one=st.integers(1, 30), two=st.integers(1, 30))
def test_similarity_is_pearsons_r_whether_or_not_the_cohorts_is_reused(seed, regions, one, two):
    edges, random = draw(40, regions, seed), np.random.default_rng(seed)
    rows, left, right = random.permutation(40)[:30], random.permutation(30)[:one], random.permutation(30)[:two]
    cohort, expected = Connectomes.of(edges, rows), np.corrcoef(edges[rows])
    np.testing.assert_allclose(cohort[left].similarity(), expected[np.ix_(left, left)], atol=1e-13)
    for other in (cohort[right], Connectomes.of(edges[rows[right]])):
        np.testing.assert_allclose(cohort[left].similarity(other), expected[np.ix_(left, right)], atol=1e-13)


def test_a_constant_connectome_is_similar_to_none():
    edges = draw(5, 130)
    edges[2] = 0.1
    cohort = Connectomes.of(edges)
    assert not cohort.similarity()[2].any()
    assert not cohort.similarity(Connectomes.of(edges))[:, 2].any()


def test_shared_work_is_done_once_per_cohort_and_arguments_on_all_subjects():
    calls = []

    def count(cohort, extra):
        calls.append(extra)
        return len(cohort) + extra

    cohort = Connectomes.of(draw(8, 4), np.arange(6))
    assert [cohort[:2].shared(count, 1), cohort[3:].shared(count, 1), cohort.shared(count, 2)] == [7, 7, 8]
    assert Connectomes.of(draw(8, 4)).shared(count, 1) == 9
    assert calls == [1, 2, 1]
