import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.experiments.pattern_parts import Parts
from harness.experiments.pattern_statistics import correlations, significance, unit_columns
from harness.results.record import RegionRecord


@given(st.lists(st.sampled_from([None, "a", "b", "c"]), min_size=2, max_size=9))
def test_a_part_is_the_mean_over_its_block_of_the_matrix(networks):
    count = len(networks)
    edges = np.random.default_rng(0).normal(size=count * (count - 1) // 2)
    matrix, lower = np.full((count, count), np.nan), np.tril_indices(count, -1)
    matrix[lower] = matrix.T[lower] = edges
    parts = Parts.of([RegionRecord(name="", network=network) for network in networks])
    members = {name: np.array(networks) == name for name in networks if name}
    blocks = {frozenset([a, b]): matrix[members[a]][:, members[b]] for a in members for b in members}
    expected = {pair: np.nanmean(block) for pair, block in blocks.items() if not np.isnan(block).all()}
    means = parts.means(edges[None])[0]
    assert means[:count] == pytest.approx(np.nanmean(matrix, axis=1))
    assert dict(zip(map(frozenset, parts.pairs), means[count:], strict=True)) == pytest.approx(expected)


def test_the_statistics_are_as_defined_and_shrinking_the_predictions_changes_neither():
    z, f, y = np.random.default_rng(0).multivariate_normal([3, 5, 7], np.eye(3) + 1, 50).T
    products = stats.zscore(z) * stats.zscore(y)
    expected = [stats.pearsonr(z, f)[0] * stats.pearsonr(f, y)[0], products.mean() / np.sqrt(np.mean(products**2))]
    found = correlations(unit_columns(z[:, None]), np.column_stack([f, 100 + 1e-6 * f]), np.column_stack([y, y]))
    np.testing.assert_allclose(found[:, :, 0].T, [expected, expected], rtol=1e-5)


def test_p_and_q_equal_a_count_by_hand():
    rng = np.random.default_rng(0)
    statistics = (0.1 * rng.normal(size=(2, 2, 50, 6)) + rng.normal(size=(2, 1, 1, 6))).astype(np.float32)
    statistics[:, :, 0] += np.linspace(0, 0.5, 6)
    signs = np.array([[1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 1, -1]])
    share, direct = np.concatenate(statistics, axis=2)
    share, direct = ((one - one.mean(axis=0)) / direct.std(axis=0) for one in (share, direct))
    both = np.median([share, direct, 0 * direct], axis=0), direct
    true = [one[0] * signs.ravel() - 1e-3 for one in both]
    p = np.max([(np.abs(null) >= own).mean(axis=0) for null, own in zip(both, true, strict=True)], axis=0)
    pooled = np.max([[np.mean(np.abs(null) >= t) for t in own] for null, own in zip(both, true, strict=True)], axis=0)
    found = np.hstack(significance(list(statistics), list(signs)))
    np.testing.assert_allclose(found, [p, np.maximum(p, stats.false_discovery_control(pooled))])
    assert (found[0, 5], found[0, 11]) == (1 / 50, 1)


def test_a_part_that_no_permutation_changes_has_no_test_and_a_constant_model_finds_nothing():
    rng = np.random.default_rng(0)
    y = np.column_stack([rng.normal(size=40) for _ in range(100)])
    parts = unit_columns(np.column_stack([np.full(40, 0.3), y[:, 0]]))
    (learned,), (constant,) = (significance([correlations(parts, f, y)], [np.ones(2)]) for f in (y, 0 * y + 0.1))
    np.testing.assert_array_equal([learned.p, constant.p], [[np.nan, 0.01], [np.nan, 1]])
