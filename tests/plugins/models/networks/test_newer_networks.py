"""BNT, NeuroGraph and meanMLP: their inputs, options and whole fits."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

import harness
from harness import Connectomes, InnerSplit, Target, Training
from harness_plugins.models.bnt import BNT
from harness_plugins.models.meanmlp import MeanMLP
from harness_plugins.models.networks.region_graphs import adjacencies
from harness_plugins.models.networks.scaling import Scaling, over_time
from harness_plugins.models.networks.weights import initial
from harness_plugins.models.neurograph import NeuroGraph

NETWORKS = {
    "bnt": BNT(transformers=1, feed_forward=16, mixup=True, learning_rate=1e-3, epochs=20, patience=0),
    "neurograph": NeuroGraph(convolutions=2, layers=[32], learning_rate=0.01, epochs=20, patience=0),
    "meanmlp": MeanMLP(units=32, learning_rate=0.01, epochs=20, patience=0),
}
each_network = pytest.mark.parametrize("name", NETWORKS)
TARGETS = Target("score"), Target("group", ("a", "b"))


@cache
def scans():
    """130 subjects of 5 regions. The score is how closely two regions move together, and the group is its sign."""
    generator = np.random.default_rng(0)
    coupling, series = generator.uniform(-1, 1, 130), []
    for one in coupling:
        series.append(volumes := generator.normal(100, 5, (generator.integers(40, 64), 5)).astype(np.float32))
        volumes[:, 0] += 2 * one * volumes[:, 1]
    edges = np.array([np.corrcoef(one.T)[np.tril_indices(5, -1)] for one in series])
    return Connectomes.of(edges, timeseries=series), np.column_stack([50 + 10 * coupling, coupling > 0])


def training():
    connectomes, values = scans()
    split = InnerSplit(np.arange(82), np.arange(82, 98))
    return Training(connectomes[:98], TARGETS, values[:98], (split,), split.train, np.arange(98), 0)


@cache
def fitted(name):
    return NETWORKS[name].fit(training())


@each_network
def test_it_learns_a_score_and_a_class(name):
    connectomes, values = scans()
    predicted = fitted(name).predict(connectomes[98:114]).values
    assert np.abs(predicted[:, 0] - values[98:114, 0]).mean() < 0.6 * np.abs(50 - values[98:114, 0]).mean()
    assert np.mean(predicted[:, 1] == values[98:114, 1]) > 0.8


@each_network
def test_restored_from_numbers_alone_it_predicts_the_same(name):
    state, subjects = {key: np.array(array) for key, array in fitted(name).state().items()}, scans()[0][98:114]
    assert not any({82, 98} & set(array.shape) for array in state.values())
    before, after = (one.predict(subjects) for one in (fitted(name), NETWORKS[name].restore(state, TARGETS, 5)))
    np.testing.assert_allclose(before.values, after.values, rtol=1e-6)
    with pytest.raises(harness.InputError, match="do not fit"):
        NETWORKS[name].restore(state, TARGETS, 6)


def test_meanmlp_predicts_the_same_whatever_the_lengths_of_the_others():
    subjects = scans()[0][98:102]
    own, *others = subjects.timeseries
    alone = fitted("meanmlp").predict(subjects[:1])
    for company in others, [others[0][:2], np.tile(others[1], (20, 1)), others[2]]:
        together = fitted("meanmlp").predict(Connectomes.of(subjects.edges, timeseries=[own, *company]))
        np.testing.assert_allclose(together.values[0], alone.values[0], rtol=1e-6)
        np.testing.assert_allclose(together.scores["group"][0], alone.scores["group"][0], atol=1e-6)
    # The same volumes twenty times over have the same mean.
    np.testing.assert_allclose(together.values[2], fitted("meanmlp").predict(subjects).values[2], rtol=1e-5)


def test_bnts_centres_are_orthonormal_and_training_leaves_them_alone():
    state = fitted("bnt").state()
    (centres,) = state["centres"]
    assert centres.shape == (5, 8)
    np.testing.assert_allclose(centres @ centres.T, np.eye(5), atol=1e-6)
    assert initial(BNT().weights(5995, 1), 1, np.random.default_rng(0))["centres"].shape == (1, 100, 112)


@given(st.integers(2, 12), st.integers(0, 100), st.sampled_from([5, 10, 50, 100]))
def test_the_links_are_the_strongest_share_of_the_positive_edges(regions, seed, percent):
    lower = np.tril_indices(regions, -1)
    edges = np.random.default_rng(seed).normal([[0], [3], [-9]], 1, (3, len(lower[0]))).astype(np.float32)
    for own, graph in zip(edges, adjacencies(Connectomes.of(edges), percent / 100), strict=True):
        links = -(-(own > 0).sum() * percent // 100)
        assert set(np.flatnonzero(graph[lower])) == set(np.argsort(-own)[:links])
        degrees = (graph > 0).sum(axis=1)
        np.testing.assert_allclose(graph, (graph.T > 0) / np.sqrt(np.outer(degrees, degrees)), rtol=1e-6)
        assert graph.diagonal().all()


def test_an_ensemble_of_neurographs_without_batch_norm_gives_each_members_own_outputs():
    from harness_plugins.models.networks.inputs import Inputs
    from harness_plugins.models.networks.layers import Layers

    network = NeuroGraph(batch_norm=False, ensemble=2, start_scale=1)
    weights = initial(network.weights(10, 1), 2, np.random.default_rng(0))
    shared = [array[None] for array in Inputs.estimate(network, training()).arrays(scans()[0][:4], 4)]
    both, second = (
        network.forward(Layers(network, "cpu", {name: array[members] for name, array in weights.items()}), *shared)
        for members in (slice(None), slice(1, 2))
    )
    np.testing.assert_allclose(both[1:], second, atol=1e-5)


def test_the_graph_comes_from_the_unscaled_edges():
    from harness_plugins.models.networks.inputs import Inputs

    subjects = scans()[0]
    _, graphs, edges = Inputs.estimate(NeuroGraph(), training()).arrays(subjects, len(subjects))
    np.testing.assert_array_equal(graphs, adjacencies(subjects, 0.1))
    assert np.square(edges[:82]).mean() == pytest.approx(1, rel=1e-4)
    np.testing.assert_array_equal(edges, Scaling.estimate(subjects[:82], "scaled", True).apply(subjects.edges))


def test_a_region_that_is_constant_or_has_a_gap_is_zero():
    series = np.array([[1e4, 0.1, 1], [1e4 + 1, 0.1, np.nan], [1e4 + 2, 0.1, 3]], np.float32)
    np.testing.assert_allclose(over_time(series, "scaled"), np.outer([-1, 0, 1], [1.5**0.5, 0, 0]), atol=1e-6)


@given(st.integers(2, 98), st.integers(2, 40))
def test_neurographs_batches_are_even_and_hold_each_subject_once(count, size):
    from harness_plugins.models.networks import batches, inputs, learner

    prepared = inputs.Inputs.estimate(NeuroGraph(batch_size=size), training())
    run = learner.TrainingRun(np.arange(count), np.zeros((98, 1), np.float32), None, (0,))
    ((steps, length),) = batches.Batches(None, prepared, scans()[0], [np.zeros(98)], [run]).calls(0)
    sizes = steps.present[:length].sum(axis=(1, 2, 3))
    assert sizes.max() <= min(size, sizes.min() + 1) and length == -(-count // size)
    assert sorted(steps.rows[steps.present[..., 0] > 0]) == list(range(count))


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (BNT, {"preset": "he2020-hcp"}, "original"),
        (BNT, {"batch_norm": True}, "False"),
        (MeanMLP, {"inputs": "raw"}, "scaled"),
        (MeanMLP, {"l2": 0.1, "l2_layer": 3}, "fewer layers"),
        (NeuroGraph, {"layers": []}, "at least 1"),
        (NeuroGraph, {"batch_size": 1}, "equal to 2"),
        (NeuroGraph, {"mixup": True}, "Extra inputs"),
    ],
)
def test_options_that_would_do_nothing_are_refused(network, options, message):
    with pytest.raises(ValidationError, match=message):
        network(**options)


def test_l2_applies_to_the_kernel_of_one_layer():
    assert [one.name for one in NeuroGraph(l2=1, l2_layer=4).weights(10, 1) if one.penalised] == ["dense1.kernel"]


@each_network
def test_inner_splits_trained_together_give_what_they_give_apart(name, thorough, monkeypatch):
    if not thorough:
        pytest.skip("it compiles two more programs for each network: run `make accept`")
    network = NETWORKS[name].model_copy(update={"epochs": 2, "inner_splits": "all", "ensemble": 2, "optimizer": "sgd"})
    splits = InnerSplit(np.arange(70), np.arange(70, 98)), InnerSplit(np.arange(40, 98), np.arange(40))
    folds = replace(training(), splits=splits, final=np.arange(98))
    apart = network.fit(folds)
    monkeypatch.setattr(type(network), "runs_at_once", lambda *_: 2)
    np.testing.assert_allclose(network.fit(folds).curves[0].loss, apart.curves[0].loss, rtol=1e-4)


def test_a_test_subjects_target_changes_no_prediction_even_in_a_search(thorough):
    if not thorough:
        pytest.skip("it starts workers: run `make accept`")
    connectomes, values = scans()
    table = pd.DataFrame({"score": values[:, 0], "part": np.resize(["train"] * 3 + ["test"], 130)})
    tune = {"trials": 2, "space": {"dropout": {"low": 0.1, "high": 0.5}}}
    models = {name: {"epochs": 3, "tune": tune} for name in NETWORKS}
    true, altered = (
        harness.evaluate(
            connectomes.timeseries, one, targets="score", models=models, split={"column": "part"}, time_axis="rows"
        ).predictions.sort_values(["model", "subject"], kind="stable")
        for one in (table, table.assign(score=table.score.where(table.part == "train", -table.score)))
    )
    assert len(true) == 3 * 3 * 32, "each network predicts 32 subjects under three seeds"
    np.testing.assert_array_equal(true.predicted, altered.predicted)
