"""The `keras` plugin: a user's own Keras model, on the trainer of the built-in networks."""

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

from .networks import environment
from .networks.description import keras_libraries
from .own.options import OwnNetwork


class KerasNetwork(OwnNetwork):
    """Your own Keras network."""

    @property
    def traits(self) -> Traits:
        return self.traits_in(*environment.describe())

    def describe(self, usage: Usage) -> Description:
        return self.described(usage, "Keras", keras_libraries())

    def find_device(self, device: Device) -> str:
        try:
            environment.check()
        except InputError:
            return "cpu"  # The fit says so, and then only this model fails.
        from .networks.backend import find_device

        return find_device(device)

    def fit(self, training: Training) -> Predictor:
        from .own.ensemble import fit
        from .own.keras_member import make_member

        return fit(self, make_member, training, self.find_device(training.device))

    def restore(self, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
        from .own.ensemble import restore
        from .own.keras_member import make_member

        return restore(self, make_member, state, targets)


@hookimpl
def harness_models() -> Factories:
    return {"keras": KerasNetwork}
