"""The defaults, against KRR."""

import os
from pathlib import Path

import numpy as np
import pytest

import harness
from harness import Connectomes, InnerSplit, Request, Target, Training
from harness_plugins.datasets.simulated import Simulated
from harness_plugins.models.fnn import FNN
from harness_plugins.models.krr import KRR

AGE = """
[models.krr]
[models.fnn]
[models.brainnetcnn]
[models.gcnn]
[benchmarks.age]
dataset = "abide"
targets = ["AGE_AT_SCAN"]
split = { validation = 0.2, test = 0.2 }
"""
AGE_AND_DIAGNOSIS = """
[models.krr]
[models.{name}]
[benchmarks.age]
targets = ["AGE_AT_SCAN"]
split = {{ validation = 0.2, test = 0.2 }}
seeds = 1
[benchmarks.diagnosis]
targets = ["DX_GROUP"]
split = {{ validation = 0.2, test = 0.2 }}
seeds = 1
"""


def test_on_abide_each_network_predicts_age_about_as_well_as_krr(abide_table, thorough, tmp_path):
    if not thorough:
        pytest.skip("it takes minutes: run `make accept`")
    import pandas as pd

    file, scores = tmp_path / "benchmarks.toml", []
    for seed in range(3):
        file.write_text(f"seed = {seed}\n{abide_table}{AGE}")
        scores.append(harness.bench(file).scores)
    means = pd.concat(scores).pivot_table("value", "model", "metric")
    print(means)
    assert len(means) == 4
    assert (means.r >= means.r["krr"] - 0.05).all()
    assert (means.mae <= 1.15 * means.mae["krr"]).all()


@pytest.mark.parametrize("name", ["bnt", "neurograph", "meanmlp"])
def test_on_abide_each_newer_network_is_about_as_good_as_krr(name, request, thorough, tmp_path):
    if not thorough:
        pytest.skip("it takes minutes: run `make accept`")
    import pandas as pd

    if name != "meanmlp":
        dataset = request.getfixturevalue("abide_table") + 'kinds = { DX_GROUP = "class" }'
    elif series := os.environ.get("HARNESS_ABIDE_SERIES"):
        dataset = f"[datasets.abide]\nroot = '{Path(series).resolve()}'"
    else:
        pytest.skip("set HARNESS_ABIDE_SERIES to an ABIDE_pcp folder with the time series")
    file, scores = tmp_path / "benchmarks.toml", []
    for seed in range(3):
        file.write_text(f"seed = {seed}\n{dataset}{AGE_AND_DIAGNOSIS.format(name=name)}")
        scores.append(harness.bench(file).scores)
    means = pd.concat(scores).pivot_table("value", "model", "metric")[["r", "mae", "auc"]]
    print(means)
    assert means.r[name] >= means.r["krr"] - 0.05
    assert means.auc[name] >= means.auc["krr"] - 0.05


def test_on_abide_no_seed_hides_the_networks_gain_for_head_motion(abide_table, thorough, tmp_path):
    if not thorough:
        pytest.skip("it takes minutes: run `make accept`")
    models = "".join(f"[models.{name}]\n" for name in ("krr", "fnn", "brainnetcnn", "gcnn"))
    keys = 'targets = ["func_mean_fd"]\nsplit = { validation = 0.2, test = 0.2 }\nseeds = 8'
    (file := tmp_path / "benchmarks.toml").write_text(f"{abide_table}{models}[benchmarks.motion]\n{keys}")
    trainings = harness.bench(file).predictions.groupby(["model", "repeat"], observed=True)
    scores = (
        trainings.apply(lambda rows: rows.observed.corr(rows.predicted)).unstack().agg(["mean", "min", "max"], axis=1)
    )
    print(scores)
    networks = scores.drop("krr")
    assert (networks["min"] > scores["max"]["krr"] + 0.03).all()
    assert (networks["max"] - networks["min"] < 0.1).all()


def test_the_fnn_learns_a_target_that_krr_cannot(tmp_path):
    cohort = Simulated(subjects=1500, regions=12, family_size=1).load(Request((), tmp_path))
    connectomes, values = Connectomes.of(cohort.edges), cohort.phenotypes[["nonlinear"]].to_numpy()
    split = InnerSplit(np.arange(1000), np.arange(1000, 1250))
    training = Training(connectomes[:1250], (Target("y"),), values[:1250], (split,), split.train, np.arange(1250), 0)
    fnn, krr = (
        np.corrcoef(model.fit(training).predict(connectomes[1250:]).values[:, 0], values[1250:, 0])[0, 1]
        for model in (FNN(), KRR())
    )
    assert fnn > 0.7 > 0.25 > krr
