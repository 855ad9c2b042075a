"""No command deletes, overwrites or hides a file that the harness did not write."""

import errno
import os
import shutil
import warnings

import pytest

import harness
from harness.leaderboard.files import COLUMNS
from harness.results.stored import SCHEMAS

TABLES = '[models.krr]\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 2\nsave = "krr"\n'
FAILING = '[models.bad]\nplugin = "sklearn"\nestimator = "sklearn.linear_model.GammaRegressor"\n'
KEY = "0" * 32


def _put(folder, *names, text="mine\n"):
    for file in (folder / name for name in names):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
    return [folder / name for name in names]


def _ignored(study, file):
    lists = (folder / ".gitignore" for folder in file.parents if folder.is_relative_to(study.folder))
    return any(one.exists() and one.read_text() == "*\n" for one in lists)


@pytest.fixture(scope="module")
def finished(new_study):
    study = new_study()
    study.write(TABLES).bench()
    return study


@pytest.fixture
def unmarked(study, finished):
    """A results folder as release 0.1.0 left it, with a killed run's scratch."""
    added = shutil.ignore_patterns(".connectome-harness", ".owners.json", "cohorts")
    shutil.copytree(finished.results, study.results, ignore=added)
    _put(study.results, ".scratch/.gitignore", "logs/.gitignore", text="*\n")
    _put(study.results, ".scratch/edges-0.npy", f".scratch/{KEY}.log", "logs/b.krr.log", text="")
    return study.write(TABLES)


@pytest.mark.parametrize(
    "name",
    [
        "cache/datasets/mine/fc.npy",
        "cache/files",
        "cache/fits/a/b/c/notes.txt",
        ".scratch/notes.txt",
        "models/net.py",
        "subjects/.gitignore",
        "subjects/run.json",
        "subjects",
        "leaderboard/index.html",
    ],
)
def test_a_folder_of_the_users_is_refused_before_any_fit(study, name):
    (file,) = _put(study.results, name)
    done = study.write(TABLES).command("bench")
    assert (done.exit_code, "--out" in done.stderr, name.partition("/")[0] in done.stderr) == (2, True, True)
    study.command("check")
    study.command("clean")
    assert (file.read_text(), _ignored(study, file)) == ("mine\n", False)
    assert not list(study.results.rglob("fits/**/*.npz"))


@pytest.mark.parametrize("name", [".scratch/notes.txt", "subjects/run.json", "cache/files"])
def test_a_folder_does_not_become_ours_by_being_ignored(study, name):
    (file,) = _put(study.results, name)
    _put(file.parent, ".gitignore", text="*\n")
    assert (study.write(TABLES).command("bench").exit_code, file.read_text()) == (2, "mine\n")


def test_the_users_models_and_logs_are_left_alone_where_the_run_can_do_without_them(study):
    files = _put(study.folder, "models/net.py", "logs/b.bad.log", "logs/b.mean.log", "leaderboard/CNAME")
    study.write(f'[models.mean]\n{FAILING}[benchmarks.b]\ntargets = "noise"\nsplit.folds = 2')
    with pytest.warns(UserWarning, match="bad failed"):
        (failed,) = study.bench(out=study.folder).failures
    assert "Traceback" in failed.log.read_text()
    assert _ignored(study, failed.log)
    assert [(file.read_text(), _ignored(study, file)) for file in files] == [("mine\n", False)] * len(files)


@pytest.mark.filterwarnings("error")
def test_an_unmarked_results_folder_keeps_working_and_so_do_the_users_files_in_it(unmarked):
    names = "leaderboard/CNAME", "leaderboard/curves.csv", "leaderboard/patterns.parquet", "logs/slurm-1.out"
    in_cache = "cache/datasets/mine/fc.npy", "cache/fits/a/b/c/notes.txt", "cache/fits/cohort/old/cpu/notes.txt"
    files = _put(unmarked.results, *names, *in_cache, "subjects/notes.txt", "models/README")
    ours = _put(unmarked.results, f"cache/datasets/old/edges-{KEY}.npy", f"cache/fits/old/b/cpu/{KEY}.npz")
    assert unmarked.bench().fits_run == 0
    assert [unmarked.command(*one).exit_code for one in (["clean"], ["report", unmarked.results])] == [0, 0]
    assert {file.read_text() for file in files} == {"mine\n"}
    assert not any(
        file.exists() for file in [*ours, unmarked.results / ".scratch", unmarked.results / "logs/b.krr.log"]
    )
    assert [folder.name for folder in unmarked.results.glob("models/*/")] == ["b"]


def test_clean_leaves_a_file_of_the_users_beside_the_edges_of_a_renamed_dataset(study):
    _put(study.results, f"cache/datasets/cohort/edges-{KEY}.npy")
    study.write(TABLES).bench()
    (file,) = _put(study.results, "cache/datasets/cohort/notes.txt")
    study.file.write_text(study.file.read_text().replace("datasets.cohort", "datasets.renamed"))
    assert study.command("clean").exit_code == 0
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("left_out", ["nothing", ".*"])
def test_a_cache_that_is_restored_alone_is_used(study, finished, left_out):
    shutil.copytree(finished.results / "cache", study.results / "cache", ignore=shutil.ignore_patterns(left_out))
    assert study.write(TABLES).bench().fits_run == 0


def test_a_table_of_the_users_is_not_replaced_by_one_that_the_run_gains(unmarked):
    (file,) = _put(unmarked.results, "leaderboard/permutations.csv")
    with pytest.raises(harness.InputError, match=r"permutations\.csv"):
        unmarked.write(TABLES + "permutations.count = 3").bench()
    assert file.read_text() == "mine\n"


@pytest.mark.parametrize("name", ["leaderboard/index.html", "cache/notes.txt", ".scratch/notes.txt"])
def test_report_refuses_a_folder_of_the_users(study, finished, name):
    shutil.copytree(finished.results / "subjects", study.results / "subjects")
    (file,) = _put(study.results, name)
    assert study.command("report", study.results).exit_code == 2
    assert (file.read_text(), _ignored(study, file)) == ("mine\n", False)


@pytest.mark.parametrize("content", [b"\nid,score\n", b"  \r\nid\n", b"subject,target,predicted,note\n", b"\xff\0"])
def test_predictions_replace_no_other_file(study, finished, content):
    (out := study.folder / "people.csv").write_bytes(content)
    done = study.command("predict", finished.results / "models/b/krr", study.write("").file, "--out", out)
    assert (done.exit_code, out.read_bytes()) == (2, content)


def _predicted_target(study, folder):
    return study.command("predict", study.results / "models" / folder, study.file).stdout.splitlines()[1].split(",")[1]


@pytest.mark.parametrize("lost", ["", "cache"])
def test_no_file_replaces_the_saved_model_of_another(unmarked, lost):
    study, other = unmarked, unmarked.folder / "other.toml"
    other.write_text(study.file.read_text().replace('"score"', '"other"'))
    if lost:
        shutil.rmtree(study.results / lost)
    for _ in range(2):
        assert "models/b.other/krr" in study.command("bench", other).stderr
        assert [_predicted_target(study, name) for name in ("b/krr", "b.other/krr")] == ["score", "other"]
        with warnings.catch_warnings(record=True) as caught:
            study.bench()
        assert not [one for one in caught if "models" in str(one.message).replace(str(study.folder), "")]
    study.write(TABLES.replace('"score"', '"age"')).command("bench")
    assert [_predicted_target(study, name) for name in ("b/krr", "b.other/krr")] == ["age", "other"]


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_is_named_and_no_run_is_waited_for(study, monkeypatch, number):
    def flock(*arguments):
        raise OSError(number, "No locks")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    done = study.write(TABLES).command("bench")
    assert (done.exit_code, "has no file locks" in done.stderr, "Waiting" in done.stderr) == (2, True, False)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_predictions_keep_the_permissions_of_those_that_they_replace(study, finished):
    (out,) = _put(study.folder, "out.csv", text="subject,target,predicted\n")
    out.chmod(0o600)
    study.command("predict", finished.results / "models/b/krr", study.write("").file, "--out", out)
    assert (len(out.read_text().splitlines()), out.stat().st_mode & 0o777) == (121, 0o600)


def test_a_run_leaves_no_table_of_an_experiment_that_only_an_earlier_run_had(study):
    def tables():
        return {file.name for part in ("leaderboard", "subjects") for file in (study.results / part).iterdir()}

    plain = '[models.krr]\n[benchmarks.b]\ntargets = "score"\nsplit.folds = 2\n'
    study.write(plain).bench()
    before = tables()
    (study.folder / "atlas.csv").write_text("name,network\n" + "".join(f"r{n},n{n % 2}\n" for n in range(8)))
    further = 'explain = "krr"\npattern_permutations = 0\npermutations.count = 3\nsizes = 30\nby = "sex"\n'
    study.write(plain + further, dataset='atlas_labels = "atlas.csv"').bench()
    assert tables() >= {*(f"{name}.csv" for name in COLUMNS), *(f"{name}.parquet" for name in SCHEMAS)}
    study.write(plain).bench()
    assert tables() == before
