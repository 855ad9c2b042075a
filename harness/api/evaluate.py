"""`harness.evaluate`."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..interface.faults import InputError
from ..interface.models import Device
from .reporters import PythonReporter

if TYPE_CHECKING:
    import pandas as pd

    from ..pipeline.results import Results


def evaluate(
    connectomes: object,
    phenotypes: "pd.DataFrame",
    *,
    targets: str | Sequence[str],
    models: Mapping[str, object] | Sequence[str] | str = "krr",
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    device: Device = "auto",
    cluster: str | None = None,
    fresh: bool = False,
    **keys: Any,
) -> "Results":
    """Run one benchmark on arrays in memory. It gives the same numbers as a benchmarks file with the same keys.

    Args:
        connectomes: Subjects x regions x regions; or subjects x edges, with `edge_order`; or a list of volumes x
            regions time series; or a data frame of other features. A dict of these gives views, by name.
        phenotypes: Row i belongs to row i of `connectomes`, and the index names the subjects.
        targets: The columns to predict.
        models: By name, each model's table as a dict, a scikit-learn estimator or a `harness.Model`. An object may
            also be the `plugin` of a table, to give it a `view`, `transform` or `tune`. A list names plugins.
        seed: The seed of the splits and the models.
        out: A folder for the results and the cache. Without it, nothing stays on disk.
        jobs: The number of worker processes. By default it is what is fastest.
        device: Where networks train: "auto", "cpu" or "gpu".
        cluster: The address of a Dask scheduler to run the fits on. It needs an `out` that its workers can see.
        fresh: Whether to fit again what is cached.
        **keys: Any key of a benchmark, such as `confounds`, `groups` or `split`; those that every dataset takes, such
            as `kinds` or `missing`; those that describe the arrays, such as `edge_order`, `time_axis` or `measure`;
            and `plugins`.

    Raises:
        InputError: The arguments or the data have faults. All are listed.

    Example:
        results = harness.evaluate(matrices, people, targets="iq", groups="family", models={"ridge": Ridge()})
        print(results.scores)
    """
    from tempfile import TemporaryDirectory

    from ..pipeline.bench import run_study
    from ..pipeline.settings import Settings
    from ..results.folder import results_folder
    from ..spec.arguments import as_argument_error, as_tables, check_all_used
    from ..spec.opening import open_tables

    for key in (key for key, value in {"cluster": cluster, "save": keys.get("save")}.items() if value and out is None):
        raise InputError("it needs a results folder. Give one as `out`.", key=key)
    here, settings = Path.cwd(), Settings(None, jobs, device, cluster, fresh, temporary=out is None)
    with contextlib.ExitStack() as stack:
        reporter = stack.enter_context(PythonReporter())
        # Windows deletes no file that is still mapped, and that must not cost the results.
        temporary = partial(TemporaryDirectory, prefix="harness-", ignore_cleanup_errors=True)
        folder = stack.enter_context(temporary()) if out is None else out
        try:
            tables = as_tables(connectomes, phenotypes, models, seed, {"targets": targets, **keys})
            results = results_folder(here, Path(folder).expanduser())
            with open_tables(tables, here, reporter) as (spec, faults):
                check_all_used(keys, spec, faults)
                found = run_study(spec, faults, results, here / "harness.evaluate", settings, reporter)
        except InputError as error:
            raise as_argument_error(error) from error.__cause__
    if out is None:
        found = replace(found, folder=None, failures=tuple(replace(one, log=None) for one in found.failures))
    reporter.warn_of_failures(found)
    return found
