"""The `torch` plugin: a user's own `torch.nn.Module`, on the trainer of the built-in networks."""

import os
from importlib import util

from harness import (
    Description,
    Device,
    Factories,
    InputError,
    Predictor,
    State,
    Target,
    Training,
    Traits,
    Usage,
    hookimpl,
)

from .networks.environment import versioned
from .own.options import OwnNetwork


class TorchNetwork(OwnNetwork):
    """Your own PyTorch network."""

    @property
    def traits(self) -> Traits:
        return self.traits_in(versioned("torch"))

    def describe(self, usage: Usage) -> Description:
        return self.described(usage, "PyTorch", ("torch",))

    def find_device(self, device: Device) -> str:
        if util.find_spec("torch") is None:
            return "cpu"  # The fit says so, and then only this model fails.
        # Its idle threads would spin for so long that training on a busy machine takes many times as long.
        os.environ.setdefault("GOMP_SPINCOUNT", "1000")
        from .own.torch_member import find_device

        return find_device(device)

    def fit(self, training: Training) -> Predictor:
        _check_installed()
        from .own.ensemble import fit
        from .own.torch_member import TorchMember

        return fit(self, TorchMember, training, self.find_device(training.device))

    def restore(self, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
        _check_installed()
        from .own.ensemble import restore
        from .own.torch_member import TorchMember

        return restore(self, TorchMember, state, targets)


def _check_installed() -> None:
    if util.find_spec("torch") is None:
        raise InputError("PyTorch is not installed. Run `pip install torch` in the environment that has the harness.")


@hookimpl
def harness_models() -> Factories:
    return {"torch": TorchNetwork}
