"""A fit of each network, against plain Keras and eager PyTorch on the same device. Each is scaled from a few epochs."""

import gc
import time
from dataclasses import dataclass
from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np

from harness import Training

from ..cases import networks as cases
from .bench import NETWORKS, PAPER, PRESETS, Bench, Table, duration, network, one_fit


@dataclass(frozen=True)
class Cost:
    compiling: float
    first_epoch: float
    """With all that a fit does once, but for compiling."""
    later_epoch: float

    def of_fits(self, count: int, epochs: int) -> float:
        return self.compiling + count * (self.first_epoch + (epochs - 1) * self.later_epoch)


@cache
def our_cost(name: str, size: str, bench: Bench) -> Cost:
    """From whole calls of `fit`, with validation. Any refit runs for all the epochs, as the baselines' do."""
    from unittest.mock import patch

    from harness_plugins.models.networks import trainer

    training, more = one_fit(size, bench, name == "meanmlp"), 2 if bench.small or size == "HCP" else 10

    def seconds(epochs: int) -> float:
        start = time.perf_counter()
        with patch.object(trainer, "best_epoch", lambda scores, width: len(scores) - 1):
            network(name, size, epochs=epochs, smoothing=3).fit(training).predict(training.unlabelled)
        return time.perf_counter() - start

    cold, warm, longer = seconds(2), seconds(2), seconds(2 + more)
    later = max(longer - warm, 0) / more
    return Cost(max(cold - warm, 0), warm - later, later)


def keras_epoch(name: str, size: str, bench: Bench) -> float:
    training, model = one_fit(size, bench), network(name, size)
    values = (training.values - training.values.mean(axis=0)) / training.values.std(axis=0)
    work = cases.Work(model, training.connectomes.edges, values.astype(np.float32), len(training.splits[0].train))
    return cases.time_plain(work, 2).seconds


def torch_epoch(name: str, size: str, bench: Bench) -> float:
    """With the subjects on the device, and with its fastest float32 products, as ours have."""
    import torch

    torch.set_float32_matmul_precision("high")
    training, model = one_fit(size, bench, name == "meanmlp"), network(name, size)
    device = "cuda" if bench.device == "gpu" else "cpu"
    module, inputs = _in_torch(name, model, training)
    *inputs, wanted = (torch.as_tensor(x).to(device) for x in (*inputs, training.values.astype(np.float32)))
    train, module = torch.as_tensor(training.splits[0].train, device=device), module.to(device)
    optimizer = (torch.optim.Adam if model.optimizer == "adam" else partial(torch.optim.SGD, momentum=0.9))(
        module.parameters(), model.learning_rate, fused=True
    )
    # Batches of even sizes, since batch norm refuses a last batch of one subject.
    ends, steps = [], 1 if name == "gcnn" else -(-len(train) // model.batch_size)
    for _ in range(3):
        for batch in train[torch.randperm(len(train))].tensor_split(steps):
            optimizer.zero_grad()
            outputs = module(*inputs)[batch] if name == "gcnn" else module(*(x[batch] for x in inputs))
            (loss := torch.nn.functional.mse_loss(outputs, wanted[batch])).backward()
            optimizer.step()
        loss.item()
        ends.append(time.perf_counter())
    del module, inputs, optimizer, outputs, loss
    gc.collect()
    torch.cuda.empty_cache()
    return (ends[-1] - ends[0]) / 2


def _in_torch(name: str, model: Any, training: Training) -> tuple[Any, tuple[Any, ...]]:
    from ..baselines import networks_in_torch, newer_networks

    connectomes, sizes = training.connectomes, (training.connectomes.regions, len(training.targets))
    if name in PAPER:
        graph = [model.laplacian(connectomes.edges)] if name == "gcnn" else []
        module = getattr(networks_in_torch, type(model).__name__)(model, *sizes, *graph)
        return module, (connectomes.matrices if model.traits.matrices else connectomes.edges,)
    module = getattr(newer_networks, type(model).__name__)(*sizes, model.dropout)
    return module, module.inputs(connectomes.timeseries if model.traits.timeseries else connectomes.matrices)


def _row(name: str, size: str, bench: Bench) -> list[str]:
    """The baselines train one network at a time. They are spared validation and compiling, and ours is not."""
    model, training = network(name, size), one_fit(size, bench)
    inner = len(training.splits) if model.inner_splits == "all" else 1
    trainings = model.ensemble * (inner + (size == "HCP"))
    cost = our_cost(name, size, bench)
    ours = cost.of_fits(1, model.epochs)
    baselines = [keras_epoch if name in PAPER else None, torch_epoch if find_spec("torch") else None]
    others = [epoch and trainings * model.epochs * epoch(name, size, bench) for epoch in baselines]
    ratio = f"{min(filter(None, others)) / ours:.1f}x" if any(others) else ""
    times = [duration(seconds) if seconds else "" for seconds in (ours, cost.compiling, *others)]
    return [f"{trainings} x {model.epochs}", *times, ratio, "5x"]


TABLE = Table(
    ("fit of", "trainings x epochs", "ours", "of that, compiling", "plain Keras", "eager PyTorch", "ratio", "target"),
    {f"{name}, {size}-size": partial(_row, name, size) for name in NETWORKS for size in PRESETS},
)
