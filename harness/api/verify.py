"""`harness.verify`."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from ..verification.report import Verification, VerificationError

VERIFIED_REGIONS = 20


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
    from ..verification.verify import verify_model

    paths = [Path(one).expanduser() for one in ([plugins] if isinstance(plugins, str | PathLike) else plugins)]
    verification = verify_model(name, options or {}, None if file is None else Path(file).expanduser(), paths, regions)
    if verification.failures:
        raise VerificationError(verification)
    return verification
