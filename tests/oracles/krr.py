"""KRR by plain refits, and by the libraries that a user would run instead of ours."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from harness import Edges, Floats, Indices

Splits = Sequence[tuple[Indices, Indices]]


class Fold(NamedTuple):
    train: Indices
    y: Floats
    """Training subjects x targets."""
    splits: Splits
    """Positions among `train`."""
    test: Indices


def unit(edges: Edges) -> Floats:
    """Rows whose products are their correlations. A constant row correlates 0 with all."""
    centred = edges - edges.mean(axis=1, keepdims=True, dtype=np.float64)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    centred /= np.where(lengths > 0, lengths, 1)
    return np.asarray(centred, np.float64)


def refit(kernel: Floats, y: Floats, train: Indices, test: Indices, penalty: float, intercept: bool) -> Floats:
    """Predictions of `y` (subjects x columns) for `test`, by one solve. The intercept is a border of the system."""
    system, features, right = kernel[np.ix_(train, train)], kernel[np.ix_(test, train)], y[train]
    system += penalty * np.eye(len(train))
    if intercept:
        system, features = np.pad(system, (0, 1), constant_values=1), np.column_stack([features, np.ones(len(test))])
        system[-1, -1], right = 0, np.pad(right, ((0, 1), (0, 0)))
    return features @ np.linalg.solve(system, right)


def nested_refits(
    kernel: Floats,
    y: Floats,
    splits: Splits,
    final: Indices,
    test: Indices,
    lambdas: Sequence[float],
    intercept: bool = True,
    select: str = "mse",
) -> tuple[float, Floats]:
    """One target's λ and its test predictions, by one solve per inner split and λ. `y` is NaN where missing."""
    known = ~np.isnan(y[:, 0])
    final, splits = final[known[final]], [(train[known[train]], held[known[held]]) for train, held in splits]
    mean = y[final].mean(axis=0)

    def loss(penalty: float) -> float:
        pairs = [(y[held] - mean, refit(kernel, y - mean, train, held, penalty, intercept)) for train, held in splits]
        if select == "mse":
            return float(sum(((observed - predicted) ** 2).sum() for observed, predicted in pairs))
        return float(-sum(np.corrcoef(*pair, rowvar=False).diagonal(y.shape[1]).sum() for pair in pairs))

    best = min(lambdas, key=loss)
    return best, mean + refit(kernel, y - mean, final, test, best, intercept)


def himalaya_fold(kernel: Floats, fold: Fold, lambdas: Sequence[float], **solver: int) -> Floats:
    """Test subjects x targets, from the cohort's kernel. It takes no missing value."""
    from himalaya.kernel_ridge import KernelRidgeCV
    from himalaya.scoring import l2_neg_loss

    # himalaya averages the folds' mean errors. Their sums give the pooled error that we select by.
    pooled = {"score_func": lambda observed, fitted: len(observed) * l2_neg_loss(observed, fitted), **solver}
    model = KernelRidgeCV(lambdas, kernel="precomputed", fit_intercept=True, cv=fold.splits, solver_params=pooled)
    model.fit(kernel[np.ix_(fold.train, fold.train)], fold.y)
    return np.asarray(model.predict(kernel[np.ix_(fold.test, fold.train)]))


def ridge_cv(edges: Edges, y: Floats, train: Indices, validation: Indices, lambdas: Sequence[float]) -> Any:
    """scikit-learn's search on one validation split, as a fitted `RidgeCV`. It picks one λ for all targets."""
    from sklearn.linear_model import RidgeCV

    return RidgeCV(lambdas, cv=[(train, validation)], scoring="neg_mean_squared_error").fit(unit(edges), y)


def permutation_scores(edges: Edges, y: Floats, folds: Indices, lambdas: Sequence[float], count: int) -> float:
    """The observed mean r from `permutation_test_score`, over a nested search on a kernel computed once."""
    from sklearn.kernel_ridge import KernelRidge
    from sklearn.metrics import make_scorer
    from sklearn.model_selection import GridSearchCV, PredefinedSplit, permutation_test_score

    search = GridSearchCV(
        KernelRidge(kernel="precomputed"), {"alpha": lambdas}, cv=int(folds.max()), scoring="neg_mean_squared_error"
    )
    score, _, _ = permutation_test_score(
        search,
        np.corrcoef(edges),
        y - y.mean(),
        cv=PredefinedSplit(folds),
        n_permutations=count,
        scoring=make_scorer(lambda observed, predicted: np.corrcoef(observed, predicted)[0, 1]),
        n_jobs=-1,
    )
    return float(score)
