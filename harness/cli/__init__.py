"""The `harness` command. Each subcommand parses, calls and prints, and imports what it needs only when it runs."""

from .commands import app


def main() -> None:
    app(prog_name="harness")
