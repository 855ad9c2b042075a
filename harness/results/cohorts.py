"""Remembers whose data the cache holds under each dataset's name, so that a withdrawal reaches all of it.

`cache/cohorts/NAME.npz` has a hash of each identifier that was ever cached in `datasets/NAME/` or `fits/NAME/`.
`NAME.owned` says that the former holds files which the dataset's plugin named itself, and so is deleted whole.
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
    """The folder to offer a dataset's plugin. Where the plugin does not make it, no cache is begun."""
    folder = results.parsed(name)
    owned = _record(results, folder.name, ".owned")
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


def note_subjects(results: ResultsFolder, name: str, people: Sequence[str]) -> None:
    record, latest = _record(results, as_file_name(name)), digest("\0".join(people).encode(errors="replace"))
    noted = _read(record)
    if noted is None or noted[1] != latest:
        hashes = np.union1d(_hashes(people), noted[0]) if noted else _hashes(people)
        record.parent.mkdir(exist_ok=True)
        with write_atomically(record) as stream:
            np.savez(stream, hashes=hashes, latest=latest)


def erase_withdrawn(
    results: ResultsFolder,
    withdrawn: Collection[str],
    loaded: Mapping[str, Sequence[str]],
    hold: contextlib.AbstractContextManager[object],
) -> None:
    """Delete all that was cached under a name that has, or may have, one of these subjects.

    `loaded` has the people of the datasets that are in use. `hold` takes the lock, which clears a killed run's scratch.
    """
    if not (withdrawn and results.cache.is_dir() and is_ours(results.cache)):
        return
    hashes = _hashes(withdrawn)
    if exposed := [name for name in _names(results) if _may_hold(results, name, hashes, loaded)]:
        with hold:
            for name in exposed:
                remove_fits(results.cache / "fits" / name)
                _remove_parsed(results, name)
                _record(results, name).unlink(missing_ok=True)
            remove_logs(results.logs)


def remove_other_datasets(results: ResultsFolder, used: Collection[str]) -> None:
    for name in _names(results) - set(used):
        _remove_parsed(results, name)
        if not _has_fits(results, name):
            _record(results, name).unlink(missing_ok=True)


def _may_hold(results: ResultsFolder, name: str, withdrawn: Hashes, loaded: Mapping[str, Sequence[str]]) -> bool:
    if (noted := _read(_record(results, name))) is None:
        parsed = (PARSED_FILE.fullmatch(file.name) for file in files_below(results.cache / "datasets" / name))
        return _has_fits(results, name) or any(parsed) or _record(results, name, ".owned").exists()
    if not len(held := np.intersect1d(noted[0], withdrawn)):
        return False
    # In a dataset that is in use and still has the identifier, it is someone else's.
    pairs = {as_file_name(f"{one}+{other}"): (one, other) for one in loaded for other in loaded}
    in_use = ({as_file_name(one): (one,) for one in loaded} | pairs).get(name, ())
    return not np.isin(held, _hashes([subject for one in in_use for subject in loaded[one]])).all()


def _remove_parsed(results: ResultsFolder, name: str) -> None:
    folder, owned = results.cache / "datasets" / name, _record(results, name, ".owned")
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


def _record(results: ResultsFolder, name: str, suffix: str = ".npz") -> Path:
    return results.cache / "cohorts" / f"{name}{suffix}"


def _read(record: Path) -> tuple[Hashes, str] | None:
    """The hashes, and a digest of the latest list of identifiers. None where it is absent or damaged."""
    try:
        with record.open("rb") as file, np.load(file) as arrays:
            return arrays["hashes"], str(arrays["latest"])
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None


def _hashes(identifiers: Collection[str]) -> Hashes:
    keys = (subject_key(str(identifier)).encode(errors="replace") for identifier in identifiers)
    return np.fromiter(map(xxhash.xxh3_64_intdigest, keys), np.uint64, len(identifiers))
