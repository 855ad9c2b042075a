from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field, PositiveInt

import harness

WOLD = harness.Reference(
    authors=["Wold, S.", "Sjöström, M.", "Eriksson, L."],
    year=2001,
    title="PLS-regression: a basic tool of chemometrics",
    journal="Chemometrics and Intelligent Laboratory Systems",
    volume="58",
    pages="109-130",
    doi="10.1016/S0169-7439(01)00155-1",
)


class PLS(harness.Model):
    """Partial least squares, with the number of components chosen on the inner splits."""

    components: harness.OneOrMore[PositiveInt] = Field((1, 2, 4, 8), min_length=1)

    @property
    def traits(self) -> harness.Traits:
        return harness.Traits(kinds=("continuous",), one_target=True)

    def describe(self, usage: harness.Usage) -> harness.Description:
        counts = ", ".join(map(str, self.components))
        detail = f"The number of components was chosen from {counts}, by the squared error on the inner splits."
        return harness.Description("partial least squares regression", [detail], [WOLD], libraries=["scikit-learn"])

    def fit(self, training: harness.Training) -> harness.Predictor:
        from sklearn.cross_decomposition import PLSRegression

        edges, values = training.connectomes.edges, training.values[:, 0]

        def fitted(count: int, rows: harness.Indices) -> Any:
            return PLSRegression(count, scale=False).fit(edges[rows], values[rows])

        def inner_error(count: int) -> float:
            errors = [
                fitted(count, split.train).predict(edges[split.validation]) - values[split.validation]
                for split in training.splits
            ]
            return float(np.mean(np.concatenate(errors) ** 2))

        best = min(self.components, key=inner_error)
        predictor = FittedPLS(fitted(best, training.final))
        predictor.chosen = [harness.Choice("components", best, training.targets[0].name)]
        return predictor


@dataclass
class FittedPLS(harness.Predictor):
    regression: Any

    def predict(self, connectomes: harness.Connectomes) -> harness.Predictions:
        return harness.Predictions(self.regression.predict(connectomes.edges)[:, None])


@harness.hookimpl
def harness_models() -> harness.Factories:
    return {"pls": PLS}
