"""A withdrawn participant's data survives nowhere that the harness wrote."""

import tempfile

import pytest

import harness

PLUGIN = """
from pathlib import Path
import numpy as np
import harness

class People(harness.Dataset):
    prefix: str = "p"

    def load(self, request):
        import pandas as pd
        gone = Path("gone.txt").read_text().split() if self.prefix == "p" else []
        everyone = np.random.default_rng(ord(self.prefix)).random((40, 7))
        rows = {f"{self.prefix}{number}": row for number, row in enumerate(everyone)}
        ids = [name for name in rows if name not in gone]
        request.cache.mkdir(parents=True, exist_ok=True)
        for name in ids:
            (request.cache / f"{name}.txt").write_text(f"edges of {name}.")
        values = np.array([rows[name] for name in ids])
        return harness.Cohort(ids, values[:, 1:], pd.DataFrame({"y": values[:, 0]}, ids), withdrawn=gone)

class Talkative:
    def fit(self, X, y):
        raise ValueError("edges of p7.")

    def predict(self, X): ...

@harness.hookimpl
def harness_datasets():
    return {"people": People}

@harness.hookimpl
def harness_models():
    return {"talkative": Talkative}
"""
OTHERS = '[datasets.others]\nplugin = "people"\nprefix = "q"\n'


def _write(study, dataset, more="", benchmark="split.folds = 2"):
    (study.folder / "gone.txt").touch()
    (study.folder / "local.py").write_text(PLUGIN)
    tables = f'[models.mean]\n{more}[benchmarks.{dataset}]\ndataset = "{dataset}"\ntargets = "y"\n{benchmark}\n'
    study.file.write_text(f'plugins = ["local.py"]\n[datasets.{dataset}]\nplugin = "people"\n{tables}')
    return study


def _withdraw(study):
    (study.folder / "gone.txt").write_text("p7")


def _traces(study):
    files = (file for file in study.folder.rglob("*") if file.is_file() and "local" not in file.name)
    return [file for file in files if b"edges of p7." in file.read_bytes()]


@pytest.mark.parametrize("command", ["bench", "check"])
def test_a_withdrawal_reaches_an_old_name_a_pair_and_all_that_a_killed_run_left(study, command):
    _write(study, "old", OTHERS + "[models.talkative]\n", 'test_dataset = "others"').command("bench")
    (fit,) = study.results.glob("cache/fits/old+others/*/*/*.npz")
    (study.results / ".scratch").mkdir()
    for file in fit.with_suffix(".checkpoint"), study.results / ".scratch/edges-0.npy":
        file.write_text("edges of p7.")
    (study.results / ".scratch/.gitignore").write_text("*\n")
    assert len(_traces(study)) == 4
    _withdraw(study)
    assert _write(study, "new").command(command).exit_code == 0
    assert (_traces(study), fit.exists()) == ([], False)


@pytest.mark.filterwarnings("ignore:This run replaces")
def test_a_withdrawal_spares_the_fits_of_other_people_and_deletes_once(study):
    other = study.folder / "other.toml"
    other.write_text(_write(study, "others").file.read_text().replace('"people"', '"people"\nprefix = "q"'))
    harness.bench(other)
    _write(study, "ours").bench()
    _withdraw(study)
    assert [study.bench().fits_run, harness.bench(other).fits_run, study.bench().fits_run] == [2, 0, 0]
    assert _traces(study) == []


def test_a_withdrawal_reaches_the_default_folder_and_waits_for_no_fault_to_be_mended(study):
    _write(study, "ours").command("check")
    assert _traces(study)
    _withdraw(study)
    _write(study, "ours", benchmark="split.folds = 500")
    assert study.command("bench", study.file, "--out", study.folder / "elsewhere").exit_code == 2
    assert _traces(study) == []


def test_a_withdrawal_reaches_a_cache_that_has_no_record_of_its_subjects(study):
    for name, text in {".gitignore": "*\n", f"datasets/old/edges-{'0' * 32}.npy": "edges of p7."}.items():
        (file := study.results / "cache" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    _withdraw(_write(study, "new"))
    study.bench()
    assert _traces(study) == []


def test_predict_leaves_no_cache(study, new_study, monkeypatch):
    trained = _write(new_study(), "ours", benchmark='split.folds = 2\nsave = "mean"').bench()
    monkeypatch.setattr(tempfile, "tempdir", str(study.folder))
    assert study.command("predict", trained.folder / "models/ours/mean", _write(study, "new").file).exit_code == 0
    assert (_traces(study), study.results.exists()) == ([], False)
