"""The pipeline, from Python. It is imported only when called, so that `import harness` stays quick."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from .interface.models import Device
from .verification.report import Verification, VerificationError

if TYPE_CHECKING:
    from .pipeline.results import Results

VERIFIED_REGIONS = 20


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
    """Do what `harness bench` does, without printing, and return the results as data frames.

    Bad input raises `InputError`. Whatever the command warns of is a `UserWarning`, and so is a model that fails,
    which is also listed in `Results.failures`.
    """
    import inspect
    import traceback
    import warnings

    from .pipeline.bench import Settings, run_benchmarks
    from .running.runner import Watcher

    def depth() -> int:
        return sum(1 for _ in traceback.walk_stack(inspect.currentframe()))

    here = depth()

    class Warner(Watcher):
        def say(self, message: str) -> None:
            # From the line that called `bench`, however deep in the run it arises.
            warnings.warn(message, stacklevel=depth() - here + 2)

    only, models = ([names] if isinstance(names, str) else names for names in (only, models))
    settings = Settings(None if out is None else Path(out).expanduser(), jobs, device, cluster, fresh, only, models)
    results = run_benchmarks(Path(file).expanduser(), settings, Warner())
    for failed in results.failures:
        warnings.warn(f"{failed.model} failed in {failed.benchmark}: {failed.reason} (see {failed.log})", stacklevel=2)
    return results


def verify(
    name: str,
    options: Mapping[str, object] | None = None,
    *,
    file: str | PathLike[str] | None = None,
    plugins: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
    regions: int = VERIFIED_REGIONS,
) -> Verification:
    """Do what `harness verify` does, without printing. A call to it is a whole test.

    `name` is a model's table in the benchmarks `file`, or a model that is installed or in the local `plugins`.
    A failed check raises `VerificationError`, and bad input `InputError`.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line.
    from .verification.verify import verify_model

    paths = [Path(one).expanduser() for one in ([plugins] if isinstance(plugins, str | PathLike) else plugins)]
    verification = verify_model(name, options or {}, None if file is None else Path(file).expanduser(), paths, regions)
    if verification.failures:
        raise VerificationError(verification)
    return verification
