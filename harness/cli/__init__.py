"""The `harness` command. Each subcommand parses, calls and prints, and imports what it needs only when it runs."""

from .commands import app
from .terminal import accept_any_text


def main() -> None:
    accept_any_text()
    app(prog_name="harness")
