"""Writing files that other processes, and later runs, read."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """A reader sees all that the block writes, or nothing. A killed process leaves `<name>.*.partial` beside it."""
    partial = path.with_name(f"{path.name}.{os.urandom(6).hex()}.partial")
    try:
        with partial.open("wb") as stream:
            with contextlib.suppress(OSError):  # A file that was kept from other users stays so.
                shutil.copymode(path, partial)
            yield stream
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)
