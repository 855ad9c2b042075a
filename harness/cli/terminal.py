"""Consoles, and the way that a command ends."""

import contextlib
import errno
import io
import os
import signal
import sys
from collections.abc import Iterator

import typer
from rich.console import Console

from ..interface.faults import InputError


def accept_any_text() -> None:
    """Output that goes to a file or a pipe is UTF-8. On Windows it would be in a code page that lacks our symbols."""
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            chosen = stream.isatty() or "PYTHONIOENCODING" in os.environ
            stream.reconfigure(encoding=None if chosen else "utf-8", errors="backslashreplace")


def console(*, stderr: bool = False) -> Console:
    """Users' names are printed as they are, never as markup."""
    # The stream of this moment, which a plugin that replaces it later cannot take away.
    made = Console(file=sys.stderr if stderr else sys.stdout, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = max(made.width, 120)
    return made


def say(message: str, style: str = "", on: Console | None = None) -> None:
    from ..leaderboard.blocks import printable

    lines = "\n".join(map(printable, message.splitlines()))
    (on or console(stderr=True)).print(lines, style=style, soft_wrap=True)


class _Terminated(KeyboardInterrupt):
    pass


def _terminate(number: int, frame: object) -> None:
    raise _Terminated


@contextlib.contextmanager
def plain_errors(debug: bool = False, stopped: str = "Stopped.") -> Iterator[None]:
    """A user's mistake exits 2 with no traceback. SIGTERM cleans up as Ctrl-C does."""
    before = signal.signal(signal.SIGTERM, _terminate)
    try:
        yield
    except BrokenPipeError:
        raise  # As with `| head`. Typer ends quietly.
    except (InputError, OSError) as error:
        if debug:
            console(stderr=True).print_exception()
        say(_describe(error) if isinstance(error, OSError) else str(error), "red")
        raise typer.Exit(2) from error
    except KeyboardInterrupt as interrupt:
        say(stopped)
        raise typer.Exit(128 + (signal.SIGTERM if isinstance(interrupt, _Terminated) else signal.SIGINT)) from None
    finally:
        signal.signal(signal.SIGTERM, before)


def _describe(error: OSError) -> str:
    fault = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"The disk is full ({fault}). Free some space, or use --out. Earlier results and finished fits are kept."
    return f"{fault}. Check the path, and that you may use it."
