"""The docs' examples run, their links lead somewhere, and they list every option."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import harness
from harness.cli.commands import app
from harness.registry.discovery import Registry
from harness.spec import keys

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
DEFAULTS = {
    "datasets": "[datasets.simulated]",
    "models": "[models.krr]",
    "benchmarks": '[benchmarks.b]\ntargets = "score_1"\nsplit = { test = 0.25 }',
}
# These examples need code beside the file, and have their own tests.
TESTED_ELSEWHERE = {"plugins.md", "own-network.md"}
NEEDS_FILES = {"files", "hcp", "ukb", "abide", "bids"}
ABSENT = "not exist|no file|no folder|not a folder|holds no|there is no"
NETWORKS = {"fnn", "brainnetcnn", "gcnn", "bnt", "neurograph", "meanmlp"}


def _blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def _plugins(written, section):
    return {name: table.get("plugin", name) for name, table in written.get(section, {}).items()}


def _harness(*arguments):
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output


EXAMPLES = {
    f"{page.name}-{number}": text
    for page in PAGES
    if page.name not in TESTED_ELSEWHERE
    for number, text in enumerate(_blocks(page, "toml"), 1)
}


@pytest.mark.parametrize("text", EXAMPLES.values(), ids=EXAMPLES)
def test_each_benchmarks_file_works(text, tmp_path, monkeypatch, thorough):
    monkeypatch.chdir(tmp_path)
    for name in re.findall(r"\$\{(\w+)\}", text):
        monkeypatch.setenv(name, "absent")
    written = tomllib.loads(text)
    Path("benchmarks.toml").write_text("\n".join([text, *(DEFAULTS[key] for key in DEFAULTS if key not in written)]))
    if NEEDS_FILES & set(_plugins(written, "datasets").values()):
        with pytest.raises(harness.InputError) as caught:
            harness.bench()
        assert [str(one) for one in caught.value.faults if not re.search(ABSENT, str(one))] == []
    else:
        _harness("check" if NETWORKS & set(_plugins(written, "models").values()) and not thorough else "bench")


def test_the_python_and_predict_examples_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs" / "experiments.md"
    Path("benchmarks.toml").write_text("\n".join([DEFAULTS["datasets"], DEFAULTS["models"], _blocks(page, "toml")[-1]]))
    for line in _blocks(page, "sh")[0].splitlines():
        _harness(*shlex.split(line)[1:])
    assert len(Path("predicted.csv").read_text().splitlines()) == 401
    for block in (
        *_blocks(ROOT / "docs" / "python.md", "python"),
        _blocks(ROOT / "docs" / "simulated.md", "python")[0],
    ):
        exec(block, {})
    assert "score_1" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]


def test_every_option_is_documented():
    registry = Registry.of(None)
    claims = [registry.claims(category).values() for category in ("models", "datasets", "transforms", "splits")]
    built_in = [entry.factory for each in claims for entries in each for entry in entries]
    core = [keys.TopLevel, keys.DatasetKeys, keys.ModelKeys, keys.Benchmark, keys.SplitKeys, keys.Tuning]
    options = {option for kind in built_in + core for option in getattr(kind, "model_fields", ())}
    code = " ".join(part for page in PAGES for part in re.findall(r"`[^`\n]+`", page.read_text("utf-8")))
    assert len(options) > 60
    assert options <= set(re.findall(r"\w+", code))
