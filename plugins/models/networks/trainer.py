"""The one trainer: it chooses the epoch on validation subjects, and then refits or keeps that epoch's weights."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from harness import Choice, Curve, Edges, Epoch, Floats, Indices, InputError, Training

from .checkpoints import Checkpoint
from .engine import Engine
from .heads import Heads
from .history import History, best_epoch, candidates, mean_curve
from .network import Network
from .weights import Weights, initial


class DataFeed(Protocol):
    """Supplies a network with its subjects, which are given as positions in `Training.connectomes`."""

    def epoch_trainer(self, subjects: Indices, observed: Edges) -> Callable[[int, np.random.Generator], float]:
        """A function that trains the engine on `subjects` for the given epoch, and returns the mean loss."""

    def validator(self, subjects: Indices) -> Callable[[], Edges]:
        """A function that gives the engine's members x `subjects` x outputs."""


@dataclass(frozen=True, eq=False)
class TrainedEnsemble:
    """The final weights, what turns their outputs into predictions, and the record of their training."""

    weights: Weights
    heads: Heads
    thresholds: Floats
    chosen: tuple[Choice, ...] = ()
    curves: tuple[Curve, ...] = ()


class Trainer:
    def __init__(self, network: Network, training: Training, engine: Engine, feed: DataFeed) -> None:
        self._network, self._training, self._engine, self._feed = network, training, engine, feed
        self._checkpoint = Checkpoint(training.checkpoint)
        self._histories, self._resumed = self._checkpoint.read()
        self._pruned = False

    def train(self) -> TrainedEnsemble:
        network, training = self._network, self._training
        splits = training.splits if network.inner_splits == "all" else training.splits[:1]
        whole = len(splits) == 1 and np.array_equal(np.sort(splits[0].train), np.sort(training.final))
        refit = network.refit and not whole
        # Without a refit, the weights are the first split's, so the epoch must be too.
        splits = splits if refit else splits[:1]
        histories: list[History] = []
        for split in splits:
            if not self._pruned:
                # Later splits go as far as the first did, so that every epoch is judged on the same subjects.
                epochs = len(histories[0].loss) if histories else network.epochs
                histories.append(self._run(len(histories), split.train, epochs, split.validation, keep=not refit))
        scores = mean_curve([history.score for history in histories])
        best = best_epoch(scores, network.smoothing)
        if refit:
            self._run(len(histories), training.final, best + 1)
        heads = self._heads(training.final if refit else splits[0].train)
        validation = np.concatenate([split.validation for split in splits[: len(histories)]])
        probabilities = np.concatenate([history.probabilities[best] for history in histories])
        loss = mean_curve([history.loss for history in histories])
        sign, name = (-1, "loss") if network.validation_score == "loss" else (1, _score_name(heads))
        return TrainedEnsemble(
            self._engine.read() if refit else histories[0].kept[best],
            heads,
            heads.thresholds(probabilities, training.values[validation], network.threshold),
            (Choice("epochs", best + 1, at_edge=best + 1 == network.epochs > 1),),
            (Curve(tuple(loss.tolist()), tuple((sign * scores).tolist()), name),),
        )

    def _run(
        self, run: int, subjects: Indices, epochs: int, validation: Indices | None = None, keep: bool = False
    ) -> History:
        """Trains a new ensemble. Epochs that a checkpoint holds are only reported again."""
        network, training = self._network, self._training
        if run == len(self._histories):
            self._histories.append(History())
            self._engine.load(initial(self._engine.weights, network.ensemble, self._generator(run, 0)))
        elif run == len(self._histories) - 1:
            self._engine.load(self._resumed)
            self._resumed = {}
        history, heads = self._histories[run], self._heads(subjects)
        observed = heads.encode(training.values)
        train_epoch = self._feed.epoch_trainer(subjects, observed)
        validate = None if validation is None else self._feed.validator(validation)
        for epoch in range(epochs):
            if epoch == len(history.loss):
                history.loss.append(self._finite(train_epoch(epoch, self._generator(run, epoch + 1)), epoch))
                if validate:
                    outputs = validate()
                    self._finite(float(np.abs(outputs).max(initial=0)), epoch)
                    history.score.append(heads.score(outputs, observed[validation], network.validation_score))
                    history.probabilities.append(heads.probabilities(outputs))
                if keep:
                    kept = candidates(history.score, network.smoothing)
                    history.kept = {one: history.kept.get(one) or self._engine.read() for one in kept}
                if self._checkpoint.due:
                    self._checkpoint.write(self._histories, self._engine.read(with_optimizer=True))
            if self._should_stop(run, epoch, epochs, history.score[: epoch + 1]):
                break
        return history

    def _should_stop(self, run: int, epoch: int, epochs: int, scores: list[float]) -> bool:
        """Reports the epoch. Only the first run can stop early."""
        network = self._network
        pruned = self._training.report(Epoch(epoch + 1, epochs, None if run else max(scores)))
        if run:
            return False
        self._pruned = pruned
        return pruned or 0 < network.patience <= epoch - best_epoch(scores, network.smoothing)

    def _heads(self, subjects: Indices) -> Heads:
        return Heads.estimate(self._training.targets, self._training.values[subjects])

    def _generator(self, run: int, draw: int) -> np.random.Generator:
        return np.random.default_rng([self._training.seed, run, draw])

    def _finite(self, value: float, epoch: int) -> float:
        if np.isfinite(value):
            return value
        network = self._network
        advice = [f"lower learning_rate from {network.learning_rate:g}"]
        advice += ['set inputs = "scaled"'] * (network.inputs != "scaled")
        advice += ['set optimizer = "adam"'] * (network.optimizer != "adam")
        raise InputError(
            f"training diverged: the loss is not finite in epoch {epoch + 1}. To fix it, {', or '.join(advice)}."
        )


def _score_name(heads: Heads) -> str:
    return " and ".join(sorted({"accuracy" if target.classes else "r" for target in heads.targets}))
