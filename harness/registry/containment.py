"""Prevents a plugin from ending its process, or from closing or redirecting the standard streams."""

import contextlib
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from ..interface.faults import InputError


class _KeptOpen:
    """A wrapper whose `close` leaves the stream and its buffer open."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        found = getattr(object.__getattribute__(self, "_stream"), name)
        return _KeptOpen(found) if name in ("buffer", "raw") else found

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.flush()

    def detach(self) -> Any:
        return self.buffer if hasattr(self, "buffer") else self.raw


@contextlib.contextmanager
def preserve_streams() -> Iterator[None]:
    """Make sure that after the block, standard output and error are open and go where they went before."""
    streams = {name: getattr(sys, name) for name in ("stdout", "stderr", "__stdout__", "__stderr__")}
    with contextlib.ExitStack() as restore:
        for descriptor in (1, 2):
            with contextlib.suppress(OSError):  # The process may have been started without it.
                restore.callback(os.close, copy := os.dup(descriptor))
                restore.callback(os.dup2, copy, descriptor)
        for name, stream in streams.items():
            if stream is not None:
                restore.callback(_flush, stream)
                restore.callback(setattr, sys, name, stream)
                setattr(sys, name, _KeptOpen(stream))
        yield


@contextlib.contextmanager
def refuse_exit() -> Iterator[None]:
    """Turn `sys.exit` into an `InputError`. Otherwise a plugin's `sys.exit(0)` would look like a successful command."""
    try:
        yield
    except SystemExit as error:
        # The built-in `exit` has a frame of its own, without a file.
        last = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")][-1]
        raise InputError(
            f"a plugin called sys.exit({error.code!r}) in {last.name} ({Path(last.filename).name}, line "
            f"{last.lineno}). Remove that call, or raise harness.InputError in its place."
        ) from error


def _flush(stream: Any) -> None:
    with contextlib.suppress(OSError, ValueError):
        stream.flush()
