"""Training on a graph of all subjects at once, with the loss masked to the training subjects: GCNN."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_128_digest

from harness import Connectomes, Edges, InputError, Predictions, Predictor, Training

from .backend import Tensor, find_device, memory_errors, on_device, ops
from .engine import Engine, Steps, engine_for
from .heads import output_widths
from .learner import Session, TrainingRun
from .network import Network
from .scaling import Scaling
from .schedule import update_rates
from .session import EngineSession
from .trainer import TrainedEnsemble, Trainer
from .updates import Tensors
from .weights import Weights


def fit(network: Network, training: Training, laplacian: Callable[[Edges], Edges]) -> Predictor:
    connectomes, device = training.connectomes, find_device(training.device)
    unlabelled = training.unlabelled or connectomes[:0]
    # A search's trial is tested on validation subjects, who are in the graph already.
    identities = _identities(connectomes)
    nodes = {identity: node for node, identity in enumerate(identities)}
    new = {identity: at for at, identity in enumerate(_identities(unlabelled)) if identity not in nodes}
    nodes |= {identity: node for node, identity in enumerate(new, len(identities))}
    edges = np.concatenate([connectomes.edges, unlabelled[list(new.values())].edges])
    widths = output_widths(training.targets)
    with on_device(device):
        engine = engine_for(network, connectomes.edge_count, widths, device)
        graph = ops.convert_to_tensor(laplacian(edges))
        scaling = Scaling.estimate(connectomes[training.final], network.inputs)
        features = ops.convert_to_tensor(scaling.apply(edges)[None]), graph
        del edges
        learner = GraphLearner(network, engine, features, network.runs_at_once(training, device))
        trained = Trainer(network, training, learner).train()
        return GraphPredictor(nodes, np.asarray(engine.outputs(trained.weights, features)), trained, device)


@dataclass(frozen=True, eq=False)
class GraphLearner:
    network: Network
    engine: Engine
    features: Sequence[Tensor]
    """1 x subjects x edges, and the graph's Laplacian."""
    at_once: int

    def start(self, runs: Sequence[TrainingRun], resumed: Weights | None) -> Session:
        with memory_errors():
            state = self.engine.state(resumed or self.engine.initial(runs))
            return EngineSession(self.network, self.engine, runs, WholeGraph(self, runs), state)


class WholeGraph:
    """Supplies all subjects and their graph at once, so an epoch is one step."""

    def __init__(self, learner: GraphLearner, runs: Sequence[TrainingRun]) -> None:
        self._network, self._engine, self.features, self._runs = learner.network, learner.engine, learner.features, runs
        self._nodes = self.features[0].shape[1]
        masked = np.full((len(runs), self._nodes, runs[0].observed.shape[1]), np.nan, np.float32)
        for own, run in zip(masked, runs, strict=True):
            own[run.subjects] = run.observed[run.subjects]
        self.observed = ops.convert_to_tensor(masked)
        self._everyone = ops.ones((1, len(runs) * self._network.ensemble, self._nodes, 1))

    def calls(self, epoch: int) -> Iterator[tuple[Steps, int]]:
        members = self._network.ensemble
        keys = np.hstack(
            [run.generator(epoch).integers(2**32, size=(1, members), dtype=np.uint32) for run in self._runs]
        )
        rates, unused = np.full(keys.shape, update_rates(self._network, epoch, 1)), self._everyone
        yield Steps(unused, self._everyone, keys, rates, unused, unused), 1

    def validate(self, state: Tensors) -> list[Edges]:
        outputs = np.split(np.asarray(self._engine.outputs(state, self.features)), len(self._runs))
        return [own[:, run.validation] for own, run in zip(outputs, self._runs, strict=True)]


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
