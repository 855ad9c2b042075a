"""Training in batches, and predicting new subjects: FNN and BrainNetCNN."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from harness import Connectomes, Edges, Indices, InputError, Predictions, Predictor, State, Target, Training

from .backend import Tensor, find_device, on_device, ops
from .engine import Engine, Steps, engine_for
from .heads import Heads
from .network import BatchedNetwork
from .scaling import Scaling
from .schedule import padded, rates
from .trainer import TrainedEnsemble, Trainer
from .updates import Hyperparameters

_CHUNK_VALUES = 2_000_000
_COSTLY_BATCH_VALUES = 2_000_000


def fit(network: BatchedNetwork, training: Training) -> Predictor:
    connectomes, device = training.connectomes, find_device(training.device)
    scaling = Scaling.estimate(connectomes[training.final], network.inputs)
    widths = Heads.estimate(training.targets, training.values).widths
    with on_device(device):
        engine = engine_for(network, connectomes.edge_count, widths, device)
        trained = Trainer(network, training, engine, Batches(network, engine, connectomes, scaling)).train()
    return BatchedPredictor(network, scaling, trained, device)


def restore(network: BatchedNetwork, state: State, targets: tuple[Target, ...], regions: int) -> Predictor:
    heads = Heads(targets, state["means"], state["deviations"])
    features = math.comb(regions, 2) if regions else len(state["centre"])
    weights = {}
    for weight in network.weights(features, sum(heads.widths)):
        if weight.name not in state or state[weight.name].shape != (network.ensemble, *weight.shape):
            raise InputError(f'the saved weights "{weight.name}" do not fit the saved options. Save the model again.')
        weights[weight.name] = state[weight.name]
    scaling = Scaling(state["centre"], state["factor"])
    return BatchedPredictor(network, scaling, TrainedEnsemble(weights, heads, state["thresholds"]), "cpu")


class Batches:
    """Keeps the subjects on the device, and sends it only their order."""

    def __init__(self, network: BatchedNetwork, engine: Engine, connectomes: Connectomes, scaling: Scaling) -> None:
        self._network, self._engine, self._connectomes, self._scaling = network, engine, connectomes, scaling
        self._features = ops.convert_to_tensor(_features(network, scaling, connectomes, padded(len(connectomes))))

    def epoch_trainer(self, subjects: Indices, observed: Edges) -> Callable[[int, np.random.Generator], float]:
        network, count = self._network, len(subjects)
        size = min(network.batch_size, padded(count))
        steps = -(-count // size)
        targets = ops.convert_to_tensor(_extended(observed, self._features.shape[0]))
        hyperparameters = Hyperparameters(*map(ops.convert_to_tensor, Hyperparameters.of(network)))
        present = (np.arange(steps * size) < count).astype(np.float32).reshape(steps, size, 1)
        # All steps of a call have one size. The last batch gets its own call where padding costs more than compiling.
        calls = [(slice(0, steps), size)]
        short = max(16, 1 << (count - (steps - 1) * size - 1).bit_length())
        if steps > 1 and (size - short) * self._connectomes.edge_count > _COSTLY_BATCH_VALUES:
            calls = [(slice(0, steps - 1), size), (slice(steps - 1, steps), short)]

        def train_epoch(epoch: int, generator: np.random.Generator) -> float:
            orders = generator.permuted(np.tile(subjects.astype(np.int32), (network.ensemble, 1)), axis=1)
            rows = np.pad(orders, [(0, 0), (0, steps * size - count)], "edge").reshape(-1, steps, size).swapaxes(0, 1)
            keys, epoch_rates = generator.integers(2**32, size=steps, dtype=np.uint32), rates(network, epoch, steps)
            total = 0.0
            for span, width in calls:
                arrays = rows[span, :, :width], present[span, :width], keys[span], epoch_rates[span]
                length = span.stop - span.start
                room = 1 if length == 1 else padded(length)
                plan = Steps(np.array(length, np.int32), *(_extended(array, room) for array in arrays))
                total += self._engine.train([self._features], targets, plan, hyperparameters)
            return total / count

        return train_epoch

    def validator(self, subjects: Indices) -> Callable[[], Edges]:
        chunks = list(_chunks(self._network, self._scaling, self._connectomes[subjects]))
        return lambda: _outputs(self._engine, chunks, len(subjects))


class BatchedPredictor(Predictor):
    """A trained FNN or BrainNetCNN."""

    def __init__(self, network: BatchedNetwork, scaling: Scaling, trained: TrainedEnsemble, device: str) -> None:
        self._network, self._scaling, self._trained = network, scaling, trained
        self.chosen, self.curves, self.device = trained.chosen, trained.curves, device

    def predict(self, connectomes: Connectomes) -> Predictions:
        trained = self._trained
        with on_device(self.device):
            engine = engine_for(self._network, connectomes.edge_count, trained.heads.widths, self.device)
            engine.load(trained.weights)
            outputs = _outputs(engine, _chunks(self._network, self._scaling, connectomes), len(connectomes))
        return trained.heads.decode(outputs, trained.thresholds)

    def state(self) -> State:
        trained = self._trained
        heads = {"means": trained.heads.means, "deviations": trained.heads.deviations, "thresholds": trained.thresholds}
        return {**trained.weights, **heads, "centre": self._scaling.centre, "factor": self._scaling.factor}


def _features(network: BatchedNetwork, scaling: Scaling, connectomes: Connectomes, rows: int) -> Edges:
    """The subjects' inputs, padded with zeros to this many `rows`."""
    features = np.zeros((rows, *network.features(connectomes[:0]).shape[1:]), np.float32)
    for part in connectomes.chunks():
        scaled = Connectomes.of(scaling.apply(connectomes[part].edges))
        features[part.start : part.start + len(scaled)] = network.features(scaled)
    return features


def _chunks(network: BatchedNetwork, scaling: Scaling, connectomes: Connectomes) -> Iterator[Tensor]:
    """The inputs in chunks of one size. The size is a power of two, so that few shapes are compiled."""
    size = 1 << max(4, min(len(connectomes) - 1, _CHUNK_VALUES // connectomes.edge_count // 2, 1023).bit_length())
    for start in range(0, max(len(connectomes), 1), size):
        yield ops.convert_to_tensor(_features(network, scaling, connectomes[start : start + size], size))


def _outputs(engine: Engine, chunks: Iterable[Tensor], count: int) -> Edges:
    return np.concatenate([engine.outputs(chunk) for chunk in chunks], axis=1)[:, :count]


def _extended(array: Tensor, rows: int) -> Tensor:
    return np.concatenate([array, np.zeros((rows - len(array), *array.shape[1:]), array.dtype)])
