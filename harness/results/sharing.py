"""The benchmarks files that have written to a results folder."""

import os
from pathlib import Path

from ..interface.paths import relative_path
from ..interface.writing import write_atomically
from .folder import ResultsFolder


def writers(results: ResultsFolder) -> list[Path]:
    """Return the benchmarks files that have written to the folder and still exist. The most recent is last."""
    listed = results.cache / "files"
    names = listed.read_bytes().split(b"\0") if listed.exists() else []
    return [file for name in names if (file := (results.root / os.fsdecode(name)).resolve()).is_file()]


def add_writer(results: ResultsFolder, file: Path) -> Path | None:
    """Record `file` as the latest to write to the folder. Return the previous one, if that is a different file.

    The recorded paths are relative, so that a project can be moved.
    """
    earlier = writers(results)
    if earlier[-1:] == [file]:
        return None
    files = [*(other for other in earlier if other != file), file]
    with write_atomically(results.cache / "files") as stream:
        stream.write(b"\0".join(os.fsencode(relative_path(one, results.root)) for one in files))
    return earlier[-1] if earlier else None
