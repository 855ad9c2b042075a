"""Plugins and Python objects that build on another model with `harness.estimator`."""

import numpy as np

import harness

PLUGIN = """
    import harness

    def factory():
        return harness.estimator("krr", lambdas=0.5)

    class Outer(harness.Model):
        def fit(self, training):
            inner = harness.estimator("krr", lambdas=0.5, random_state=training.seed)
            return Inner(inner.fit(training.connectomes.edges, training.values, groups=training.groups))

    class Inner(harness.Predictor):
        def __init__(self, fitted):
            self.fitted = fitted

        def predict(self, connectomes):
            return harness.Predictions(self.fitted.predict(connectomes.edges))

    @harness.hookimpl
    def harness_models():
        return {"factory": factory, "outer": Outer}
"""


def assert_all_equal_krr(results, others):
    assert not results.failures
    predicted = results.predictions.pivot(index="subject", columns="model", values="predicted")
    np.testing.assert_allclose(predicted[others], predicted[["krr"] * len(others)], rtol=1e-7)


def test_a_plugin_that_builds_on_krr_predicts_what_krr_does(study):
    tables = """
        [models.krr]
        lambdas = 0.5
        [models.factory]
        [models.outer]
        [benchmarks.b]
        targets = "score"
        groups = "family"
        split = { folds = 3 }
    """
    assert_all_equal_krr(study.write(tables, plugin=PLUGIN).bench(), ["factory", "outer"])


def test_an_estimator_is_a_model_for_evaluate(study):
    models = {"krr": {"lambdas": 0.5}, "wrapped": harness.estimator("krr", lambdas=0.5)}
    keys = {"targets": "score", "groups": "family", "split": {"folds": 3}, "edge_order": "tril"}
    assert_all_equal_krr(harness.evaluate(study.edges, study.table.set_index("id"), models=models, **keys), ["wrapped"])
