import numpy as np
import pytest
import sklearn
from packaging.version import Version
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostRegressor, BaggingRegressor, StackingClassifier, StackingRegressor, VotingRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LassoCV, Ridge, RidgeClassifierCV, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsOneClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import harness
from harness.fits.resampling import fit_by_groups

EDGES = np.random.default_rng(0).normal(size=(90, 6)).astype(np.float32)
SCORE, KIND = EDGES[:, 1].astype(float), EDGES[:, 1:4].argmax(axis=1)


class Witness(BaseEstimator):
    """Fails where it is scored on a group that it was trained on. The first edge holds the group."""

    scored = 0

    def __init__(self, unused=0):
        self.unused = unused

    def fit(self, X, y):
        self.groups_, self.classes_ = set(X[:, 0]), np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])

    def predict_proba(self, X):
        return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))

    def score(self, X, y, sample_weight=None):
        assert self.groups_.isdisjoint(X[:, 0])
        Witness.scored += 1
        return 0.0


class Regressor(RegressorMixin, Witness):
    score = Witness.score


class Classifier(ClassifierMixin, Witness):
    score = Witness.score


def _search(kind=Regressor, cv=None):
    return GridSearchCV(kind(), {"unused": [0]}, cv=cv, error_score="raise")


@pytest.mark.parametrize("groups", [np.arange(90) % 30, np.arange(90) % 4], ids=["families", "four sites"])
@pytest.mark.parametrize(
    ("make", "values"),
    [
        (lambda: StackingRegressor([("inner", _search())]), SCORE),
        (lambda: StackingRegressor([("inner", _search(cv=KFold(3)))], final_estimator=Ridge()), SCORE),
        (lambda: StackingClassifier([("inner", _search(Classifier))]), KIND),
        (lambda: GridSearchCV(make_pipeline(_search()), {"verbose": [False]}, error_score="raise"), SCORE),
        (lambda: BaggingRegressor(_search(), n_estimators=2, max_samples=0.8, random_state=0), SCORE),
        (lambda: CalibratedClassifierCV(_search(Classifier)), KIND),
        (lambda: OneVsOneClassifier(_search(Classifier)), KIND),
    ],
)
def test_a_cv_within_another_resampling_keeps_groups_whole(make, values, groups):
    edges, before = np.column_stack([groups, EDGES]), Witness.scored
    fit_by_groups(make(), edges, values, groups, seed=0)
    assert Witness.scored > before


def test_a_stack_of_stock_estimators_predicts_and_its_hidden_last_step_keeps_groups_whole():
    groups = np.arange(90) // 3
    stack = StackingRegressor([("ridge", RidgeCV()), ("lasso", make_pipeline(StandardScaler(), LassoCV()))])
    fit_by_groups(stack, EDGES, SCORE, groups, seed=0)
    assert np.corrcoef(stack.predict(EDGES), SCORE)[0, 1] > 0.99
    folds = stack.final_estimator_[-1].cv
    assert len(folds) == 5
    assert not any(set(groups[train]) & set(groups[held]) for train, held in folds)
    calibrated = CalibratedClassifierCV(RidgeClassifierCV())
    fit_by_groups(calibrated, EDGES, KIND, groups, seed=0)
    assert (calibrated.predict(EDGES) == KIND).mean() > 0.8


def test_a_cv_that_the_groups_cannot_reach_is_refused_only_where_there_are_groups():
    with pytest.raises(harness.InputError, match="cannot be given the groups"):
        fit_by_groups(AdaBoostRegressor(RidgeCV(), n_estimators=2), EDGES, SCORE, np.arange(90) // 3, seed=0)
    fit_by_groups(boosted := AdaBoostRegressor(RidgeCV(), n_estimators=2), EDGES, SCORE, np.arange(90), seed=0)
    assert boosted.score(EDGES, SCORE) > 0.99


@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(AdaBoostRegressor(RidgeCV())),
        VotingRegressor([("reached", BaggingRegressor(RidgeCV())), ("not", AdaBoostRegressor(RidgeCV()))]),
        GridSearchCV(StackingRegressor([("ridge", Ridge())]), {"passthrough": [False]}),
    ],
)
def test_one_cv_that_the_groups_cannot_reach_is_refused_at_any_depth(estimator):
    with pytest.raises(harness.InputError, match="cannot be given the groups"):
        fit_by_groups(estimator, EDGES, SCORE, np.arange(90) // 3, seed=0)


@pytest.mark.skipif(Version(sklearn.__version__) < Version("1.9"), reason="with earlier versions this is refused")
def test_the_groups_reach_a_cv_within_a_transformer_within_a_search():
    search = GridSearchCV(make_pipeline(SelectFromModel(LassoCV()), Ridge()), {"ridge__alpha": [0.1]})
    fit_by_groups(search, EDGES, SCORE, np.arange(90) // 3, seed=0)
    assert search.score(EDGES, SCORE) > 0.99


def test_an_estimators_own_error_about_groups_is_not_taken_for_ours():
    class Broken(Ridge):
        def fit(self, X, y):
            raise TypeError("its groups of edges are wrong")

    with pytest.raises(TypeError, match="groups of edges"):
        fit_by_groups(StackingRegressor([("a", RidgeCV()), ("broken", Broken())]), EDGES, SCORE, np.arange(90) // 3, 0)
