"""`harness.export`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from .reporters import PythonReporter


def export(
    folder: str | PathLike[str] = "results",
    *,
    out: str | PathLike[str] | None = None,
    plugins: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
) -> Path:
    """Do what `harness export` does: write a manuscript's methods, results, tables and figures. Return their folder.

    Args:
        folder: The results folder. Only its `subjects/` is read.
        out: The folder to write to. By default it is `manuscript/` within `folder`.
        plugins: The local plugin files that define the benchmarks' metrics or comparators.

    Raises:
        InputError: The results cannot be read, or the export would replace a file that you have edited or put there.

    Example:
        harness.bench("benchmarks.toml")
        harness.export("results", out="paper")
    """
    from ..manuscript.export import export_results

    files = [Path(file).expanduser() for file in ([plugins] if isinstance(plugins, str | PathLike) else plugins)]
    destination = None if out is None else Path(out).expanduser()
    return export_results(Path(folder).expanduser(), destination, files, PythonReporter().warn)
