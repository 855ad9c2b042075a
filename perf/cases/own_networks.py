"""A user's own network on our trainer, against the plain loop that the user would have written.

Both sides scale the same simulated connectomes, train for the same epochs in each of three folds, and keep the
epoch with the lowest validation loss. Ours also averages its weights. Importing the library is not timed.
"""

import importlib
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np

from harness import Connectomes, Edges, Indices, InnerSplit, Request, Target, Training
from harness_plugins.datasets.simulated import Simulated
from harness_plugins.models.keras_network import KerasNetwork
from harness_plugins.models.networks.scaling import Scaling
from harness_plugins.models.torch_network import TorchNetwork

from ..baselines import own_networks
from ..measure import Case, Setting, Timed

_PLUGINS = {"torch": TorchNetwork, "keras": KerasNetwork}
_IMPORTS = {"torch": "torch._dynamo", "keras": "keras"}  # PyTorch imports this for its first optimiser.


def _cohort(setting: Setting) -> tuple[Connectomes, Edges, int]:
    """The connectomes, their standardised scores, and the number of epochs."""
    subjects, regions, epochs = (100, 8, 2) if setting.small else (870, 111, 30)
    cohort = Simulated(subjects=subjects, regions=regions).load(Request((), setting.folder))
    scores = cohort.phenotypes[["score_1"]].to_numpy(np.float32)
    return Connectomes.of(np.asarray(cohort.edges)), (scores - scores.mean()) / scores.std(), epochs


def _folds(subjects: int) -> Iterator[tuple[Indices, Indices, Indices]]:
    for fold in range(3):
        part = (np.arange(subjects) - fold) % 5
        yield np.flatnonzero(part > 1), np.flatnonzero(part == 1), np.flatnonzero(part == 0)


def ours(library: str, setting: Setting) -> Timed:
    connectomes, scores, epochs = _cohort(setting)
    module = f"{own_networks.__name__}.{library}_network"
    model = _PLUGINS[library](module=module, epochs=epochs, patience=0, validation_score="loss")
    model.find_device("cpu")
    importlib.import_module(_IMPORTS[library])
    start, errors = time.perf_counter(), []
    for train, validation, test in _folds(len(scores)):
        known = np.concatenate([train, validation])
        split = InnerSplit(np.arange(len(train)), np.arange(len(train), len(known)))
        values = scores[known].astype(np.float64)
        training = Training(connectomes[known], (Target("score"),), values, (split,), split.train, known, seed=0)
        errors.append(model.fit(training).predict(connectomes[test]).values - scores[test])
    return Timed(time.perf_counter() - start, np.mean(np.square(np.concatenate(errors))))


def plain(library: str, setting: Setting) -> Timed:
    connectomes, scores, epochs = _cohort(setting)
    loop = getattr(own_networks, f"{library}_loop")
    importlib.import_module(_IMPORTS[library])
    start, errors = time.perf_counter(), []
    for train, validation, test in _folds(len(scores)):
        matrices = Connectomes.of(Scaling.estimate(connectomes[train], "scaled").apply(connectomes.edges)).matrices
        errors.append(loop(matrices, scores, train, validation, test, epochs) - scores[test])
    return Timed(time.perf_counter() - start, np.mean(np.square(np.concatenate(errors))))


def _same_error(our_error: float, plain_error: float) -> None:
    """The two sides draw other starting weights and batches."""
    np.testing.assert_allclose(our_error, plain_error, rtol=0.15)


CASES = [
    Case(name, "no slower", partial(ours, library), partial(plain, library), baseline, _same_error)
    for library, name, baseline in [
        ("torch", "Your own PyTorch network, three folds", "a plain PyTorch loop"),
        ("keras", "Your own Keras network, three folds", "Keras's fit"),
    ]
    if find_spec(library)
]
