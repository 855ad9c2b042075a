"""Views, through a dataset plugin that knows nothing of them."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import harness

PLUGIN = """
from pathlib import Path

import numpy as np
import pandas as pd

import harness

class Lab(harness.Dataset):
    stack: str = "cohort.npy"
    skip: int = 0
    reverse: bool = False
    shift: float = 0
    table: str = ""

    def load(self, request):
        with open("loads.txt", "a") as log:
            print(self.stack, self.skip, request.cache.name, file=log)
        people = pd.read_csv("cohort.csv", index_col="id")
        people["score"] += self.shift
        features = pd.read_csv(self.table) if self.table else None
        values = np.load(self.stack) if features is None else features.to_numpy(np.float32)
        rows = np.arange(self.skip, len(values))[:: -1 if self.reverse else 1]
        names = None if features is None else list(features)
        return harness.Cohort(list(people.index[rows]), values[rows], people, features=names)

class Plain(harness.Model):
    def fit(self, training):
        return Linear(np.linalg.lstsq(inputs(training.connectomes), training.values)[0])

    def restore(self, state, targets, regions):
        return Linear(state["weights"])

    @property
    def traits(self):
        return harness.Traits(kinds=("continuous",), several_views=True, saves=True)

class Square(Plain):
    @property
    def traits(self):
        return harness.Traits(matrices=True)

class Linear(harness.Predictor):
    def __init__(self, weights):
        self.weights = weights

    def predict(self, connectomes):
        return harness.Predictions(inputs(connectomes) @ self.weights)

    def state(self):
        return {"weights": self.weights}

def inputs(connectomes):
    return np.hstack([np.ones((len(connectomes), 1)), *(view.edges for view in connectomes.views.values())])

@harness.hookimpl
def harness_datasets():
    return {"lab": Lab}

@harness.hookimpl
def harness_models():
    return {"plain": Plain, "square": Square}
"""
VIEWS = """
[datasets.lab.views]
first = {}
second = { stack = "second.npy", reverse = true }
fewer = { skip = 9 }
absent = { stack = "absent.npy" }
table = { table = "features.csv" }
"""
RIDGE = '[models.ridge]\nplugin = "sklearn"\nestimator = "sklearn.linear_model.Ridge"\n'
SCORE = '\n[benchmarks.b]\ndataset = "lab"\ntargets = "score"\nsplit.column = "fold"\n'


@pytest.fixture
def lab(study):
    study.second = study.simulate(regions=6, seed=5)[0]
    np.save(study.folder / "second.npy", study.second)
    # Six columns, which could pass for the edges of four regions.
    study.features = pd.DataFrame(study.edges[:, :6] * [1e5, 1, 1e-3, 1, 1, 1] + 7, columns=list("abcdef"))
    study.features.iloc[::9, 1] = np.nan
    study.features.to_csv(study.folder / "features.csv", index=False)
    write = study.write
    study.write = lambda tables, views=VIEWS: write(views + tables, plugin=PLUGIN)
    return study


def predicted(results, model):
    return results.predictions.query("model == @model").set_index("subject")["predicted"].sort_index()


def refit(table, values, prepare=lambda train, test: (train, test), model=Ridge):
    found = pd.Series(np.nan, table["id"])
    for tested in (table["fold"].to_numpy() == fold for fold in range(5)):
        train, test = prepare(values[~tested].astype(float), values[tested].astype(float))
        found[tested] = model().fit(train, table["score"][~tested]).predict(test)
    return found


def test_each_view_gives_the_predictions_of_a_plain_refit_on_it(lab):
    results = lab.write(RIDGE + 'each.view = ["first", "second"]' + SCORE).bench()
    for view, edges in ("first", lab.edges), ("second", lab.second):
        np.testing.assert_allclose(predicted(results, f"ridge[{view}]"), refit(lab.table, edges), atol=1e-3)
    assert set(results.comparisons["model"]) == {"ridge[second]"}
    assert "view second, the analysis used 6 regions" in lab.published()["index.html"].decode()


def test_views_that_no_model_uses_are_not_read_and_each_has_its_own_cache_folder(lab):
    lab.write(RIDGE + 'each.view = ["second", "fewer"]' + SCORE).plan()
    loads = (lab.folder / "loads.txt").read_text().splitlines()
    assert loads == ["second.npy 0 view-second", "cohort.npy 9 view-fewer"]


@pytest.mark.parametrize("views", ['["first", "fewer"]', '["fewer", "table"]'])
def test_all_models_keep_only_the_subjects_who_have_every_view(lab, views):
    results = lab.write(f"{RIDGE}each.view = {views}{SCORE}").bench()
    assert results.predictions.groupby("model")["subject"].agg(set).tolist() == [set(lab.table["id"][9:])] * 2
    assert "9 dropped: no connectome in the view fewer" in lab.command("check").stdout


def test_adding_a_model_on_another_view_refits_no_other_and_the_runs_can_be_compared(lab):
    before = lab.write(RIDGE + 'view = "second"' + SCORE).bench(out=lab.folder / "before")
    lab.write(RIDGE + 'view = "second"' + SCORE).bench()
    after = lab.write(RIDGE + 'view = "second"\n[models.krr]' + SCORE).bench()
    assert (after.fits_cached, after.fits_run) == (5, 5)
    assert predicted(before, "ridge").equals(predicted(after, "ridge"))
    assert lab.command("diff", lab.folder / "before", lab.results).exit_code == 0
    np.save(lab.folder / "second.npy", lab.second[::-1])
    assert lab.bench().fits_run == 5
    assert lab.command("diff", lab.folder / "before", lab.results).exit_code == 2


def test_a_model_may_take_several_views(lab):
    from sklearn.linear_model import LinearRegression

    results = lab.write('[models.plain]\nview = ["first", "second"]' + SCORE).bench()
    expected = refit(lab.table, np.hstack([lab.edges, lab.second]), model=LinearRegression)
    np.testing.assert_allclose(predicted(results, "plain"), expected, atol=1e-3)


def test_features_are_filled_and_standardised_from_the_training_subjects(lab):
    def prepare(train, test):
        mean, spread = np.nanmean(train, axis=0), np.nanstd(train, axis=0)
        return (np.nan_to_num((part - mean) / spread) for part in (train, test))

    results = lab.write(RIDGE + 'view = "table"' + SCORE).bench()
    expected = refit(lab.table, lab.features.to_numpy(np.float32), prepare)
    np.testing.assert_allclose(predicted(results, "ridge"), expected, atol=1e-3)
    assert "14 missing values, in 14 subjects, were filled with the training" in lab.published()["index.html"].decode()


@pytest.mark.parametrize(
    ("column", "values"), [("Score", lambda table: table["noise"]), ("z", lambda table: -table["score"] / 15)]
)
def test_features_that_hold_a_target_are_refused(lab, column, values):
    lab.features.assign(**{column: values(lab.table)}).to_csv(lab.folder / "features.csv", index=False)
    refusal = lab.write(RIDGE + 'view = "table"' + SCORE).refusal()
    assert f'hold the target "score", in the column "{column}"' in refusal


def test_people_with_the_same_few_features_are_not_taken_for_copies(lab):
    lab.features.round().clip(6, 8).to_csv(lab.folder / "features.csv", index=False)
    assert len(lab.write(RIDGE + 'view = "table"' + SCORE).plan().benchmarks[0].sample.group_names) == 120


def test_a_copy_in_any_view_is_refused(lab):
    lab.second[50] = lab.second[3]
    np.save(lab.folder / "second.npy", lab.second)
    assert '"S7003", "S7050"' in lab.write(RIDGE + 'each.view = ["first", "second"]' + SCORE).refusal()


@pytest.mark.parametrize(
    ("models", "views", "fault"),
    [
        ('[models.krr]\nview = "secnod"', VIEWS, 'has no view "secnod". Did you mean "second"?'),
        ('[models.krr]\nview = "first"', "[datasets.lab]\n", "Add [datasets.lab.views]."),
        ('[models.cpm]\nview = ["first", "second"]', VIEWS, '"cpm" takes one view at a time'),
        ('[models.square]\nview = "table"', VIEWS, 'square needs matrices, and the view "table" gives features'),
        ("[models.krr]", VIEWS + "odd = { stak = 1 }\n", 'datasets.lab.views.odd.stak: "lab" has no such option'),
        ("[models.krr]", VIEWS + "odd = { missing = 9 }\n", '"missing" cannot differ between views'),
        ("[models.krr]", '[datasets.lab]\nviews = ["a"]\n', "expected a table for each view"),
        ("[models.krr]", VIEWS + "".join(f"v{n} = {{}}\n" for n in range(96)), "101 views, and the limit is 100"),
        (
            '[models.krr]\neach.view = ["first", "odd"]',
            VIEWS + "odd = { shift = 1 }\n",
            'the phenotype "score" differs between the views "first" and "odd"',
        ),
    ],
)
def test_what_a_view_cannot_supply_is_a_fault_before_any_fit(lab, models, views, fault):
    assert fault in lab.write(models + SCORE, views).refusal()


def test_a_saved_model_is_applied_to_the_views_that_it_was_trained_on(lab):
    lab.write('[models.plain]\nview = ["second", "table"]' + SCORE + 'save = "plain"').bench()
    folder = lab.results / "models" / "b" / "plain"
    done = lab.command("predict", folder, lab.file, "--dataset", "lab")
    filled = lab.features.astype(np.float32).astype(float).pipe(lambda frame: frame.fillna(frame.mean()))
    inputs = np.hstack([np.ones((120, 1)), lab.second, (filled - filled.mean()) / filled.std()])
    expected = inputs @ np.linalg.lstsq(inputs, lab.table["score"])[0]
    np.testing.assert_allclose(pd.read_csv(io.StringIO(done.stdout))["predicted"], expected, atol=1e-2)
    assert 'has no view "second"' in lab.command("predict", folder, lab.file, "--dataset", "cohort").stderr


def test_another_cohort_is_tested_in_the_view_of_the_same_name(study):
    for name, seed in ("cohort", 0), ("abroad", 1):
        np.save(study.folder / f"{name}-small.npy", study.simulate(regions=6, seed=seed + 5)[0])
    edges, table = study.simulate(seed=1, prefix="T")
    small = 'views.small = {{ connectomes = "{0}-small.npy", subjects = "{0}.txt", edge_order = "tril" }}\n'
    abroad = study.save(edges, table, "abroad") + small.format("abroad") + "views.whole = {}\n"
    tables = RIDGE + 'each.view = ["whole", "small"]\n[benchmarks.b]\ntargets = "score"\ndataset = "cohort"\n'
    study.write(abroad + tables + 'test_dataset = "abroad"', dataset="views.whole = {}\n" + small.format("cohort"))
    expected = Ridge().fit(np.load(study.folder / "cohort-small.npy"), study.table["score"])
    np.testing.assert_allclose(
        predicted(study.bench(), "ridge[small]"),
        expected.predict(np.load(study.folder / "abroad-small.npy")),
        atol=1e-3,
    )


def test_a_plugins_own_options_win_over_the_new_keys(study):
    plugin = """
    import harness
    from sklearn.linear_model import Ridge
    from harness_plugins.datasets.simulated import Simulated

    @harness.hookimpl
    def harness_models():
        return {"mine": lambda view=0, each=0: Ridge(alpha=view + each)}

    @harness.hookimpl
    def harness_datasets():
        return {"lab": lambda views=0: Simulated(subjects=views)}
    """
    tables = '[datasets.lab]\nviews = 50\n[models.mine]\nview = 2\neach = 3\n[benchmarks.b]\ndataset = "lab"\n'
    (plan,) = study.write(tables + 'targets = "score_1"', plugin=plugin).plan().benchmarks
    assert (len(plan.sample), plan.models[0].config.make_model().estimator.alpha) == (50, 5)


def test_the_record_says_which_view_each_model_had(lab):
    lab.write(RIDGE + 'each.view = ["first", "table"]' + SCORE).bench()
    (record,) = json.loads(lab.published()["leaderboard.json"])["run"]["benchmarks"]
    assert [(one["name"], one["regions"], one["features"]) for one in record["views"]] == [
        ("first", 8, 0),
        ("table", 0, 6),
    ]
    assert [(one["views"], one["varied"]) for one in record["models"]][1] == (["table"], {"view": "table"})
    with pytest.raises(harness.InputError, match="has a table of features"):
        lab.write(RIDGE + 'view = "table"' + SCORE + 'explain = "ridge"').bench()


def test_a_code_for_missing_among_features_is_refused_until_it_is_declared(lab):
    expected = predicted(lab.write(RIDGE + 'view = "table"' + SCORE).bench(), "ridge")
    lab.features.fillna(-999).to_csv(lab.folder / "features.csv", index=False)
    assert 'the feature "b" holds -999 for subject "S7000"' in lab.refusal()
    declared = lab.write(RIDGE + 'view = "table"' + SCORE, "[datasets.lab]\nmissing = [-999]" + VIEWS).bench()
    assert predicted(declared, "ridge").equals(expected)


def test_features_that_mark_one_class_of_a_target_are_refused(lab):
    lab.features.assign(z=1 * (lab.table["kind"] == "y")).to_csv(lab.folder / "features.csv", index=False)
    assert 'in the column "z"' in lab.write('[models.krr]\nview = "table"' + SCORE.replace("score", "kind")).refusal()


def test_a_copied_row_of_a_few_precise_features_is_refused(lab):
    lab.features.iloc[50] = lab.features.iloc[3]
    lab.features.to_csv(lab.folder / "features.csv", index=False)
    assert '"S7003", "S7050"' in lab.write(RIDGE + 'view = "table"' + SCORE).refusal()


@pytest.mark.parametrize("factor", [1000, 0.001, np.nan])
def test_a_saved_model_refuses_a_feature_in_other_units_or_left_blank(lab, factor):
    lab.write('[models.plain]\neach.view = ["table"]' + SCORE + 'save = "plain"').bench()
    lab.features.assign(d=factor * lab.features["d"]).to_csv(lab.folder / "features.csv", index=False)
    done = lab.command("predict", lab.results / "models" / "b" / "plain[table]", lab.file, "--dataset", "lab")
    assert (done.exit_code, 'the feature "d"' in done.stderr) == (2, True)
