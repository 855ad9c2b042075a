from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness import Connectomes, InnerSplit, Request, Target, Training
from harness_plugins.datasets.simulated import Simulated
from harness_plugins.models.classes import best_threshold
from harness_plugins.models.cpm import CPM
from tests.oracles.methods import cpm_loop

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def training_of(edges, values, targets=None):
    everyone = np.arange(len(edges))
    splits = tuple(InnerSplit(everyone[everyone % 3 != k], everyone[k::3]) for k in range(3))
    targets = targets or tuple(Target(f"t{k}") for k in range(values.shape[1]))
    return Training(Connectomes.of(edges), targets, values, splits, everyone, everyone, seed=0)


def literal(edges, target, new, threshold=0.01):
    """Shen et al.'s protocol, with scipy's test of every edge."""
    known = ~np.isnan(target)
    edges, target = edges[known].astype(float), target[known]
    r, p = stats.pearsonr(edges, target[:, None], axis=0)
    masks = (p < threshold) & (r > 0), (p < threshold) & (r < 0)
    fitted, new = (np.column_stack([np.ones(len(x)), *(x[:, m].sum(1, float) for m in masks)]) for x in (edges, new))
    return new @ np.linalg.lstsq(fitted, target)[0]


@pytest.fixture(scope="module")
def cohort():
    return Simulated(subjects=600, regions=45, missing=0.1).load(Request((), Path("unused")))


@given(st.integers(0, 10**6), st.integers(20, 80), st.sampled_from([0.001, 0.01, 0.2, 1]), st.sampled_from([0, 0.2]))
def test_predictions_equal_a_literal_loop(seed, subjects, threshold, missing):
    rng = np.random.default_rng(seed)
    edges, new = rng.normal(0.3, 0.2, (2, subjects, 45)).astype(np.float32)
    values = 100 + 5 * edges[:, :3] - 4 * edges[:, 3:6] + rng.standard_normal((subjects, 3))
    values[rng.random(values.shape) < missing] = np.nan
    predicted = CPM(threshold=threshold).fit(training_of(edges, values)).predict(Connectomes.of(new)).values
    expected = np.column_stack([literal(edges, target, new, threshold) for target in values.T])
    np.testing.assert_allclose(predicted, expected, atol=1e-4, rtol=0)
    np.testing.assert_allclose(cpm_loop(edges, values, new, threshold), expected, atol=1e-4, rtol=0)


def test_classes_are_regressed_as_indicators_with_a_threshold_from_inner_predictions(cohort):
    edges, new = cohort.edges[:400], cohort.edges[400:]
    table = cohort.phenotypes[:400]
    three, two = table.subtype.map({"a": 0, "b": 1, "c": 2}), table.diagnosis.map({"control": 0, "patient": 1})
    values = np.column_stack([three, table.score_1, two]).astype(float)
    targets = (Target("three", ("a", "b", "c")), Target("score"), Target("two", ("control", "patient")))
    training = training_of(edges, values, targets)
    predictions = CPM().fit(training).predict(Connectomes.of(new))

    by_class = np.column_stack([literal(edges, np.where(three.isna(), np.nan, three == k), new) for k in range(3)])
    inner = np.empty(400)
    for split in training.splits:
        inner[split.validation] = literal(edges[split.train], values[split.train, 2], edges[split.validation])
        inner[split.validation] += np.nanmean(values[:, 2]) - np.nanmean(values[split.train, 2])
    cut = best_threshold(inner[two.notna()], values[two.notna(), 2], "balanced-accuracy")
    score = literal(edges, values[:, 2], new)
    np.testing.assert_allclose(predictions.scores["three"], by_class, atol=1e-5)
    np.testing.assert_allclose(predictions.scores["two"][:, 1], score, atol=1e-5)
    expected = np.column_stack([by_class.argmax(axis=1), literal(edges, values[:, 1], new), score > cut])
    np.testing.assert_allclose(predictions.values, expected, atol=1e-4)


def test_validation_subjects_do_not_train_the_final_model(cohort):
    target, final = cohort.phenotypes.score_1.to_numpy(), np.arange(300)
    training = replace(training_of(cohort.edges[:400], target[:400, None]), final=final)
    predicted = CPM().fit(training).predict(Connectomes.of(cohort.edges[400:])).values[:, 0]
    np.testing.assert_allclose(predicted, literal(cohort.edges[final], target[final], cohort.edges[400:]), atol=1e-4)


def test_the_selected_edges_are_the_planted_ones(cohort):
    predictor = CPM(threshold=1e-3).fit(training_of(cohort.edges, cohort.phenotypes[["score_1"]].to_numpy()))
    (signs,) = predictor.state()["signs"]
    assert np.mean(signs == np.sign(Simulated(regions=45).planted("score_1"))) > 0.98
    assert [(choice.option, choice.value) for choice in predictor.chosen] == [("edges", np.count_nonzero(signs))]


def test_noise_is_predicted_at_chance(cohort):
    noise = np.random.default_rng(0).standard_normal((600, 400))
    predicted = CPM().fit(training_of(cohort.edges[:400], noise[:400])).predict(Connectomes.of(cohort.edges[400:]))
    varying = np.ptp(predicted.values, axis=0) > 0
    assert varying.sum() > 300
    assert abs(stats.pearsonr(predicted.values[:, varying], noise[400:, varying], axis=0).statistic.mean()) < 0.012


def test_with_no_edge_selected_it_predicts_the_training_mean(cohort):
    values = np.column_stack([cohort.phenotypes.noise, np.full(600, 0.1), [1, 2] + [np.nan] * 598])
    predictor = CPM(threshold=1e-12).fit(training_of(cohort.edges, values))
    predicted = predictor.predict(Connectomes.of(cohort.edges[:5])).values
    np.testing.assert_allclose(predicted, np.tile(np.nanmean(values, axis=0), (5, 1)))
    assert {choice.value for choice in predictor.chosen} == {0}


def test_an_edge_that_does_not_vary_among_those_with_the_target_is_never_selected(cohort):
    edges, values = cohort.edges.copy(), cohort.phenotypes[["score_1"]].to_numpy()
    edges[:, 0], edges[~np.isnan(values[:, 0]), 1] = 0, 0.3
    (signs,) = CPM(threshold=1).fit(training_of(edges, values)).state()["signs"]
    assert not signs[:2].any()
    assert signs[2:].all()


def test_a_saved_model_predicts_the_same_and_holds_no_subject(cohort, tmp_path):
    targets = (Target("score"), Target("sex", ("F", "M")))
    values = np.column_stack([cohort.phenotypes.score_1, cohort.phenotypes.sex == "M"])
    fitted, everyone = CPM().fit(training_of(cohort.edges, values, targets)), Connectomes.of(cohort.edges)
    np.savez(tmp_path / "state.npz", **fitted.state())
    state = dict(np.load(tmp_path / "state.npz"))
    assert np.array_equal(CPM().restore(state, targets, 45).predict(everyone).values, fitted.predict(everyone).values)
    assert {len(array) for array in state.values()} == {2}
