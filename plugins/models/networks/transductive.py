"""Training on a graph of all subjects at once, with the loss masked to the training subjects: GCNN."""

from collections.abc import Callable

import numpy as np
from xxhash import xxh3_128_digest

from harness import Connectomes, Edges, Indices, InputError, Predictions, Predictor, Training

from .backend import find_device, on_device, ops
from .engine import Engine, Steps, engine_for
from .heads import Heads
from .network import Network
from .scaling import Scaling
from .schedule import rates
from .trainer import TrainedEnsemble, Trainer
from .updates import Hyperparameters


def fit(network: Network, training: Training, laplacian: Callable[[Edges], Edges]) -> Predictor:
    connectomes, device = training.connectomes, find_device(training.device)
    unlabelled = training.unlabelled or connectomes[:0]
    # A search's trial is tested on validation subjects, who are in the graph already.
    identities = _identities(connectomes)
    nodes = {identity: node for node, identity in enumerate(identities)}
    new = {identity: at for at, identity in enumerate(_identities(unlabelled)) if identity not in nodes}
    nodes |= {identity: node for node, identity in enumerate(new, len(identities))}
    edges = np.concatenate([connectomes.edges, unlabelled[list(new.values())].edges])
    widths = Heads.estimate(training.targets, training.values).widths
    with on_device(device):
        engine = engine_for(network, connectomes.edge_count, widths, device)
        graph = ops.convert_to_tensor(laplacian(edges))
        scaled = ops.convert_to_tensor(Scaling.estimate(connectomes[training.final], network.inputs).apply(edges))
        del edges
        trained = Trainer(network, training, engine, WholeGraph(network, engine, scaled, graph)).train()
        engine.load(trained.weights)
        return GraphPredictor(nodes, engine.outputs(scaled, graph), trained, device)


class WholeGraph:
    """Supplies all subjects and their graph at once, so an epoch is one step."""

    def __init__(self, network: Network, engine: Engine, edges: Edges, laplacian: Edges) -> None:
        self._network, self._engine, self._features = network, engine, (edges, laplacian)

    def epoch_trainer(self, subjects: Indices, observed: Edges) -> Callable[[int, np.random.Generator], float]:
        nodes: int = self._features[0].shape[0]
        masked = np.full((nodes, observed.shape[1]), np.nan, np.float32)
        masked[subjects] = observed[subjects]
        targets, everyone = ops.convert_to_tensor(masked), ops.ones((1, nodes, 1))
        hyperparameters = Hyperparameters(*map(ops.convert_to_tensor, Hyperparameters.of(self._network)))

        def train_epoch(epoch: int, generator: np.random.Generator) -> float:
            key, one = generator.integers(2**32, size=1, dtype=np.uint32), np.array(1, np.int32)
            plan = Steps(one, one[None], everyone, key, rates(self._network, epoch, 1))
            return self._engine.train(self._features, targets, plan, hyperparameters) / nodes

        return train_epoch

    def validator(self, subjects: Indices) -> Callable[[], Edges]:
        return lambda: self._engine.outputs(*self._features)[:, subjects]


class GraphPredictor(Predictor):
    """A trained GCNN, which holds the outputs for every subject of its graph."""

    def __init__(self, nodes: dict[bytes, int], outputs: Edges, trained: TrainedEnsemble, device: str) -> None:
        self._nodes, self._outputs, self._heads, self._thresholds = nodes, outputs, trained.heads, trained.thresholds
        self.chosen, self.curves, self.device = trained.chosen, trained.curves, device

    def predict(self, connectomes: Connectomes) -> Predictions:
        identities = _identities(connectomes)
        if not self._nodes.keys() >= set(identities):
            raise InputError("GCNN predicts only the subjects of its graph. Give it the others as `unlabelled`.")
        return self._heads.decode(self._outputs[:, [self._nodes[one] for one in identities]], self._thresholds)


def _identities(connectomes: Connectomes) -> list[bytes]:
    """A digest of each subject's edges. Unlike a position, it identifies the subject in any cohort."""
    return [xxh3_128_digest(row.data) for part in connectomes.chunks() for row in connectomes[part].edges]
