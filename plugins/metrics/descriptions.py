"""The built-in metrics and tests, in the words of a methods section."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeVar

from harness import Comparator, Description, Factories, Metric

from ..references import MCNEMAR, STEIGER, ZENG

T = TypeVar("T", Metric, Comparator)

METRICS = {
    "r": Description("Pearson’s correlation between predicted and observed values", abbreviation="r"),
    "mae": Description("the mean absolute error", abbreviation="MAE"),
    "mse": Description("the mean squared error", abbreviation="MSE"),
    "cod": Description(
        "the coefficient of determination",
        "COD is 1 minus the ratio of the model’s mean squared error to that of predicting the training mean.",
        abbreviation="COD",
    ),
    "bias": Description("bias", "Bias is the mean of predicted minus observed values."),
    "balanced-accuracy": Description(
        "balanced accuracy",
        "Balanced accuracy is the share of each class that is predicted correctly, averaged over the classes.",
        abbreviation="balanced accuracy",
    ),
    "accuracy": Description("accuracy"),
    "auc": Description("the area under the receiver operating characteristic curve", abbreviation="AUC"),
    "sensitivity": Description(
        "sensitivity", "Sensitivity is the share of the positive class that is predicted as such."
    ),
    "specificity": Description(
        "specificity", "Specificity is the share of the other classes that is not predicted as positive."
    ),
    "f1": Description("the harmonic mean of sensitivity and precision", abbreviation="F1"),
}

COMPARATORS = {
    # The core cites the source of the correction, since its intervals use the same one.
    "corrected-t": Description(
        "the corrected resampled t test on the folds’ paired differences (Nadeau and Bengio, 2003)",
        "With K folds it had K − 1 degrees of freedom at most, however often the folds were repeated.",
    ),
    "steiger": Description("Steiger’s test for dependent correlations", references=[STEIGER]),
    "paired-t": Description("a paired t test on the test subjects’ errors"),
    "mcnemar": Description("McNemar’s exact test", references=[MCNEMAR]),
    "bootstrap": Description("a t test with the paired bootstrap’s standard error"),
    "jackknife": Description("a t test with the paired jackknife’s standard error"),
    "sharp": Description("the SHARP test on the halves’ mean differences", references=[ZENG]),
}


def described(factories: Mapping[str, Callable[[], T]], descriptions: Mapping[str, Description]) -> Factories:
    """The same factories, whose metrics or comparators now have their descriptions."""

    def factory(name: str) -> Callable[[], T]:
        return lambda: replace(factories[name](), description=descriptions[name])

    return {name: factory(name) for name in factories}
