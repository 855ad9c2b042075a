import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from harness.experiments.permutations import blocks
from harness.fits.fit import Fit
from harness.fits.shuffling import Shuffle


@given(st.lists(st.integers(1, 3), min_size=12, max_size=40), st.integers(0, 99))
def test_values_move_within_blocks_as_whole_groups_and_missing_ones_stay(sizes, seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    blocks, known = groups % 2, rng.random(len(groups)) > 0.15
    values = np.where(known, np.arange(len(groups)), np.nan)[:, None]
    shuffled = Shuffle(blocks, groups, seed, range(1, 9)).apply(values)[:, :, 0]
    assert np.isnan(shuffled[~known]).all()
    for donors in shuffled[known].astype(int).T:
        assert sorted(donors) == np.flatnonzero(known).tolist()
        assert (blocks[donors] == blocks[known]).all()
        assert len(set(zip(groups[donors], groups[known], strict=True))) == len(set(groups[known]))
    assert (shuffled[known] != values[known]).any()


def test_a_permutation_depends_on_its_number_and_not_on_its_batch():
    arguments, values = (np.zeros(30, int), np.arange(30), 0), np.arange(30.0)[:, None]
    together = Shuffle(*arguments, range(1, 6)).apply(values)
    np.testing.assert_array_equal(Shuffle(*arguments, range(4, 5)).apply(values)[:, 0], together[:, 3])


def test_with_confounds_residuals_are_permuted_and_the_confounds_fit_stays(study):
    plan = study.benchmark('targets = "score"\nconfounds = "age"')
    model, fold, table = plan.models[0], plan.folds.all[0], study.table
    shuffle = Shuffle(blocks(plan.folds), plan.sample.groups, 0, range(1, 2))
    donors = shuffle.apply(np.arange(120.0)[:, None]).ravel().astype(int)

    def residuals(values):
        return values - np.polyval(np.polyfit(table["age"][fold.final], values[fold.final], 1), table["age"])

    found = Fit(model, fold, (0,), shuffle).values().ravel()
    np.testing.assert_allclose(found, residuals(residuals(table["score"].to_numpy())[donors]), atol=1e-9)
    assert all((one.test[donors] == one.test).all() for one in plan.folds.all)
