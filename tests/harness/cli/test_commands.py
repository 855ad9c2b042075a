import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import harness

TABLES = """
[models.krr]
[models.mean]
[benchmarks.b]
targets = ["score", "illness"]
confounds = ["sex"]
residualize = "edges"
groups = "site"
split = { folds = 4 }
"""


def test_bench_prints_results_and_progress_apart_and_writes_the_stated_files(study):
    done = study.write(TABLES).command("bench")
    assert done.exit_code == 0
    assert "krr ranks first" in done.stdout
    assert "8 fits run, 0 cached" in done.stderr
    assert "fits" not in done.stdout
    assert "\x1b" not in done.output
    assert set(study.published()) >= {"index.html", "leaderboard.md", "leaderboard.json"}
    columns = {
        "leaderboard/scores.csv": "benchmark model target metric value low high subjects",
        "leaderboard/comparisons.csv": "benchmark target metric model baseline test difference low high statistic p q",
        "subjects/predictions.parquet": "benchmark model target repeat fold subject group observed predicted "
        "training_mean observed_class predicted_class score scores",
    }
    for name, expected in columns.items():
        assert (
            list((pd.read_csv if name.endswith("csv") else pd.read_parquet)(study.results / name)) == expected.split()
        )


def test_check_shows_subjects_coding_missing_edges_and_fits_and_writes_nothing(study):
    study.edges[4, :3] = float("nan")
    study.table.loc[0, "sex"] = None
    study.save()
    done = study.write(TABLES).command("check")
    shown = " ".join(done.stdout.split())
    for fact in (
        "119 subjects in 4 groups",
        "1 dropped: no confound sex",
        "classes: no",
        "Ssiteb 30 1 3",
        "8 of 8 fits",
    ):
        assert fact in shown
    assert not study.results.exists()


def test_report_gives_the_same_leaderboard_without_data_or_plugins(study, tmp_path_factory):
    plugin = """
        import harness
        from harness_plugins.models import krr

        @harness.hookimpl
        def harness_models():
            return {"mine": krr.harness_models()["krr"]}
    """
    study.write(
        "[models.mine]" + TABLES + "sizes = 70\npermutations.count = 3\nexplain = 'mine'", plugin=plugin
    ).bench()
    before, elsewhere = study.published(), tmp_path_factory.mktemp("elsewhere")
    shutil.move(study.results / "subjects", elsewhere)
    shutil.rmtree(study.folder)
    assert study.command("report", elsewhere).exit_code == 0
    assert {file.name: file.read_bytes() for file in (elsewhere / "leaderboard").iterdir()} == before


def test_report_asks_for_the_file_of_a_local_metric(study):
    plugin = """
        import harness
        from harness_plugins.metrics import scores

        @harness.hookimpl
        def harness_metrics():
            return {"mine": scores.harness_metrics()["mae"]}
    """
    study.write('[models.mean]\n[benchmarks.b]\ntargets = "score"\nmetrics = ["mine"]', plugin=plugin).bench()
    refused = study.command("report", study.results)
    assert (refused.exit_code, "give its file with --plugin" in refused.stderr) == (2, True)
    assert study.command("report", study.results, "--plugin", study.folder / "local.py").exit_code == 0


@pytest.mark.parametrize("arguments", [["--only", "c"], ["--model", "kr"], ["--jobs", "0"], ["--out", __file__]])
def test_a_bad_option_exits_2_and_is_named(study, arguments):
    done = study.write(TABLES).command("bench", study.file, *arguments)
    assert done.exit_code == 2
    assert arguments[0] in done.stderr


@pytest.mark.parametrize("command", ["--help", "plugins", "check", "bench"])
def test_only_a_worker_that_trains_a_network_imports_keras(study, command, monkeypatch):
    for name in ("keras", "tensorflow", "jax"):
        (study.folder / f"{name}.py").write_text("import os; os._exit(9)")
    monkeypatch.setenv("PYTHONPATH", str(study.folder), prepend=os.pathsep)
    study.write(TABLES + ("" if command == "bench" else "[models.fnn]\n[models.brainnetcnn]\n[models.gcnn]"))
    done = subprocess.run([sys.executable, "-m", "harness", command], cwd=study.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_plugins_mistakes_are_faults_and_its_chatter_is_no_result(study):
    plugin = """
        import harness
        from sklearn.linear_model import Ridge

        print("chatter")

        class Renamed(Ridge):
            def __init__(self, penalty=1):
                self.alpha = penalty

        class Unmarked(harness.Model):
            def fit(self, training): ...
            def traits(self): ...

        @harness.hookimpl
        def harness_models():
            return {"renamed": Renamed, "unmarked": Unmarked}

        @harness.hookimpl
        def harness_datasets():
            return {"bare": lambda: harness.Cohort(["a"], [[0.5]], {"y": [1]})}
    """
    tables = '[datasets.bare]\n[models.renamed]\n[models.unmarked]\n[benchmarks.b]\ndataset = "bare"\ntargets = "y"'
    done = study.write(tables, plugin=plugin).command("check")
    assert (done.exit_code, done.stdout) == (2, "")
    for fault in ("no attribute 'penalty'", "@property", "pandas DataFrame"):
        assert fault in done.stderr


def test_from_python_each_warning_of_the_command_is_a_warning_at_the_callers_line(study):
    (study.folder / "out.txt").write_text("S7001\nS9999\n")
    study.write(TABLES + 'exclude = "out.txt"', plugin="1 / 0")
    with pytest.warns(UserWarning) as caught:
        harness.bench(study.file)
    said = study.command("bench").stderr.splitlines()
    assert [str(one.message) for one in caught] == said[: said.index("")]
    assert (len(caught) >= 2, {one.filename for one in caught}) == (True, {__file__})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "unused"], 'no benchmark uses "unused"'),
        (["--model", "krr", "--only", "second"], 'none of the benchmarks in --only uses "krr"'),
        (["--model", "classifier"], '"classifier" takes none of the targets'),
    ],
)
def test_a_model_option_that_would_fit_nothing_is_a_fault(study, arguments, message):
    models = '[models.krr]\n[models.mean]\n[models.unused]\nplugin = "mean"\n'
    benchmarks = '[benchmarks.first]\nmodels = "krr"\ntargets = "age"\n[benchmarks.second]\ntargets = "score"\n'
    if "classifier" in arguments:
        models += '[models.classifier]\nplugin = "sklearn"\nestimator = "sklearn.svm.SVC"\n'
    else:
        benchmarks += 'models = "mean"'
    done = study.write(models + benchmarks).command("bench", study.file, *arguments)
    assert (done.exit_code, f"--model: {message}" in done.stderr) == (2, True)
