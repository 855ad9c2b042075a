"""The five rules against leakage, through whole runs."""

import json

import numpy as np
import pandas as pd
import pytest

import harness

MODELS = """
[models.krr]
[models.cpm]
threshold = 0.2
[models.mean]
[models.covariates]
columns = ["site"]
[models.tangent]
plugin = "krr"
transform = "tangent"
[models.ridge]
plugin = "sklearn"
estimator = "sklearn.linear_model.RidgeCV"
[models.tuned]
plugin = "sklearn"
estimator = "sklearn.linear_model.Ridge"
tune = { trials = 4, space = { "params.alpha" = { low = 0.01, high = 100.0, log = true } } }
"""
EXPERIMENTS = """
[benchmarks.folds]
dataset = "cohort"
targets = ["score", "other"]
confounds = ["age", "sex"]
groups = "family"
split = { column = "fold" }
explain = ["krr"]
permutations = { count = 5, models = ["krr"] }

[benchmarks.holdout]
dataset = "cohort"
targets = ["score", "illness", "kind"]
confounds = ["age"]
residualize = "edges"
groups = "family"
split = { column = "part" }
sizes = [48, 72]

[benchmarks.abroad]
dataset = "cohort"
test_dataset = "abroad"
where = { fold = [0, 1, 2, 3] }
targets = ["score"]
confounds = ["age"]
models = ["krr", "cpm", "tangent", "tuned"]
"""
# The subjects of fold 4 are also the holdout's test subjects, and are not trained on for the other cohort.
TESTED = "benchmark != 'folds' or fold == 4"


def _run(study, change):
    tables = {"cohort": (study.edges, study.table), "abroad": study.simulate(40, seed=1, prefix="T")}
    for name, (edges, table) in tables.items():
        edges, table = edges.copy(), table.copy()
        change(edges, table, (table["fold"] == 4) | (name == "abroad"))
        abroad = study.save(edges, table, name)
    results = study.write(abroad + MODELS + EXPERIMENTS).bench(fresh=True)
    assert not results.failures
    curves = pd.read_parquet(study.results / "subjects" / "curves.parquet")
    return pd.concat([results.predictions, curves], ignore_index=True)


def _assert_same_predictions(one, other):
    assert len(one) == len(other) > 0
    np.testing.assert_allclose(one[["predicted", "score"]], other[["predicted", "score"]], atol=1e-6)
    assert one["predicted_class"].equals(other["predicted_class"])


@pytest.fixture(scope="module")
def untouched(new_study):
    return _run(new_study(), lambda edges, table, tested: None)


def test_a_test_subjects_target_changes_no_prediction_in_that_fold(study, untouched):
    def change(edges, table, tested):
        table.loc[tested, ["score", "other"]] = 50 - 3 * table.loc[tested, ["score", "other"]]
        for column in ("illness", "kind"):
            table.loc[tested, column] = np.roll(table.loc[tested, column], 1)

    changed = _run(study, change)
    _assert_same_predictions(untouched.query(TESTED), changed.query(TESTED))
    elsewhere = f"not ({TESTED})"
    assert not np.allclose(untouched.query(elsewhere)["predicted"], changed.query(elsewhere)["predicted"])


def test_nothing_is_estimated_from_a_test_subjects_edges_or_confounds(study, untouched):
    def change(edges, table, tested):
        odd = (tested & (table.index % 2 == 1)).to_numpy()
        edges[odd] *= 0.3
        table.loc[odd, "age"] += 50

    others = f"({TESTED}) and subject.str[-1] in ['0', '2', '4', '6', '8']"
    one, other = untouched.query(others), _run(study, change).query(others)
    _assert_same_predictions(one, other)
    np.testing.assert_allclose(one[["observed", "training_mean"]], other[["observed", "training_mean"]], atol=1e-9)


def test_all_models_get_the_same_subjects_folds_and_targets(untouched):
    shared = ["fold", "subject", "observed", "observed_class", "training_mean", "size"]
    for _, rows in untouched.groupby(["benchmark", "target", "size"], dropna=False):
        first, *others = (own[shared].reset_index(drop=True) for _, own in rows.groupby(["model", "repeat"]))
        assert len(others) >= 3
        assert all(first.equals(other) for other in others)


SPY = """
import json
import numpy as np
import harness

class Spy(harness.Model):
    def fit(self, training):
        return Seen(training)

class Seen(harness.Predictor):
    def __init__(self, training):
        self.training = training

    def predict(self, connectomes):
        rows = self.training.connectomes.rows
        splits = [[rows[one.train].tolist(), rows[one.validation].tolist()] for one in self.training.splits]
        with open("seen.jsonl", "a") as file:
            print(json.dumps([[rows.tolist(), connectomes.rows.tolist()], *splits]), file=file)
        return harness.Predictions(np.zeros((len(connectomes), len(self.training.targets))))

@harness.hookimpl
def harness_models():
    return {"spy": Spy}
"""


def test_families_never_straddle_an_outer_or_an_inner_split(study):
    splits = ["folds = 5, repeats = 2", "folds = 3", "validation = 24, test = 24", "test = 0.2", 'column = "site"']
    tables = (
        f'[benchmarks.b{number}]\ntargets = ["score"]\ngroups = "family"\nsplit = {{ {split} }}\nsizes = [40]\n'
        for number, split in enumerate(splits)
    )
    study.write("[models.spy]\n" + "".join(tables), plugin=SPY).bench(jobs=1)
    fits = [json.loads(line) for line in (study.folder / "seen.jsonl").read_text().splitlines()]
    assert len(fits) == 2 * (10 + 3 + 2 + 2 + 4)  # A holdout trains it twice, to see that it needs no seed.
    family = study.table["family"].to_numpy()
    for one, other in (pair for fit in fits for pair in fit):
        assert one and other
        assert not set(family[one]) & set(family[other])


def test_a_given_split_that_breaks_a_family_is_refused(study):
    study.table.loc[0, "part"] = "test"
    study.save()
    study.write('[models.mean]\n[benchmarks.b]\ntargets = ["score"]\ngroups = "family"\nsplit = { column = "part" }')
    assert 'the group "Skin0" (by "family") on both sides' in study.refusal()


def test_subjects_are_joined_by_identifier_and_not_by_row(study):
    study.write('[models.krr]\n[benchmarks.b]\ntargets = ["score"]\ngroups = "family"\nsplit = { folds = 5 }')
    before = study.bench()
    order = np.random.default_rng(0).permutation(len(study.table))
    study.save(study.edges[order], study.table.iloc[order])
    study.table[::-1].to_csv(study.folder / "cohort.csv", index=False)
    assert study.bench(fresh=True).predictions.equals(before.predictions)
    assert before.scores.query("metric == 'r'")["value"].item() > 0.8
    observed = before.predictions.set_index("subject")["observed"]
    np.testing.assert_allclose(observed[study.table["id"]], study.table["score"])


def test_two_subjects_with_one_connectome_are_refused_unless_they_share_a_group(study):
    study.edges[1] = study.edges[0]
    study.save()
    assert len(study.benchmark('targets = ["score"]\ngroups = "family"').sample) == 120
    with pytest.raises(harness.InputError, match=r'same connectome.*"S7000", "S7001"'):
        study.benchmark('targets = ["score"]')


def test_family_resemblance_scores_only_where_families_are_split(study):
    study.file.write_text("""
        datasets.simulated = { subjects = 800 }
        models.krr = {}
        benchmarks.whole = { targets = ["familial"], groups = "family" }
        benchmarks.split = { targets = ["familial"] }
    """)
    scores = study.bench().scores.query("metric == 'r'").set_index("benchmark")
    assert scores.loc["whole", "low"] < 0 < scores.loc["whole", "high"]
    assert scores.loc["split", "low"] > 0.2


def test_only_a_given_split_may_allow_duplicates_and_the_leaderboard_says_so(study):
    study.edges[12] = study.edges[0]
    study.save()
    tables = '[models.mean]\n[benchmarks.b]\ntargets = "score"\n'
    assert "allow_duplicates = true" in study.write(tables + 'split.column = "part"').refusal()
    assert "only for a given split" in study.write(tables + "split.allow_duplicates = true").refusal()
    done = study.write(tables + 'split = { column = "part", allow_duplicates = true }').command("bench")
    assert "may be inflated" in " ".join(done.stdout.split())


def test_a_missing_covariate_takes_the_mean_of_the_training_subjects_alone(study):
    study.table.loc[::7, "age"] = np.nan
    study.table.loc[study.table["part"] != "train", "age"] += 30
    study.save()
    tables = '[models.covariates]\ncolumns = "age"\n[benchmarks.b]\ntargets = "score"\nsplit.column = "part"'
    predicted = study.write(tables).bench().predictions.set_index("subject")["predicted"]
    table = study.table.set_index("id")
    train = table["part"] == "train"
    ages = table["age"].fillna(table["age"][train].mean())
    line = np.polynomial.Polynomial.fit(ages[train], table["score"][train], 1)
    assert table["age"][predicted.index].isna().any()
    np.testing.assert_allclose(predicted, line(ages[predicted.index].to_numpy()))
