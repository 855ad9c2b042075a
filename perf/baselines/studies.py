"""`python studies.py NAME` runs one whole study as its user would, on cohort.npy and cohort.csv in this folder.

Each function's answer goes to answer.npy. Nothing of ours is imported, since julearn needs an environment of its own.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

LAMBDAS = np.geomspace(1e-5, 1e6, 38)


def julearn_cpm() -> Any:
    from julearn.pipeline import PipelineCreator

    return _julearn(PipelineCreator("regression").add("cbpm", significance_threshold=0.01).add("linreg"), [])


def julearn_confounds() -> Any:
    from julearn.pipeline import PipelineCreator
    from sklearn.linear_model import RidgeCV

    steps = PipelineCreator("regression").add("confound_removal", confounds="confounds")
    return _julearn(steps.add(RidgeCV(LAMBDAS), name="ridge"), ["age", "motion"])


def covariates() -> Any:
    from scipy.stats import pearsonr
    from sklearn.dummy import DummyRegressor
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import mean_absolute_error

    table = pd.read_csv("cohort.csv")
    x, y, scores = table[["age", "motion"]].to_numpy(), table.filter(like="score_").to_numpy(), []
    for train, test in _folds(table):
        for model in DummyRegressor(), LinearRegression():
            predicted = model.fit(x[train], y[train]).predict(x[test])
            mean_absolute_error(y[test], predicted, multioutput="raw_values")
        scores.append(pearsonr(y[test], predicted).statistic)
    return np.mean(scores, axis=0)[0]


def tuning() -> Any:
    import optuna
    from joblib import Parallel, delayed
    from sklearn.linear_model import Ridge

    def searched(train: Any, test: Any, validation: Any) -> float:
        def r(alpha: float, fitted: Any, scored: Any) -> float:
            return _r(Ridge(alpha).fit(edges[fitted], y[fitted]).predict(edges[scored]), y[scored])

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study, inner = optuna.create_study(direction="maximize"), np.setdiff1d(train, validation)
        study.optimize(lambda trial: r(trial.suggest_float("alpha", 0.1, 1e5, log=True), inner, validation), 30)
        return r(study.best_params["alpha"], train, test)

    edges, table = _read()
    y, folds = table["score_1"].to_numpy(), _folds(table)
    following = [test for _, test in folds[1:] + folds[:1]]
    return np.mean(Parallel(-1)(delayed(searched)(*fold, held) for fold, held in zip(folds, following, strict=True)))


def patterns() -> Any:
    edges, table = _read()
    kernel, y, found, scores = np.corrcoef(edges), table.filter(like="score_").to_numpy(), [], []
    for train, test in _folds(table):
        model = _kernel_ridge(9).fit(kernel[np.ix_(train, train)], y[train])
        fitted = model.predict(kernel[np.ix_(train, train)])
        found.append((fitted - fitted.mean(axis=0)).T @ edges[train] / (len(train) - 1))
        scores.append(_r(model.predict(kernel[np.ix_(test, train)])[:, 0], y[test, 0]))
    np.save("patterns.npy", np.mean(found, axis=0))
    return np.mean(scores)


def another_cohort() -> Any:
    (edges, table), (new_edges, new_table) = _read(), _read("other")
    kernel, count = np.corrcoef(edges, new_edges), len(edges)
    model = _kernel_ridge(5).fit(kernel[:count, :count], table.filter(like="score_").to_numpy())
    return _r(model.predict(kernel[count:, :count])[:, 0], new_table["score_1"])


def curve() -> Any:
    edges, table = _read()
    kernel, y, folds = np.corrcoef(edges), table["score_1"].to_numpy(), _folds(table)
    sizes, scores = [len(y) // part for part in (8, 4, 2)], []
    for train, test in folds:
        for part in (*(train[:size] for size in sizes), train):
            model = _kernel_ridge(5).fit(kernel[np.ix_(part, part)], y[part])
            score = _r(model.predict(kernel[np.ix_(test, part)]), y[test])
        scores.append(score)
    return np.mean(scores)


def save_ridge() -> Any:
    import joblib
    from sklearn.linear_model import Ridge

    edges, table = _read()
    return len(joblib.dump(Ridge().fit(edges, table.filter(like="score_")), "ridge.joblib"))


def predict() -> Any:
    import joblib

    edges, table = _read("other")
    predicted = pd.DataFrame(joblib.load("ridge.joblib").predict(edges), table["id"])
    predicted.stack().to_csv("theirs.csv")
    return predicted.size


def _read(name: str = "cohort") -> tuple[Any, pd.DataFrame]:
    return np.load(f"{name}.npy"), pd.read_csv(f"{name}.csv")


def _folds(table: pd.DataFrame) -> list[tuple[Any, Any]]:
    return [(np.flatnonzero(table["fold"] != k), np.flatnonzero(table["fold"] == k)) for k in np.unique(table["fold"])]


def _r(predicted: Any, observed: Any) -> float:
    return float(np.corrcoef(predicted, observed)[0, 1])


def _kernel_ridge(folds: int) -> Any:
    from himalaya.kernel_ridge import KernelRidgeCV

    return KernelRidgeCV(LAMBDAS, kernel="precomputed", fit_intercept=True, cv=folds)


def _julearn(steps: Any, confounds: list[str]) -> Any:
    from julearn import run_cross_validation
    from sklearn.model_selection import PredefinedSplit

    edges, table = _read()
    data, folds = table.join(pd.DataFrame(edges).add_prefix("edge")), PredefinedSplit(table["fold"])
    # A pattern, since julearn takes minutes to match thousands of names.
    names, types = ["edge.*", *confounds], {"continuous": ["edge.*"]} | ({"confounds": confounds} if confounds else {})
    scores = run_cross_validation(names, "score_1", steps, data, types, cv=folds, scoring="r_corr", n_jobs=-1)
    return scores["test_score"].mean()


if __name__ == "__main__":
    np.save("answer.npy", globals()[sys.argv[1]]())
