"""Targets as a network's outputs: one for a continuous target, standardised, and one logit for each class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import log_softmax

from harness import Edges, Floats, Mask, Predictions, Target

from ..classes import Criterion, best_threshold, decide


def output_widths(targets: tuple[Target, ...]) -> tuple[int, ...]:
    """The number of outputs for each target."""
    return tuple(len(target.classes) or 1 for target in targets)


@dataclass(frozen=True, eq=False)
class Heads:
    targets: tuple[Target, ...]
    means: Floats
    deviations: Floats
    """Each target has one mean and one standard deviation. For a class target they are 0 and 1."""

    @classmethod
    def estimate(cls, targets: tuple[Target, ...], values: Floats) -> "Heads":
        """Estimate the means and deviations from `values`, which is training subjects x targets."""
        known = np.ma.masked_array(values, np.isnan(values) | [bool(target.classes) for target in targets])
        deviations = known.std(axis=0).filled(1)
        return cls(targets, known.mean(axis=0).filled(0), np.where(deviations > 0, deviations, 1))

    @cached_property
    def widths(self) -> tuple[int, ...]:
        return output_widths(self.targets)

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(stop - width, stop) for width, stop in zip(self.widths, np.cumsum(self.widths), strict=True)]

    def encode(self, values: Floats) -> Edges:
        """Convert subjects x targets to subjects x outputs. A missing value stays NaN."""
        standard = ((values - self.means) / self.deviations).T[:, :, None]
        columns = [
            np.where(np.isnan(value), np.nan, value == np.arange(width)) if target.classes else value
            for target, width, value in zip(self.targets, self.widths, standard, strict=True)
        ]
        return np.hstack(columns).astype(np.float32)

    def score(self, outputs: Edges, observed: Edges, kind: str) -> float:
        """The mean over members and targets, where higher is better. `outputs` is members x subjects x outputs."""
        predicted, known = outputs.astype(np.float64), ~np.isnan(observed)
        actual, scores = np.where(known, observed, 0).astype(np.float64), []
        # All continuous targets at once, since a GPU would wait for a loop over them in every epoch.
        columns = np.flatnonzero(self._continuous & known.any(axis=0))
        if len(columns):
            arrays = predicted[:, :, columns], actual[:, columns], known[:, columns]
            scores += list((-_squared_errors(*arrays) if kind == "loss" else _correlations(*arrays)).mean(axis=0))
        for target, span in zip(self.targets, self.spans, strict=True):
            if target.classes and (rows := known[:, span.start]).any():
                logits, classes = predicted[:, rows, span], actual[rows, span]
                if kind == "r-or-accuracy":
                    scores.append(np.mean(logits.argmax(axis=2) == classes.argmax(axis=1)))
                else:
                    scores.append((classes * log_softmax(logits, axis=2)).sum(axis=2).mean())
        return float(np.mean(scores)) if scores else 0.0

    def score_name(self, kind: str) -> str:
        """What `score` measures. If that is "loss", the score is its negative."""
        of_classes = "accuracy" if kind == "r-or-accuracy" else "loss"
        names = {of_classes if target.classes or kind == "loss" else "r" for target in self.targets}
        return "r minus loss" if names == {"r", "loss"} else " and ".join(sorted(names))

    def probabilities(self, outputs: Edges) -> Floats:
        """Subjects x the two-class targets: the ensemble's probability of the second class."""
        columns = [_ensemble_probabilities(outputs[:, :, self.spans[position]])[:, 1] for position in self._binary]
        return np.array(columns).reshape(len(columns), outputs.shape[1]).T

    def thresholds(self, probabilities: Floats, values: Floats, criterion: Criterion | Literal["none"]) -> Floats:
        """A threshold for each target, from the validation subjects' `probabilities` and values."""
        found = np.full(len(self.targets), 0.5)
        for position, probability in zip(self._binary, probabilities.T, strict=True):
            known = ~np.isnan(values[:, position])
            if criterion != "none" and len(np.unique(values[known, position])) == 2:
                found[position] = best_threshold(probability[known], values[known, position], criterion)
        return found

    def decode(self, outputs: Edges, thresholds: Floats) -> Predictions:
        """The predictions from the mean of the members' `outputs`, in the targets' own units."""
        columns, scores = [], {}
        for target, span, threshold in zip(self.targets, self.spans, thresholds, strict=True):
            if target.classes:
                scores[target.name] = _ensemble_probabilities(outputs[:, :, span])
                columns.append(decide(scores[target.name], threshold))
            else:
                columns.append(outputs[:, :, span.start].mean(axis=0, dtype=np.float64))
        return Predictions(np.column_stack(columns) * self.deviations + self.means, scores)

    @cached_property
    def _continuous(self) -> Mask:
        """For each output, whether its target is continuous."""
        return np.repeat([not target.classes for target in self.targets], self.widths)

    @cached_property
    def _binary(self) -> list[int]:
        return [position for position, target in enumerate(self.targets) if len(target.classes) == 2]


def _ensemble_probabilities(logits: Edges) -> Floats:
    return np.asarray(np.exp(log_softmax(logits.astype(np.float64), axis=2)).mean(axis=0))


def _squared_errors(predicted: Floats, actual: Floats, known: Mask) -> Floats:
    """Members x targets, from members x subjects x targets: the mean over the subjects whose value is `known`."""
    return np.asarray(np.square(predicted - actual).mean(axis=1, where=known))


def _correlations(predicted: Floats, actual: Floats, known: Mask) -> Floats:
    """Shaped as `_squared_errors`. It is 0 where either side is constant."""
    x, y = ((values - values.mean(axis=-2, where=known, keepdims=True)) * known for values in (predicted, actual))
    lengths = np.linalg.norm(x, axis=1) * np.linalg.norm(y, axis=0)
    return np.asarray((x * y).sum(axis=1) / np.where(lengths > 0, lengths, np.inf))
