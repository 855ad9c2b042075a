"""A local plugin with models and transforms that read time series, several views or phenotype columns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

import harness


def correlations(connectomes):
    return np.array([np.corrcoef(one.T)[np.tril_indices(one.shape[1], -1)] for one in connectomes.timeseries])


def deviations(connectomes):
    return np.array([one.std(axis=0) for one in connectomes.timeseries])


@dataclass
class Linear(harness.Predictor):
    model: "Ridge"
    weights: np.ndarray
    intercept: np.ndarray

    def predict(self, connectomes):
        return harness.Predictions(self.model.features(connectomes) @ self.weights + self.intercept)

    def state(self):
        return {"weights": self.weights, "intercept": self.intercept}


class Ridge(harness.Model):
    alpha: float = 1.0

    @property
    def traits(self):
        return harness.Traits(kinds=("continuous",), one_target=True, saves=True, **self.needs())

    def needs(self):
        return {}

    def features(self, connectomes):
        return connectomes.edges.astype(float)

    def fit(self, training):
        features, values = self.features(training.connectomes[training.final]), training.values[training.final]
        centred = features - features.mean(axis=0)
        weights = np.linalg.solve(centred.T @ centred + self.alpha * np.eye(centred.shape[1]), centred.T @ values)
        return Linear(self, weights, values.mean(axis=0) - features.mean(axis=0) @ weights)

    def restore(self, state, targets, regions):
        return Linear(self, **state)


class Series(Ridge):
    statistic: Literal["correlations", "deviations"] = "deviations"

    def needs(self):
        return {"timeseries": True}

    def memory(self, workload):
        if not workload.volumes:
            raise harness.InputError("it was not told the number of volumes.")
        return super().memory(workload)

    def features(self, connectomes):
        return (correlations if self.statistic == "correlations" else deviations)(connectomes)


class CropsToShortestInCall(Series):
    def features(self, connectomes):
        shortest = min(map(len, connectomes.timeseries))
        return np.array([one[:shortest].std(axis=0) for one in connectomes.timeseries])


def _largest_mean(cohort):
    return max(one.mean(axis=0).max() for one in cohort.timeseries)


class ScalesByCohortSeries(Series):
    def features(self, connectomes):
        return deviations(connectomes) * connectomes.shared(_largest_mean) / 100


class WritesToSeries(Series):
    def features(self, connectomes):
        for one in connectomes.timeseries:
            one -= one.mean(axis=0)
        return deviations(connectomes)


class UndeclaredSeries(Ridge):
    def features(self, connectomes):
        return deviations(connectomes)


class LastView(Ridge):
    views: tuple[str, ...] = ("first", "second")

    def needs(self):
        return {"several_views": True}

    def memory(self, workload):
        if workload.views != len(self.views):
            raise harness.InputError(f"it was told of {workload.views} views.")
        return super().memory(workload)

    def fit(self, training):
        first, last = training.connectomes.views.values()
        assert not np.array_equal(first.edges, last.edges)
        return super().fit(training)

    def features(self, connectomes):
        assert tuple(connectomes.views) == self.views
        return connectomes.views[self.views[-1]].edges.astype(float)


class CentresLastViewInCall(LastView):
    def features(self, connectomes):
        return super().features(connectomes) - super().features(connectomes).mean(axis=0)


class RegressOut(harness.Transform):
    """Removes the effects of age and site from each edge."""

    @property
    def traits(self):
        return harness.Traits(columns=("age", "site"), labels=("site",))

    def estimate(self, training):
        assert training.covariate_names == ("age", "site", "site")
        design = np.column_stack([training.covariates, np.ones(len(training))])
        return {"slopes": np.linalg.lstsq(design, training.edges)[0][:-1]}

    def apply(self, state, connectomes):
        return connectomes.edges - connectomes.covariates @ state["slopes"]


class RegressOutInApply(RegressOut):
    def apply(self, state, connectomes):
        return super().apply(self.estimate(connectomes), connectomes)


class Deviations(harness.Transform):
    @property
    def traits(self):
        return harness.Traits(timeseries=True)

    def estimate(self, training):
        return {}

    def apply(self, state, connectomes):
        return deviations(connectomes)


def _subclasses(base):
    return {name: kind for name, kind in globals().items() if isinstance(kind, type) and issubclass(kind, base)}


@harness.hookimpl
def harness_models():
    return _subclasses(harness.Model)


@harness.hookimpl
def harness_transforms():
    return _subclasses(harness.Transform)
