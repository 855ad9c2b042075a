import io

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import harness
from tests.harness.conftest import Study

MEMBERS = """
[models.covariates]
columns = ["age"]
[models.ridge]
plugin = "sklearn"
estimator = "sklearn.linear_model.Ridge"
[models.krr]
"""
STACK = '[models.stack]\nof = ["covariates", "krr"]\n'


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def run(study, keys, stack=STACK, **settings):
    results = study.write(f'{MEMBERS}{stack}[benchmarks.b]\ndataset = "cohort"\n{keys}').bench(**settings)
    assert not results.failures
    return results


def test_it_equals_scikit_learns_stack(study):
    keys = 'targets = ["score", "other"]\nsplit.column = "fold"\nmodels = "stack"'
    found = run(study, keys, STACK.replace("krr", "ridge")).predictions
    table, inputs = study.table, np.column_stack([study.table["age"], study.edges])
    members = [
        ("covariates", make_pipeline(FunctionTransformer(lambda x: x[:, :1]), LinearRegression())),
        ("ridge", make_pipeline(FunctionTransformer(lambda x: x[:, 1:]), Ridge())),
    ]
    assert set(found["model"]) == {"stack"}
    for (target, fold), rows in found.groupby(["target", "fold"]):
        train = (table["fold"] != fold).to_numpy()
        oracle = StackingRegressor(members, LinearRegression(positive=True), cv=PredefinedSplit(table["fold"][train]))
        expected = oracle.fit(inputs[train], table[target][train]).predict(inputs[~train])
        np.testing.assert_allclose(rows["predicted"], expected, atol=1e-3)


def test_a_members_own_fits_are_shared_and_all_are_counted(study):
    results = run(study, 'targets = "score"\nsplit.column = "fold"\nmodels = ["covariates", "krr", "stack"]')
    # In each of five folds: the stack, and each member once for the fold and once for each of four inner splits.
    assert study.models()["stack"]["fits"] == 5 * (1 + 2 * 5)
    assert results.fits_run == 5 * (1 + 2 * 5)
    assert "0 of 65 fits to run" in study.command("check").stdout
    assert study.bench(models="stack", fresh=True).fits_run == 5 * (1 + 2 * 5)


@pytest.mark.parametrize("split", ['column = "fold"', 'column = "part"'])
def test_no_test_subject_reaches_the_stack_or_its_members(study, split):
    tuned = 'tune = { trials = 2, space.lambdas.choices = [0.1, 100] }\n[models.both]\nplugin = "stack"\nof = "stack"\n'
    keys = f'targets = ["score", "illness", "kind"]\ngroups = "family"\nsplit.{split}\nseeds = 1\nmodels = "both"'
    before = run(study, keys, tuned + STACK).predictions
    tested = study.table["fold"] == 4
    odd = tested & (study.table.index % 2 == 1)
    study.table.loc[tested, "score"] *= -1
    for column in ("illness", "kind"):
        study.table.loc[tested, column] = np.roll(study.table.loc[tested, column], 1)
    study.edges[odd] *= -0.5
    study.table.loc[odd, "age"] += 5
    study.save()
    after = study.bench().predictions
    same = before["subject"].isin(study.table["id"][tested & ~odd])
    np.testing.assert_allclose(before[same][["predicted", "score"]], after[same][["predicted", "score"]], atol=1e-6)
    assert before[same]["predicted_class"].equals(after[same]["predicted_class"])
    assert not np.allclose(before[~same]["predicted"].dropna(), after[~same]["predicted"].dropna())


@pytest.mark.parametrize("split", ["folds = 2", "folds = 5", 'column = "part"'])
def test_no_group_straddles_a_nested_fold_and_nobody_is_predicted_by_a_fit_that_saw_them(study, split):
    from harness.folds.nested import nested_folds

    plan = study.benchmark(f'targets = "score"\ngroups = "family"\nsplit.{split}')
    for fold in plan.folds.all:
        nested = nested_folds(fold, plan.subjects)
        np.testing.assert_array_equal(sum(one.test for one in nested), fold.roles >= 0)
        for one in nested:
            np.testing.assert_array_equal(one.training, fold.training & ~one.test)
            assert one.inner_count > 1
            assert pd.Series(one.roles).groupby(plan.sample.groups).nunique().max() == 1


def test_classes_follow_the_member_that_knows_them(study):
    scores = run(study, 'targets = ["illness", "kind"]\nsplit.folds = 5').scores.set_index(
        ["metric", "target", "model"]
    )
    for target in ("illness", "kind"):
        for metric in ("auc", "balanced-accuracy"):
            value = scores["value"][metric, target]
            assert value["stack"] > max(value["krr"] - 0.07, value["covariates"] + 0.2)


def test_permutations_at_once_equal_those_one_at_a_time(study, monkeypatch):
    keys = 'targets = ["score", "illness"]\nsplit.folds = 2\nmodels = "stack"\npermutations.count = 3\nsizes = [30]'
    values = []
    for most in (2_000_000, 1):
        monkeypatch.setattr("harness.experiments.plan._PERMUTED_VALUES_PER_FIT", most)
        assert len(run(study, keys).curves)
        values.append(pd.read_parquet(study.results / "subjects" / "permutations.parquet")["value"])
    np.testing.assert_allclose(*values, atol=1e-6)


def test_a_saved_stack_predicts_as_it_does_for_another_cohort(study):
    abroad = study.save(*study.simulate(40, seed=1, prefix="T"), "abroad")
    keys = (
        'targets = ["score", "other"]\nconfounds = "sex"\ntest_dataset = "abroad"\nsave = "stack"\nmodels = "stack"\n'
    )
    tested = run(study, keys + abroad, 'transform = "tangent"\n' + STACK).predictions
    done = study.command("predict", study.results / "models" / "b" / "stack", study.file, "--dataset", "abroad")
    both = tested.merge(pd.read_csv(io.StringIO(done.stdout)), on=["subject", "target"])
    true = pd.read_csv(study.folder / "abroad.csv", index_col="id")
    confounds = [true.loc[row.subject, row.target] - row.observed for row in both.itertuples()]
    assert len(both) == 80
    np.testing.assert_allclose(both["predicted_x"] + confounds, both["predicted_y"], atol=1e-4)


@pytest.mark.parametrize(
    ("stack", "fault"),
    [
        ('of = ["krr", "stack"]', "models.stack: a model cannot contain itself (stack -> stack)"),
        ('of = "two"\n[models.two]\nplugin = "stack"\nof = "stack"', "(stack -> two -> stack)"),
        ('of = "rigde"', 'no model in this file is named "rigde". Did you mean "ridge"?'),
        ('of = "krr"\ntransform = "tangent"', '"transform" does not apply. Give that to a member.'),
        ("of = []", "models.stack.of: "),
        ('of = "ridge"\n[benchmarks.c]\ntargets = "score"\nsave = "stack"', "one of its members does not offer that"),
        ('of = "krr"\n[benchmarks.c]\ntargets = "score"\nexplain = "stack"', "Explain its members instead."),
        ('of = "covariates"\n[benchmarks.c]\ntargets = "age"\nmodels = "stack"', 'predicts from "age", a target'),
    ],
)
def test_a_stack_that_cannot_work_is_a_fault_before_any_fit(study, stack, fault):
    assert fault in study.write(f'{MEMBERS}[models.stack]\n{stack}\n[benchmarks.b]\ntargets = "score"').refusal()


def test_it_is_no_scikit_learn_estimator():
    with pytest.raises(harness.InputError, match="needs the predictions of other models"):
        harness.estimator("stack", of="krr").fit(np.eye(20), np.arange(20))


@pytest.mark.slow
def test_connectomes_that_carry_only_the_covariates_seldom_seem_to_add(thorough):
    """Each simulated target is a run: the covariates' effect, and noise of its own."""
    found = []
    for seed in range(10 if thorough else 2):
        rng = np.random.default_rng(seed)
        covariates = rng.normal(size=(200, 3))
        edges = covariates @ rng.normal(size=(3, 190)) + 3 * rng.normal(size=(200, 190))
        targets = covariates @ rng.normal(size=(3, 50)) * 0.4 + rng.normal(size=(200, 50))
        people = pd.DataFrame(np.hstack([covariates, targets]), columns=[*"abc", *(f"y{n}" for n in range(50))])
        models = {"covariates": {"columns": list("abc")}, "krr": {}, "stack": {"of": ["covariates", "krr"]}}
        results = harness.evaluate(edges, people, targets=people.columns[3:], models=models, edge_order="tril")
        found.append(results.comparisons.query("model == 'stack' and metric in ['r', 'cod'] and target != '(mean)'"))
    better = pd.concat(found).eval("difference > 0 and p < 0.05").mean()
    print(f"called better in {better:.1%}")
    assert better <= 0.07


def test_on_abide_connectomes_add_to_site_sex_and_motion(abide_table, thorough, tmp_path):
    if not thorough:
        pytest.skip("it takes 100 nested fits on real data: run `make accept`")
    tables = """
    [models.covariates]
    columns = ["SITE_ID", "SEX", "func_mean_fd"]
    [models.krr]
    [models.stack]
    of = ["covariates", "krr"]
    [benchmarks.age]
    targets = "AGE_AT_SCAN"
    """
    (tmp_path / "benchmarks.toml").write_text(abide_table + tables)
    with pytest.warns(UserWarning, match="Near copies"):
        results = harness.bench(tmp_path / "benchmarks.toml")
    print(results.scores, results.comparisons)
    (row,) = results.comparisons.query("model == 'stack' and metric == 'r'").itertuples()
    assert row.difference > 0.03
    assert row.q < 0.05
