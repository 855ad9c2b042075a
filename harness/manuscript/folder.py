"""Puts a manuscript's files into a folder that the author works in too, and loses nothing of theirs.

A list in the folder has a hash of each file as it was exported. Only a file that still has that hash is replaced or
deleted.
"""

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from ..interface.faults import InputError, listing
from ..interface.writing import write_atomically

_LIST = ".exported.json"
_OUR_PATH = re.compile(r"((tables|figures)/)?[a-z0-9-]+\.[a-z]+")


def check_folder(folder: Path) -> None:
    for part in folder, folder / "tables", folder / "figures":
        if not next(one for one in (part, *part.parents) if os.path.lexists(one)).is_dir():
            raise InputError(f"{part} cannot be a folder, since a file is in its way. Choose another.", key="--out")


def write_files(files: Mapping[str, bytes], folder: Path, warn: Callable[[str], None]) -> None:
    """Writes all the `files`, by their paths within the folder, or refuses before it has changed anything."""
    listed, new = _read_list(folder), {path: _hash(content) for path, content in files.items()}
    found = {path: _hash_of(folder / path) for path in (*new, *listed) if os.path.lexists(folder / path)}
    theirs = [path for path, own in found.items() if own != new.get(path) and own not in listed.get(path, ())]
    if in_the_way := [path for path in theirs if path in new]:
        raise InputError(
            f"{folder} holds {listing(in_the_way, 10)}, which you have edited or put there, and which this export "
            "would replace. Nothing was changed. Move what is yours away, or choose another folder.",
            key="--out",
        )
    # Both hashes are listed meanwhile, so that an export that is interrupted can be run again.
    _write_list(folder, listed | {path: [*listed.get(path, ()), own] for path, own in new.items()})
    for path in (path for path in new if found.get(path) != new[path]):
        (folder / path).parent.mkdir(exist_ok=True)
        with write_atomically(folder / path) as stream:
            stream.write(files[path])
    for path in found.keys() - new.keys() - set(theirs):
        (folder / path).unlink()
    _write_list(folder, {path: [own] for path, own in new.items()})
    if theirs:
        warn(f"These results no longer have {listing(theirs, 10)}. They are kept in {folder}, since you edited them.")


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _hash_of(file: Path) -> str:
    """A link or a folder has none, since we write neither."""
    return _hash(file.read_bytes()) if file.is_file() and not file.is_symlink() else ""


def _read_list(folder: Path) -> dict[str, list[str]]:
    """Without a readable list, every file counts as the author's."""
    with contextlib.suppress(OSError, ValueError, TypeError, AttributeError):
        listed = json.loads((folder / _LIST).read_bytes())
        return {path: list(filter(None, hashes)) for path, hashes in listed.items() if _OUR_PATH.fullmatch(path)}
    return {}


def _write_list(folder: Path, hashes: Mapping[str, list[str]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with write_atomically(folder / _LIST) as stream:
        stream.write(json.dumps(hashes, indent=1, sort_keys=True).encode())
