"""The page on the commands, from their help texts."""

import enum
import inspect
from collections.abc import Iterator
from typing import Any

import typer.main

from harness.cli.commands import app

from .markdown import table


def commands_page() -> Iterator[str]:
    yield "# Commands"
    yield (
        "`harness COMMAND --help` prints the same descriptions. Results go to standard output, and progress and errors "
        "to standard error."
    )
    yield from _command("harness", typer.main.get_command(app))


def _command(name: str, command: Any) -> Iterator[str]:
    """`command` is one of Click's, whose classes lie in different packages in different releases of Typer."""
    if subcommands := getattr(command, "commands", None):
        for word in sorted(subcommands):
            yield from _command(f"{name} {word}", subcommands[word])
        return
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    usage = " ".join([name, *(_spelling(one) if one.required else f"[{_spelling(one)}]" for one in arguments)])
    yield from (f"## `{name}`", f"```text\n{usage} [OPTIONS]\n```", inspect.cleandoc(command.help))
    rows = [[f"`{_spelling(one)}`", _default(one.default), one.help or ""] for one in command.params]
    yield table(["argument", "default", "meaning"], rows)


def _spelling(parameter: Any) -> str:
    choices = "|".join(one.value for one in type(parameter.default)) if isinstance(parameter.default, enum.Enum) else ""
    value: str = choices or (parameter.metavar or parameter.name).upper().strip("[]")
    if parameter.param_type_name == "argument":
        return value
    return ", ".join(parameter.opts) + ("" if parameter.is_flag else f" {value}")


def _default(value: object) -> str:
    return f"`{value.value if isinstance(value, enum.Enum) else value}`" if value else ""
