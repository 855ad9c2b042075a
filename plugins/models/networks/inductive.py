"""Joins a batched network's definition to its training, which imports Keras and so is loaded only when needed."""

from dataclasses import replace

from harness import Predictor, State, Target, Training, Traits

from .network import BatchedNetwork


class InductiveNetwork(BatchedNetwork):
    """A network that predicts subjects whom it has not seen, and can be saved."""

    @property
    def traits(self) -> Traits:
        return replace(super().traits, saves=True)

    def fit(self, training: Training) -> Predictor:
        from .batched import fit

        return fit(self, training)

    def restore(self, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
        from .batched import restore

        return restore(self, state, targets, regions)
