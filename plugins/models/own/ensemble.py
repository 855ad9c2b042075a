"""Trains, restores and applies an ensemble of a user's network, in either library."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from harness import Connectomes, Edges, Indices, InputError, Predictions, Predictor, State, Target, Training

from ..networks.heads import output_widths
from ..networks.learner import EpochResult, Session, TrainingRun
from ..networks.schedule import rates
from ..networks.trainer import TrainedEnsemble, Trainer
from ..networks.weights import Weights
from .arguments import Arguments, Preparation
from .member import Blueprint, Member, MemberFactory, Update
from .options import OwnNetwork
from .padding import check_padding

_EXAMPLE_SUBJECTS = 3
_SEEDS = 2**31


def fit(options: OwnNetwork, make: MemberFactory, training: Training, device: str) -> Predictor:
    maker = EnsembleMaker(make, Preparation.estimate(options, training.connectomes[training.final]), device)
    return OwnPredictor(maker, Trainer(options, training, OwnLearner(maker, training)).train())


def restore(options: OwnNetwork, make: MemberFactory, state: State, targets: tuple[Target, ...]) -> Predictor:
    weights = {name: array for name, array in state.items() if name.startswith("member")}
    trained = TrainedEnsemble.restore(weights, state, targets)
    return OwnPredictor(EnsembleMaker(make, Preparation.restore(options, state), "cpu"), trained)


def batches(order: Indices, size: int) -> list[Indices]:
    """The last batch has the rest. One subject alone joins the batch before, since batch norm needs two."""
    return np.split(order, range(size, len(order) - (size > 1), size))


@dataclass(frozen=True, eq=False)
class EnsembleMaker:
    make: MemberFactory
    preparation: Preparation
    device: str

    def members(
        self, example: Connectomes, widths: tuple[int, ...], seeds: Sequence[int], weights: Weights | None
    ) -> list[Member]:
        options, arguments = self.preparation.options, self.preparation.arguments(example)
        blueprint = Blueprint(options, example.regions, example.edge_count, widths, arguments, self.device)
        return [
            self.make(blueprint, position, int(seed), None if weights is None else _of_member(weights, position))
            for position, seed in enumerate(seeds)
        ]


class OwnLearner:
    at_once = 1

    def __init__(self, maker: EnsembleMaker, training: Training) -> None:
        self.maker, self.subjects = maker, training.connectomes
        self.source = maker.preparation.source(self.subjects, np.arange(len(self.subjects)))
        self._widths, self._is_checked = output_widths(training.targets), False

    def start(self, runs: Sequence[TrainingRun], resumed: Weights | None) -> Session:
        (run,), options = runs, self.maker.preparation.options
        seeds = run.generator().integers(_SEEDS, size=options.ensemble)
        example = self.subjects[run.subjects[:_EXAMPLE_SUBJECTS]]
        members = self.maker.members(example, self._widths, seeds.tolist(), resumed)
        if not self._is_checked:
            self._check(members[0], example)
            self._is_checked = True
        return OwnSession(self, run, members, seeds)

    def _check(self, member: Member, example: Connectomes) -> None:
        preparation, name = self.maker.preparation, self.maker.preparation.options.name
        if not np.isfinite(member.outputs(preparation.arguments(example))).all():
            raise InputError(
                f"the outputs of {name}, and so its loss, are not finite even before training. Look for a logarithm, "
                "root or division that meets 0 or a negative number: scaled inputs have both."
            )
        if preparation.volumes and min(map(len, self.subjects.timeseries)) < preparation.volumes:
            check_padding(name, member, preparation.arguments(example))


@dataclass(eq=False)
class OwnSession:
    learner: OwnLearner
    run: TrainingRun
    members: Sequence[Member]
    seeds: Indices
    loss: float = 0.0

    def train(self, epoch: int) -> None:
        run, source, preparation = self.run, self.learner.source, self.learner.maker.preparation
        generator, total = run.generator(epoch), 0.0
        for member in self.members:
            dealt = batches(generator.permutation(run.subjects), preparation.options.batch_size)
            steps = zip(dealt, rates(preparation.options, epoch, len(dealt)).tolist(), strict=True)
            updates = (Update(source(rows), run.observed[rows], rate) for rows, rate in steps)
            total += member.learn(updates, int(generator.integers(_SEEDS)))
        self.loss = total / len(run.subjects) / len(self.members)

    def assess(self, weights: Weights) -> Sequence[EpochResult]:
        learner, validation = self.learner, self.run.validation
        if validation is None:
            return [EpochResult(self.loss, None)]
        chunks, in_training = list(learner.maker.preparation.chunks(learner.subjects[validation])), self.read()
        self._load(weights)
        outputs = _outputs(self.members, chunks, lambda rows: learner.source(validation[rows]))
        self._load(in_training)
        return [EpochResult(self.loss, outputs)]

    def read(self, with_optimizer: bool = False) -> Weights:
        weights: Weights = {"member_seeds": self.seeds}  # type: ignore[dict-item]
        for position, member in enumerate(self.members):
            weights |= {f"member{position}.{name}": array for name, array in member.read(with_optimizer).items()}
        return weights

    def _load(self, weights: Weights) -> None:
        for position, member in enumerate(self.members):
            member.load(_of_member(weights, position))


class OwnPredictor(Predictor):
    def __init__(self, maker: EnsembleMaker, trained: TrainedEnsemble) -> None:
        self._maker, self._trained = maker, trained
        self.chosen, self.curves, self.device = trained.chosen, trained.curves, maker.device

    def predict(self, connectomes: Connectomes) -> Predictions:
        trained, preparation = self._trained, self._maker.preparation
        outputs = np.empty((1, 0, sum(trained.heads.widths)), np.float32)
        if chunks := list(preparation.chunks(connectomes)):
            # The seeds give a network again whatever it draws at random and keeps outside its weights.
            example, seeds = connectomes[chunks[0][:_EXAMPLE_SUBJECTS]], trained.weights["member_seeds"].tolist()
            members = self._maker.members(example, trained.heads.widths, seeds, trained.weights)
            outputs = _outputs(members, chunks, lambda rows: preparation.arguments(connectomes[rows]))
        return trained.heads.decode(outputs, trained.thresholds)

    def state(self) -> State:
        return {**self._trained.state(), **self._maker.preparation.state()}


def _outputs(members: Sequence[Member], chunks: Sequence[Indices], source: Callable[[Indices], Arguments]) -> Edges:
    """Members x subjects x outputs. Each call gets new arguments, since a network may write to them."""
    found = [np.concatenate([member.outputs(source(rows)) for rows in chunks]) for member in members]
    return np.stack(found)[:, np.argsort(np.concatenate(chunks))]


def _of_member(weights: Weights, position: int) -> Weights:
    prefix = f"member{position}."
    return {name.removeprefix(prefix): array for name, array in weights.items() if name.startswith(prefix)}
