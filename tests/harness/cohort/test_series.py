"""Time series reach the models that ask for them."""

import io

import numpy as np
import pandas as pd
import pytest

PLUGIN = """
import numpy as np
import pandas as pd
import harness

class Lab(harness.Dataset):
    def load(self, request):
        people = pd.read_csv("cohort.csv", index_col="id")[::-1]
        with np.load("series.npz") as stored:
            series = [stored[name] for name in people.index]
        edges = np.load("cohort.npy")[::-1]
        with open("asked.txt", "w") as log:
            print(request.timeseries, file=log)
        return harness.Cohort(list(people.index), edges, people, timeseries=series if request.timeseries else None)

class Sums(harness.Model):
    @property
    def traits(self):
        return harness.Traits(timeseries=True, saves=True)

    def fit(self, training):
        assert not any(series.flags.writeable for series in training.connectomes.timeseries)
        return Summer()

    def restore(self, state, targets, regions):
        return Summer()

class Summer(harness.Predictor):
    def predict(self, connectomes):
        return harness.Predictions(np.array([[series.sum(dtype=float)] for series in connectomes.timeseries]))

    def state(self):
        return {}

@harness.hookimpl
def harness_datasets():
    return {"lab": Lab}

@harness.hookimpl
def harness_models():
    return {"sums": Sums}
"""
SCORE = '\n[benchmarks.b]\ndataset = "lab"\ntargets = "score"\nsplit.folds = 3\n'


@pytest.fixture
def lab(study):
    rng = np.random.default_rng(0)
    study.series = {name: rng.normal(size=(rng.integers(20, 40), 8)) for name in study.table["id"]}

    def write(tables):
        np.savez(study.folder / "series.npz", **study.series)
        return type(study).write(study, "[datasets.lab]\n" + tables, plugin=PLUGIN)

    study.write = write
    return study


def test_each_subject_gets_their_own_series_without_the_removed_regions(lab):
    lab.edges[:10, (np.array(np.tril_indices(8, -1)) == 2).any(axis=0)] = np.nan
    lab.save()
    lab.series["S7030"][:, 5] = np.nan
    results = lab.write("[models.sums]" + SCORE + 'where.sex = "F"\nsave = "sums"').bench()
    done = lab.command("predict", lab.results / "models" / "b" / "sums", lab.file, "--dataset", "lab")
    for found in results.predictions, pd.read_csv(io.StringIO(done.stdout)):
        expected = [np.nansum(np.delete(lab.series[name], 2, axis=1)) for name in found["subject"]]
        np.testing.assert_allclose(found["predicted"], expected, atol=1e-4)


def test_series_are_read_only_for_a_model_that_asks_and_a_change_refits_only_that_model(lab):
    lab.write("[models.krr]" + SCORE).bench()
    assert (lab.folder / "asked.txt").read_text() == "False\n"
    assert lab.write("[models.krr]\n[models.sums]" + SCORE).bench().fits_run == 3
    lab.series["S7030"][0, 0] += 1
    assert lab.write("[models.krr]\n[models.sums]" + SCORE).bench().fits_run == 3


@pytest.mark.parametrize(
    ("tables", "fault"),
    [
        (SCORE.replace("lab", "cohort"), "it needs time series, and the dataset has none"),
        ('\ntransform = "tangent"' + SCORE, "reads time series, and a transform changes only edges"),
        (SCORE + 'confounds = "age"\nresidualize = "edges"', "from which confounds cannot be regressed"),
    ],
)
def test_what_cannot_be_done_to_time_series_is_a_fault_before_any_fit(lab, tables, fault):
    assert fault in lab.write("[models.sums]" + tables).refusal()


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (np.transpose, "Give volumes x 8 regions"),
        (lambda series: np.where(series > 2, np.nan, series), "has gaps or infinite values"),
        (lambda series: np.zeros((100_001, 8)), "100,001 volumes, and the limit is 100,000"),
    ],
)
def test_a_plugins_faulty_series_are_refused(lab, change, fault):
    lab.series["S7030"] = change(lab.series["S7030"])
    assert fault in lab.write("[models.sums]" + SCORE).refusal()
