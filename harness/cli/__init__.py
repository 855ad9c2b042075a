"""The `harness` command. Each subcommand parses, calls and prints, and imports what it needs only when it runs."""

import gc

from .commands import app


def main() -> None:
    # Importing libraries makes many objects and no garbage, and exiting frees them all. This saves a fifth of a second.
    gc.set_threshold(50_000)
    try:
        app(prog_name="harness")
    finally:
        gc.freeze()
