"""Writes files that other processes and later runs read."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a binary stream that replaces the file at `path` when the block ends, so no reader sees half a file.

    If the process is killed, a file named `<name>.*.partial` remains in the same folder.
    """
    partial = path.with_name(f"{path.name}.{os.urandom(6).hex()}.partial")
    try:
        with partial.open("wb") as stream:
            with contextlib.suppress(OSError):  # Keep the permissions of the file that is replaced.
                shutil.copymode(path, partial)
            yield stream
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
