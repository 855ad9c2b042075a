"""No edit is ever answered from the cache, and nothing else is fitted twice."""

from dataclasses import replace

import numpy as np
import pytest

from harness.fits.fit import Fit

PLUGIN = """
from pathlib import Path
import numpy as np
import harness

class Shifted:
    def __init__(self, shift=0, file="shift.txt", folder="shifts", pattern=""):
        self.shift, self.file, self.folder = shift, file, folder

    def fit(self, X, y):
        import beside
        files = [Path(self.file), *Path(self.folder).iterdir(), *Path().glob("*.shift")]
        self.value = 0 + self.shift + beside.SHIFT + sum(int(file.read_text()) for file in files)
        self.value += np.mean(y) + X.mean()

    def predict(self, X):
        return np.full(len(X), self.value)

@harness.hookimpl
def harness_models():
    return {"shifted": Shifted}
"""
TABLES = """
[models.shifted]
shift = 0
file = "shift.txt"
folder = "shifts"
pattern = "*.shift"
[benchmarks.b]
targets = ["score"]
split = { column = "part" }
"""
SEVERAL = """
[models.krr]
[models.forest]
plugin = "sklearn"
estimator = "sklearn.tree.ExtraTreeRegressor"
[benchmarks.a]
targets = ["score", "other"]
split = { folds = 3 }
"""


def _edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_each_edit_is_seen_at_once(study):
    folder = study.folder
    (folder / "shifts").mkdir()
    for name, text in {"beside.py": "SHIFT = 0", "shift.txt": "0", "shifts/one": "0"}.items():
        (folder / name).write_text(text)
    first = study.write(TABLES, plugin=PLUGIN).bench().predictions["predicted"][0]
    assert study.bench().fits_run == 0
    # None changes a file's size, and each adds 1 to every prediction.
    edits = [
        lambda: _edit(folder / "local.py", "= 0 +", "= 1 +"),
        lambda: _edit(folder / "beside.py", "0", "1"),
        lambda: _edit(study.file, "shift = 0", "shift = 1"),
        lambda: _edit(folder / "shift.txt", "0", "1"),
        lambda: _edit(folder / "shifts" / "one", "0", "1"),
        lambda: (folder / "new.shift").write_text("1"),
        lambda: np.save(folder / "cohort.npy", study.edges + 1),
        lambda: study.table.eval("score = score + 1").to_csv(folder / "cohort.csv", index=False),
    ]
    for count, edit in enumerate(edits, 1):
        edit()
        assert study.bench().predictions["predicted"][0] == pytest.approx(first + count, abs=1e-4), count


@pytest.mark.parametrize(
    "change",
    ['confounds = ["age"]', 'confounds = ["age"]\nresidualize = "edges"', 'groups = "family"', "where.age.max = 50"],
)
def test_a_fits_key_follows_the_benchmark(study, change):
    def key(keys, **rest):
        plan = study.benchmark(f'targets = "score"\nsplit.column = "part"\n{keys}', **rest)
        return Fit(plan.models[0], plan.folds.all[0], (0,)).key

    assert key("") == key('metrics = ["mse"]')
    assert len({key(""), key(change), key("", top="seed = 1")}) == 3


def test_adding_and_reordering_changes_no_other_number_and_refits_nothing(study):
    before = study.write(SEVERAL).bench()
    reordered = '[models.mean]\n[benchmarks.first]\ntargets = "age"\nmodels = "mean"\nsplit.folds = 3\n' + SEVERAL
    study.write(reordered.replace('"score", "other"', '"other", "score"'))
    assert study.bench().fits_run == 6
    after = study.bench(fresh=True)
    assert after.fits_cached == 0
    keys = ["benchmark", "model", "target", "subject"]
    both = before.predictions.merge(after.predictions, on=keys)
    assert len(both) == len(before.predictions)
    np.testing.assert_array_equal(both["predicted_x"], both["predicted_y"])


def test_a_damaged_entry_is_fitted_again(slow):
    before = slow.write(0).bench()
    entries = sorted(slow.cached())
    content = bytearray(entries[0].read_bytes())
    content[200] ^= 1
    entries[0].write_bytes(content)
    entries[1].write_bytes(entries[1].read_bytes()[:300])
    entries[2].write_bytes(b"")
    entries[3].write_bytes(entries[4].read_bytes())
    after = slow.study.bench()
    assert (after.fits_run, after.fits_cached) == (4, 6)
    assert after.predictions.equals(before.predictions)


def test_only_and_model_limit_the_fits_and_keep_every_current_result(study):
    study.write('[models.krr]\n[models.mean]\n[benchmarks.a]\ntargets = "score"\n[benchmarks.b]\ntargets = "other"')
    assert study.bench(only="a", models="mean").fits_run == 10
    results = study.bench(only="b")
    shown = set(results.scores[["benchmark", "model"]].itertuples(index=False, name=None))
    assert shown == {("a", "mean"), ("b", "krr"), ("b", "mean")}
    assert study.models()["krr"]["status"] == "not run"
    assert not results.failures


def test_clean_removes_only_the_fits_that_the_file_no_longer_uses(study):
    tuned = "[models.tuned]\nplugin = 'cpm'\ntune = { trials = 6, space.threshold = { low = 0.01, high = 0.5 } }\n"
    benchmark = '[benchmarks.b]\ntargets = "score"\nsplit.folds = 3'
    study.write(f"[models.mean]\n{tuned}{benchmark}").bench()
    assert "Removed 3 cached fits" in study.write(tuned + benchmark).command("clean").stdout
    assert study.bench().fits_run == 0
    assert "0 of 21 fits to run" in study.command("check").stdout


def test_a_fits_key_follows_its_inner_splits_its_back_end_and_where_it_may_stop(study):
    plan = study.benchmark('targets = "score"')
    model, fold = plan.models[0], plan.folds.all[0]
    config, reversed_inner = model.config, np.where(fold.training, 8 - fold.roles, fold.roles)
    elsewhere = replace(config, traits=replace(config.traits, environment=("jax",)))
    variants = (model, fold), (replace(model, config=elsewhere), fold), (model, replace(fold, roles=reversed_inner))
    keys = {Fit(*variant, (0,), pruning_thresholds=one).key for variant in variants for one in ((), (0.1,), (0.2,))}
    assert len(keys) == 9


def test_a_changed_covariate_is_fitted_again(study):
    study.write('[models.covariates]\ncolumns = "age"\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 3').bench()
    study.table.loc[5, "age"] += 1
    study.save()
    assert study.bench().fits_run == 3


def test_two_files_that_share_a_results_folder_lose_no_fit(study):
    benchmark, second = '[benchmarks.b]\ntargets = "score"\nsplit.folds = 3', study.folder / "second.toml"
    second.write_text(study.write(f"[models.cpm]\n{benchmark}").file.read_text())
    study.write(f"[models.mean]\n{benchmark}").bench()
    first = study.published()
    assert "replaces the leaderboard of benchmarks.toml" in study.command("bench", second).stderr
    assert "replaces" not in study.command("bench", second).stderr
    assert "Removed 0 cached fits" in study.command("clean", second).stdout
    with pytest.warns(UserWarning, match="replaces the leaderboard of second"):
        assert study.bench().fits_run == 0
    assert study.published() == first
    second.write_text("[")
    refused = study.command("clean")
    assert (refused.exit_code, "second.toml has fits in the same cache" in refused.stderr) == (2, True)
    second.unlink()
    assert "Removed 3 cached fits" in study.command("clean").stdout
