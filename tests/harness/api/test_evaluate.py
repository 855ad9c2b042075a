"""`harness.evaluate` is a second front end to the benchmarks file."""

import json
import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge

import harness

FILE = """
[models.krr]
each.transform = [[], "tangent"]
[models.trees]
plugin = "sklearn"
estimator = "sklearn.ensemble.ExtraTreesRegressor"
params.n_estimators = 3
[models.ridge]
plugin = "sklearn"
estimator = "sklearn.linear_model.Ridge"
tune = { trials = 3, space = { "params.alpha" = { low = 0.1, high = 10.0 } } }
[benchmarks.benchmark]
targets = ["score", "other"]
confounds = ["age", "sex"]
groups = "family"
where.site = ["Ssitea", "Ssiteb", "Ssitec"]
split = { folds = 3 }
"""


@pytest.fixture
def people(study):
    return study.table.set_index("id")


def evaluate(study, **keys):
    keys = {"targets": "score", "edge_order": "tril", "split": {"folds": 2}} | keys
    return harness.evaluate(study.edges, study.table.set_index("id"), **keys)


def test_the_file_and_evaluate_give_the_same_numbers(study, people):
    order = np.random.default_rng(0).permutation(120)
    tune = {"trials": 3, "space": {"alpha": {"low": 0.1, "high": 10.0}}}
    found = harness.evaluate(
        harness.Connectomes.of(study.edges).matrices[order] + np.eye(8, dtype=np.float32),
        people.iloc[order],
        targets=people.columns[people.columns.isin(["score", "other"])],
        confounds=("age", "sex"),
        groups="family",
        where={"site": np.array(["Ssitea", "Ssiteb", "Ssitec"])},
        split={"folds": np.int64(3)},
        seed=4,
        models={
            "krr": {"each": {"transform": [[], "tangent"]}},
            "trees": ExtraTreesRegressor(3),
            "ridge": {"plugin": Ridge(), "tune": tune},
        },
    )
    expected = study.write(FILE, top="seed = 4").bench()
    for table in ("predictions", "scores", "comparisons"):
        pd.testing.assert_frame_equal(getattr(found, table), getattr(expected, table), atol=1e-9)


def test_a_dict_gives_views_of_any_kind(study, people):
    rng = np.random.default_rng(0)
    series = [rng.normal(size=(40 + subject % 3, 5)) for subject in range(120)]
    views = {"edges": study.edges, "series": series, "table": people[["age", "noise"]]}
    keys = {"targets": "score", "split": {"folds": 2}, "edge_order": "tril", "time_axis": "rows"}
    models = {"ridge": {"plugin": Ridge(), "each": {"view": list(views)}}}
    found = harness.evaluate(views, people, models=models, **keys).predictions.query("model == 'ridge[series]'")
    edges = pd.DataFrame([np.corrcoef(one.T)[np.tril_indices(5, -1)] for one in series], people.index)
    tested = people.index.isin(found.query("fold == 0")["subject"])
    expected = Ridge().fit(edges[~tested], people["score"][~tested]).predict(edges[tested])
    np.testing.assert_allclose(found.query("fold == 0")["predicted"], expected, atol=1e-3)


def test_without_out_nothing_stays_on_disk(study, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(here := tmp_path_factory.mktemp("here"))
    monkeypatch.setattr(tempfile, "tempdir", str(temporary := tmp_path_factory.mktemp("temporary")))
    with pytest.warns(UserWarning, match="broken failed .* Results.failures") as caught:
        results = evaluate(study, models={"krr": {}, "broken": Ridge(solver="lbfgs")})
    assert (results.folder, results.failures[0].log, caught[0].filename) == (None, None, __file__)
    assert "Traceback" in results.failures[0].details
    assert [*here.iterdir(), *temporary.iterdir()] == []


def test_with_out_fits_are_cached_and_no_array_is_published(study, people):
    series = list(np.random.default_rng(0).normal(size=(120, 30, 5)) + 4321)
    keys = {"targets": "score", "time_axis": "rows", "models": {"ridge": Ridge()}, "out": study.results}
    assert [harness.evaluate(series, people, **keys).fits_run for _ in range(2)] == [10, 0]
    spec = json.dumps(json.loads(study.published()["leaderboard.json"])["run"]["spec"])
    assert len(spec) < 400
    assert not any(text in spec for text in ("432", "S7000", "kin"))


@pytest.mark.parametrize("through", ["bench", "evaluate", "verify"])
def test_the_callers_folder_path_and_modules_are_left_as_they_were(study, monkeypatch, through):
    plugin = "import harness, beside\n@harness.hookimpl\ndef harness_models():\n    return {'mine': beside.Ridge}"
    (study.folder / "beside.py").write_text("from sklearn.linear_model import Ridge")
    study.write('[models.mine]\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 2', plugin=plugin)
    monkeypatch.setitem(sys.modules, "local", callers := type(sys)("local"))
    before = os.getcwd(), list(sys.path), dict(os.environ), sys.stdout  # noqa: PTH109
    calls = {
        "bench": study.bench,
        "evaluate": lambda: evaluate(study, models="mine", plugins=study.folder / "local.py"),
        "verify": lambda: harness.verify("mine", {"alpha": 0.01}, file=study.file),
    }
    calls[through]()
    assert before == (os.getcwd(), sys.path, dict(os.environ), sys.stdout)  # noqa: PTH109
    assert sys.modules["local"] is callers
    assert not [name for name in sys.modules if name == "beside" or name.startswith("_harness_local")]


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"confound": "age"}, 'confound: `evaluate` has no such argument. Did you mean "confounds"?'),
        ({"targets": "scroe"}, 'targets: no column "scroe"'),
        ({"models": {"krr": {"lambda": 1}}}, "models.krr.lambda: "),
        ({"models": [Ridge()]}, "models: expected a dict of models by name"),
        ({"models": {"a": object()}}, "models.a: "),
        ({"models": {"sklearn": {"params": {"inner": Ridge()}}}}, "models.sklearn.params.inner: expected numbers"),
        ({"edge_order": None}, "edge_order: "),
        ({"save": "krr"}, "save: it needs a results folder"),
        ({"groups": pd.Series(["a", "a"])}, "groups: expected the names of columns"),
        ({"recode": {"sex": {"F": np.nan}}}, "recode.sex.F: nan is no label"),
        ({"models": {"covariates": {"columns": "copy"}}}, 'models: the model "covariates" would receive "copy"'),
        ({"jobs": 0}, "jobs: it must be 1 or more"),
    ],
)
def test_a_fault_names_the_callers_own_argument(study, keys, fault):
    study.table["copy"] = study.table["score"] / 15
    with pytest.raises(harness.InputError) as caught:
        evaluate(study, **keys)
    assert str(caught.value).startswith(fault)


def test_names_stay_text_in_what_a_notebook_shows(study):
    shown = evaluate(study, models={"<script>": {"plugin": "mean"}})._repr_html_()
    assert ("&lt;script&gt;" in shown, "<script>" in shown, "<table>" in shown) == (True, False, True)


def test_a_categorical_column_of_numbers_holds_classes(study):
    study.table["fold"] = study.table["fold"].astype("category")
    assert evaluate(study, targets="fold", models="mean").predictions["observed_class"].nunique() == 5


def test_an_argument_that_suits_no_view_is_a_fault(study, people):
    with pytest.raises(harness.InputError, match=r"^measure: it applies to none of the views"):
        harness.evaluate({"a": study.edges}, people, targets="score", edge_order="tril", measure="partial")


SESSION = """
import numpy as np, pandas as pd, harness, settings
from sklearn.base import BaseEstimator, RegressorMixin

OFFSET = 0

class Constant(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return np.full(len(X), OFFSET + settings.OFFSET + np.load("offset.npy"))

def predicted():
    people = pd.read_csv("cohort.csv", index_col="id")
    keys = {"targets": "score", "edge_order": "tril", "split": {"folds": 2}, "out": "results"}
    results = harness.evaluate(np.load("cohort.npy"), people, models={"mine": Constant()}, **keys)
    print(int(results.predictions["predicted"].mean()), results.fits_run)

method = Constant.predict
np.save("offset.npy", 0)
predicted()
predicted()
OFFSET = 1
predicted()
settings.OFFSET = 10
predicted()
np.save("offset.npy", 100)
predicted()
print(Constant.predict is method)
"""


def test_whatever_an_object_reads_in_the_session_reaches_the_workers_and_the_cache(study):
    (study.folder / "settings.py").write_text("OFFSET = 0")
    (study.folder / "session.py").write_text(SESSION)
    printed = subprocess.check_output([sys.executable, "session.py"], cwd=study.folder, text=True)
    assert printed.splitlines() == ["0 2", "0 0", "1 2", "11 2", "111 2", "True"]


def test_an_estimator_that_a_copy_would_change_or_that_may_know_the_answers_is_refused(study):
    from sklearn.frozen import FrozenEstimator

    changed = Ridge()
    changed.penalty = 100
    frozen = FrozenEstimator(Ridge().fit(study.edges, study.table["score"]))
    for model, fault in (changed, 'the attribute "penalty"'), (frozen, "may have been fitted to the test subjects"):
        with pytest.raises(harness.InputError, match=fault):
            evaluate(study, models={"mine": model})


def test_objects_in_each_are_named_by_their_parameters(study):
    results = evaluate(study, models={"a": {"each": {"plugin": [Ridge(1), Ridge(100)]}}})
    assert set(results.scores["model"]) == {"a[Ridge(alpha=1)]", "a[Ridge(alpha=100)]"}
