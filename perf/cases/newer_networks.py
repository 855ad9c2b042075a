"""An epoch of BNT, NeuroGraph and meanMLP with default options, against eager PyTorch.

The cohort is simulated at ABIDE's size, with its lengths of scan. Both sides start from the same weights, and must give
the same outputs with them. The first epoch is reported apart, since ours compiles in it.
"""

import os
import time
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from harness import Connectomes, Target, Training
from harness_plugins.models.bnt import BNT
from harness_plugins.models.meanmlp import MeanMLP
from harness_plugins.models.networks.weights import Weights, initial
from harness_plugins.models.neurograph import NeuroGraph

from ..measure import Case, Setting, Timed
from .networks import agree, timed_epochs

NETWORKS = {"BNT": BNT, "NeuroGraph": NeuroGraph, "MeanMLP": MeanMLP}
_SUBJECTS_BY_VOLUMES = {
    78: 25, 116: 119, 124: 4, 146: 59, 152: 29, 176: 211, 196: 129, 202: 1, 206: 28, 232: 1, 236: 86, 246: 56, 296: 120,
    316: 3,
}  # fmt: skip
_COMPARED = np.arange(8)


def simulate(name: str, small: bool, **options: object) -> tuple[Any, Training, Weights]:
    """The network, its training subjects, and its starting weights."""
    subjects, regions = (40, 10) if small else (700, 110)
    generator, lower = np.random.default_rng(0), np.tril_indices(regions, -1)
    lengths = generator.permutation(np.repeat(list(_SUBJECTS_BY_VOLUMES), list(_SUBJECTS_BY_VOLUMES.values())))
    series = [generator.standard_normal((length, regions), np.float32) for length in lengths[:subjects]]
    connectomes = Connectomes.of(np.array([np.corrcoef(one.T)[lower] for one in series]), timeseries=series)
    everyone, wanted = np.arange(subjects), generator.standard_normal((subjects, 1), np.float32)
    network = NETWORKS[name](**({} if name == "MeanMLP" else {"inputs": "raw", "start_scale": 1}) | options)
    weights = network.weights(regions if name == "MeanMLP" else connectomes.edge_count, 1)
    training = Training(connectomes, (Target("noise"),), wanted, (), everyone, everyone, 0)
    return network, training, initial(weights, network.ensemble, generator)


def time_ours(network: Any, training: Training, start: Weights, epochs: int, device: str) -> Timed:
    """The answer is the first member's outputs before training."""
    from harness_plugins.models.networks import backend, batched, inputs, learner

    with backend.on_device(device):
        ours = batched.BatchedLearner(inputs.Inputs.estimate(network, training), training, device)
        compared = ours.start([learner.TrainingRun(training.final, training.values, _COMPARED, (0,))], start)
        outputs = compared.feed.validate(compared.state)[0][0]
        session = ours.start([learner.TrainingRun(training.final, training.values, None, (0,))], start)
        ends = [time.perf_counter()]
        for epoch in range(1 + epochs):
            session.train(epoch)
            session.assess(session.read())
            ends.append(time.perf_counter())
    return timed_epochs(ends, outputs)


def time_torch(network: Any, training: Training, start: Weights, epochs: int, device: str) -> Timed:
    import torch

    from ..baselines import newer_networks as plain

    connectomes, device = training.connectomes, "cuda" if device == "gpu" else "cpu"
    module = getattr(plain, type(network).__name__)(connectomes.regions, 1, network.dropout)
    module = plain.with_weights(module, start).to(device)
    given = module.inputs(connectomes.timeseries if network.traits.timeseries else connectomes.matrices)
    *inputs, wanted = (x.to(device) for x in (*given, torch.tensor(training.values)))
    outputs = module.eval()(*(x[_COMPARED] for x in inputs)).detach().cpu().numpy()
    optimizer, ends = torch.optim.Adam(module.parameters(), network.learning_rate, fused=True), [time.perf_counter()]
    for _ in range(1 + epochs):
        plain.train_epoch(module, optimizer, inputs, wanted, network.batch_size)
        ends.append(time.perf_counter())
    return Timed(timed_epochs(ends, outputs).seconds, outputs)


def _side(name: str, backend: str | None, setting: Setting) -> Timed:
    """Ours on `backend`, or else PyTorch."""
    os.environ |= {"KERAS_BACKEND": backend or "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": ""}
    epochs = 1 if setting.small else 2 if name == "BNT" else 9
    return (time_ours if backend else time_torch)(*simulate(name, setting.small), epochs, "cpu")


CASES = [
    Case(
        f"an epoch of {name.lower()}, ABIDE-size, on {label}",
        "2x" if backend == "tensorflow" else "",
        partial(_side, name, backend),
        partial(_side, name, None),
        "eager PyTorch",
        agree,
        rounds=3 if backend == "tensorflow" and name != "BNT" else 1,
    )
    for name in NETWORKS
    for backend, label in {"tensorflow": "TensorFlow", "jax": "JAX"}.items()
    if find_spec(backend) and find_spec("torch")
]
