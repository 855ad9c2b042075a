"""Records which subjects' data is cached under each dataset's name, so that all of it can be deleted on a withdrawal.

`cache/cohorts/NAME.npz` has a hash of each identifier that was ever cached in `datasets/NAME/` or `fits/NAME/`. If
`NAME.owned` exists, the dataset's plugin chose its own file names in `datasets/NAME/`, so that whole folder is deleted.
"""

import contextlib
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

from ..interface.digests import digest
from ..interface.identifiers import subject_key
from ..interface.writing import write_atomically
from .folder import ResultsFolder, as_file_name
from .logs import remove_logs
from .ownership import FIT_FILE, PARSED_FILE, claim, files_below, is_ours, remove_fits, remove_folder, remove_named

Hashes = NDArray[np.uint64]


@contextlib.contextmanager
def dataset_folder(results: ResultsFolder, name: str) -> Iterator[Path]:
    """Yield the cache folder for a dataset's plugin. No cache is created unless the plugin makes the folder."""
    folder = results.parsed(name)
    owned = _record_file(results, folder.name, ".owned")
    free = not owned.exists() and _has_known_names(folder)
    if not (new := not any(files_below(results.cache))):
        with contextlib.suppress(OSError):
            claim(results.cache)
    try:
        yield folder
    finally:
        if folder.exists():
            with contextlib.suppress(OSError):  # A full or read-only disk costs only time.
                claim(results.cache, new=new)
                if free and not _has_known_names(folder):
                    owned.parent.mkdir(exist_ok=True)
                    owned.touch()


def record_subjects(results: ResultsFolder, name: str, people: Sequence[str]) -> None:
    """Add these `people` to the record of whose data is cached under the dataset's `name`."""
    record, latest = _record_file(results, as_file_name(name)), digest("\0".join(people).encode(errors="replace"))
    recorded = _read(record)
    if recorded is None or recorded[1] != latest:
        hashes = np.union1d(_hashes(people), recorded[0]) if recorded else _hashes(people)
        record.parent.mkdir(exist_ok=True)
        with write_atomically(record) as stream:
            np.savez(stream, hashes=hashes, latest=latest)


def erase_withdrawn(
    results: ResultsFolder,
    withdrawn: Collection[str],
    loaded: Mapping[str, Sequence[str]],
    hold: contextlib.AbstractContextManager[object],
) -> None:
    """Delete everything that is cached under any dataset name that has, or may have, a `withdrawn` subject.

    `loaded` has the people of each dataset that is in use. `hold` takes the folder's lock, which also removes the
    scratch files of a killed run.
    """
    if not (withdrawn and results.cache.is_dir() and is_ours(results.cache)):
        return
    hashes = _hashes(withdrawn)
    if affected := [name for name in _names(results) if _may_hold(results, name, hashes, loaded)]:
        with hold:
            for name in affected:
                remove_fits(results.cache / "fits" / name)
                _remove_parsed(results, name)
                _record_file(results, name).unlink(missing_ok=True)
            remove_logs(results.logs)


def remove_other_datasets(results: ResultsFolder, used: Collection[str]) -> None:
    for name in _names(results) - set(used):
        _remove_parsed(results, name)
        if not _has_fits(results, name):
            _record_file(results, name).unlink(missing_ok=True)


def _may_hold(results: ResultsFolder, name: str, withdrawn: Hashes, loaded: Mapping[str, Sequence[str]]) -> bool:
    if (recorded := _read(_record_file(results, name))) is None:
        parsed = (PARSED_FILE.fullmatch(file.name) for file in files_below(results.cache / "datasets" / name))
        return _has_fits(results, name) or any(parsed) or _record_file(results, name, ".owned").exists()
    if not len(held := np.intersect1d(recorded[0], withdrawn)):
        return False
    # If a dataset that is in use still has the identifier, it belongs to a different person there.
    pairs = {as_file_name(f"{one}+{other}"): (one, other) for one in loaded for other in loaded}
    in_use = ({as_file_name(one): (one,) for one in loaded} | pairs).get(name, ())
    return not np.isin(held, _hashes([subject for one in in_use for subject in loaded[one]])).all()


def _remove_parsed(results: ResultsFolder, name: str) -> None:
    folder, owned = results.cache / "datasets" / name, _record_file(results, name, ".owned")
    if owned.exists():
        remove_folder(folder)
    remove_named(folder, PARSED_FILE)
    if not folder.exists():
        owned.unlink(missing_ok=True)


def _has_known_names(folder: Path) -> bool:
    return all(PARSED_FILE.fullmatch(file.name) for file in files_below(folder))


def _has_fits(results: ResultsFolder, name: str) -> bool:
    return any(FIT_FILE.fullmatch(file.name) for file in files_below(results.cache / "fits" / name))


def _names(results: ResultsFolder) -> set[str]:
    folders = {folder.name for part in ("datasets", "fits") for folder in (results.cache / part).glob("*/")}
    return folders | {record.stem for record in (results.cache / "cohorts").glob("*.npz")}


def _record_file(results: ResultsFolder, name: str, suffix: str = ".npz") -> Path:
    return results.cache / "cohorts" / f"{name}{suffix}"


def _read(record: Path) -> tuple[Hashes, str] | None:
    """Return the hashes and a digest of the latest list of identifiers, or None if the record is absent or damaged."""
    try:
        with record.open("rb") as file, np.load(file) as arrays:
            return arrays["hashes"], str(arrays["latest"])
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None


def _hashes(identifiers: Collection[str]) -> Hashes:
    keys = (subject_key(str(identifier)).encode(errors="replace") for identifier in identifiers)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, keys), np.uint64, len(identifiers))
