"""Runs the workflow's shell steps as a runner would, with the real `harness` command and a stand-in for pip."""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest
import yaml

from harness.scaffold.init import init_project

pytestmark = pytest.mark.slow

SOURCE = "git+https://example.org/lab/harness"
TINY = """
plugins = ["mine.py"]
[datasets.simulated]
subjects = 120
strength = 0.9
[models.mine]
[benchmarks.tiny]
dataset = "simulated"
targets = ["score_1"]
split = { folds = 5 }
"""
PLUGIN = """
import numpy as np
import harness

class Mine:
    def fit(self, X, y):
        self.weights = np.linalg.lstsq(X - X.mean(0), y - y.mean())[0]

    def predict(self, X):
        return %s

@harness.hookimpl
def harness_models():
    return {"mine": Mine}
"""
# As setuptools does, it copies a package into build/ and installs all that is there.
PIP = """
echo "$*" >> "$RUNNER_TEMP/python.log"
case "$*" in
    *--clear*) rm -rf "$RUNNER_TEMP/installed" ;;
    *./lab*)
        mkdir -p lab/build/lib "$RUNNER_TEMP/installed"
        cp lab/*.py lab/build/lib && cp lab/build/lib/* "$RUNNER_TEMP/installed" ;;
esac
"""


@dataclass
class Job:
    folder: Path
    failed: list = field(default_factory=list)
    actions: dict = field(default_factory=dict)
    """The inputs of each action that would have run."""
    log: str = ""

    def read(self, name):
        return (self.folder / name).read_text()

    def commands(self):
        """The lines of the log that a runner would obey."""
        obeyed, resume = [], None
        for line in map(str.strip, self.log.splitlines()):
            if resume:
                resume = None if line == resume else resume
            elif line.startswith("::stop-commands::"):
                resume = f"::{line.rpartition('::')[2]}::"
            elif line.startswith("::") or "##[" in line:
                obeyed.append(line)
        assert resume is None
        return obeyed

    def values(self, name):
        return dict(line.split("=", 1) for line in self.read(name).splitlines())


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "my study"
    init_project(folder)
    git(folder, "init", "--quiet")
    return folder


def git(folder, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *settings, *arguments], cwd=folder, text=True).strip()


def commit(repository, files):
    for name, text in files.items():
        (repository / name).parent.mkdir(exist_ok=True)
        (repository / name).write_text(text)
    git(repository, "add", ".")
    git(repository, "commit", "--quiet", "--allow-empty", "-m", "Change")


def run_job(repository, event, runner="github-hosted", source=SOURCE, fork=False, attempt=1):
    job = Job(Path(tempfile.mkdtemp(dir=repository.parent)))
    scripts = {
        "python": PIP,
        "harness": f'exec "{sys.executable}" -m harness "$@"',
    }
    for name, script in scripts.items():
        (job.folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (job.folder / name).chmod(0o755)
    files = {name: job.folder / name for name in ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")}
    for file in files.values():
        file.touch()
    environment = os.environ | files | {
        "HARNESS_SOURCE": source,
        "FROM_FORK": str(fork).lower(),
        "GITHUB_REPOSITORY": "lab/study",
        "GITHUB_SHA": git(repository, "rev-parse", "HEAD"),
        "RUNNER_TEMP": job.folder,
        "RUNNER_TOOL_CACHE": repository.parent / "tools",
    }  # fmt: skip
    workflow = yaml.safe_load((repository / ".github/workflows/leaderboard.yml").read_text())
    artifact = workflow["jobs"]["bench"]["env"].get("ARTIFACT", "")
    environment["ARTIFACT"] = artifact.replace("${{ github.run_attempt }}", str(attempt))
    for step in workflow["jobs"]["bench"]["steps"]:
        added = reversed(job.read("GITHUB_PATH").splitlines())
        environment["PATH"] = os.pathsep.join([str(job.folder), *added, os.environ["PATH"]])
        context = {
            "github.event_name": event,
            "runner.environment": runner,
            "env.RESULTS": job.values("GITHUB_ENV").get("RESULTS"),
            "steps.bench.outputs.written": job.values("GITHUB_OUTPUT").get("written"),
        }
        if not holds(step.get("if", "success()"), context, job):
            continue
        if "uses" in step:
            job.actions[step["uses"].partition("@")[0]] = step["with"]
            continue
        shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(
            shell, cwd=repository, env=environment | job.values("GITHUB_ENV"), capture_output=True, text=True
        )
        job.log += done.stdout + done.stderr
        if done.returncode and not step.get("continue-on-error"):
            job.failed.append(step["name"])
    return job


def holds(condition, context, job):
    """A conjunction in GitHub's expression language. Without a status function, `success()` is implied."""
    known = context | {"success()": not job.failed, "always()": True, "!cancelled()": True}

    def term_holds(term):
        if compared := re.fullmatch(r"(\S+) ([=!])= '(.*)'", term):
            return (known[compared[1]] == compared[3]) == (compared[2] == "=")
        return known[term]

    terms = condition.strip("${} ").split(" && ")
    return all(map(term_holds, terms if "()" in condition else ["success()", *terms]))


def test_a_push_runs_the_new_project_and_uploads_the_leaderboard_alone(repository):
    plugin, other = '[project.entry-points.harness]\nmine = "mine"', "[project]"
    commit(repository, {"my model/pyproject.toml": plugin, "other/pyproject.toml": other, "requirements.txt": ""})
    job = run_job(repository, "push")
    results = Path(job.values("GITHUB_ENV")["RESULTS"])
    assert not job.failed, job.log
    assert job.read("python.log").splitlines()[1:] == [
        f"-m pip install --quiet {SOURCE} -r requirements.txt ./my model"
    ]
    assert job.read("GITHUB_STEP_SUMMARY") == (results / "leaderboard" / "leaderboard.md").read_text()
    assert "ranks first" in (results / "leaderboard" / "index.html").read_text()
    assert job.actions["actions/upload-pages-artifact"]["path"] == "${{ env.RESULTS }}/leaderboard"
    assert job.actions["actions/cache/save"].items() <= job.actions["actions/cache/restore"].items()
    assert any(path.is_file() and path.name != ".gitignore" for path in (results / "cache").rglob("*"))


def test_a_pull_request_that_worsens_a_model_fails_and_a_private_runner_keeps_its_fits(repository):
    commit(repository, {"benchmarks.toml": TINY, "mine.py": PLUGIN % "X @ self.weights"})
    commit(repository, {"mine.py": PLUGIN % "-X @ self.weights"})
    job = run_job(repository, "pull_request", runner="self-hosted")
    assert job.failed == ["Compare with the base"], job.log
    assert "mine" in job.read("GITHUB_STEP_SUMMARY").rpartition("\n# ")[2]
    assert not [action for action in job.actions if "cache" in action]


def test_a_failed_model_fails_the_job_and_its_leaderboard_is_still_uploaded(repository):
    commit(repository, {"benchmarks.toml": "not a benchmarks file"})
    commit(repository, {"benchmarks.toml": TINY, "mine.py": PLUGIN % "1 / 0"})
    job = run_job(repository, "pull_request")
    assert job.failed == ["Run the benchmarks"], job.log
    assert job.commands() == ["::warning::The base gave no leaderboard, so nothing was compared."]
    assert "mine failed" in job.read("GITHUB_STEP_SUMMARY")
    assert {"actions/upload-pages-artifact", "actions/cache/save"} <= job.actions.keys()


def test_bad_input_publishes_nothing_not_even_an_earlier_leaderboard(repository):
    earlier = repository.parent / "tools/harness/lab/study/leaderboard"
    earlier.mkdir(parents=True)
    (earlier / "leaderboard.md").write_text("earlier")
    commit(repository, {"benchmarks.toml": "not a benchmarks file"})
    job = run_job(repository, "push", runner="self-hosted")
    assert job.failed == ["Run the benchmarks"]
    assert "actions/upload-pages-artifact" not in job.actions


@pytest.mark.parametrize("source", ["", "connectome-harness", "connectome-harness==0.1.0"])
def test_without_a_source_nothing_is_installed_and_the_log_says_what_to_set(repository, source):
    commit(repository, {})
    job = run_job(repository, "push", source=source)
    assert job.failed == ["Prepare"]
    assert "::error::Set the repository variable HARNESS_SOURCE" in job.log
    assert not (job.folder / "python.log").exists()


def test_a_fork_without_a_source_is_told_where_to_write_it(repository):
    commit(repository, {})
    job = run_job(repository, "pull_request", source="", fork=True)
    assert job.failed == ["Prepare"]
    assert "given no repository variables. Write the git URL" in job.commands()[0]


def test_a_second_attempt_uploads_and_publishes_an_artifact_of_its_own(repository):
    commit(repository, {"benchmarks.toml": TINY, "mine.py": PLUGIN % "X @ self.weights"})
    job = run_job(repository, "push", attempt=2)
    jobs = yaml.safe_load((repository / ".github/workflows/leaderboard.yml").read_text())["jobs"]
    assert job.values("GITHUB_OUTPUT")["artifact"] == "github-pages-2"
    assert job.actions["actions/upload-pages-artifact"]["name"] == "${{ steps.bench.outputs.artifact }}"
    assert jobs["bench"]["outputs"]["artifact"] == "${{ steps.bench.outputs.artifact }}"
    assert jobs["publish"]["steps"][0]["with"] == {"artifact_name": "${{ needs.bench.outputs.artifact }}"}


def test_a_module_that_a_pull_request_deletes_is_not_installed(repository):
    package = {"lab/pyproject.toml": "[project.entry-points.harness]", "lab/kept.py": "", "lab/deleted.py": ""}
    commit(repository, package | {"benchmarks.toml": "", ".gitignore": "build/\ndata/"})
    (repository / "lab/deleted.py").unlink()
    commit(repository, {"data/downloaded.csv": "mine"})
    job = run_job(repository, "pull_request")
    assert [file.name for file in (job.folder / "installed").iterdir()] == ["kept.py"]
    assert (repository / "data/downloaded.csv").exists()


@pytest.mark.parametrize("event", ["push", "pull_request"])
def test_no_name_or_message_becomes_a_workflow_command(repository, event):
    named = TINY.replace("benchmarks.tiny", 'benchmarks."::error::a ##[error]b"')
    plugin = 'print("::add-mask::c")' + PLUGIN % "X @ self.weights"
    commit(repository, {"benchmarks.toml": named, "mine.py": plugin})
    commit(repository, {})
    job = run_job(repository, event)
    assert "::error::a" in job.log
    assert (job.failed, job.commands()) == ([], [])
