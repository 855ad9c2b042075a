"""`harness.bench`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ..interface.models import Device
from .reporters import PythonReporter

if TYPE_CHECKING:
    from ..pipeline.results import Results


def bench(
    file: str | PathLike[str] = "benchmarks.toml",
    *,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    device: Device = "auto",
    cluster: str | None = None,
    fresh: bool = False,
    only: str | Sequence[str] = (),
    models: str | Sequence[str] = (),
) -> "Results":
    """Do what `harness bench` does, and return the results as data frames.

    Whatever the command warns of is a `UserWarning`. So is a model that fails, which is also listed in
    `Results.failures`. In a notebook there is a progress bar, and the result shows its leaderboard.

    Args:
        file: The benchmarks file.
        out: The results folder. By default it is `results/` beside the file.
        jobs: The number of worker processes. By default it is what is fastest.
        device: Where networks train: "auto", "cpu" or "gpu".
        cluster: The address of a Dask scheduler to run the fits on.
        fresh: Whether to fit again what is cached.
        only: The benchmarks to fit. By default, all are.
        models: The models to fit. By default, all are.

    Raises:
        InputError: The file or its data has faults. All are listed.

    Example:
        results = harness.bench("benchmarks.toml", models="krr")
        print(results.scores)
    """
    from ..pipeline.bench import run_file
    from ..pipeline.settings import Settings

    only, models = ([names] if isinstance(names, str) else names for names in (only, models))
    settings = Settings(None if out is None else Path(out).expanduser(), jobs, device, cluster, fresh, only, models)
    with PythonReporter() as reporter:
        results = run_file(Path(file).expanduser(), settings, reporter)
    reporter.warn_of_failures(results)
    return results
