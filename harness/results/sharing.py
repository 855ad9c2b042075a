"""The benchmarks files that have written to a results folder."""

import os
from pathlib import Path

from ..interface.writing import write_atomically
from .folder import ResultsFolder


def writers(results: ResultsFolder) -> list[Path]:
    """Those that still exist, with the latest last."""
    listed = results.cache / "files"
    names = listed.read_bytes().split(b"\0") if listed.exists() else []
    return [file for name in names if (file := (results.root / os.fsdecode(name)).resolve()).is_file()]


def add_writer(results: ResultsFolder, file: Path) -> Path | None:
    """Returns the latest until now, if that is another. The paths are relative, so that a project can be moved."""
    earlier = writers(results)
    if earlier[-1:] == [file]:
        return None
    files = [*(other for other in earlier if other != file), file]
    with write_atomically(results.cache / "files") as stream:
        stream.write(b"\0".join(os.fsencode(os.path.relpath(one, results.root)) for one in files))
    return earlier[-1] if earlier else None
