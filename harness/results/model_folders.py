"""Chooses the folders of saved models, so that one benchmarks file never replaces the model of another."""

import contextlib
import itertools
import json
import os
import tomllib
from pathlib import Path

from ..interface.paths import IGNORES_CASE, relative_path
from ..interface.writing import write_atomically
from .folder import ResultsFolder, as_file_name
from .ownership import claim, files_below, is_ours, is_saved_model
from .sharing import writers


class ModelFolders:
    """The folders of saved models, and the benchmarks file that owns each.

    `models/.owners.json` lists the owners. Its paths are relative, so that a project can be moved.
    """

    def __init__(self, results: ResultsFolder, file: Path) -> None:
        """Create this while the results folder is locked, and before `add_writer` is called for `file`."""
        self._results, self._file, self._owners_file = results, file, results.models / ".owners.json"
        self._owners: dict[str, str] = {}
        self._taken: set[str] = set()
        with contextlib.suppress(OSError, ValueError, TypeError):
            self._owners = dict(json.loads(self._owners_file.read_bytes()))
        if unlisted := {self._key(folder) for folder in self._saved()} - self._owners.keys():
            # An unlisted model belongs to the most recently run file that saves a model in that folder.
            latest = {
                key: self._relative(one)
                for one in writers(results)
                for key in _model_folders_of(one)
                if key in unlisted
            }
            # If there is no such file, record the owner as unknown, so that a later file is not mistaken for it.
            self._add(dict.fromkeys(unlisted, "") | latest)

    def take(self, usual: Path, staged: Path) -> Path:
        """Return the folder for the `staged` model: the `usual` one if it is free, or else one named after the file."""
        claim(self._results.models)
        alternative = f"{usual.parent.name}.{as_file_name(self._file.stem)}"
        names = itertools.chain(
            [usual.parent.name, alternative], (f"{alternative}.{number}" for number in itertools.count(2))
        )
        folders = (self._results.models / name / usual.name for name in names)
        folder = next(folder for folder in folders if self._is_free(folder, staged))
        self._add({self._key(folder): self._relative(self._file)})
        self._taken.add(self._key(folder).casefold())
        return folder

    def saved_earlier(self) -> list[Path]:
        """Return all saved models, except those that belong to other benchmarks files that still exist."""
        owners = {folder: self._owner(folder) or self._file for folder in self._saved()}
        return [folder for folder, owner in owners.items() if owner == self._file or not owner.exists()]

    def _is_free(self, folder: Path, staged: Path) -> bool:
        if IGNORES_CASE and self._key(folder).casefold() in self._taken:
            return False
        if any(os.path.lexists(one) and not one.is_dir() for one in (folder, folder.parent)):
            return False
        if not any(files_below(folder)):
            return True
        if owner := self._owner(folder):
            return owner == self._file
        return is_saved_model(folder) and _description(folder) == _description(staged)

    def _saved(self) -> list[Path]:
        models = self._results.models
        return [folder for folder in models.glob("*/*") if is_saved_model(folder)] if is_ours(models) else []

    def _owner(self, folder: Path) -> Path | None:
        name = self._owners.get(self._key(folder))
        return (self._results.root / name).resolve() if name else None

    def _add(self, owners: dict[str, str]) -> None:
        if not owners.items() <= self._owners.items():
            self._owners |= owners
            with write_atomically(self._owners_file) as stream:
                stream.write(json.dumps(self._owners, indent=1).encode())

    def _key(self, folder: Path) -> str:
        return folder.relative_to(self._results.models).as_posix()

    def _relative(self, file: Path) -> str:
        return relative_path(file, self._results.root)


def _model_folders_of(file: Path) -> list[str]:
    try:
        saved = {
            name: table.get("save", [])
            for name, table in tomllib.loads(file.read_text("utf-8-sig"))["benchmarks"].items()
        }
        return [
            f"{as_file_name(benchmark)}/{as_file_name(model)}"
            for benchmark, models in saved.items()
            for model in ([models] if isinstance(models, str) else models)
        ]
    except (OSError, ValueError, KeyError, TypeError, AttributeError):  # The file has a fault.
        return []


def _description(folder: Path) -> object:
    """Return a saved model's number of subjects, plugins and targets. They identify a model with no known owner."""
    try:
        saved = json.loads((folder / "model.json").read_bytes())
        return saved["subjects"], [(part["model"], [one["name"] for one in part["targets"]]) for part in saved["parts"]]
    except (ValueError, KeyError, TypeError):
        return None
