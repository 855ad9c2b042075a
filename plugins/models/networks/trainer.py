"""The one trainer: it chooses the epoch on validation subjects, and then refits or keeps that epoch's weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness import Choice, Curve, Epoch, Floats, Indices, InputError, State, Target, Training

from .averaging import AveragedSession
from .checkpoints import Checkpoint, Progress
from .heads import Heads
from .history import History, best_epoch, candidates, mean_curve
from .learner import EpochResult, Learner, Session, TrainingRun
from .options import TrainedModel
from .weights import Weights


@dataclass(frozen=True, eq=False)
class TrainedEnsemble:
    """The final weights, what turns their outputs into predictions, and the record of their training."""

    weights: Weights
    heads: Heads
    thresholds: Floats
    chosen: tuple[Choice, ...] = ()
    curves: tuple[Curve, ...] = ()

    @classmethod
    def restore(cls, weights: Weights, state: State, targets: tuple[Target, ...]) -> "TrainedEnsemble":
        return cls(weights, Heads(targets, state["means"], state["deviations"]), state["thresholds"])

    def state(self) -> State:
        heads = self.heads
        return {**self.weights, "means": heads.means, "deviations": heads.deviations, "thresholds": self.thresholds}


class Trainer:
    """Runs are numbered: first one for each inner split in use, and then the refit."""

    def __init__(self, options: TrainedModel, training: Training, learner: Learner) -> None:
        self._options, self._training, self._learner = options, training, learner
        self._checkpoint = Checkpoint(training.checkpoint)
        self._resumed = self._checkpoint.read()
        self._histories: list[History] = []
        self._at_once, self._pruned = learner.at_once, False

    def train(self) -> TrainedEnsemble:
        options, training = self._options, self._training
        splits = training.splits if options.inner_splits == "all" else training.splits[:1]
        whole = len(splits) == 1 and np.array_equal(np.sort(splits[0].train), np.sort(training.final))
        refit = options.refit and not whole
        # Without a refit, the weights are the first split's, so the epoch must be too.
        splits = splits if refit else splits[:1]
        runs = [self._run(number, split.train, split.validation) for number, split in enumerate(splits)]
        while len(self._histories) < len(runs) and not self._pruned:
            # Later splits go as far as the first did, so that every epoch is judged on the same subjects.
            epochs = len(self._histories[0].loss) if self._histories else options.epochs
            self._train_next(runs[len(self._histories) :], epochs, keep=not refit)
        histories = list(self._histories)
        scores = mean_curve([history.score for history in histories])
        best = best_epoch(scores, options.smoothing)
        if refit:
            weights = self._train_next([self._run(len(runs), training.final)], best + 1, keep=False)
        else:
            weights = histories[0].kept[best]
        heads = self._heads(training.final if refit else splits[0].train)
        validation = np.concatenate([split.validation for split in splits[: len(histories)]])
        probabilities = np.concatenate([history.probabilities[best] for history in histories])
        loss = mean_curve([history.loss for history in histories])
        score_name = heads.score_name(options.validation_score)
        shown = -scores if score_name == "loss" else scores
        return TrainedEnsemble(
            {name: np.asarray(array) for name, array in weights.items()},
            heads,
            heads.thresholds(probabilities, training.values[validation], options.threshold),
            (Choice("epochs", best + 1, at_edge=best + 1 == options.epochs > 1),),
            (Curve(tuple(loss.tolist()), tuple(shown.tolist()), score_name),),
        )

    def _train_next(self, waiting: Sequence[TrainingRun], epochs: int, keep: bool) -> Weights:
        """Trains as many of the `waiting` runs together as the device holds, and returns their last weights."""
        while True:
            histories, state = self._resumed.take(len(self._histories))
            runs = waiting[: len(histories) or self._at_once]
            try:
                return self._train_together(runs, histories or [History() for _ in runs], state, epochs, keep)
            except MemoryError:
                if len(runs) == 1:
                    raise
                self._at_once = len(runs) // 2

    def _train_together(
        self, runs: Sequence[TrainingRun], histories: list[History], state: Weights | None, epochs: int, keep: bool
    ) -> Weights:
        """Epochs that a checkpoint holds are only reported again."""
        session, first = self._start(runs, state), histories[0]
        heads = [self._heads(run.subjects) for run in runs]
        for epoch in range(epochs):
            if epoch == len(first.loss):
                session.train(epoch)
                for each in zip(histories, runs, heads, session.assess(session.read()), strict=True):
                    self._record(*each)
                if keep:
                    kept = candidates(first.score, self._options.smoothing)
                    first.kept = {one: first.kept.get(one) or session.read() for one in kept}
                if self._checkpoint.due:
                    progress = Progress([*self._histories, *histories], len(runs), session.read(with_optimizer=True))
                    self._checkpoint.write(progress)
            if self._should_stop(epoch, epochs, first.score[: epoch + 1]):
                break
        self._histories += histories[: 1 if self._pruned else None]
        return session.read()

    def _start(self, runs: Sequence[TrainingRun], state: Weights | None) -> Session:
        session = self._learner.start(runs, AveragedSession.without_average(state))
        return AveragedSession(session, state) if self._options.average_weights else session

    def _record(self, history: History, run: TrainingRun, heads: Heads, result: EpochResult) -> None:
        self._check_finite(result.loss, len(history.loss))
        if result.outputs is not None:
            self._check_finite(float(np.abs(result.outputs).max(initial=0)), len(history.loss))
            observed = run.observed[run.validation]
            history.score.append(heads.score(result.outputs, observed, self._options.validation_score))
            history.probabilities.append(heads.probabilities(result.outputs))
        history.loss.append(result.loss)

    def _should_stop(self, epoch: int, epochs: int, scores: list[float]) -> bool:
        """Reports the epoch. Only the first run decides to stop early."""
        options, later = self._options, bool(self._histories)
        pruned = self._training.report(Epoch(epoch + 1, epochs, None if later else max(scores)))
        if later:
            return False
        self._pruned = pruned
        return pruned or 0 < options.patience <= epoch - best_epoch(scores, options.smoothing)

    def _run(self, number: int, subjects: Indices, validation: Indices | None = None) -> TrainingRun:
        observed = self._heads(subjects).encode(self._training.values)
        return TrainingRun(subjects, observed, validation, (self._training.seed, number))

    def _heads(self, subjects: Indices) -> Heads:
        return Heads.estimate(self._training.targets, self._training.values[subjects])

    def _check_finite(self, value: float, epoch: int) -> None:
        if np.isfinite(value):
            return
        options = self._options
        advice = [f"lower learning_rate from {options.learning_rate:g}"]
        advice += ['set inputs = "scaled"'] * (options.inputs != "scaled")
        advice += ['set optimizer = "adam"'] * (options.optimizer != "adam")
        raise InputError(
            f"training diverged: the loss is not finite in epoch {epoch + 1}. To fix it, {', or '.join(advice)}."
        )
