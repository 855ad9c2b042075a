"""The results folder: its subfolders, its lock, and how finished files are moved into it."""

import contextlib
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..interface.digests import digest
from ..interface.faults import Faults, InputError
from ..interface.paths import RESERVED_NAMES
from . import ownership

_OPTIONAL = (
    *("curves.csv", "permutations.csv", "subgroups.csv", "networks.csv", "regions.csv", "network_summary.csv"),
    *("curves.parquet", "permutations.parquet", "patterns.parquet", "pattern_parts.parquet", "levels.parquet"),
)
"""The tables that only some runs write. One from an earlier run would pass for a result of this one."""


def as_file_name(name: str) -> str:
    """Return the name if it is safe as a file name, or else a similar safe name that is unique to it."""
    if len(name) <= 120 and re.fullmatch(r"[A-Za-z0-9_+-]+\[[A-Za-z0-9_+.,= -]+\]", name):  # As `each` makes them.
        return name
    safe = re.sub(r"[^A-Za-z0-9_+-]+", "_", name)[:80]
    return name if safe == name and name and name.lower() not in RESERVED_NAMES else f"{safe[:60]}-{digest(name)[:8]}"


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
        """The folder for logs. It is inside the cache if the user has their own `logs/`, for example from Slurm."""
        return (self.root if ownership.is_ours(self.root / "logs") else self.cache) / "logs"

    def parsed(self, dataset: str) -> Path:
        """Return the folder in which a dataset's plugin may keep what it has parsed."""
        return self.cache / "datasets" / as_file_name(dataset)

    def check_writable(self, faults: Faults, *, saves_models: bool) -> None:
        """Check before the first fit that writing the results will replace none of the user's own files."""
        for part in [self.subjects] + [self.models] * saves_models:
            with faults.at():
                ownership.check_ours(part)
        with faults.at():
            ownership.check_leaderboard(self.leaderboard)

    @contextlib.contextmanager
    def locked(self, say: Callable[[str], None]) -> Iterator[Path]:
        """Wait until no other run uses the folder, and yield an empty scratch folder that is removed afterwards."""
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
    """Return the default results folder of the benchmarks files in the folder `project`."""
    return ResultsFolder((project / "results").resolve())


def results_folder(project: Path, out: Path | None) -> ResultsFolder:
    """Return `out` as a results folder, or else the default for the benchmarks files in the folder `project`."""
    root = out.resolve() if out else default_results(project).root
    if not next(folder for folder in (root, *root.parents) if folder.exists()).is_dir():
        raise InputError(f"{root} cannot be a folder, since a file is in its way. Choose another with --out.")
    results = ResultsFolder(root)
    ownership.check_ours(results.cache)
    return results


def publish(staged: Path, folder: Path) -> None:
    """Move the finished files into `folder`, each atomically. The user's own files, such as a CNAME, stay."""
    folder.mkdir(parents=True, exist_ok=True)
    # leaderboard.json is moved first, because it shows that the harness wrote this folder.
    files = sorted(staged.iterdir(), key=lambda file: (file.name != "leaderboard.json", file.name))
    for file in files:
        try:
            file.replace(folder / file.name)  # On Windows, shutil.move copies over a file that exists.
        except OSError:  # The folder may be on another file system.
            shutil.move(file, folder / file.name)
    for name in set(_OPTIONAL) - {file.name for file in files}:
        if ownership.is_our_table(folder / name):
            (folder / name).unlink()


def _check_has_locks(folder: Path) -> None:
    """Check that the file system has locks. A new file is used, so that no other run can hold its lock."""
    if sys.platform != "win32":
        import fcntl
        from tempfile import NamedTemporaryFile

        with NamedTemporaryFile(prefix="lock.", dir=folder) as file:
            try:
                fcntl.flock(file.fileno(), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                raise InputError(
                    f"the file system of {folder.parent} has no file locks ({error.strerror}), which keep two runs "
                    "apart. Use another file system, or ask for this one to be mounted with locks (flock, on Lustre).",
                    key="--out",
                ) from error
