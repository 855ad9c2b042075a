"""The results folder: its parts, its lock, and how files are put in place."""

import contextlib
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..interface.digests import digest
from ..interface.faults import Faults, InputError
from . import ownership

_OPTIONAL = (
    *("curves.csv", "permutations.csv", "subgroups.csv"),
    *("curves.parquet", "permutations.parquet", "patterns.parquet", "levels.parquet"),
)


def as_file_name(name: str) -> str:
    """The name itself where that is a harmless file name, and else a likeness that is unique to it."""
    harmless = re.sub(r"[^A-Za-z0-9_+-]+", "_", name)[:80]
    return name if harmless == name and name else f"{harmless[:60]}-{digest(name)[:8]}"


@dataclass(frozen=True)
class ResultsFolder:
    root: Path

    @property
    def leaderboard(self) -> Path:
        return self.root / "leaderboard"

    @property
    def subjects(self) -> Path:
        return self.root / "subjects"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def models(self) -> Path:
        return self.root / "models"

    @property
    def logs(self) -> Path:
        """In the cache where the user has a `logs/` of their own, as for a cluster's jobs."""
        return (self.root if ownership.is_ours(self.root / "logs") else self.cache) / "logs"

    def parsed(self, dataset: str) -> Path:
        """Where a dataset's plugin may keep what it has parsed."""
        return self.cache / "datasets" / as_file_name(dataset)

    def check_writable(self, faults: Faults, *, saves_models: bool) -> None:
        """So that a folder of the user's own is refused before the first fit."""
        for part in [self.subjects] + [self.models] * saves_models:
            with faults.at():
                ownership.check_ours(part)
        with faults.at():
            ownership.check_leaderboard(self.leaderboard)

    @contextlib.contextmanager
    def held(self, say: Callable[[str], None]) -> Iterator[Path]:
        """Wait until no other run uses the folder, and give an empty scratch folder that is removed afterwards."""
        from filelock import FileLock, Timeout

        _check_has_locks(ownership.claim(self.cache))
        lock, scratch = FileLock(self.cache / "lock"), self.root / ".scratch"
        try:
            lock.acquire(blocking=False)
        except Timeout:
            say(f"Another run is using {self.root}. Waiting for it to end.")
            lock.acquire()
        with contextlib.ExitStack() as stack:
            stack.callback(lock.release)
            ownership.remove_folder(ownership.claim(scratch))
            stack.callback(ownership.remove_folder, ownership.claim(scratch))
            yield scratch


def default_results(project: Path) -> ResultsFolder:
    """Of the benchmarks files in the folder `project`."""
    return ResultsFolder((project / "results").resolve())


def results_folder(project: Path, out: Path | None) -> ResultsFolder:
    """`out`, or else the default for the benchmarks files in the folder `project`."""
    root = out.resolve() if out else default_results(project).root
    if not next(folder for folder in (root, *root.parents) if folder.exists()).is_dir():
        raise InputError(f"{root} cannot be a folder, since a file is in its way. Choose another with --out.")
    results = ResultsFolder(root)
    ownership.check_ours(results.cache)
    return results


def publish(staged: Path, folder: Path) -> None:
    """Move finished files in, each atomically. Files of the user's own, such as a CNAME, stay."""
    folder.mkdir(parents=True, exist_ok=True)
    # The record goes first, since it is what shows a leaderboard to be ours.
    files = sorted(staged.iterdir(), key=lambda file: (file.name != "leaderboard.json", file.name))
    for file in files:
        shutil.move(file, folder / file.name)
    for name in set(_OPTIONAL) - {file.name for file in files}:
        if ownership.is_our_table(folder / name):
            (folder / name).unlink()


def _check_has_locks(folder: Path) -> None:
    """With a file that nobody else can hold, so that a refusal is never mistaken for another run."""
    if sys.platform != "win32":
        import fcntl
        from tempfile import NamedTemporaryFile

        with NamedTemporaryFile(prefix="lock.", dir=folder) as file:
            try:
                fcntl.flock(file.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                raise InputError(
                    f"the file system of {folder.parent} has no file locks ({error.strerror}), which keep two runs "
                    "apart. Choose a folder on another, or ask for it to be mounted with locks (flock, on Lustre).",
                    key="--out",
                ) from error
