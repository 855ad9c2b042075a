import pytest

from harness import Target, Usage
from harness_plugins.models.bnt import BNT
from harness_plugins.models.brainnetcnn import BrainNetCNN
from harness_plugins.models.fnn import FNN
from harness_plugins.models.gcnn import GCNN
from harness_plugins.models.krr import KRR


def said(model):
    return " ".join(model.describe(Usage((Target("iq"),), (20,))).details)


@pytest.mark.parametrize(("bandwidth", "words"), [(1, "1/e at the root mean"), (2.5, "1/e at 2.5 times the root mean")])
def test_the_gaussian_kernel_states_its_width(bandwidth, words):
    assert words in said(KRR(kernel="gaussian", bandwidth=bandwidth))


def test_without_a_refit_only_one_inner_split_is_said_to_choose_the_epoch():
    assert "on all inner splits" in said(FNN(inner_splits="all"))
    assert "on one inner split" in said(FNN(inner_splits="all", refit=False))


@pytest.mark.parametrize("network", [FNN, GCNN])
@pytest.mark.parametrize("words", ["activation", "batch normalisation"])
def test_what_follows_a_hidden_layer_is_described_only_where_there_is_one(network, words):
    assert words in said(network(batch_norm=True))
    assert words not in said(network(batch_norm=True, layers=()))


def test_nothing_is_said_to_follow_an_absent_edge_to_edge_layer():
    assert "followed the edge-to-edge" in said(BrainNetCNN(preset="he2020-hcp"))
    assert "followed the edge-to-node and node-to-graph" in said(BrainNetCNN(preset="he2020-hcp", e2e=()))


@pytest.mark.parametrize("words", ["attention heads", "feed-forward", "a ReLU"])
def test_the_parts_of_a_transformer_are_described_only_where_there_is_one(words):
    assert words in said(BNT())
    assert words not in said(BNT(transformers=0))
