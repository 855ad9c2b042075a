import shutil
import subprocess

import pytest

import harness

EVERYTHING = """
[datasets.simulated]
subjects = 160
regions = 12
targets = 2
strength = 0.9
[datasets.simulated.views]
first = {}
second = { couplings = ["BD"] }

[models.krr]
each = { view = ["first", "second"] }
[models.mean]
[models.added]
plugin = "stack"
of = ["krr[second]", "krr[first]"]
[models.tuned]
plugin = "cpm"
transform = "tangent"
tune = { trials = 2, method = "random", space = { threshold = { choices = [0.01, 0.1, 0.5] } } }

[benchmarks.folded]
targets = ["score_1"]
split = { folds = 5 }
models = ["krr", "mean", "added"]
margin = { r = 0.1 }
by = ["sex"]
explain = ["krr[first]"]
permutations = { count = 39, models = ["krr[first]"] }

[benchmarks.held]
targets = ["score_1", "score_2"]
split = { test = 0.4 }
seeds = 1
models = ["mean", "krr[first]", "tuned"]
sizes = [40, 80]
"""


@pytest.fixture(scope="session")
def everything(tmp_path_factory):
    """The results folder of a simulated study with every kind of experiment, after its export."""
    file = tmp_path_factory.mktemp("everything") / "benchmarks.toml"
    file.write_text(EVERYTHING)
    return harness.export(harness.bench(file).folder).parent


@pytest.fixture
def without_drawing(monkeypatch):
    """Drawing takes most of an export's time."""
    for module in "figures", "brain":
        monkeypatch.setattr(f"harness.manuscript.{module}._draw", lambda *_: {"png": b"a picture"})


@pytest.fixture
def compiled(tmp_path):
    """Compiles a copy of a manuscript's folder, and gives the log of the last pass."""
    if not (shutil.which("pdflatex") and shutil.which("bibtex")):
        pytest.skip("pdflatex or bibtex is absent: install texlive-latex-base and texlive-latex-recommended")

    def compile_folder(folder):
        copy = shutil.copytree(folder, tmp_path / "compiled")
        latex = ["pdflatex", "-no-shell-escape", "-halt-on-error", "-interaction=nonstopmode"]
        for command in [*latex, "-draftmode"], ["bibtex"], [*latex, "-draftmode"], latex:
            done = subprocess.run([*command, "manuscript"], cwd=copy, capture_output=True, errors="replace")
            assert done.returncode == 0 and "Warning--" not in done.stdout, done.stdout[-2000:]
        log = (copy / "manuscript.log").read_text(errors="replace")
        for fault in "undefined", "Overfull \\hbox", "multiply", "Missing character", "Float too large":
            assert fault not in log, log[log.index(fault) - 200 :][:900]
        return copy / "manuscript.pdf"

    return compile_folder
