"""Options, presets and estimates. None of this needs Keras."""

import os
import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
from pydantic import ValidationError

from harness import Connectomes, InnerSplit, InputError, Target, Training, Workload
from harness.spec.dotted_keys import set_options
from harness_plugins.models.brainnetcnn import BrainNetCNN
from harness_plugins.models.fnn import FNN
from harness_plugins.models.gcnn import GCNN
from harness_plugins.models.networks import environment
from harness_plugins.models.networks.network import Preset
from harness_plugins.models.networks.presets import presets

NETWORKS = FNN, BrainNetCNN, GCNN
# Tables 3, 4 and 5 of He et al. (2020), with the outputs last. As in their code, each UK Biobank FNN has one layer.
TABLES = {
    "he2020-hcp": ([223, 128, 192, 58], [18, 19, 84, 58], [256, 58]),
    "he2020-ukb-sex": ([3, 2], [38, 58, 7, 2], [71, 2]),
    "he2020-ukb-age": ([9, 1], [22, 79, 91, 1], [10, 1]),
    "he2020-ukb-pairs": ([415, 1], [27, 29, 54, 1], [3, 1]),
    "he2020-ukb-fluid": ([318, 1], [40, 60, 41, 1], [72, 1]),
}


@pytest.mark.parametrize("preset", TABLES)
def test_presets_have_as_many_parameters_as_their_tables(preset):
    fnn, (e2e, e2n, n2g, outputs), (filters, _) = TABLES[preset]
    regions, terms, normalised = (419, 6, 0) if preset == "he2020-hcp" else (55, 2, 1)
    edges = regions * (regions - 1) // 2
    expected = [
        sum((inputs + 1) * units for inputs, units in zip([edges, *fnn], fnn, strict=False)) + 2 * sum(fnn[:-1]),
        (2 * regions + 1) * e2e + (2 * regions * e2e + 1) * e2n + (regions * e2n + 1 + 2 * normalised + outputs) * n2g
        + outputs,
        terms * filters * (edges + outputs) + 2 * filters,
    ]  # fmt: skip
    weights = (network(preset=preset).weights(edges, outputs) for network in NETWORKS)
    assert [sum(weight.size for weight in own if weight.learned) for own in weights] == expected


@pytest.mark.parametrize("network", NETWORKS)
def test_every_preset_is_valid_and_takes_no_tuned_default(network):
    assert set(presets(network.name)) == set(get_args(Preset))
    for preset in get_args(Preset):
        given = network(preset=preset).model_fields_set
        assert given >= {"inputs", "optimizer", "learning_rate", "dropout", "l2", "epochs", "patience", "batch_norm"}


def test_an_option_beside_a_preset_overrides_it():
    network = FNN(preset="he2020-ukb-fluid", epochs=3, layers=8)
    assert (network.epochs, network.layers, network.dropout, network.ensemble) == (3, (8,), 0.526, 5)


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (FNN, {"preset": "he2020"}, "he2020-hcp"),
        (FNN, {"dropout": 1}, "less than 1"),
        (FNN, {"layers": [8, 0]}, "greater than or equal to 1"),
        (FNN, {"depth": 2}, "layers lists 1"),
        (FNN, {"l2": 0.1, "l2_layer": 3}, "fewer layers"),
        (BrainNetCNN, {"dropout_after": "e2g"}, "e2n"),
        (GCNN, {"batch_size": 8}, "Extra inputs"),
        (GCNN, {"learning_rate": float("nan")}, "finite"),
    ],
)
def test_bad_options_are_refused(network, options, message):
    with pytest.raises(ValidationError, match=message):
        network(**options)


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("preset", [None, *get_args(Preset)])
def test_both_ends_of_the_papers_ranges_are_valid_with_any_preset(network, preset):
    space = network().search_space("he2020")
    for end, choice in ("low", 0), ("high", -1):
        values = {key: one[end] if end in one else one["choices"][choice] for key, one in space.items()}
        network(**set_options({"preset": preset}, values))
    assert network().search_space("other") is None


def test_only_what_changes_the_computation_is_compiled_again():
    trial = {"learning_rate": 0.1, "dropout": 0.7, "step": 5, "epochs": 9, "layers": [64, 7], "depth": 1}
    assert FNN(**trial).architecture == FNN().architecture
    others = FNN(), FNN(layers=[63]), FNN(optimizer="sgd"), FNN(ensemble=2), FNN(dropout=0), FNN(weight_decay=0.1)
    assert len({network.architecture for network in others}) == len(others)


def test_gcnn_is_transductive_and_a_graph_too_large_is_refused_at_once():
    assert [network().traits.transductive for network in NETWORKS] == [False, False, True]
    with pytest.raises(InputError, match="graph of 500,000 subjects needs about 3,000"):
        GCNN().memory(Workload(500_000, 55, 1))


def test_the_back_end_is_part_of_the_cache_key_and_an_unknown_one_is_refused(monkeypatch):
    monkeypatch.setenv("KERAS_BACKEND", "jax")
    on_jax = FNN().traits.environment
    monkeypatch.delenv("KERAS_BACKEND")
    assert on_jax[0].startswith("jax") and FNN().traits.environment[0].startswith("tensorflow")
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    with pytest.raises(InputError, match='"tensorflow", "jax"'):
        FNN().memory(Workload(10, 10, 1))


def test_workers_take_only_the_gpu_memory_that_they_need(monkeypatch):
    variables = {"KERAS_BACKEND": environment.backend_name(), "XLA_FLAGS": "--mine"}
    monkeypatch.setattr("os.environ", variables)
    environment.prepare()
    assert (variables["TF_FORCE_GPU_ALLOW_GROWTH"], variables["XLA_PYTHON_CLIENT_PREALLOCATE"]) == ("true", "false")
    assert variables["XLA_FLAGS"].startswith("--mine --")


def test_checking_a_network_imports_no_deep_learning_library():
    code = """if True:
        import sys, harness
        from harness_plugins.models import bnt, brainnetcnn, fnn, gcnn, meanmlp, neurograph
        for network in fnn.FNN, brainnetcnn.BrainNetCNN, gcnn.GCNN, bnt.BNT, neurograph.NeuroGraph, meanmlp.MeanMLP:
            model = network(preset="original")
            model.traits, model.memory(harness.Workload(100, 10, 1)), model.search_space("he2020")
        assert not {"keras", "tensorflow", "jax"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("version", "given"), [("2.20.0", False), ("2.22.1", True), ("2.220.0", False)])
def test_xla_is_given_only_the_flags_that_it_is_known_to_have(monkeypatch, version, given):
    monkeypatch.setattr(environment.os, "environ", variables := {})
    monkeypatch.setattr(environment, "check", lambda: None)
    monkeypatch.setattr(environment, "versioned", lambda name: f"{name} {version}")
    environment.prepare()
    assert ("ynn" in variables["XLA_FLAGS"]) == given


@pytest.mark.parametrize(("gigabytes", "together"), [(None, 19), (76, 19), (16, 10), (8, 5), (1, 1)])
def test_a_gpu_trains_as_many_inner_splits_together_as_its_memory_holds(monkeypatch, gigabytes, together):
    from harness_plugins.models.networks import network

    monkeypatch.setattr(network, "gpu_memory", lambda: gigabytes and gigabytes * 10**9)
    subjects, model = np.arange(905), FNN(preset="he2020-hcp")
    edges = Connectomes.of(np.broadcast_to(np.float32(0), (905, 87571)))
    splits = (InnerSplit(subjects[48:], subjects[:48]),) * 19
    training = Training(edges, (Target("y"),), np.zeros((905, 1)), splits, subjects, subjects, 0)
    assert (model.runs_at_once(training, "gpu"), model.runs_at_once(training, "cpu")) == (together, 1)
    assert 16e9 < model.gpu_memory(Workload(905, 419, 1)) < 76e9


def test_a_worker_with_a_gpu_keeps_its_programs_on_disk_for_the_next(tmp_path, thorough):
    if not thorough:
        pytest.skip("it starts the back end twice: run `make accept`")
    code = """if True:
        import numpy as np
        from harness_plugins.models.networks.backend import Compiled
        print(np.asarray(Compiled(lambda x: 2 * x + 1)(np.ones(1, np.float32))))
    """
    # The CPU stands in for the card.
    variables = os.environ | {"CUDA_VISIBLE_DEVICES": "0", "JAX_PLATFORMS": "cpu", "HOME": str(tmp_path / "my home")}
    variables.pop("XDG_CACHE_HOME", None)
    stored = []
    for _ in range(2):
        done = subprocess.run([sys.executable, "-c", code], env=variables, check=True, capture_output=True, text=True)
        assert done.stdout == "[3.]\n"
        stored.append({file: file.stat().st_mtime_ns for file in tmp_path.glob("my home/**/programs/*/*")})
    assert stored[0] and stored[0] == stored[-1]
