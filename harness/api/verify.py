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
    """Do what `harness verify` does, without printing: check that a model follows the rules for plugins.

    The model is fitted about a dozen times to simulated cohorts. One call is a complete test for pytest.

    Args:
        name: A model's table in the benchmarks `file`, or the name that a plugin gives a model. If the table has
            `each`, its name means the first model, and a name such as "krr[aal]" means that one.
        options: Keys of the model's table. They replace those in the file.
        file: A benchmarks file, whose local plugins are loaded too. By default, no file is read.
        plugins: Local plugin files.
        regions: The number of regions in the simulated connectomes.

    Raises:
        VerificationError: The model failed a check. The message says what to change.
        InputError: The model is unknown, or its options have faults.

    Example:
        >>> import harness
        >>> print(harness.verify("krr", {"transform": "tangent"}).summary)
        "krr" passes all ... checks that apply to it.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line.
    from ..verification.verify import verify_model

    paths = [Path(one).expanduser() for one in ([plugins] if isinstance(plugins, str | PathLike) else plugins)]
    verification = verify_model(name, options or {}, None if file is None else Path(file).expanduser(), paths, regions)
    if verification.failures:
        raise VerificationError(verification)
    return verification
