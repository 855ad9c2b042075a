import numpy as np
import pandas as pd
import pytest
from scipy import stats

from harness.experiments import plan

NULL_COHORTS = """
import numpy as np
import pandas as pd
import harness

def null(seed):
    '''Relatives resemble each other in edges and in score, and age moves both. Nothing else links them.'''
    rng = np.random.default_rng(seed)
    family = np.repeat(np.arange(40), rng.integers(1, 4, 40))
    age, count = rng.normal(size=len(family)), len(family)
    edges = rng.normal(size=(40, 15))[family] + rng.normal(size=(count, 15)) + np.outer(age, rng.normal(size=15))
    score = rng.normal(size=40)[family] + 0.7 * rng.normal(size=count) + age
    label = rng.permutation(np.arange(count) < 0.4 * count) * 1
    names = [f"s{number}" for number in range(count)]
    table = pd.DataFrame({"family": family, "age": age, "score": score, "label": label}, names)
    return harness.Cohort(names, edges.astype(np.float32), table)

@harness.hookimpl
def harness_datasets():
    return {"null": null}
"""
DESIGNS = {
    "continuous": 'targets = "score", confounds = "age", groups = "family", metrics = "r"',
    "classes": 'targets = "label", metrics = "balanced-accuracy"',
}


@pytest.mark.parametrize("design", DESIGNS)
def test_null_cohorts_are_rejected_at_the_nominal_rate(study, design, thorough):
    count = 500 if thorough else 60
    tables = (
        f'datasets.d{n} = {{ plugin = "null", seed = {n} }}\n'
        f'benchmarks.b{n} = {{ dataset = "d{n}", {DESIGNS[design]}, split.folds = 5, permutations.count = 99 }}\n'
        for n in range(count)
    )
    (study.folder / "local.py").write_text(NULL_COHORTS)
    study.file.write_text('plugins = "local.py"\nmodels.krr.lambdas = [0.1, 1, 10]\n' + "".join(tables))
    p = study.bench().permutations["p"]
    print(f"{design}: {(p <= 0.05).mean():.1%} of {len(p)} rejected")
    assert len(p) == count
    assert 0.03 <= (p <= 0.05).mean() <= 0.07 if thorough else (p <= 0.05).sum() <= 8
    assert stats.kstest(p, "uniform").pvalue > 0.001


def test_p_counts_the_permutations_that_are_at_least_as_good(study):
    study.write("""
        [models.krr]
        [benchmarks.b]
        targets = ["score", "noise"]
        metrics = ["r", "mae"]
        split = { folds = 5, repeats = 2 }
        permutations.count = 49
    """)
    results = study.bench()
    stored = pd.read_parquet(study.results / "subjects" / "permutations.parquet")
    null = stored.pivot(index="permutation", columns=["metric", "target"], values="value")
    found = results.permutations.set_index(["metric", "target"])
    first = results.predictions.query("repeat == 0 and target == 'noise'").groupby("fold")
    true = np.mean([fold["observed"].corr(fold["predicted"]) for _, fold in first])
    assert len(null) == 50
    assert found.loc[("r", "noise"), "value"] == pytest.approx(true)
    assert found.loc[("r", "noise"), "p"] == (null["r", "noise"] >= null["r", "noise"][0]).mean()
    assert found.loc[("r", "noise"), "p_family"] == (null["r"].max(axis=1) >= null["r", "noise"][0]).mean()
    assert found.loc[("mae", "noise"), "p"] == (null["mae", "noise"] <= null["mae", "noise"][0]).mean()
    assert found.loc[("mae", "score"), "p"] == found.loc[("r", "score"), "p"] == 1 / 50


def test_permutations_as_further_columns_equal_one_refit_each(study, monkeypatch):
    study.table.loc[::9, "other"] = np.nan
    study.save()
    study.write("""
        [models.krr]
        [benchmarks.b]
        targets = ["score", "other", "illness", "kind"]
        confounds = "age"
        residualize = "edges"
        groups = "family"
        split.folds = 3
        permutations.count = 4
    """)
    nulls, fits = [], []
    for values_per_fit in (plan._PERMUTED_VALUES_PER_FIT, 1):
        monkeypatch.setattr(plan, "_PERMUTED_VALUES_PER_FIT", values_per_fit)
        fits.append(study.bench(fresh=True).fits_run)
        nulls.append(pd.read_parquet(study.results / "subjects" / "permutations.parquet"))
    assert fits == [6, 15]
    pd.testing.assert_frame_equal(*nulls, atol=1e-8)


def test_each_permutation_has_a_search_of_its_own(study):
    study.write("""
        [models.cpm]
        tune = { trials = 3, method = "random", space.threshold = { low = 0.05, high = 0.5 } }
        [benchmarks.b]
        targets = "score"
        split.test = 40
        permutations.count = 5
    """)
    assert study.bench().fits_run == (3 + 5) * (3 + 1)  # Three seeds and five permutations, each with three trials.


@pytest.mark.parametrize("split", ["folds = 5", "validation = 30, test = 30"])
def test_values_stay_in_their_fold_so_the_mean_scores_alike_in_every_permutation(study, split):
    study.write(
        f'[models.mean]\n[benchmarks.b]\ntargets = "score"\nsplit = {{ {split} }}\npermutations.count = 9'
    ).bench()
    errors = pd.read_parquet(study.results / "subjects" / "permutations.parquet").query("metric == 'mae'")["value"]
    assert errors.tolist() == pytest.approx([errors.iloc[0]] * 10)
