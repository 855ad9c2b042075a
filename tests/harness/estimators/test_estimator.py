"""`harness.estimator`: what it predicts, what the model receives, and what is refused."""

import doctest
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field
from scipy.stats import pearsonr
from sklearn.base import clone
from sklearn.ensemble import AdaBoostRegressor, StackingRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import harness
from harness.fits.estimators import as_model
from harness.fits.resampling import fit_by_groups

RNG = np.random.default_rng(0)
EDGES = RNG.normal(size=(90, 28)).astype(np.float32)
SCORE = 10.0 + 2 * EDGES[:, 0].astype(float) - EDGES[:, 1] + 0.3 * RNG.normal(size=90)
ILLNESS = np.where(EDGES[:, 2] + 0.5 * RNG.normal(size=90) > 0.6, "patient", "control")
FAMILIES = np.arange(90) % 30
TRAIN, TEST = slice(70), slice(70, None)


class Spy(harness.Model):
    """Predicts each target's mean, and keeps what it was given."""

    declared: harness.Traits = harness.Traits()

    @property
    def traits(self):
        return self.declared

    def fit(self, training):
        TRAININGS.append(training)
        return Means(np.nanmean(training.values, axis=0))


class Means(harness.Predictor):
    def __init__(self, means):
        self.means = means

    def predict(self, connectomes):
        return harness.Predictions(np.tile(self.means, (len(connectomes), 1)))


TRAININGS = []


@pytest.fixture
def trainings():
    TRAININGS.clear()
    return TRAININGS


def straddles(training):
    """Whether a family is on both sides of an inner split. The first feature holds the family."""
    families = training.connectomes.edges[:, 0]
    return any(set(families[split.train]) & set(families[split.validation]) for split in training.splits)


def as_matrices(edges, regions):
    matrices = np.zeros((len(edges), regions, regions))
    matrices[:, *np.tril_indices(regions, -1)] = edges
    return matrices + matrices.swapaxes(1, 2) + np.diag(np.full(regions, np.inf))


def plain_krr(values, penalty):
    kernel, mean = np.corrcoef(EDGES.astype(float)), values[TRAIN].mean(axis=0)
    ridge = KernelRidge(alpha=penalty, kernel="precomputed").fit(kernel[TRAIN, TRAIN], values[TRAIN] - mean)
    return ridge.predict(kernel[TEST, TRAIN]) + mean


@pytest.mark.parametrize("kind", ["continuous", "class"])
@pytest.mark.parametrize("name", ["krr", "cpm"])
def test_it_passes_scikit_learns_checks(name, kind):
    results = check_estimator(harness.estimator(name, kind=kind), on_fail=None, on_skip=None)
    assert {one["check_name"]: one["exception"] for one in results if one["status"] == "failed"} == {}
    assert {one["check_name"] for one in results if one["status"] != "passed"} <= {"check_array_api_input"}
    assert len(results) > 45


@pytest.mark.parametrize("values", [SCORE, SCORE[:, None], np.column_stack([SCORE, -(SCORE**2)])], ids=np.shape)
def test_krr_equals_plain_kernel_ridge_for_a_fixed_lambda(values):
    krr = harness.estimator("krr", lambdas=0.7, intercept=False).fit(EDGES[TRAIN], values[TRAIN])
    np.testing.assert_allclose(krr.predict(EDGES[TEST]), plain_krr(values, 0.7), rtol=1e-8, strict=True)
    assert {choice.value for choice in krr.chosen_} == {0.7}


def test_a_krr_classifier_scores_each_class_as_plain_kernel_ridge_does():
    labels = np.array([10, 2, -1])[EDGES[:, :3].argmax(axis=1)]
    krr = harness.estimator("krr", kind="class", lambdas=0.7, intercept=False).fit(EDGES[TRAIN], labels[TRAIN])
    expected = plain_krr(1.0 * (labels[:, None] == [-1, 2, 10]), 0.7)
    assert krr.classes_.tolist() == [-1, 2, 10]
    np.testing.assert_allclose(krr.decision_function(EDGES[TEST]), expected, atol=1e-8)
    np.testing.assert_array_equal(krr.predict(EDGES[TEST]), krr.classes_[expected.argmax(axis=1)])


def test_with_two_classes_the_sign_follows_the_tuned_threshold_and_the_order_is_the_models():
    krr = harness.estimator("krr", kind="class", lambdas=3, intercept=False).fit(EDGES[TRAIN], ILLNESS[TRAIN])
    margins, decisions = 2 * plain_krr(1.0 * (ILLNESS == "patient"), 3) - 1, krr.decision_function(EDGES[TEST])
    np.testing.assert_array_equal(decisions > 0, krr.predict(EDGES[TEST]) == "patient")
    np.testing.assert_array_equal(decisions.argsort(), margins.argsort())
    agree = (decisions > 0) == (margins > 0)
    assert 1 < agree.sum() < len(agree) - 1
    np.testing.assert_allclose(decisions[agree], margins[agree], atol=1e-8)


def test_cpm_equals_a_plain_cpm():
    r, p = pearsonr(EDGES[TRAIN].astype(float), SCORE[TRAIN, None], axis=0)
    sums = np.column_stack([EDGES[:, (p < 0.05) & (sign * r > 0)].sum(axis=1) for sign in (1, -1)])
    expected = LinearRegression().fit(sums[TRAIN], SCORE[TRAIN]).predict(sums[TEST])
    cpm = harness.estimator("cpm", threshold=0.05).fit(EDGES[TRAIN], SCORE[TRAIN])
    np.testing.assert_allclose(cpm.predict(EDGES[TEST]), expected, rtol=1e-5)


@pytest.mark.slow
def test_fnn_learns_repeats_under_a_seed_and_is_pickled():
    options = {"layers": [8], "epochs": 60, "learning_rate": 0.03, "dropout": 0}
    fnn = harness.estimator("fnn", **options).fit(EDGES[TRAIN, :4], SCORE[TRAIN])
    predicted = fnn.predict(EDGES[TEST, :4])
    assert fnn.score(EDGES[TEST, :4], SCORE[TEST]) > 0.8
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fnn)).predict(EDGES[TEST, :4]), predicted)
    for seed, same in (None, True), (1, False):
        again = clone(fnn).set_params(random_state=seed).fit(EDGES[TRAIN, :4], SCORE[TRAIN])
        assert np.array_equal(again.predict(EDGES[TEST, :4]), predicted) == same
    labels = np.where(EDGES[:, 0] > 0, "b", "a")
    classifier = harness.estimator("fnn", kind="class", **options).fit(EDGES[TRAIN, :4], labels[TRAIN])
    assert classifier.score(EDGES[TEST, :4], labels[TEST]) > 0.8


def test_it_works_in_a_pipeline_a_cross_validation_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), harness.estimator("krr"))
    assert cross_val_score(pipeline, EDGES, SCORE).mean() > 0.8
    search = GridSearchCV(pipeline, {"krr__lambdas": np.array([0.1, 1e4])}, cv=KFold(3), error_score="raise")
    assert search.fit(EDGES, SCORE).best_params_ == {"krr__lambdas": 0.1}
    assert search.cv_results_["mean_test_score"][1] < 0.1
    assert cross_val_score(harness.estimator("krr", kind="class"), EDGES, ILLNESS, scoring="roc_auc").mean() > 0.7


def test_matrices_give_what_their_edges_give(trainings):
    krr, matrices = harness.estimator("krr"), as_matrices(EDGES, 8)
    expected = clone(krr).fit(EDGES, SCORE).predict(EDGES)
    np.testing.assert_array_equal(krr.fit(list(matrices), SCORE).predict(matrices), expected)
    assert krr.n_features_in_ == 28
    for X in matrices, EDGES, EDGES[:, :9]:
        harness.estimator(Spy).fit(X, SCORE)
    assert [training.connectomes.regions for training in trainings] == [8, 8, 0]


@given(st.lists(st.integers(0, 12), min_size=2, max_size=60).filter(lambda one: len(set(one)) > 1), st.integers(0, 99))
def test_groups_never_straddle_an_inner_split_and_each_subject_validates_once(families, seed):
    labels = pd.Series([f"family {one}" for one in families])
    harness.estimator(Spy, random_state=seed).fit(np.array(families)[:, None], np.arange(len(families)), groups=labels)
    training = TRAININGS[-1]
    assert not straddles(training)
    assert (len(training.splits), training.seed) == (min(5, len(set(families))), seed)
    assert sorted(np.concatenate([split.validation for split in training.splits])) == list(range(len(families)))
    assert all(len(split.train) + len(split.validation) == len(families) for split in training.splits)


def test_inner_splits_share_out_a_rare_class(trainings):
    harness.estimator(Spy, kind="class").fit(EDGES, np.arange(90) < 5)
    (training,) = trainings
    assert [training.values[split.validation].sum() for split in training.splits] == [1] * 5


def test_metadata_routing_brings_the_groups_to_the_inner_splits(trainings):
    X, pipeline = np.column_stack([FAMILIES, EDGES]), make_pipeline(StandardScaler(), harness.estimator(Spy))
    with sklearn.config_context(enable_metadata_routing=True):
        cross_val_score(pipeline, X, SCORE, cv=GroupKFold(3), params={"groups": FAMILIES}, error_score="raise")
    assert [straddles(training) for training in trainings] == [False] * 3
    pipeline.fit(X, SCORE)
    assert straddles(trainings[-1])


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: inner,
        lambda inner: make_pipeline(StandardScaler(), inner),
        lambda inner: GridSearchCV(inner, {"random_state": [1, 2]}, error_score="raise"),
        lambda inner: StackingRegressor([("inner", inner)]),
    ],
)
def test_a_benchmark_gives_its_groups_to_an_estimator_at_any_depth(wrap, trainings):
    fit_by_groups(wrap(harness.estimator(Spy)), np.column_stack([FAMILIES, EDGES]), SCORE, FAMILIES, seed=0)
    assert {straddles(training) for training in trainings} == {False}


def test_a_benchmark_refuses_an_estimator_that_its_groups_cannot_reach():
    with pytest.raises(harness.InputError, match="cannot be given the groups"):
        fit_by_groups(AdaBoostRegressor(harness.estimator("krr")), EDGES, SCORE, FAMILIES, seed=0)


def test_a_model_of_one_target_gets_each_alone_with_the_subjects_who_have_it(trainings):
    values = np.column_stack([SCORE, np.where(np.arange(90) < 20, np.nan, -SCORE)])
    spy = harness.estimator(Spy, declared=harness.Traits(one_target=True)).fit(EDGES, values)
    assert [training.values.shape for training in trainings] == [(90, 1), (70, 1)]
    np.testing.assert_allclose(spy.predict(EDGES[:1]), [np.nanmean(values, axis=0)])
    ridge = harness.estimator("sklearn", estimator="sklearn.linear_model.Ridge").fit(EDGES, values)
    expected = Ridge().fit(EDGES[20:], values[20:, 1]).predict(EDGES)
    np.testing.assert_allclose(ridge.predict(EDGES)[:, 1], expected, rtol=1e-5)


def test_options_left_at_their_defaults_are_parameters_too():
    krr = harness.estimator("krr", select="correlation")
    parameters = clone(krr).get_params()
    assert (parameters["select"], parameters["intercept"], parameters["lambdas"][0]) == ("correlation", True, 1e-5)
    assert repr(krr.set_params(intercept=False)) == "krr(intercept=False, select='correlation')"


def test_a_preset_is_overridden_only_by_what_the_caller_set():
    hcp = clone(harness.estimator("fnn")).set_params(preset="he2020-hcp")
    assert (harness.estimator("fnn").dropout, hcp.dropout, type(hcp)(**hcp.get_params()).dropout) == (0.4, 0.6, 0.6)
    assert clone(harness.estimator("fnn", preset="he2020-hcp", dropout=0.4)).dropout == 0.4


def test_options_may_have_any_name_and_a_factory_may_take_any():
    class Awkward(Spy):
        penalty: float = Field(1, alias="lambda")
        kind: str = "own"

    awkward = clone(harness.estimator(Awkward, **{"lambda": 2}).set_params(kind="other"))
    assert (awkward.get_params()["lambda"], awkward.get_params()["kind"]) == (2, "other")
    ridge = clone(harness.estimator(lambda **options: Ridge(**options), alpha=1e9)).fit(EDGES, SCORE)
    np.testing.assert_allclose(clone(ridge).fit(EDGES, SCORE).predict(EDGES), SCORE.mean(), rtol=1e-5)


def test_pickles_open_in_a_new_process_which_imports_scikit_learn_only_then():
    edges = EDGES.copy()
    unfitted = harness.estimator("krr", kind="class", lambdas=[1, 2])
    fitted = clone(unfitted).fit(edges, ILLNESS)
    edges[:] = 0  # The fitted model must not depend on the caller's array.
    code = """if True:
        import pickle, sys, harness
        assert "sklearn" not in sys.modules
        unfitted, fitted, edges, labels = pickle.load(sys.stdin.buffer)
        pickle.dump([one.decision_function(edges) for one in (unfitted.fit(edges, labels), fitted)], sys.stdout.buffer)
    """
    sent = pickle.dumps((unfitted, fitted, EDGES, ILLNESS))
    done = subprocess.run([sys.executable, "-c", code], input=sent, stdout=subprocess.PIPE, check=True)
    np.testing.assert_allclose(pickle.loads(done.stdout), [fitted.decision_function(EDGES)] * 2, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("KRR", {}, 'Did you mean "krr"'),
        ("krr", {"lambda": 1}, 'Did you mean "lambdas"'),
        ("krr", {"lambdas": -1}, "lambdas.*greater than or equal to 0"),
        ("krr", {"kind": "classifier"}, 'Choose from "continuous", "class"'),
        ("gcnn", {}, "needs the test subjects' connectomes"),
        ("covariates", {"columns": "age"}, 'needs the phenotypes "age"'),
        (Spy, {"declared": harness.Traits(timeseries=True)}, "needs time series"),
        ("krr", {"view": ["aal", "cc200"]}, 'view: "krr" has no such option'),
        (Spy, {"declared": harness.Traits(kinds=("class",))}, "takes no continuous targets"),
        (Spy(), {}, "name or its class"),
        (lambda score=1: Spy(), {}, 'option "score" has the name'),
    ],
)
def test_what_cannot_be_an_estimator_is_refused_at_once(name, options, message):
    with pytest.raises(harness.InputError, match=message):
        harness.estimator(name, **options)


@pytest.mark.parametrize(
    ("name", "X", "groups", "message"),
    [
        ("krr", EDGES, np.zeros(90), "all of one group"),
        ("krr", EDGES, np.arange(89), "expected 90 labels"),
        ("krr", EDGES, [*"ab" * 44, "a", None], "subject 89 has no label"),
        ("krr", EDGES.reshape(90, 4, 7), None, "regions x regions"),
        ("krr", np.triu(as_matrices(EDGES, 8)), None, "not symmetric"),
        ("brainnetcnn", EDGES[:, :9], None, "no matrix has 9 edges"),
    ],
)
def test_bad_data_is_refused_with_an_error_of_both_libraries(name, X, groups, message):
    with pytest.raises(harness.InputError, match=message) as caught:
        harness.estimator(name).fit(X, SCORE, groups)
    assert isinstance(caught.value, ValueError)


def test_the_examples_of_the_docstring_and_the_guide_run():
    (example,) = doctest.DocTestFinder().find(harness.estimator)
    assert doctest.DocTestRunner().run(example) == (0, 6)
    guide, names = (Path(__file__).parents[3] / "docs" / "estimator.md").read_text("utf-8"), {}
    for block in re.findall(r"^```python\n(.*?)^```", guide, re.DOTALL | re.MULTILINE):
        exec(block, names)
    assert names["scores"].mean() > 0.5
    assert names["harness_models"]()["scaled-krr"]().fit(EDGES, SCORE).score(EDGES, SCORE) > 0.8


def test_the_device_and_the_threads_are_checked_and_reach_the_model(trainings):
    harness.estimator(Spy, device="auto", threads=3).fit(EDGES, SCORE)
    assert (trainings[0].device, trainings[0].threads) == ("auto", 3)
    with pytest.raises(ValueError, match="threads: expected a number greater than 0"):
        harness.estimator(Spy, threads=-1).fit(EDGES, SCORE)


def test_the_back_end_of_an_inner_network_is_part_of_the_outer_models_cache_key(monkeypatch):
    outer = as_model(make_pipeline(StandardScaler(), harness.estimator("fnn")))
    for backend in "jax", "tensorflow":
        monkeypatch.setenv("KERAS_BACKEND", backend)
        assert outer.traits.environment[0].startswith(backend)


def test_a_model_that_can_take_several_views_receives_one(trainings):
    harness.estimator(Spy, declared=harness.Traits(several_views=True)).fit(EDGES, SCORE)
    (view,) = trainings[0].connectomes.views.values()
    np.testing.assert_array_equal(view.edges, EDGES)
