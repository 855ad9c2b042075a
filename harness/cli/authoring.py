"""The subcommands for those who write plugins."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..api.verify import VERIFIED_REGIONS
from ..interface.faults import InputError
from .terminal import console, plain_errors, say

if TYPE_CHECKING:
    from ..verification.report import Verdict

_STYLES = {"pass": "green", "fail": "red", "skip": "dim"}

new = typer.Typer(
    help="Write a plugin package or a network to start from.", no_args_is_help=True, rich_markup_mode=None
)


@new.command()
def model(
    name: Annotated[str, typer.Argument(help="Of the model, and of the folder or file to write.")],
    torch: Annotated[bool, typer.Option("--torch", help="Write only NAME.py, with a PyTorch network.")] = False,
    keras: Annotated[bool, typer.Option("--keras", help="Write only NAME.py, with a Keras network.")] = False,
) -> None:
    """Write an installable package with a model and its test into ./NAME, or a network into ./NAME.py."""
    with plain_errors():
        from ..scaffold.new import new_model, new_network

        if torch and keras:
            raise InputError("a network is written in one library. Give --torch or --keras.")
        if torch or keras:
            file, table = new_network(name, "torch" if torch else "keras", Path())
            typer.echo(f"Wrote {file}")
            say(f"Next:\n1. Add this to benchmarks.toml:\n\n{table}\n\n2. harness verify {name}\n3. harness bench")
            return
        for file in new_model(name, Path()):
            typer.echo(f"Wrote {file}")
        say(
            "Next:\n"
            f"1. pip install -e ./{name}\n"
            f"2. harness verify {name}\n"
            f"3. Add the line [models.{name}] to benchmarks.toml\n"
            "4. harness bench"
        )


def verify(
    name: Annotated[str, typer.Argument(help="A model's table in the benchmarks file, or a plugin's model.")],
    file: Annotated[
        Path | None, typer.Argument(help="A benchmarks file. Default: benchmarks.toml, if there is one.")
    ] = None,
    option: Annotated[
        list[str] | None, typer.Option("--option", "-o", metavar="KEY=VALUE", help="An option of the model.")
    ] = None,
    plugin: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A local plugin file.")] = None,
    regions: Annotated[int, typer.Option(metavar="N", help="Of the simulated connectomes.")] = VERIFIED_REGIONS,
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks.")] = False,
) -> None:
    """Test a model against the contract, on simulated data. Exits 1 where it fails a check."""
    with plain_errors(debug):
        from ..leaderboard.blocks import printable
        from ..verification.verify import verify_model

        def show(verdict: "Verdict") -> None:
            console().print(printable(str(verdict)), style=_STYLES[verdict.status], soft_wrap=True)
            if debug and verdict.log:
                say(verdict.log)

        default = Path("benchmarks.toml")
        file = file or (default if default.is_file() else None)
        verification = verify_model(name, dict(map(_option, option or ())), file, plugin or (), regions, show)
        console().print(f"\n{printable(verification.summary)}", style="bold", soft_wrap=True)
        if not debug and any("Traceback" in failure.log for failure in verification.failures):
            say("--debug shows the traceback.")
    raise typer.Exit(1 if verification.failures else 0)


def _option(written: str) -> tuple[str, object]:
    """A value is read as in TOML, and is text where TOML cannot read it, so that text needs no quotes."""
    key, equals, value = (part.strip() for part in written.partition("="))
    if not (key and equals):
        raise InputError(f'expected KEY=VALUE, such as alpha=10, and got "{written}".', key="--option")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError as error:
        if value.startswith(("[", "{")):
            raise InputError(
                f"""{value} is not valid TOML. Quote the text within it, as 'columns=["age", "sex"]'.""", key="--option"
            ) from error
        return key, value
