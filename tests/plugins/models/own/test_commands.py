"""Users' networks as users run them, starting from the examples of docs/own-network.md."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import harness
from harness.cli.commands import app
from harness_plugins.models.keras_network import KerasNetwork
from harness_plugins.models.torch_network import TorchNetwork

STUDY = """
[datasets.simulated]
subjects = 100
regions = 10
{dataset}
[benchmarks.b]
targets = ["score_1", "sex"]
split = {{ validation = 0.2, test = 0.2 }}
seeds = 1
{benchmark}
"""
FAULTY = """
import sys
from torch import nn

def wide(regions, outputs):
    return nn.Sequential(nn.Flatten(), nn.Linear(regions**2, outputs + 1))

def lonely(regions, outputs):
    import absent_library

def clean(regions, outputs):
    assert not {"keras", "tensorflow", "jax"} & sys.modules.keys()
    return wide(regions, outputs - 1)
"""


@pytest.fixture
def slow(thorough):
    if not thorough:
        pytest.skip("each of its many workers imports a deep learning library, so `make accept` runs it")


def study(*tables, dataset="", benchmark=""):
    Path("benchmarks.toml").write_text("\n".join([STUDY.format(dataset=dataset, benchmark=benchmark), *tables]))


def table(name, module, *lines):
    return "\n".join([f'[models.{name}]\nplugin = "torch"\nmodule = "{module}"', *lines])


def command(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


def predicted(results, model):
    return results.predictions.query("model == @model and target == 'score_1'").predicted.astype(float).to_numpy()


def cached_fits():
    return set(Path("results/cache").rglob("*.npz"))


@pytest.mark.filterwarnings("ignore:Saved by an earlier run")
def test_the_pages_network_reaches_the_leaderboard_and_is_saved_and_an_edit_refits_it(slow, library, page, write):
    name, file, code, lines = ("mine", "network", 0, 0) if library == "torch" else ("dense", "dense", 1, 1)
    write(file, text := page["python"][code])
    assert len(page["toml"][lines].splitlines()) == 3
    study(page["toml"][lines], benchmark=f'save = ["{name}"]')
    first = harness.bench(jobs=1)
    assert not first.failures and name in Path("results/leaderboard/index.html").read_text("utf-8")
    assert f"{library} " in Path("results/leaderboard/leaderboard.json").read_text("utf-8")

    fits = cached_fits()
    harness.bench(jobs=1)
    assert fits and cached_fits() == fits
    arguments = "predict", f"results/models/b/{name}", "benchmarks.toml", "--out", "predicted.csv"
    assert command(*arguments).exit_code == 0
    assert len(pd.read_csv("predicted.csv").subject.unique()) == 100
    np.testing.assert_array_equal(predicted(harness.bench(jobs=1, fresh=True), name), predicted(first, name))

    write(file, text.replace("0.3", "0.6"))
    study(page["toml"][lines])
    assert not np.allclose(predicted(harness.bench(jobs=1), name), predicted(first, name))


def test_faulty_networks_fail_alone_and_pytorch_has_its_own_process(needs_torch, write, thorough):
    write("lab", FAULTY)
    wild = table("wild", "lab.clean", 'optimizer = "sgd"', "learning_rate = 1e30")
    tables = table("wide", "lab.wide"), table("lonely", "lab.lonely"), wild, table("clean", "lab.clean", "epochs = 2")
    study("[models.fnn]\nepochs = 1" if thorough else "[models.mean]", *tables)
    check = "import sys, harness.cli.commands as c\ntry: c.app(['bench', '--jobs', '1'])\n"
    check += "finally: assert 'torch' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", check], capture_output=True, text=True)
    said = " ".join(done.stderr.split())
    assert done.returncode == 1 and "Traceback" not in said
    assert "wide failed: lab.wide returned the shape (3, 4)" in said
    assert "ModuleNotFoundError in lab.py, line 9: No module named 'absent_library'" in said
    assert "wild failed: training diverged" in said and "lower learning_rate" in said
    assert set(pd.read_csv("results/leaderboard/scores.csv").model) == {"clean", "fnn" if thorough else "mean"}


def test_a_class_from_a_notebook_is_cached_by_its_code_and_never_sees_a_test_target(slow, needs_torch, page, write):
    generator = np.random.default_rng(0)
    matrices = np.array([np.corrcoef(generator.normal(size=(6, 30))) for _ in range(80)])
    people = pd.DataFrame({"iq": 100 + 50 * matrices[:, 0, 1], "part": np.resize(["train"] * 3 + ["test"], 80)})

    def run(code, people=people, **keys):
        exec(code, cell := {"__name__": "__main__"})
        models = {"mine": {"plugin": "torch", "module": cell["Net"], "epochs": 3}}
        results = harness.evaluate(
            matrices, people, targets="iq", split={"column": "part"}, models=models, out="results", jobs=1, **keys
        )
        return results.predictions.predicted.to_numpy(float)

    first, fits = run(code := page["python"][0]), cached_fits()
    assert '"module": "Net"' in Path("results/leaderboard/leaderboard.json").read_text("utf-8").replace('":"', '": "')
    np.testing.assert_array_equal(run(code), first)
    assert cached_fits() == fits
    assert not np.allclose(run(code.replace("ReLU", "Tanh")), first)
    with pytest.raises(harness.InputError, match="only this Python session knows its code"):
        run(code, save=["mine"])
    altered = people.assign(iq=people.iq.where(people.part == "train", -people.iq))
    np.testing.assert_array_equal(run(code, altered, fresh=True), first)
    exec(code + page["python"][3], cell := {"__name__": "__main__", **locals(), "harness": harness})
    assert set(cell["results"].scores.model) == {"krr", "mine"}


def test_the_pages_other_examples_run(needs_torch, page, write, thorough):
    write("network", page["python"][0])
    write("series", page["python"][2])
    study(*(f"{one}patience = 2" for one in page["toml"][2:]), dataset="volumes = 30")
    done = command("bench" if thorough else "check")
    assert done.exit_code == 0, done.output
    if thorough:
        assert "params.hidden" in Path("results/leaderboard/leaderboard.json").read_text("utf-8")
        harness.verify(
            "pooled", {"epochs": 20, "patience": 0, "learning_rate": 0.01}, file="benchmarks.toml", regions=10
        )


def test_a_new_network_passes_verify_beside_the_file_and_from_a_package(
    library, write, tmp_path, monkeypatch, thorough
):
    done = command("new", "model", "my-net", f"--{library}")
    lines = f'[models.my-net]\nplugin = "{library}"\nmodule = "my_net.MyNetNetwork"'
    assert done.exit_code == 0 and lines in done.output and lines in Path("my_net.py").read_text()
    assert "never overwritten" in command("new", "model", "my-net", f"--{library}").output
    study(lines)
    assert command("check").exit_code == 0
    if thorough:
        write("site/lab/__init__", "")
        shutil.move("my_net.py", "site/lab")
        monkeypatch.syspath_prepend(tmp_path / "site")
        study(lines.replace("my_net.", "lab.my_net."))
        assert not harness.verify("my-net", file="benchmarks.toml").failures


@pytest.mark.parametrize("name", ["json", "class", "torch", "numpy"])
def test_a_new_network_takes_no_name_that_python_would_not_import(name, write):
    done = command("new", "model", name, "--torch")
    assert done.exit_code == 2 and "Choose another name" in " ".join(done.output.split())
    assert not list(Path().glob("*.py"))


def test_the_pages_networks_learn(library, page, write, training):
    write("example", page["python"][library == "keras"])
    plugin, name = (TorchNetwork, "Net") if library == "torch" else (KerasNetwork, "model")
    fitted = plugin(module=f"example.{name}", epochs=15, learning_rate=0.02, refit=False).fit(training)
    both = np.column_stack([fitted.predict(training.connectomes).values[:, 0], training.values[:, 0]])[32:]
    assert pd.DataFrame(both).corr()[0][1] > 0.7
