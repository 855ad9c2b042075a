"""The docs' examples run, their links lead somewhere, and the reference is current and complete."""

import contextlib
import dataclasses
import re
import shlex
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import create_autospec

import numpy as np
import pytest
import scipy
import sklearn.linear_model
import typer.main
from typer.testing import CliRunner

import harness
from docs.generator import options, reference_pages
from harness.cli.commands import app
from harness.leaderboard.files import read_leaderboard
from tests.inputs.abide_host import serving
from tests.inputs.example_files import SUBJECTS, VARIABLES, ExampleCohort, write_example_files

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.rglob("*.md"))]
DEFAULTS = {
    "datasets": "[datasets.simulated]",
    "models": "[models.krr]",
    "benchmarks": '[benchmarks.b]\ntargets = "score_1"\nsplit = { test = 0.25 }',
}
# These examples need code beside the file or build on each other, and have their own tests.
TOML_TESTED_APART = {"plugins.md", "own-network.md", "tutorial.md"}
PYTHON_TESTED_APART = {"plugins.md", "own-network.md", "estimator.md", "splits.md", "cluster.md"}
NEEDS_FILES = {"files", "hcp", "ukb", "abide", "bids"}
NETWORKS = {"fnn", "brainnetcnn", "gcnn", "bnt", "neurograph", "meanmlp"}


def _blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def _commands(text):
    return [shlex.split(line, comments=True)[1:] for line in text.splitlines() if line.startswith("harness ")]


def _plugins(written, section):
    return {table.get("plugin", name) for name, table in written.get(section, {}).items()}


def _harness(*arguments, status=0):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output


def _write_with_defaults(text):
    missing = [DEFAULTS[key] for key in DEFAULTS if key not in tomllib.loads(text)]
    Path("benchmarks.toml").write_text("\n".join([text, *missing]))


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    with contextlib.chdir(folder := tmp_path_factory.mktemp("examples")):
        write_example_files()
    return folder


@pytest.fixture
def among_files(example_files, monkeypatch):
    monkeypatch.chdir(example_files)
    for name, folder in VARIABLES.items():
        monkeypatch.setenv(name, str(example_files / folder))


EXAMPLES = {
    f"{page.name}-{number}": text
    for page in PAGES
    if page.name not in TOML_TESTED_APART
    for number, text in enumerate(_blocks(page, "toml"), 1)
}


@pytest.mark.parametrize("text", EXAMPLES.values(), ids=EXAMPLES)
def test_each_benchmarks_file_works(text, among_files, tmp_path, thorough):
    _write_with_defaults(text)
    written = tomllib.loads(text)
    if reads_files := NEEDS_FILES & _plugins(written, "datasets"):
        assert f"\n{SUBJECTS} subjects" in _harness("check", "--out", str(tmp_path))
    if thorough or not reads_files:
        slow = NETWORKS & _plugins(written, "models") and not thorough
        _harness("check" if slow else "bench", "--out", str(tmp_path))


def test_the_guide_to_own_files_works_with_each_form_of_file(among_files):
    page = DOCS / "own-files.md"
    [text] = _blocks(page, "toml")
    Path("benchmarks.toml").write_text(text)
    for command in _commands("".join(_blocks(page, "sh"))):
        _harness(*command)
    assert read_leaderboard(Path("results")).run.benchmarks[0].subjects == SUBJECTS

    rows = re.findall(r"^\| .* \| (`(?:connectomes|timeseries) = .*)", page.read_text("utf-8"), re.MULTILINE)
    assert len(rows) == 3
    for row in rows:
        Path("benchmarks.toml").write_text(re.sub("connectomes = .*", "\n".join(re.findall("`(.*?)`", row)), text))
        assert f"\n{SUBJECTS} subjects" in _harness("check")


def test_the_tutorial_works_from_the_download_to_the_manuscript(tmp_path, monkeypatch, thorough):
    monkeypatch.chdir(tmp_path)
    page, file = DOCS / "tutorial.md", Path("benchmarks.toml")
    text = page.read_text("utf-8")
    shown, _, steps = text.partition("\n## 2.")
    [init] = _commands(shown)
    _harness(*init)
    for block in re.findall(r"^```toml\n(.*?)^```", shown, re.DOTALL | re.MULTILINE):
        assert block in file.read_text()

    # The host's files are simulated, so they have another checksum, and `diff` must say that the data differs.
    example = re.sub("checksum = .*", "", file.read_text())
    file.write_text(example if thorough else example.replace("folds = 10", "folds = 2"))
    with serving(monkeypatch) as host:
        host.release(SimpleNamespace(series=ExampleCohort.simulate().series, regions=7))
        for language, block in re.findall(r"^```(sh|toml)\n(.*?)^```", steps, re.DOTALL | re.MULTILINE):
            if language == "toml":
                file.write_text(f"{file.read_text()}\n{block}")
            for command in _commands(block):
                _harness(*command, status=2 if command[0] == "diff" else 0)
    assert [one.name for one in read_leaderboard(Path("results")).run.benchmarks] == ["age", "diagnosis", "new-sites"]
    named = set(re.findall(r"`(results/[^`]+)`", text))
    assert len(named) > 3
    assert [name for name in named if not Path(name).exists()] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", DOCS / "tutorial.md"], ids=lambda page: page.name)
def test_the_scores_in_the_text_are_the_published_ones(page):
    board = read_leaderboard(ROOT / "harness/scaffold/templates/examples/abide/published")
    scores = {entry.score.model: entry.score for entry in board.benchmarks[0].rankings[0].entries}
    quoted = re.findall(r"`([\w-]+)` (?:reaches )?r = (\d\.\d\d)\b", page.read_text("utf-8").partition("\n## 6.")[0])
    assert len(quoted) >= 2
    assert quoted == [(model, f"{scores[model].value:.2f}") for model, _ in quoted]


def test_the_example_of_predict_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = DOCS / "experiments.md"
    _write_with_defaults(_blocks(page, "toml")[-1])
    for command in _commands(_blocks(page, "sh")[0]):
        _harness(*command)
    assert len(Path("predicted.csv").read_text().splitlines()) == 401


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if _blocks(page, "python") and page.name not in PYTHON_TESTED_APART],
    ids=lambda page: page.name,
)
def test_the_python_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    _write_with_defaults("")
    names = {}
    if page.name == "interface.md":  # The examples in docstrings leave out their imports and data.
        cohort = ExampleCohort.simulate()
        names = {"harness": harness, "np": np, "scipy": scipy, "sklearn": sklearn, "Ridge": sklearn.linear_model.Ridge}
        names |= {"matrices": cohort.matrices, "people": cohort.table}
    for block in _blocks(page, "python"):
        exec(block, names)
        assert ("print(" in block) == ("krr" in (printed := capsys.readouterr().out) or "ridge" in printed)


def test_the_cluster_example_runs_with_local_workers_in_place_of_slurm(tmp_path, monkeypatch):
    distributed, jobqueue = pytest.importorskip("distributed"), pytest.importorskip("dask_jobqueue")
    monkeypatch.chdir(tmp_path)
    _write_with_defaults("")
    slurm = create_autospec(jobqueue.SLURMCluster)
    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=slurm))
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as local:
        slurm.return_value.__enter__.return_value.scheduler_address = local.scheduler_address
        exec(*_blocks(DOCS / "cluster.md", "python"), {})
    assert read_leaderboard(Path("results")).run.benchmarks[0].models[0].status == "done"


def test_every_command_in_the_docs_has_the_options_that_it_is_given():
    commands = [one for page in PAGES for block in _blocks(page, "sh") for one in _commands(block)]
    assert len(commands) > 20
    for words in commands:
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        valid = {spelling for one in command.params for spelling in one.opts}
        assert {word for word in words if word.startswith("-")} <= valid


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


def test_the_contents_list_every_page_once():
    listed = re.findall(r"^- \[.+?\]\((.+?)\)", (DOCS / "index.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(DOCS / name for name in ["index.md", *listed]) == sorted(DOCS.rglob("*.md"))


@pytest.fixture(scope="module")
def reference():
    return reference_pages()


def test_the_reference_is_current(reference):
    stale = [page.name for page, text in reference.items() if page.read_text("utf-8") != text]
    assert not stale, "Run `make docs`."


def test_every_option_has_a_description():
    categories = "models", "datasets", "transforms", "splits"
    kinds = [*options.TABLES.values(), *(kind for one in categories for kind in options.built_in(one).values())]
    described = {f"{kind.__name__}.{key}": text for kind in kinds for key, text in options.options_of(kind).items()}
    assert len(described) > 300
    assert [name for name, text in described.items() if not text] == []


def test_the_reference_gives_each_networks_own_defaults(reference):
    sections = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", reference[DOCS / "reference/models.md"], re.MULTILINE))
    for name in NETWORKS:
        text = sections[f"`{name}`"] + sections["Training options"] + sections["Network options"]
        for key in "learning_rate", "dropout", "patience":
            shown = re.search(rf"^\| `{key}` \| [^|]* \| `(.*?)`", text, re.MULTILINE)[1]
            assert float(shown) == getattr(options.built_in("models")[name](), key)


@pytest.mark.parametrize("name", harness.__all__)
def test_every_public_name_is_in_the_reference_with_its_members(name, reference):
    section = reference[DOCS / "interface.md"].split(f"\n### `{name}`\n")[1].partition("\n##")[0]
    kind, members = getattr(harness, name), []
    if isinstance(kind, type) and kind.__module__.startswith("harness"):
        fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
        members = [member for member in [*fields, *vars(kind)] if not member.startswith(("_", "model_"))]
    assert section.strip()
    assert set(members) <= set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", section))))
