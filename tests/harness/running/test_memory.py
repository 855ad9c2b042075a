"""Workers share the cohort's files."""

import json
import sys

import pytest

PLUGIN = """
import json, os
from pathlib import Path
import numpy as np
import psutil
import harness

class Scanner(harness.Dataset):
    subjects: int

    def load(self, request):
        import pandas as pd

        rng, shape = np.random.default_rng(0), (self.subjects, 200, 111)
        series = np.lib.format.open_memmap(Path(__file__).with_name("series.npy"), "w+", np.float32, shape)
        edges, lower = np.empty((self.subjects, 111 * 55), np.float32), np.tril_indices(111, -1)
        for row in range(self.subjects):
            series[row] = rng.random(shape[1:], np.float32)
            edges[row] = np.corrcoef(series[row].T, dtype=np.float32)[lower]
        names = [f"s{row}" for row in range(self.subjects)]
        table = pd.DataFrame({"score": rng.normal(size=self.subjects)}, names)
        return harness.Cohort(names, edges, table, timeseries=series if request.timeseries else None)

def private_bytes():
    return sum(part.anonymous for part in psutil.Process().memory_maps())

WHEN_IMPORTED = private_bytes()

class Reader(harness.Model):
    @property
    def traits(self):
        return harness.Traits(timeseries=True)

    def fit(self, training):
        series = training.connectomes.timeseries
        assert sum(float(one.sum()) for one in series) > 0
        (file,) = [part for part in psutil.Process().memory_maps() if Path(part.path).name.startswith("series")]
        note = {"read": sum(one.nbytes for one in series), "grown": private_bytes() - WHEN_IMPORTED, "file": file.path}
        Path(f"{os.getpid()}.json").write_text(json.dumps(note))
        return Fitted()

class Fitted(harness.Predictor):
    def predict(self, connectomes):
        return harness.Predictions(np.array([one[0, :1] for one in connectomes.timeseries]))

@harness.hookimpl
def harness_datasets():
    return {"scanner": Scanner}

@harness.hookimpl
def harness_models():
    return {"reader": Reader}
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's account of a process's memory")
def test_time_series_are_mapped_from_one_file_and_held_by_no_worker(study, two_cores, thorough):
    subjects = 8_710 if thorough else 800
    (study.folder / "local.py").write_text(PLUGIN)
    study.file.write_text(
        f'plugins = "local.py"\n[datasets.scanner]\nsubjects = {subjects}\n[models.reader]\n'
        '[benchmarks.b]\ntargets = "score"\nsplit.folds = 2'
    )
    assert not study.bench(jobs=2).failures
    (study.folder / "series.npy").unlink()
    notes = [json.loads(file.read_text()) for file in study.folder.glob("*.json")]
    assert (len(notes), len({note["file"] for note in notes})) == (2, 1)
    for note in notes:
        assert note["read"] == subjects // 2 * 200 * 111 * 4
        assert note["grown"] < note["read"] / 4
