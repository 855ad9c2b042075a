"""Codes and slipped decimal points are refused, and skewed measures are not."""

import re

import numpy as np
import pandas as pd
import pytest

from harness.cohort.outliers import far_values

SKEWED = {
    "income": lambda rng, n: rng.lognormal(10, 1.2, n).round(),
    "income with zeros": lambda rng, n: rng.lognormal(10, 0.5, n) * (rng.random(n) > 0.03),
    "head motion": lambda rng, n: rng.lognormal(-2, 0.7, n),
    "mostly zero": lambda rng, n: rng.negative_binomial(0.5, 0.1, n) * (rng.random(n) < 0.2),
    "a ceiling": lambda rng, n: (30 - rng.exponential(2, n)).round(),
    "two groups": lambda rng, n: rng.normal(np.where(np.arange(n) % 3, 10, 500), 2),
}


@pytest.mark.parametrize("measure", SKEWED)
@pytest.mark.parametrize("count", [60, 1000])
def test_skewed_measures_load(measure, count):
    columns = (SKEWED[measure](np.random.default_rng(seed), count).astype(float) for seed in range(100))
    assert sum(bool(far_values(column, codes=True, measured=True)) for column in columns) <= 2


@pytest.mark.parametrize("declared", ["", "missing = [-9999]"])
@pytest.mark.parametrize(
    "odd", [[777, 999, 999], [666, 888], [997, 998], [1053], [10.53], [-7, -8], [0.5, 10530], [777] * 70], ids=str
)
def test_far_values_are_named_and_either_advice_settles_them(study, odd, declared):
    study.table.loc[: len(odd) - 1, "score"] = odd
    study.save()
    message = study.write('[models.mean]\n[benchmarks.b]\ntargets = "score"', dataset=declared).refusal()
    assert f"holds {', '.join(map(str, sorted(set(odd))))} in {len(odd)} of its cells" in message
    missing, valid = re.search(r"write (missing = .*), or (valid = .*) if", message).groups()
    assert ("{" in missing) == (not declared)
    for advice, expected in (missing, [np.nan] * len(odd)), (valid, odd):
        values = study.benchmark('targets = "score"', dataset=advice).sample.values[:, 0]
        np.testing.assert_allclose(values, [*expected, *study.table["score"][len(odd) :]])


def test_a_far_label_of_a_group_is_no_fault(study):
    study.table["family"] = [50_000, *range(100, 219)]
    study.save()
    assert len(study.benchmark('targets = "score"\ngroups = "family"').sample) == 120


def test_every_column_of_abide_loads(data):
    table = pd.read_csv(data / "abide/ABIDE_pcp/Phenotypic_V1_0b_preprocessed1.csv", na_values=[-9999])
    scanned = table.SUB_ID.isin(np.loadtxt(data / "abide/subjects.txt"))
    for rows in table, table[scanned]:
        for name, column in rows.select_dtypes("number").items():
            assert far_values(column.dropna().to_numpy(float), codes=True, measured=True) == [], name
