"""An export loses nothing that an author wrote."""

import json
import shutil

import pytest
from typer.testing import CliRunner

import harness
from harness.cli.commands import app
from harness.manuscript import folder as folder_module
from harness.manuscript.folder import write_files

FIRST = {"methods.tex": b"one", "tables/a.csv": b"1", "tables/b.csv": b"2"}


def contents(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("[!.]*.*")}


def test_only_untouched_files_are_replaced_or_deleted(tmp_path):
    warnings = []
    write_files(FIRST, tmp_path, warnings.append)
    (tmp_path / "tables" / "b.csv").write_text("edited")
    (tmp_path / "introduction.tex").write_text("mine")
    write_files({"methods.tex": b"two"}, tmp_path, warnings.append)
    assert contents(tmp_path) == {"methods.tex": b"two", "tables/b.csv": b"edited", "introduction.tex": b"mine"}
    assert len(warnings) == 1 and "tables/b.csv" in warnings[0]
    with pytest.raises(harness.InputError, match=r"tables/b\.csv"):
        write_files(FIRST, tmp_path, warnings.append)


@pytest.mark.parametrize("case", ["edited", "never exported", "damaged list", "link", "folder"])
def test_an_export_that_would_replace_an_authors_file_changes_nothing(tmp_path, case):
    out = tmp_path / "out"
    write_files({} if case == "never exported" else FIRST, out, pytest.fail)
    (out / "methods.tex").unlink(missing_ok=True)
    if case == "link":
        (tmp_path / "mine.tex").write_text("one")
        (out / "methods.tex").symlink_to(tmp_path / "mine.tex")
    elif case == "folder":
        (out / "methods.tex").mkdir()
    else:
        (out / "methods.tex").write_text("one" if case == "damaged list" else "mine")
    if case == "damaged list":
        (out / ".exported.json").write_text("[")
    before = {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}
    with pytest.raises(harness.InputError, match=r"methods\.tex.*Nothing was changed"):
        write_files({"results.tex": b"new", "methods.tex": b"two"}, out, pytest.fail)
    assert {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")} == before


def test_the_list_cannot_name_a_file_outside_the_folder(tmp_path):
    write_files(FIRST, tmp_path / "out", pytest.fail)
    listed = json.loads((tmp_path / "out" / ".exported.json").read_text())
    (tmp_path / "mine.tex").write_text("one")
    (tmp_path / "out" / ".exported.json").write_text(json.dumps(listed | {"../mine.tex": listed["methods.tex"]}))
    write_files(FIRST, tmp_path / "out", pytest.fail)
    assert (tmp_path / "mine.tex").exists()


def test_an_interrupted_export_can_be_run_again(tmp_path, monkeypatch):
    write_files(FIRST, tmp_path, pytest.fail)
    original = folder_module.write_atomically

    def full_disk(path):
        if path.name == "b.csv":
            raise OSError("no space")
        return original(path)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="no space"):
        patch.setattr(folder_module, "write_atomically", full_disk)
        write_files(dict.fromkeys(FIRST, b"second"), tmp_path, pytest.fail)
    write_files(third := dict.fromkeys(FIRST, b"third"), tmp_path, pytest.fail)
    assert contents(tmp_path) == third


def test_the_command_exports_again_until_the_author_edits(everything, tmp_path, without_drawing):
    def export(*arguments):
        return CliRunner().invoke(app, ["export", *map(str, arguments)], catch_exceptions=False)

    assert export(everything, "--out", tmp_path).exit_code == 0
    assert (tmp_path / "results.tex").read_bytes() == (everything / "manuscript" / "results.tex").read_bytes()
    (tmp_path / "methods.md").write_text("mine")
    for arguments, words in (
        ((everything, "--out", tmp_path), "methods.md"),
        ((everything, "--out", tmp_path / "methods.md"), "a file is in its way"),
        ((everything, "--out", everything / "cache" / "paper"), "harness manages"),
        ((tmp_path,), "holds no subjects/run.json"),
    ):
        done = export(*arguments)
        assert done.exit_code == 2 and words in " ".join(done.output.split())


def test_a_comparator_that_has_gone_since_the_run_is_reported(everything, tmp_path, without_drawing):
    file = shutil.copytree(everything / "subjects", tmp_path / "subjects") / "run.json"
    run = json.loads(file.read_bytes())
    run["comparators"]["gone"] = {"name": "a test"}
    file.write_text(json.dumps(run))
    with pytest.warns(UserWarning, match='the comparator "gone", which is now absent'):
        harness.export(tmp_path)
