"""Opens a benchmarks file for a command."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ..interface.faults import Fault, Faults, InputError
from ..results.folder import ResultsFolder, default_results
from ..results.ownership import check_leaderboard, check_ours
from ..running.containment import exits_refused, streams_kept
from ..spec.reading import Spec, read_spec


@contextlib.contextmanager
def opened(file: Path) -> Iterator[tuple[Spec, Faults]]:
    """The file and its faults so far. The block runs in the file's folder, and its faults name the file."""
    try:
        faults = Faults()
        spec = read_spec(file, faults)
        with spec.home.entered(), streams_kept(), exits_refused():
            yield spec, faults
    except InputError as error:
        named = (
            fault if fault.key.startswith("--") else Fault(f"{file.name or file}: {fault}") for fault in error.faults
        )
        raise InputError(*named) from error


def results_folder(file: Path, out: Path | None) -> ResultsFolder:
    root = out.resolve() if out else default_results(file.absolute().parent).root
    if not next(folder for folder in (root, *root.parents) if folder.exists()).is_dir():
        raise InputError(f"{root} cannot be a folder, since a file is in its way. Choose another with --out.")
    results = ResultsFolder(root)
    check_ours(results.cache)
    return results


def check_results_writable(results: ResultsFolder, spec: Spec, faults: Faults) -> None:
    """So that a folder of the user's own is refused before the first fit."""
    saves = any(table and table.save for table in spec.benchmarks.values())
    for part in [results.subjects] + [results.models] * saves:
        with faults.at():
            check_ours(part)
    with faults.at():
        check_leaderboard(results.leaderboard)
