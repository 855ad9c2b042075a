"""What differs between the file systems of Linux, macOS and Windows."""

import os
import sys
from pathlib import Path

IGNORES_CASE = sys.platform in ("darwin", "win32")
"""Whether two names that differ only in case are usually one file."""
RESERVED_NAMES = frozenset(
    ["con", "prn", "aux", "nul", *(f"{port}{number}" for port in ("com", "lpt") for number in range(10))]
    if sys.platform == "win32"
    else []
)
"""These name devices, in any case and with any suffix."""


def relative_path(path: Path, start: Path) -> str:
    """The way from `start` to `path`, with forward slashes. Between two of Windows' drives, it is `path` in full."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        return path.as_posix()
