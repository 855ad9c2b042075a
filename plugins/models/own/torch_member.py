"""A user's `torch.nn.Module` with its optimiser. Only this module imports PyTorch."""

import contextlib
import copy
import os
import random
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import torch

from harness import Device, Edges, InputError

from ..networks.schedule import ADAM_BETA
from ..networks.weights import Weights
from .arguments import Arguments
from .member import Blueprint, Update, check_weights


def find_device(device: Device) -> str:
    if device != "cpu" and torch.cuda.is_available():
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # Without it, products on a GPU do not repeat.
        return "gpu"
    if device == "gpu":
        raise InputError(
            f"a GPU was requested, but torch {torch.__version__} sees no GPU. On a machine with an NVIDIA card and "
            "its driver, install PyTorch's CUDA build. Or use --device cpu."
        )
    return "cpu"


class TorchMember:
    def __init__(self, blueprint: Blueprint, position: int, seed: int, weights: Weights | None) -> None:
        self._blueprint, self._device = blueprint, "cuda" if blueprint.device == "gpu" else "cpu"
        with self._repeatable(seed):
            network = blueprint.make()
            if not isinstance(network, torch.nn.Module):
                raise InputError(
                    f"{blueprint.options.name} gave a {type(network).__name__}, and must give a torch.nn.Module. "
                    'For a Keras model, write plugin = "keras".'
                )
            self._network = network.to(self._device)
            blueprint.try_out(self.outputs)
        # An attention mask holds infinities, which averaging over epochs would spoil. It is read as its integer bits.
        buffers = self._network.named_buffers(remove_duplicate=False)
        self._masks = {name for name, one in buffers if one.dtype == torch.float32 and one.isinf().any()}
        if weights is not None:
            self.load(weights)

    def learn(self, updates: Iterable[Update], seed: int) -> float:
        optimizer, total = self._optimizer, torch.zeros((), device=self._device)
        self._network.train()
        with self._repeatable(seed), torch.enable_grad():
            for arguments, observed, rate in updates:
                optimizer.param_groups[0]["lr"] = rate
                optimizer.zero_grad()
                loss = masked_loss(self._forward(arguments), observed, self._blueprint.widths)
                loss.backward()
                optimizer.step()
                total += loss.detach() * len(observed)
        return float(total)

    def outputs(self, arguments: Arguments) -> Edges:
        self._network.eval()
        with torch.no_grad():
            return _as_array(self._forward(arguments).float())

    def statistics(self, arguments: Arguments) -> list[Edges]:
        before = copy.deepcopy(self._network.state_dict())
        self._network.train()
        try:
            with self._repeatable(0), torch.no_grad():
                self._forward(arguments)
            return [_as_array(buffer) for buffer in self._network.buffers()]
        finally:
            self._network.load_state_dict(before)

    def read(self, with_optimizer: bool) -> Weights:
        state = self._network.state_dict().items()
        tensors = {f"network.{name}": one.view(torch.int32) if name in self._masks else one for name, one in state}
        if others := [name for name, value in tensors.items() if not torch.is_tensor(value)]:
            raise InputError(f"{others[0]} is no tensor, and only numbers are kept. Hold it with `register_buffer`.")
        for number, slots in self._optimizer.state_dict()["state"].items() if with_optimizer else ():
            tensors |= {f"optimizer.{number}.{slot}": value for slot, value in slots.items() if value is not None}
        return {name: _as_array(value) for name, value in tensors.items()}

    def load(self, weights: Weights) -> None:
        state = self._network.state_dict()
        check_weights(self._blueprint, {f"network.{name}": tuple(one.shape) for name, one in state.items()}, weights)
        for name in state:
            saved = torch.as_tensor(weights[f"network.{name}"])
            state[name] = saved.view(torch.float32) if name in self._masks else saved
        self._network.load_state_dict(state)
        slots: dict[int, dict[str, Any]] = {}
        for name in (name for name in weights if name.startswith("optimizer.")):
            _, number, slot = name.split(".")
            slots.setdefault(int(number), {})[slot] = torch.tensor(weights[name])
        if slots:
            self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": slots})

    @cached_property
    def _optimizer(self) -> Any:
        options, learned = self._blueprint.options, [one for one in self._network.parameters() if one.requires_grad]
        if not learned:
            raise InputError(
                f"{options.name} has no weights to learn. Make its layers in __init__, and hold a list of layers in a "
                "torch.nn.ModuleList."
            )
        fused = all(one.is_floating_point() and one.is_contiguous() for one in learned)
        common = {"lr": options.learning_rate, "weight_decay": options.weight_decay, "fused": fused}
        if options.optimizer == "adam":
            return torch.optim.Adam(learned, betas=(options.momentum, ADAM_BETA), **common)
        return torch.optim.SGD(learned, momentum=options.momentum, **common | {"fused": False})

    def _forward(self, arguments: Arguments) -> Any:
        outputs = self._network(*(torch.from_numpy(array).to(self._device) for array in arguments))
        self._blueprint.check_outputs(outputs, len(arguments[0]))
        return outputs

    @contextlib.contextmanager
    def _repeatable(self, seed: int) -> Iterator[None]:
        """Each epoch has its own seed, so a checkpoint needs no generator's state."""
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        # `torch.manual_seed` also leaves a note for each kind of device that has not started, which takes far longer.
        (torch.manual_seed if self._device == "cuda" else torch.default_generator.manual_seed)(seed)
        settings = torch.utils.deterministic
        mode, fills = torch.get_deterministic_debug_mode(), settings.fill_uninitialized_memory
        torch.set_deterministic_debug_mode(mode or "warn")
        settings.fill_uninitialized_memory = False  # It slows every step, and matters only to code that is wrong.
        try:
            yield
        finally:
            torch.set_deterministic_debug_mode(mode)
            settings.fill_uninitialized_memory = fills


def masked_loss(outputs: Any, observed: Edges, widths: tuple[int, ...]) -> Any:
    """Squared error or cross-entropy, averaged over the subjects' known targets, as for the built-in networks."""
    known = ~np.isnan(observed)
    if max(widths) == 1 and known.all():
        return torch.nn.functional.mse_loss(outputs, torch.from_numpy(observed).to(outputs))
    sizes = np.repeat(widths, widths)
    shares = (known / max((known / sizes).sum(), 0.5)).astype(np.float32)
    wanted = np.where(known, observed, np.float32(0))

    def tensor(array: Edges) -> Any:
        return torch.from_numpy(array).to(outputs.device)

    parts = [((outputs - tensor(wanted)).square() * tensor(shares * (sizes == 1))).sum()] if 1 in widths else []
    for width, stop in zip(widths, np.cumsum(widths).tolist(), strict=True):
        if width > 1:
            span = np.s_[:, stop - width : stop]
            parts.append((outputs[span].log_softmax(1) * tensor(-wanted[span] * shares[span])).sum())
    return sum(parts[1:], parts[0])


def _as_array(tensor: Any) -> Edges:
    return np.array(tensor.numpy(force=True))
