"""Targets as a network's outputs: one for a continuous target, standardised, and one logit for each class."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import log_softmax

from harness import Edges, Floats, Predictions, Target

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
        scores = []
        for target, span in zip(self.targets, self.spans, strict=True):
            known = ~np.isnan(observed[:, span.start])
            predicted, actual = outputs[:, known, span].astype(np.float64), observed[known, span].astype(np.float64)
            if not known.any():
                continue
            if kind == "loss" or (target.classes and kind == "r-or-loss"):
                losses = -actual * log_softmax(predicted, axis=2) if target.classes else np.square(predicted - actual)
                scores.append(-losses.sum(axis=2).mean())
            elif target.classes:
                scores.append(np.mean(predicted.argmax(axis=2) == actual.argmax(axis=1)))
            else:
                scores.append(_correlations(predicted[:, :, 0], actual[:, 0]).mean())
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

    @property
    def _binary(self) -> list[int]:
        return [position for position, target in enumerate(self.targets) if len(target.classes) == 2]


def _ensemble_probabilities(logits: Edges) -> Floats:
    return np.asarray(np.exp(log_softmax(logits.astype(np.float64), axis=2)).mean(axis=0))


def _correlations(rows: Floats, values: Floats) -> Floats:
    """The correlation of each row with `values`. It is 0 where either is constant."""
    rows, values = rows - rows.mean(axis=1, keepdims=True), values - values.mean()
    lengths = np.linalg.norm(rows, axis=1) * np.linalg.norm(values)
    return np.asarray(rows @ values / np.where(lengths > 0, lengths, np.inf))
