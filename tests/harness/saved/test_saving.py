import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

MODELS = ["krr", "cpm", "mean", "covariates", "tangent", "tuned"]
TABLES = f"""
[models.krr]
[models.cpm]
[models.mean]
[models.covariates]
columns = ["noise", "fold"]
[models.tangent]
plugin = "krr"
transform = "tangent"
[models.tuned]
plugin = "cpm"
tune = {{ trials = 4, space.threshold = {{ low = 0.01, high = 0.5 }} }}

[benchmarks.targets]
dataset = "cohort"
test_dataset = "new"
targets = ["score", "other"]
confounds = ["age", "sex"]
groups = "family"
save = {MODELS}

[benchmarks.edges]
dataset = "cohort"
test_dataset = "new"
targets = ["score", "illness", "kind"]
confounds = ["age"]
residualize = "edges"
save = {MODELS}
"""


@pytest.fixture(scope="module")
def saved(new_study):
    study = new_study()
    study.new = study.simulate(45, seed=1, prefix="T")
    study.tested = study.write(study.save(*study.new, "new") + TABLES).bench()
    return study


def _predict(study, model, *arguments):
    done = study.command("predict", model, study.file, *arguments)
    return pd.read_csv(io.StringIO(done.stdout)) if done.exit_code == 0 else None, done


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("benchmark", ["targets", "edges"])
def test_a_saved_model_equals_the_test_on_another_cohort(saved, benchmark, model):
    found, done = _predict(saved, saved.results / "models" / benchmark / model, "--dataset", "new")
    scores = ["score_no", "score_yes", "score_x", "score_y", "score_z"] if benchmark == "edges" else []
    assert found.columns.tolist() == ["subject", "target", "predicted", *scores]
    assert ("fitted to residuals" in done.stderr) == (benchmark == "targets")
    tested = saved.tested.predictions.query("benchmark == @benchmark and model == @model and repeat == 0")
    both, table = tested.merge(found, on=["subject", "target"], suffixes=["", "_saved"]), saved.new[1]
    assert len(both) == len(found) == len(tested)
    for target, rows in both.groupby("target"):
        if target in ("illness", "kind"):
            assert rows["predicted_saved"].tolist() == rows["predicted_class"].tolist()
            if target == "illness":
                np.testing.assert_allclose(rows["score_yes"], rows["score"], atol=1e-4)
            else:
                np.testing.assert_allclose(rows[scores[2:]], np.stack(rows["scores"]), atol=1e-4)
        else:
            assert rows[scores].isna().all(axis=None)
            confound_fit = table[target].to_numpy() - rows["observed"]
            np.testing.assert_allclose(
                rows["predicted_saved"].astype(float), rows["predicted"] + confound_fit, atol=1e-4
            )


def test_another_cohort_is_a_holdout_with_five_inner_folds(saved):
    assert {"steiger", "paired-t", "mcnemar"} <= set(saved.tested.comparisons["test"])
    assert [plan.folds.all[0].inner_count for plan in saved.plan().benchmarks] == [5, 5]


def test_without_the_confounds_a_new_process_gives_residuals_and_says_so(saved, study):
    study.save(saved.new[0], saved.new[1][["id", "noise"]])
    command = ["predict", saved.results / "models" / "targets" / "krr", study.write("").file, "--out", "out.csv"]
    done = subprocess.run([sys.executable, "-m", "harness", *command], cwd=study.folder, capture_output=True, text=True)
    assert "the predictions are residuals" in done.stderr
    expected = saved.tested.predictions.query("benchmark == 'targets' and model == 'krr' and target == 'score'")
    found = pd.read_csv(study.folder / "out.csv").query("target == 'score'")
    np.testing.assert_allclose(found["predicted"], expected["predicted"], atol=1e-5)


def test_nothing_saved_is_about_one_subject(saved):
    for folder in saved.results.glob("models/*/*"):
        assert "S70" not in (folder / "model.json").read_text()
        with np.load(folder / "arrays.npz", allow_pickle=False) as arrays:
            assert not any(120 in array.shape for array in arrays.values())


def test_other_regions_are_refused(saved, study):
    study.save(*study.simulate(regions=9))
    _, done = _predict(study.write(""), saved.results / "models" / "edges" / "krr")
    assert done.exit_code == 2
    assert "9 regions, and the training data has 8" in done.stderr


@pytest.mark.parametrize(("change", "message"), [({"format": 99}, "newer"), ({"arrays_digest": "0"}, "damaged")])
def test_a_damaged_or_newer_model_is_refused(saved, study, change, message):
    source = saved.results / "models" / "edges" / "krr"
    (study.folder / "arrays.npz").write_bytes((source / "arrays.npz").read_bytes())
    (study.folder / "model.json").write_text(json.dumps(json.loads((source / "model.json").read_text()) | change))
    _, done = _predict(study.write(""), study.folder)
    assert done.exit_code == 2
    assert message in done.stderr


def test_a_transductive_model_cannot_be_saved(study):
    study.write('[models.gcnn]\n[benchmarks.b]\ntargets = "score"\nsave = "gcnn"')
    assert "cannot be saved, since it is transductive" in study.refusal()


def test_predictions_replace_only_earlier_predictions(saved):
    model, before = saved.results / "models" / "edges" / "krr", (saved.folder / "new.csv").read_bytes()
    for name, status in ("out.csv", 0), ("out.csv", 0), ("new.csv", 2):
        done = saved.command("predict", model, saved.file, "--dataset", "new", "--out", saved.folder / name)
        assert done.exit_code == status
    assert (saved.folder / "new.csv").read_bytes() == before


def test_edges_on_another_scale_are_refused(saved, study):
    study.save(30 * study.edges)
    _, done = _predict(study.write(""), saved.results / "models" / "edges" / "cpm")
    assert (done.exit_code, "correlations do not mix" in done.stderr) == (2, True)


def test_a_plugin_may_be_edited_until_it_predicts_otherwise(study):
    plugin = """
    import harness
    class Centred(harness.Transform):
        def estimate(self, training):
            return {"mean": training.edges.mean(0)}
        def apply(self, state, connectomes):
            return connectomes.edges - state["mean"]
    @harness.hookimpl
    def harness_transforms():
        return {"centred": Centred}
    """
    tables = '[models.krr]\ntransform = "centred"\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 2\n'
    study.write(tables + 'save = "krr"', plugin=plugin).bench()
    model = study.results / "models" / "b" / "krr"
    assert _predict(study.write(tables, plugin=plugin + "# A comment."), model)[1].exit_code == 0
    _, done = _predict(study.write(tables, plugin=plugin.replace('- state["mean"]', "")), model)
    assert (done.exit_code, "its code has changed" in done.stderr) == (2, True)
    assert f'not renewed: "{model}"' in study.command("bench").stderr


def test_a_saved_model_cannot_import_code_through_the_sklearn_plugin(saved, study, monkeypatch):
    source = saved.results / "models" / "edges" / "krr"
    (study.folder / "planted.py").write_text("open(__file__ + '.ran', 'w').close()")
    monkeypatch.syspath_prepend(study.folder)
    described = json.loads((source / "model.json").read_text())
    described["parts"][0]["model"] = {"plugin": "sklearn", "options": {"estimator": "planted.Estimator"}}
    (study.folder / "arrays.npz").write_bytes((source / "arrays.npz").read_bytes())
    (study.folder / "model.json").write_text(json.dumps(described))
    done = saved.command("predict", study.folder, saved.file, "--dataset", "new", "--out", study.folder / "new.csv")
    assert done.exit_code == 2
    assert 'would run the code "planted.Estimator"' in done.stderr
    assert not (study.folder / "planted.py.ran").exists()
