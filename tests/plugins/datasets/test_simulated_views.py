import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.preprocessing import scale

from harness import InputError, Request
from harness_plugins.datasets.simulated import Simulated

OWN = {"subjects": 1500, "regions": 12, "missing": 0.0}


def view(own=OWN, with_series=False, **replaced):
    dataset = Simulated(**Simulated.options_of_view(own, replaced))
    return dataset.load(Request((), Path("unused"), timeseries=with_series))


def score(*views):
    table, values = views[0].phenotypes, scale(np.hstack([one.edges for one in views], dtype=float))
    model = RidgeCV(np.logspace(0, 5, 6))
    predicted = cross_val_predict(model, values, table.score_1, groups=table.family, cv=GroupKFold(3))
    return np.corrcoef(predicted, table.score_1)[0, 1]


def test_the_default_cohort_never_changes():
    cohort = view({})
    assert hashlib.sha256(cohort.edges.tobytes()).hexdigest()[:16] == "92dfebce003d9f5c"
    assert cohort.phenotypes.score_1.sum() == pytest.approx(40064.8823, abs=1e-6)
    np.testing.assert_array_equal(view({}, with_series=True).edges, cohort.edges)


@pytest.mark.parametrize(
    "replaced",
    [{"volumes": 20}, {"measure": "partial"}, {"couplings": []}, {"draw": 1}, {"regions": 9}, {"features": 7}],
)
def test_a_view_has_the_same_phenotypes_and_claims_no_best_score_above_chance(replaced):
    own = {"subjects": 40, "missing": 0.1}
    first, other = view(own), view(own, **replaced)
    pd.testing.assert_frame_equal(first.phenotypes, other.phenotypes)
    assert first.subjects == other.subjects
    assert not np.array_equal(first.edges, other.edges)
    np.testing.assert_array_equal(other.edges, view(own, with_series=True, **replaced).edges)
    assert other.best == {"familial": 0, "noise": 0}


def test_a_view_cannot_change_the_phenotypes():
    with pytest.raises(InputError, match='cannot change "seed", "strength"'):
        view(seed=1, strength=0.1, subjects=OWN["subjects"])


def test_views_carry_all_a_separate_part_or_none_of_the_signal():
    one, other = view(couplings="AD"), view(couplings=["BD"])
    assert min(score(view(draw=1)), score(view(regions=16)), score(one, other)) > 0.6
    assert 0.38 < min(score(one), score(other)) <= max(score(one), score(other)) < 0.55
    assert abs(score(view(couplings=[]))) < 0.1


def test_shorter_scans_predict_worse():
    assert 0.2 < score(view(volumes=20)) < score(view(volumes=150)) - 0.1 < score(view()) - 0.13


def test_features_carry_the_signal_in_different_units():
    cohort = view(OWN | {"volumes": 30}, features=24)
    assert (len(cohort.features), cohort.regions, cohort.timeseries) == (24, None, None)
    assert cohort.edges.std(axis=0).max() > 1000 * cohort.edges.std(axis=0).min()
    assert score(cohort) > 0.5 > 0.1 > abs(score(view(features=24, couplings=[])))
    with pytest.raises(InputError, match=r"^volumes: "):
        view(features=3, volumes=30)


def test_edges_are_estimated_from_the_series_whose_true_correlation_is_the_matrix(partial_edges):
    own, lower = {"subjects": 5, "regions": 8}, np.tril_indices(8, -1)
    long, short = view(own, True, volumes=40_000), view(own, True, volumes=30, measure="partial")
    np.testing.assert_allclose(long.edges, [np.corrcoef(one.T)[lower] for one in long.timeseries], atol=1e-6)
    np.testing.assert_allclose(long.edges, view(own).edges, atol=0.025)
    np.testing.assert_allclose(short.edges, partial_edges([one.astype(float) for one in short.timeseries]), atol=1e-6)
    np.testing.assert_array_equal(short.timeseries[-1], long.timeseries[4][:30], strict=True)
    assert [one.shape for one in view(own, True).timeseries[:2]] == [(200, 8)] * 2
    assert (long.measure, short.measure) == ("correlation", "partial")
