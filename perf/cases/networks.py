"""An epoch of each network at the paper's settings, against plain Keras on TensorFlow.

Both sides start from the same weights, and must give the same outputs with them. The first epoch compiles, so it is
reported apart.
"""

import os
import statistics
import time
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from harness import Connectomes, Edges, Request, Target, Training
from harness_plugins.datasets.simulated import Simulated
from harness_plugins.models.brainnetcnn import BrainNetCNN
from harness_plugins.models.fnn import FNN
from harness_plugins.models.gcnn import GCNN
from harness_plugins.models.networks.weights import Weights, initial

from ..measure import Case, Setting, Timed

NETWORKS = {"FNN": FNN, "BrainNetCNN": BrainNetCNN, "GCNN": GCNN}
PRESETS = {"HCP": "he2020-hcp", "UKB": "he2020-ukb-fluid"}
_TRAINING_SHARES = {"HCP": 905 / 953, "UKB": 6868 / 8868}
_COMPARED = np.arange(8)


@dataclass(frozen=True, eq=False)
class Work:
    network: Any
    edges: Edges
    wanted: Edges
    train: int
    """The first subjects, to this many, are trained on."""

    @property
    def regions(self) -> int:
        return Connectomes.of(self.edges).regions

    @property
    def start(self) -> Weights:
        weights = self.network.weights(self.edges.shape[1], self.wanted.shape[1])
        return initial(weights, self.network.ensemble, np.random.default_rng(0))


def simulate(name: str, size: str, setting: Setting, **options: object) -> Work:
    dataset = Simulated(subjects=140, regions=8) if setting.small else Simulated(preset=size.lower())
    cohort = dataset.load(Request((), setting.folder))
    scores = cohort.phenotypes[list(dataset.target_sets["scores"])].to_numpy(np.float32)[
        :, : 1 if size == "UKB" else None
    ]
    # The paper's rates can diverge on other data, and a rate takes no time.
    network = NETWORKS[name](**{"preset": PRESETS[size], "learning_rate": 1e-6} | options)
    train = round(_TRAINING_SHARES[size] * len(scores))
    return Work(network, np.asarray(cohort.edges), (scores - scores.mean(axis=0)) / scores.std(axis=0), train)


def time_ours(work: Work, epochs: int, device: str) -> Timed:
    """The answer is the first member's outputs before training."""
    from harness_plugins.models.networks import backend, batched, engine, inputs, learner, transductive

    network, train = work.network.model_copy(update={"inputs": "raw"}), np.arange(work.train)
    targets = tuple(Target(str(column)) for column in range(work.wanted.shape[1]))
    with backend.on_device(device):
        if network.traits.transductive:
            programs = engine.engine_for(network, work.edges.shape[1], (1,) * len(targets), device)
            features = list(map(backend.ops.convert_to_tensor, (work.edges[None], network.laplacian(work.edges))))
            ours = transductive.GraphLearner(network, programs, features, 1)
        else:
            training = Training(Connectomes.of(work.edges), targets, work.wanted, (), train, train, 0)
            ours = batched.BatchedLearner(inputs.Inputs.estimate(network, training), training, device)
        compared = ours.start([learner.TrainingRun(train, work.wanted, _COMPARED, (0,))], work.start)
        outputs = compared.feed.validate(compared.state)[0][0]
        session, ends = (
            ours.start([learner.TrainingRun(train, work.wanted, None, (0,))], work.start),
            [time.perf_counter()],
        )
        for epoch in range(1 + epochs):
            session.train(epoch)
            session.assess(session.read())
            ends.append(time.perf_counter())
    return timed_epochs(ends, outputs)


def time_plain(work: Work, epochs: int) -> Timed:
    """One member, on Keras's default device."""
    import keras

    from tests.oracles import networks as plain

    network, subjects = work.network, len(work.edges)
    x = plain.inputs(network, work.edges, work.regions)
    if network.traits.transductive:
        laplacian, compared, size = network.laplacian(work.edges), x, subjects
        data = {"x": x, "y": work.wanted, "sample_weight": (np.arange(subjects) < work.train) * subjects / work.train}
    else:
        laplacian, compared, size = None, x[_COMPARED], network.batch_size
        data = {"x": x[: work.train], "y": work.wanted[: work.train]}
    model = plain.with_weights(plain.build(network, work.regions, work.wanted.shape[1], laplacian), network, work.start)
    # Not `predict`: with oneDNN, TensorFlow's inference graph can give other outputs for the leaky BrainNetCNN.
    outputs = np.asarray(model(compared))[_COMPARED]
    plain.compiled(model, network, -(-work.train // size))
    ends = [time.perf_counter()]
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(**data, batch_size=size, epochs=1 + epochs, shuffle=laplacian is None, callbacks=[clock], verbose=0)
    return timed_epochs(ends, outputs)


def agree(ours: Edges, theirs: Edges, tolerance: float = 1e-4) -> None:
    np.testing.assert_allclose(ours, theirs, atol=tolerance * np.abs(theirs).max())


def timed_epochs(ends: list[float], outputs: Edges) -> Timed:
    first, *later = np.diff(ends).tolist()
    seconds = statistics.median(later)
    return Timed(seconds, outputs, f"compiles in {max(first - seconds, 0):.1f} s")


def choose_backend(name: str, backend: str | None) -> None:
    """Call it before Keras is imported. Without a `backend`, it is for plain Keras."""
    os.environ |= {"KERAS_BACKEND": backend or "tensorflow", "TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": ""}
    if name == "BrainNetCNN" and not backend:
        # oneDNN speeds up the other baselines, but has only its reference loop for this gradient: minutes an epoch.
        os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"


def one_side(name: str, size: str, preset: str, backend: str | None, setting: Setting) -> Timed:
    """Ours on `backend`, or else plain Keras."""
    choose_backend(name, backend)
    work = simulate(name, size, setting, preset=preset, ensemble=1)
    epochs = 1 if setting.small else 2 if (name, size) == ("GCNN", "HCP") or name == "BrainNetCNN" else 7
    if backend:
        return time_ours(work, epochs, "cpu")
    if name != "BrainNetCNN" or setting.small:
        return time_plain(work, epochs)
    # A whole epoch would take minutes.
    part = work.network.batch_size * (1 if size == "HCP" else 16)
    timed = time_plain(replace(work, train=part), epochs)
    return Timed(timed.seconds * work.train / part, timed.answer, f"{timed.note}, and is scaled from {part} subjects")


_TARGETS = {
    ("FNN", "UKB", PRESETS["UKB"]): "2x",
    ("FNN", "HCP", PRESETS["HCP"]): "2x",
    ("BrainNetCNN", "UKB", PRESETS["UKB"]): "3x",
    ("BrainNetCNN", "HCP", PRESETS["HCP"]): "10x, under 4 GB",
    # Plain Keras takes about as long for any number of filters, and ours does not. These presets have 72 and 10.
    ("GCNN", "UKB", PRESETS["UKB"]): "10x",
    ("GCNN", "UKB", "he2020-ukb-age"): "10x",
    ("GCNN", "HCP", PRESETS["HCP"]): "2x",
}
CASES = [
    Case(
        f"an epoch of {name}, {size}-size, {preset}, on {label}",
        target if backend == "tensorflow" else "",
        partial(one_side, name, size, preset, backend),
        partial(one_side, name, size, preset, None),
        "plain Keras",
        agree,
        rounds=3 if backend == "tensorflow" and (size == "UKB" or name == "FNN") else 1,
    )
    for (name, size, preset), target in _TARGETS.items()
    for backend, label in {"tensorflow": "TensorFlow", "jax": "JAX"}.items()
    if find_spec(backend)
]
