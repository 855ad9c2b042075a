"""The subcommands."""

import contextlib
import csv
import enum
import sys
from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, TextIO

import typer

from ..interface.reporter import Reporter
from ..interface.writing import write_atomically
from . import authoring
from .terminal import console, plain_errors, say

app = typer.Typer(
    help="Leak-free, fast benchmarks for predicting behaviour from brain connectivity.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


DEFAULT_FILE = Path("benchmarks.toml")
File = Annotated[Path, typer.Argument(help="The benchmarks file.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The results folder. Default: results/ beside the file.")]
ResultsFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The results folder.")]
Debug = Annotated[bool, typer.Option("--debug", help="Show tracebacks.")]
Plugins = Annotated[
    list[Path] | None, typer.Option("--plugin", metavar="FILE", exists=True, help="A local plugin file.")
]


class Device(enum.StrEnum):
    auto = "auto"
    cpu = "cpu"
    gpu = "gpu"


@app.command()
def bench(
    file: File = DEFAULT_FILE,
    out: Out = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Worker processes, at most one per core. Default: what is fastest.")
    ] = None,
    device: Annotated[
        Device, typer.Option(help="Where networks train. auto takes an NVIDIA GPU if there is one. cpu hides the GPUs.")
    ] = Device.auto,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the fits on this Dask scheduler.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Fit again what is cached.")] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="BENCHMARK", help="Fit only this benchmark. It may be repeated.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Fit only this model. It may be repeated.")
    ] = None,
    debug: Debug = False,
) -> None:
    """Run what is not cached, then print and write the leaderboard.

    Exits 1 where a model failed, and 2 for bad input or a full disk.
    """
    with plain_errors(debug, "Stopped. Finished fits are cached: run the same command to go on."):
        from ..pipeline.bench import run_file
        from ..pipeline.settings import Settings
        from .progress import ShownProgress

        settings = Settings(out, jobs, device.value, cluster, fresh, only or (), model or ())
        with ShownProgress() as progress:
            results = run_file(file, settings, progress)
        from ..leaderboard.terminal import print_leaderboard

        print_leaderboard(results.leaderboard, console())
        for failed in results.failures:
            say(failed.details if debug else "")
            say(f"{failed.benchmark}: {failed.model} failed: {failed.reason}\n  Its log is {failed.log}", "red")
        assert results.folder
        page = results.folder / "leaderboard" / "index.html"
        say(f"\n{results.fits_run:,} fits run, {results.fits_cached:,} cached. The leaderboard is {page}")
    raise typer.Exit(1 if results.failures else 0)


@app.command()
def check(file: File = DEFAULT_FILE, out: Out = None, debug: Debug = False) -> None:
    """Validate the file and its data, and show the subjects, columns, folds and fits."""
    with plain_errors(debug):
        from ..leaderboard.terminal import print_blocks
        from ..pipeline import inspection
        from .overview import describe_check
        from .progress import ShownProgress

        with ShownProgress() as progress:
            checked = inspection.check(file, out, progress)
        print_blocks(describe_check(checked), console())


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The folder to write into.")] = Path(),
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="Start from abide, he2020-hcp or he2020-ukb.")
    ] = None,
) -> None:
    """Write a benchmarks file that runs, and the CI workflow."""
    with plain_errors():
        from ..scaffold.init import init_project

        for written in init_project(folder, example):
            typer.echo(f"Wrote {written}")
        say(f"Next: harness bench {folder / DEFAULT_FILE}")


@app.command()
def plugins(
    file: Annotated[Path | None, typer.Argument(help="A benchmarks file, whose local plugins are listed too.")] = None,
    debug: Debug = False,
) -> None:
    """List models, datasets, metrics, comparators and transforms, and plugins that failed to load."""
    with plain_errors(debug):
        from ..leaderboard.terminal import print_blocks
        from ..spec.opening import open_file, open_tables
        from .catalogue import describe_plugins

        shown = console()
        with open_file(file, Reporter()) if file else open_tables({}, Path(), Reporter()) as (spec, _):
            print_blocks(describe_plugins(spec.registry), shown)


app.add_typer(authoring.new, name="new")
app.command()(authoring.verify)


@app.command()
def report(folder: ResultsFolder, plugin: Plugins = None, debug: Debug = False) -> None:
    """Rebuild the leaderboard from DIR/subjects/, without data or model plugins."""
    with plain_errors(debug):
        from ..leaderboard import report
        from ..leaderboard.terminal import print_leaderboard
        from .progress import ShownProgress

        with ShownProgress() as progress:
            board = report.report(folder, plugin or (), progress)
        print_leaderboard(board, console())


@app.command()
def export(
    folder: ResultsFolder,
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where to write. Default: DIR/manuscript/.")
    ] = None,
    plugin: Plugins = None,
    debug: Debug = False,
) -> None:
    """Write a manuscript's methods, results, tables and figures, from DIR/subjects/."""
    with plain_errors(debug):
        from ..manuscript.export import export_results
        from .progress import ShownProgress

        with ShownProgress() as progress:
            written = export_results(folder, out, plugin or (), progress.warn)
        say(f"The manuscript is in {written}. Read checklist.md first. manuscript.tex shows all of it.")


@app.command()
def diff(
    old: Annotated[Path, typer.Argument(help="The earlier results.")],
    new: Annotated[Path, typer.Argument(help="The later results.")],
    tolerance: Annotated[
        float | None, typer.Option(min=0, help="The fall that is allowed. Default: half the old interval's width.")
    ] = None,
    debug: Debug = False,
) -> None:
    """Compare two results or leaderboard folders, in Markdown.

    Exits 1 where a model vanished or its score fell, and 2 where the data or splits differ.
    """
    with plain_errors(debug):
        from ..leaderboard import diff

        difference = diff.diff(old, new, tolerance)
        typer.echo(difference.markdown, nl=False)
    raise typer.Exit(difference.status)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(help="A folder such as results/models/BENCHMARK/MODEL.")],
    file: File,
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="Which of the file's datasets.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="Where to write. Default: standard output.")] = None,
    debug: Debug = False,
) -> None:
    """Apply a saved model to a dataset."""
    with plain_errors(debug):
        from ..leaderboard.blocks import escape_formula
        from ..saved.predict import predict
        from ..saved.prediction_file import check_replaceable
        from .progress import ShownProgress

        if out:
            check_replaceable(out)
        with ShownProgress() as progress:
            predicted = predict(model, file, dataset, progress)
        with _opened_for_results(out) as stream:
            csv.writer(stream, lineterminator="\n").writerows(predicted.rows(escape_formula))
        for note in predicted.notes:
            say(note)


@contextlib.contextmanager
def _opened_for_results(out: Path | None) -> Iterator[TextIO]:
    """A file is replaced whole or not at all. A pipe or a device is written to."""
    if out is None:
        yield sys.stdout
        return
    opening = out.open("wb") if out.exists() and not out.is_file() else write_atomically(out.resolve())
    with opening as stream, TextIOWrapper(stream, "utf-8", newline="") as text:
        yield text


@app.command()
def clean(file: File = DEFAULT_FILE, out: Out = None, debug: Debug = False) -> None:
    """Remove the cached fits that the file no longer uses."""
    with plain_errors(debug):
        from ..pipeline import inspection
        from .progress import ShownProgress

        with ShownProgress() as progress:
            fits, size = inspection.clean(file, out, progress)
        typer.echo(f"Removed {fits:,} cached fits ({size / 1e6:,.1f} MB).")
