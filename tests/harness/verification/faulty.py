"""A local plugin with sound models, and with one fault for each check."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import harness


def ridge(edges, values):
    """Weights with the intercept last, on the subjects who have a value."""
    known = ~np.isnan(values)
    design = np.column_stack([edges[known], np.full(known.sum(), 100)])
    return np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ values[known])


def apply(weights, edges):
    return edges @ weights[:-1] + 100 * weights[-1]


@dataclass
class Linear(harness.Predictor):
    weights: np.ndarray

    def predict(self, connectomes):
        return harness.Predictions(apply(self.weights, connectomes.edges))

    def state(self):
        return {"weights": self.weights}


class Sound(harness.Model):
    @property
    def traits(self):
        return harness.Traits(kinds=("continuous",), independent=True, saves=True)

    def fit(self, training):
        return Linear(self.solve(training))

    def solve(self, training):
        edges = training.connectomes[training.final].edges
        return np.column_stack([ridge(edges, values) for values in training.values[training.final].T])

    def restore(self, state, targets, regions):
        return Linear(state["weights"])


class Raises(Sound):
    def solve(self, training):
        raise RuntimeError("[red]out of luck")


class Crashes(Sound):
    def solve(self, training):
        os._exit(3)


class Unseeded(Sound):
    def solve(self, training):
        return super().solve(training) * np.random.default_rng().normal(1, 1e-3)


class WarmStart(Sound):
    def solve(self, training, kept=[]):  # noqa: B006
        kept.append(super().solve(training))
        return 0.99 * kept[-1] + 0.01 * kept[0]


def _notebook(cohort):
    return []


class WritesToShared(Sound):
    def solve(self, training):
        kept = training.connectomes.shared(_notebook)
        kept.append(super().solve(training))
        return 0.99 * kept[-1] + 0.01 * kept[0]


class KeepsFile(Sound):
    def solve(self, training):
        if not Path("best.npy").exists():
            np.save("best.npy", super().solve(training))
        return np.load("best.npy")


class Constant(Sound):
    def solve(self, training):
        return 0 * super().solve(training)


class Centred(Sound):
    def solve(self, training):
        weights = super().solve(training)
        weights[-1] -= np.nanmean(training.values, axis=0) / 100
        return weights


class ClaimsClasses(Sound):
    @property
    def traits(self):
        return harness.Traits()


class IgnoresGaps(Sound):
    def solve(self, training):
        return super().solve(training) + 0 * training.values.mean(axis=0)


class NeedsTwoSplits(Sound):
    def solve(self, training):
        return super().solve(training) + 0 * len(training.splits[1].train)


class WritesToValues(Sound):
    def solve(self, training):
        weights = super().solve(training)
        training.values[:] = 0
        return weights


def _cohort_spread(cohort):
    return cohort.edges.std()


class ScalesByCohort(Sound):
    def solve(self, training):
        return super().solve(training) * (0.7 + training.connectomes.shared(_cohort_spread))


class PoolsTargets(Sound):
    def solve(self, training):
        return super().solve(training) * (1 + 0.001 * np.nanstd(training.values))


class RestoresWrongly(Sound):
    def restore(self, state, targets, regions):
        return Linear(state["weights"].round(1))


class Plain:
    """An estimator that owes nothing to scikit-learn, and takes no new attributes."""

    __slots__ = ("mean", "weights")

    def fit(self, edges, values):
        self.mean = edges.mean(axis=0)
        self.weights = ridge(edges - self.mean, values)

    def predict(self, edges):
        return apply(self.weights, edges - self.mean)


class WritesToX(Plain):
    def fit(self, edges, values):
        super().fit(edges, values)
        edges -= self.mean
        values *= 2

    def predict(self, edges):
        edges -= self.mean
        return apply(self.weights, edges)


class CentresEachCall(Plain):
    def predict(self, edges):
        return apply(self.weights, edges - edges.mean(axis=0))


class BackwardScores(Plain):
    def fit(self, edges, values):
        self.weights = np.column_stack([ridge(edges, 1.0 * (values == code)) for code in np.unique(values)])

    def predict(self, edges):
        return apply(self.weights, edges).argmax(axis=1)

    def decision_function(self, edges):
        return -apply(self.weights, edges)


class Transductive(harness.Model):
    @property
    def traits(self):
        return harness.Traits(kinds=("continuous",), one_target=True, transductive=True)

    def fit(self, training):
        centre = training.unlabelled.edges.mean(axis=0)
        weights = ridge(training.connectomes.edges - centre, training.values[:, 0])
        return Remembered(apply(weights, training.unlabelled.edges - centre)[:, None])


@dataclass
class Remembered(harness.Predictor):
    values: np.ndarray

    def predict(self, connectomes):
        return harness.Predictions(self.values)


class Picky(Sound):
    regions: int
    labels: tuple[str, ...] = ()

    def solve(self, training):
        if training.connectomes.regions != self.regions:
            raise harness.InputError(f"it needs {self.regions} regions")
        return super().solve(training)


class MisnamedKinds(Sound):
    @property
    def traits(self):
        return harness.Traits(kinds=("regression",))


class BrokenMemory(Sound):
    def memory(self, workload):
        return workload.nodes


class BrokenTraits(Sound):
    @property
    def traits(self):
        return harness.Traits(kind="continuous")


@harness.hookimpl
def harness_models():
    return {
        name: kind
        for name, kind in globals().items()
        if isinstance(kind, type) and issubclass(kind, harness.Model | Plain)
    }
