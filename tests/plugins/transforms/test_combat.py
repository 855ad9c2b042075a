"""ComBat against neuroCombat and combatlearn, and on the designs that break it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import roc_auc_score

from harness import Connectomes, InnerSplit, InputError, Target, Training
from harness_plugins.models.krr import KRR
from harness_plugins.transforms.combat import ComBat
from tests.inputs.abide import read_abide
from tests.oracles.sites import by_combatlearn, by_neurocombat

pytestmark = pytest.mark.filterwarnings("error:combat", "ignore:combat removed each site")


def cohort(edges, sites, **kept):
    """Coded as the core does: a class has an indicator for each level but the first."""
    columns = {"site": np.eye(sites.max() + 1)[sites][:, 1:]} | {name: np.c_[own] for name, own in kept.items()}
    names = [name for name, own in columns.items() for _ in own.T]
    return Connectomes.of(edges, covariates=np.hstack(list(columns.values())), covariate_names=names)


def simulate(subjects=60, width=28, site_count=3, seed=0):
    """Edges that sites shift and scale, the sites, and an age and a sex that are uneven across them."""
    random, sites = np.random.default_rng(seed), np.arange(subjects) % site_count
    age, sex = 30 + 5 * sites + 6 * random.normal(size=subjects), (np.arange(subjects) // site_count + sites) % 3 // 2
    shifts, scales = 0.1 * random.normal(size=(site_count, width)), random.uniform(0.05, 0.2, (site_count, width))
    edges = 0.3 + np.c_[age / 300, sex / 20] @ random.normal(size=(2, width)) + shifts[sites]
    return (edges + scales[sites] * random.normal(size=edges.shape)).astype(np.float32), sites, age, sex


def adjusted(connectomes, train=slice(None), **options):
    keep = [name for name in connectomes.covariate_names if name != "site"]
    combat = ComBat(site="site", keep=keep, **options)
    return combat.apply(combat.estimate(connectomes[train]), connectomes)


@pytest.fixture(scope="module")
def abide(data):
    subjects, edges, _ = read_abide(data)
    table = pd.read_csv(data / "abide/ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv", index_col="SUB_ID")
    table = table.loc[list(map(int, subjects))]
    return edges, pd.factorize(table.SITE_ID)[0], table


@given(st.integers(0, 10**6), st.integers(2, 5), st.sampled_from([2, 7, 45]), st.integers(0, 2))
def test_training_and_test_subjects_equal_neurocombats(seed, site_count, width, keeps):
    edges, sites, age, sex = simulate(70, width, site_count, seed)
    kept, train = np.c_[age, sex][:, :keeps], np.arange(53)
    ours = adjusted(
        cohort(edges, sites, **dict(zip(("age", "sex"), kept.T, strict=False))), train, empirical_bayes=True
    )
    np.testing.assert_allclose(ours, by_neurocombat(edges, sites, kept, train), rtol=0, atol=1e-4)


@pytest.mark.filterwarnings("ignore:Only one feature")
def test_without_priors_it_equals_combatlearn():
    """combatlearn pools its priors over sites and not over edges, and has none for a single edge."""
    edges, sites, age, sex = simulate(width=4)
    train = np.arange(45)
    theirs = np.hstack([by_combatlearn(edge[:, None], sites, np.c_[age, sex], train) for edge in edges.T])
    ours = adjusted(cohort(edges, sites, age=age, sex=sex), train, empirical_bayes=False)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-4)
    alone = adjusted(cohort(edges[:, :1], sites, age=age, sex=sex), train)
    np.testing.assert_allclose(alone, theirs[:, :1], rtol=0, atol=1e-4)


def test_abide_equals_neurocombat(abide):
    edges, sites, table = abide
    kept, train = np.c_[table.AGE_AT_SCAN, table.SEX == 2], np.flatnonzero(np.arange(len(edges)) % 5)
    ours = adjusted(cohort(edges, sites, age=kept[:, 0], sex=kept[:, 1]), train)
    np.testing.assert_allclose(ours, by_neurocombat(edges, sites, kept, train), rtol=0, atol=1e-4)


def test_on_abide_diagnosis_holds_and_the_sites_can_hardly_be_told_apart(abide, thorough):
    edges, sites, table = abide
    autism, connectomes = (table.DX_GROUP == 1).to_numpy(), cohort(edges, sites, sex=(table.SEX == 2).to_numpy())
    folds, scores = np.random.default_rng(0).permutation(len(edges)) % 5, []
    for test in (folds == fold for fold in range(5 if thorough else 2)):
        for features in (edges, adjusted(connectomes, ~test)):
            site, diagnosis = (RidgeClassifier(100).fit(features[~test], y[~test]) for y in (sites, autism))
            auc = roc_auc_score(autism[test], diagnosis.decision_function(features[test]))
            scores.append((site.score(features[test], sites[test]), auc))
    (site_before, auc_before), (site_after, auc_after) = np.reshape(scores, (-1, 2, 2)).mean(axis=0)
    assert site_before > 0.6
    assert site_after < np.bincount(sites).max() / len(sites) + 0.05
    assert auc_after > max(0.7, auc_before - 0.02)


def uneven_diagnosis_auc(seed, site_count, width, factors, combat, lambdas=None):
    """KRR's AUC on held-out subjects, for a diagnosis that depends on nothing but the site."""
    random, sites = np.random.default_rng(seed), np.arange(360) % site_count
    ill = random.random(360) < np.linspace(0.15, 0.85, site_count)[sites]
    noise = random.normal(size=(360, width)) + 0.4 * random.normal(size=(360, factors)) @ random.normal(
        size=(factors, width)
    )
    edges = 2 * random.normal(size=width) + 0.5 * random.normal(size=(site_count, width))[sites]
    connectomes, train = cohort(edges + np.linspace(0.8, 1.2, site_count)[sites, None] * noise, sites), np.arange(120)
    if combat is not None:
        connectomes = Connectomes.of(adjusted(connectomes, train, **combat))
    splits = tuple(InnerSplit(train[train % 5 != fold], train[train % 5 == fold]) for fold in range(5))
    training = Training(
        connectomes[train], (Target("dx", ("n", "y")),), 1.0 * ill[train, None], splits, train, train, 0
    )
    model = KRR(lambdas=lambdas) if lambdas else KRR()
    return roc_auc_score(ill[120:], model.fit(training).predict(connectomes[120:]).scores["dx"][:, 1])


def test_a_diagnosis_that_is_only_uneven_across_sites_falls_to_chance(thorough):
    seeds = range(200 if thorough else 20)
    before, after = ([uneven_diagnosis_auc(seed, 4, 435, 3, combat) for seed in seeds] for combat in (None, {}))
    assert np.mean(before) > 0.7
    assert np.mean(after) < 0.53


def test_with_two_sites_the_priors_leave_a_trace_and_by_default_there_is_none(thorough):
    """Two sites' means are more precise than the priors assume, so too little of their difference is removed."""
    seeds = range(100 if thorough else 8)
    shrunk, plain = (
        np.mean([uneven_diagnosis_auc(seed, 2, 1225, 0, options, 0.01) for seed in seeds])
        for options in ({"empirical_bayes": True}, {})
    )
    assert shrunk > 0.6
    assert abs(plain - 0.5) < 0.04


@pytest.mark.parametrize(("site_count", "width", "shrinks"), [(2, 2000, False), (3, 28, True), (6, 2000, True)])
def test_the_default_departs_from_the_published_method_only_with_a_note(site_count, width, shrinks):
    connectomes = cohort(*simulate(width=width, site_count=site_count)[:2])
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = adjusted(connectomes)
    assert np.array_equal(found, adjusted(connectomes, empirical_bayes=shrinks))
    assert ["in full" in str(one.message) for one in caught] == [True] * (not shrinks)


def test_what_is_kept_survives_although_the_sites_differ_in_it():
    edges, sites, age, _ = simulate(900, seed=1)
    within = age - np.array([age[sites == site].mean() for site in range(3)])[sites]
    true_slopes = within @ edges / (within @ within)
    kept, lost = (np.polyfit(age, adjusted(cohort(edges, sites, **keep)), 1)[0] for keep in ({"age": age}, {}))
    assert kept @ true_slopes == pytest.approx(true_slopes @ true_slopes, rel=0.03)
    assert lost @ true_slopes < 0.9 * true_slopes @ true_slopes


def test_a_subjects_features_depend_on_no_other_test_subject():
    edges, sites, age, sex = simulate()
    connectomes, combat = cohort(edges, sites, age=age, sex=sex), ComBat(site="site", keep=["age", "sex"])
    state = combat.estimate(connectomes[:45])
    alone = np.vstack([combat.apply(state, connectomes[[subject]]) for subject in range(60)])
    assert np.array_equal(alone, combat.apply(state, connectomes))


@pytest.mark.parametrize("small_site", [0, 3])
@pytest.mark.parametrize("trained", [0, 1, 2])
def test_a_site_with_under_three_training_subjects_is_left_as_it_is_and_shapes_nothing(small_site, trained):
    edges, sites, age, _ = simulate(64, site_count=4)
    small = sites == small_site
    train = ~small | (np.cumsum(small) <= trained)
    connectomes, combat = cohort(edges, sites, age=age), ComBat(site="site", keep="age")
    state, without = combat.estimate(connectomes[train]), combat.estimate(connectomes[~small])
    assert all(np.array_equal(state[name], without[name]) for name in state)
    with pytest.warns(UserWarning, match=r"^combat left the subjects of some sites as they are\D*$"):
        features = combat.apply(state, connectomes)
    assert np.array_equal(features[small], edges[small])
    others = by_neurocombat(edges[~small], sites[~small], age[~small, None], np.arange(48))
    np.testing.assert_allclose(features[~small], others, atol=1e-4)


@pytest.mark.parametrize("rare", [0, 2])
def test_a_kept_class_of_one_subject_leaves_nothing_of_them_in_the_state(rare):
    edges, sites, _, sex = simulate()
    levels = np.delete(np.arange(3), rare)[sex]
    levels[7] = rare
    connectomes, combat = cohort(edges, sites, hand=np.eye(3)[levels][:, 1:]), ComBat(site="site", keep="hand")
    state, without = combat.estimate(connectomes), combat.estimate(connectomes[levels != rare])
    assert all(np.array_equal(state[name], without[name]) for name in state)


def test_a_kept_column_that_is_collinear_with_the_sites_goes_with_them_and_says_so():
    edges, sites, age, _ = simulate()
    expected = adjusted(cohort(edges, sites, age=age))
    with pytest.warns(UserWarning, match=r"^combat could not keep\D*$"):
        features = adjusted(cohort(edges, sites, age=age, tesla=np.array([1.5, 2.9, 2.9])[sites]))
    np.testing.assert_allclose(features, expected, atol=1e-6)


def test_constant_or_repeated_kept_columns_and_their_units_change_nothing():
    edges, sites, age, _ = simulate()
    features = adjusted(cohort(edges, sites, seconds=3e7 * age, years=age, one=np.full(60, 0.1)))
    np.testing.assert_allclose(features, adjusted(cohort(edges, sites, age=age)), atol=1e-6)


def test_constant_edges_stay_and_do_not_sway_the_others():
    edges, sites, age, _ = simulate()
    constants = np.column_stack([0 * age, 0 * age + 0.3, 0.1 * sites]).astype(np.float32)
    features = adjusted(cohort(np.hstack([constants, edges]), sites, age=age))
    np.testing.assert_allclose(features[:, :3], np.tile([0, 0.3, 0.1], (60, 1)), atol=1e-6)
    np.testing.assert_allclose(features[:, 3:], adjusted(cohort(edges, sites, age=age)), atol=1e-6)


@pytest.mark.parametrize("empirical_bayes", [True, False])
def test_odd_cohorts_give_finite_features(empirical_bayes):
    edges, sites, _, _ = simulate()
    lacking = np.where((sites == 1)[:, None] & (np.arange(28) < 7), 0, edges)
    flat_site = np.where((sites == 1)[:, None], edges[1], edges)
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        for odd in (lacking, flat_site, 0 * edges, edges[:, [0, 0]], edges[:, :1]):
            for own_sites in (sites, 0 * sites):
                assert abs(adjusted(cohort(odd, own_sites), empirical_bayes=empirical_bayes)).max() < 3


def test_sites_that_are_all_too_small_or_not_classes_are_refused():
    edges, _, age, _ = simulate()
    with pytest.raises(InputError, match="site: combat needs a site with 3 or more"):
        adjusted(cohort(edges, np.arange(60) // 2))
    with pytest.raises(InputError, match="site: every subject needs a site"):
        adjusted(Connectomes.of(edges, covariates=age[:, None], covariate_names=["site"]))


@pytest.mark.parametrize("options", [{}, {"site": ""}, {"site": "site", "keep": ["age", "site"]}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValidationError):
        ComBat(**options)
