"""A site that is coded as numbers must not be regressed out as one slope."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from harness.cohort.number_codes import lack_of_fit

SITE = '[models.krr]\n[benchmarks.b]\ntargets = "{target}"\nconfounds = "code"\nresidualize = "{on}"\nsplit.folds = 5'


@pytest.fixture
def coded(study):
    """The target is the site alone, and so are the edges' differences."""
    rng, site = np.random.default_rng(0), np.arange(120) % 4
    score = np.array([100, 112, 90, 104])[site] + 8 * rng.normal(size=120)
    table = study.table.assign(code=site + 1, score=score, illness=np.where(score > 101, "yes", "no"))
    study.save(study.edges + 0.25 * rng.normal(size=(4, 28))[site], table)
    return study


@pytest.mark.parametrize(("target", "on"), [("score", "targets"), ("score", "edges"), ("illness", "edges")])
def test_a_coded_site_is_refused_and_the_advice_removes_it(coded, target, on):
    tables = SITE.format(target=target, on=on)
    assert 'kinds = { "code" = "class" }' in coded.write(tables).refusal()
    score = coded.write(tables, dataset='kinds = { "code" = "class" }').bench().scores["value"][0]
    assert score < (0.6 if target == "illness" else 0.2)
    assert coded.write(tables, dataset='kinds.code = "continuous"').plan()


def test_a_coded_covariate_is_refused_too(coded):
    assert (
        '"code" holds 4 whole numbers'
        in coded.write('[models.covariates]\ncolumns = "code"\n[benchmarks.b]\ntargets = "score"').refusal()
    )


@pytest.mark.parametrize(
    "curve", [lambda age: 0 * age, lambda age: age / 10, np.log, lambda age: ((age - 30) / 15) ** 2]
)
def test_age_in_whole_years_is_a_measure_whatever_smooth_effect_it_has(curve):
    rng = np.random.default_rng(0)
    age = rng.integers(6, 65, 800).astype(float)
    _, p = lack_of_fit(age, np.empty((800, 0)), curve(age)[:, None] + rng.lognormal(size=(800, 300)))
    assert np.mean(p < 0.001) <= 0.01


def test_the_p_is_that_of_statsmodels_nested_models():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"code": rng.integers(1, 6, 90).astype(float), "other": rng.normal(size=90)})
    frame["y"] = rng.uniform(size=90) + 0.1 * (frame["code"] == 3) + 0.1 * frame["other"]
    slope, levels = (smf.ols(f"y ~ {term} + other", frame).fit() for term in ("code", "C(code)"))
    _, p = lack_of_fit(frame["code"].to_numpy(), frame[["other"]].to_numpy(), frame[["y"]].to_numpy())
    assert p[0] == pytest.approx(levels.compare_f_test(slope)[1])


def test_on_abide_numbered_sites_are_refused_and_whole_years_and_iq_are_not(study, data):
    table = pd.read_csv(data / "abide/ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv").replace(-9999, np.nan)
    table = table.assign(id=table["SUB_ID"], years=table["AGE_AT_SCAN"] // 1, code=table["SITE_ID"].factorize()[0])
    table = table.set_index("SUB_ID").loc[np.loadtxt(data / "abide/subjects.txt", int)]
    study.save(np.load(data / "abide/edges.npy")[:, :45], table.assign(FIQ=table["FIQ"].round()))
    assert '"code" holds 20 whole' in study.write(SITE.format(target="AGE_AT_SCAN", on="targets")).refusal()
    keys = 'targets = ["FIQ", "func_mean_fd", "DX_GROUP", "SEX"]\nconfounds = "years"\nresidualize = "edges"'
    assert study.benchmark(keys)
    assert study.benchmark('targets = ["AGE_AT_SCAN", "func_mean_fd"]\nconfounds = "FIQ"')
