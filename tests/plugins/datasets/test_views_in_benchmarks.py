"""The datasets' views, through the whole harness."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harness

FILE = """
[datasets.study]
plugin = "files"
timeseries = "sub-{subject}.npy"
time_axis = "rows"
phenotypes = "people.csv"
id = "id"

[datasets.study.views]
whole = {}
partial = { measure = "partial" }
short = { volumes = 31 }
table = { features = "features.csv" }

[models.krr]
each = { view = VIEWS }

[benchmarks.benchmark]
targets = "score"
split = { folds = 3, repeats = 1 }
"""


@pytest.fixture
def study(load, simulate):
    truth, random = simulate(60), np.random.default_rng(0)
    people = pd.DataFrame({"score": truth.edges[:, 0] + random.normal(0, 0.1, 60)}, pd.Index(truth.subjects, name="id"))
    features = pd.DataFrame(truth.edges[:, :5], people.index, list("abcde")).mask(random.random((60, 5)) < 0.05)
    for subject, series in zip(truth.subjects, truth.series, strict=True):
        np.save(f"sub-{subject}.npy", series)
    people.to_csv("people.csv")
    features[::-1].to_csv("features.csv")
    return truth.series, people, features


def bench(*views):
    Path("benchmarks.toml").write_text(FILE.replace("VIEWS", json.dumps(views)))
    return harness.bench()


def test_files_and_arrays_give_the_same_scores(study):
    series, people, features = study
    connectomes, models = (
        {"partial": series, "table": features[::-1]},
        {"krr": {"each": {"view": ["partial", "table"]}}},
    )
    keys = {"time_axis": "rows", "measure": "partial", "regions": 7, "split": {"folds": 3, "repeats": 1}}
    found = harness.evaluate(connectomes, people, targets=["score"], models=models, **keys).scores
    assert {"krr[partial]", "krr[table]"} <= set(found.model)
    pd.testing.assert_frame_equal(found, bench("partial", "table").scores)


@pytest.mark.parametrize("views", [("short",), ("short", "whole"), ("whole", "short")])
def test_a_subject_with_too_few_volumes_is_counted_once(study, views):
    bench(*views)
    [benchmark] = json.loads(Path("results/subjects/run.json").read_text())["benchmarks"]
    assert list(benchmark["dropped"].values()) == [12]
