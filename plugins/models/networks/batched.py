"""Fits, restores and applies a network that sees each subject alone."""

from collections.abc import Sequence

import numpy as np

from harness import Connectomes, InputError, Predictions, Predictor, State, Target, Training

from .backend import find_device, memory_errors, on_device, ops
from .batches import Batches, chunks
from .engine import engine_for
from .heads import output_widths
from .inputs import Inputs
from .learner import Session, TrainingRun
from .network import BatchedNetwork
from .schedule import padded
from .session import EngineSession
from .trainer import TrainedEnsemble, Trainer
from .weights import Weights


def fit(network: BatchedNetwork, training: Training) -> Predictor:
    inputs, device = Inputs.estimate(network, training), find_device(training.device)
    with on_device(device):
        trained = Trainer(network, training, BatchedLearner(inputs, training, device)).train()
    return BatchedPredictor(inputs, trained, device)


def restore(network: BatchedNetwork, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
    inputs, weights = Inputs.restore(network, state, regions), {}
    for weight in network.weights(inputs.width, sum(output_widths(targets))):
        if weight.name not in state or state[weight.name].shape != (network.ensemble, *weight.shape):
            raise InputError(f'the saved weights "{weight.name}" do not fit the saved options. Save the model again.')
        weights[weight.name] = state[weight.name]
    return BatchedPredictor(inputs, TrainedEnsemble.restore(weights, state, targets), "cpu")


class BatchedLearner:
    def __init__(self, inputs: Inputs, training: Training, device: str) -> None:
        self._inputs, self._connectomes = inputs, training.connectomes
        widths = output_widths(training.targets)
        self._engine = engine_for(inputs.network, inputs.width, widths, device)
        arrays = inputs.arrays(self._connectomes, padded(len(self._connectomes)))
        self._features = [ops.convert_to_tensor(array) for array in arrays]
        self.at_once = inputs.network.runs_at_once(training, device)

    def start(self, runs: Sequence[TrainingRun], resumed: Weights | None) -> Session:
        engine = self._engine
        with memory_errors():
            feed = Batches(engine, self._inputs, self._connectomes, self._features, runs)
            return EngineSession(
                self._inputs.network, engine, runs, feed, engine.state(resumed or engine.initial(runs))
            )


class BatchedPredictor(Predictor):
    def __init__(self, inputs: Inputs, trained: TrainedEnsemble, device: str) -> None:
        self._inputs, self._trained = inputs, trained
        self.chosen, self.curves, self.device = trained.chosen, trained.curves, device

    def predict(self, connectomes: Connectomes) -> Predictions:
        inputs, trained = self._inputs.covering(connectomes), self._trained
        with on_device(self.device):
            engine = engine_for(inputs.network, inputs.width, trained.heads.widths, self.device)
            weights = {name: ops.convert_to_tensor(array) for name, array in trained.weights.items()}
            outputs = [np.asarray(engine.outputs(weights, chunk)) for chunk in chunks(inputs, [connectomes])]
        return trained.heads.decode(np.concatenate(outputs, axis=1)[:, : len(connectomes)], trained.thresholds)

    def state(self) -> State:
        return {**self._trained.state(), **self._inputs.state()}
