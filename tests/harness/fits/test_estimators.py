from dataclasses import dataclass
from inspect import signature

import numpy as np
import pytest
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.ensemble import RandomForestRegressor, StackingRegressor, VotingRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils import all_estimators

import harness
from harness.fits.estimators import as_model

GROUPS = np.arange(60) % 20
EDGES = np.random.default_rng(0).normal(size=(60, 10)).astype(np.float32)


def _fit(estimator, seed=0, groups=GROUPS):
    training = harness.Training(
        harness.Connectomes.of(EDGES), (harness.Target("y"),), EDGES[:, :1] * 1.0, (), np.arange(60), groups, seed
    )
    return as_model(estimator).fit(training).predict(training.connectomes).values


@pytest.mark.parametrize(
    ("searcher", "folds"),
    [(RidgeCV(), 5), (LassoCV(cv=3), 3), (GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=KFold(4)), 4)],
)
@pytest.mark.parametrize("piped", [False, True])
def test_an_estimators_own_cv_keeps_groups_whole(searcher, folds, piped):
    _fit(make_pipeline(StandardScaler(), searcher) if piped else searcher)
    assert len(searcher.cv) == folds
    assert all(not set(GROUPS[train]) & set(GROUPS[test]) for train, test in searcher.cv)


def test_an_unset_random_state_is_seeded_and_a_set_one_is_kept():
    def forest(seed, **options):
        return _fit(make_pipeline(RandomForestRegressor(3, **options)), seed)

    assert (forest(1) == forest(1)).all()
    assert (forest(1) != forest(2)).any()
    assert (forest(1, random_state=5) == forest(2, random_state=5)).all()


def test_an_object_without_fit_and_predict_is_refused():
    with pytest.raises(harness.InputError, match="fit"):
        as_model(object())


def test_pipelines_and_classifiers_equal_scikit_learn_run_by_hand(study):
    results = study.write("""
        [models.logistic]
        plugin = "sklearn"
        estimator = "sklearn.pipeline.Pipeline"
        params.steps = [
            ["scale", { estimator = "sklearn.preprocessing.StandardScaler" }],
            ["fit", { estimator = "sklearn.linear_model.LogisticRegression", params = { C = 0.1 } }],
        ]
        [benchmarks.b]
        targets = ["illness", "kind", "score"]
        split = { column = "part" }
    """).bench()
    train, test = (study.table["part"] == part for part in ("train", "test"))
    assert set(results.predictions["target"]) == {"illness", "kind"}
    for target, found in results.predictions.groupby("target"):
        model = make_pipeline(StandardScaler(), LogisticRegression(C=0.1))
        model.fit(study.edges[train], study.table[target][train])
        assert found["predicted_class"].tolist() == model.predict(study.edges[test]).tolist()
        scores = found["score"] if target == "illness" else np.vstack(found["scores"])
        np.testing.assert_allclose(scores, model.decision_function(study.edges[test]), atol=1e-4)


@dataclass(frozen=True)
class Plain:
    random_state: int | None = None

    def get_params(self):
        return {}

    def fit(self, edges, values): ...

    def predict(self, edges):
        return edges[:, 0] + self.random_state


@pytest.mark.parametrize(
    "estimator",
    [StackingRegressor([("ridge", Ridge())]), Plain(), GridSearchCV(Ridge(), {"alpha": [1]}, cv=GroupKFold(3))],
)
def test_unusual_estimators_fit(estimator):
    assert np.corrcoef(_fit(estimator, groups=np.arange(60))[:, 0], EDGES[:, 0])[0, 1] > 0.99


@pytest.mark.parametrize("codes", [[0, 1, 2], [0, 2], [0, 2, 3]])
def test_scores_are_one_for_each_class_even_from_pairs_or_where_training_lacks_one(codes):
    values = np.array(codes, float)[EDGES[:, : len(codes)].argmax(axis=1), None]
    subjects, target = harness.Connectomes.of(EDGES), harness.Target("y", tuple("abcd"[: codes[-1] + 1]))
    training = harness.Training(subjects, (target,), values, (), np.arange(60), GROUPS, 0)
    predicted = as_model(SVC(decision_function_shape="ovo")).fit(training).predict(subjects)
    assert (predicted.scores["y"].argmax(axis=1) == predicted.values[:, 0]).all()


@pytest.mark.parametrize("wrap", [SelectFromModel, lambda inner: VotingRegressor([("inner", inner)])])
def test_a_cv_within_a_wrapper_that_passes_all_subjects_on_keeps_groups_whole(wrap):
    inner, groups = LassoCV(), np.arange(60) // 3
    _fit(make_pipeline(wrap(inner), Ridge()), groups=groups)
    assert len(inner.cv) == 5
    assert not any(set(groups[train]) & set(groups[held]) for train, held in inner.cv)


class Unfinished(Ridge):
    def fit(self, X, y):
        raise NotImplementedError


@pytest.mark.parametrize(
    ("estimator", "parameter"),
    [
        (Ridge(alpha=-1), "alpha"),
        (make_pipeline(StandardScaler(with_mean="no"), Ridge()), "with_mean"),
        (make_pipeline(Unfinished(), SVC(kernel="round")), "kernel"),
        (GridSearchCV(RandomForestRegressor(0), {}), "n_estimators"),
        (GridSearchCV(Ridge(), {}, n_jobs="all"), "n_jobs"),
    ],
)
def test_a_bad_parameter_at_any_depth_is_refused_before_any_fit(estimator, parameter):
    with pytest.raises(harness.InputError, match=f"'{parameter}' parameter"):
        as_model(estimator)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_no_stock_estimator_is_refused_or_changed_by_the_check_of_its_parameters():
    stock = [
        kind()
        for _, kind in all_estimators(["regressor", "classifier"])
        if all(parameter.default is not parameter.empty for parameter in signature(kind).parameters.values())
    ]
    assert len(stock) > 50
    for estimator in stock:
        if "estimator" in estimator.get_params():
            estimator.set_params(estimator=LogisticRegression())
        before = set(vars(estimator))
        assert set(vars(as_model(estimator).estimator)) == before


def test_the_check_of_parameters_runs_no_fit_but_scikit_learns():
    calls = []

    class Own(Ridge):
        def fit(self, X, y):
            calls.append(len(X))

    as_model(Own())
    as_model(make_pipeline(Own()))
    assert calls == []


@pytest.mark.parametrize(
    ("bases", "kinds"),
    [((RegressorMixin,), ("continuous",)), ((ClassifierMixin,), ("class",)), ((), ("continuous", "class"))],
)
def test_a_mixin_alone_gives_the_kind_of_target(bases, kinds):
    assert as_model(type("Own", (*bases, Plain), {})()).traits.kinds == kinds
