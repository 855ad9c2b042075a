"""Tells what the harness wrote from what a user did, so that only the former is replaced, deleted or hidden."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from ..interface.faults import InputError, listing
from ..interface.writing import write_atomically

FIT_FILE = re.compile(r"[0-9a-f]{32}\..+")
PARSED_FILE = re.compile(r"edges-[0-9a-f]{32}\..+")

_MARK, _IGNORE = ".connectome-harness", ".gitignore"
_OUR_NAMES = {
    "cache": re.compile(rf"lock|files|{FIT_FILE.pattern}|{PARSED_FILE.pattern}"),
    "subjects": re.compile(r"run\.json|(predictions|curves|permutations|patterns|levels)\.parquet"),
    "models": re.compile(r"model\.json|arrays\.npz|\.owners\.json"),
}
_IN_SCRATCH = re.compile(r"\.gitignore|edges-\d+\.npy|[0-9a-f]{16}|[0-9a-f]{32}\.\w+|subjects|leaderboard|model-\d+")
_LEADERBOARD = "index.html", "leaderboard.json", "leaderboard.md", "scores.csv", "comparisons.csv"


def is_ours(part: Path) -> bool:
    """Whether a private part of a results folder is absent or empty, or has our mark, or holds what a run wrote."""
    if not part.is_dir():
        return not os.path.lexists(part)
    if (part / _MARK).exists() or _holds_our_work(part):
        return True
    # Another run may be marking it at this moment.
    return not any(_other_files(part, None)) or (part / _MARK).exists()


def check_ours(part: Path) -> None:
    if not is_ours(part):
        others = [file.relative_to(part) for file, _ in zip(_other_files(part, None), range(3), strict=False)]
        raise _refusal(
            f"{part} holds files that the harness did not write, such as {listing(others)}"
            if others
            else f"{part} is no folder"
        )


def claim(part: Path, *, new: bool = False) -> Path:
    """Create and mark a part that is ours. Git is told to ignore it, unless that would hide a file of the user's.

    `new` says that all that it holds was written during this command.
    """
    if not new:
        check_ours(part)
    part.mkdir(parents=True, exist_ok=True)
    if not (part / _MARK).exists():
        (part / _MARK).touch()
    if not os.path.lexists(part / _IGNORE) and (new or not any(_other_files(part, _OUR_NAMES.get(part.name)))):
        with write_atomically(part / _IGNORE) as stream:
            stream.write(b"*\n")
    return part


def check_leaderboard(folder: Path, staged: Path | None = None) -> None:
    """The leaderboard shares its folder with the user's files, and takes the name of none."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise _refusal(f"{folder} is no folder")
    ours = _is_our_record(folder / "leaderboard.json") or _starts(
        folder / "scores.csv", b"benchmark,model,target,metric,value,low,"
    )
    taken = [name for name in _LEADERBOARD if not ours and os.path.lexists(folder / name)]
    for file in (folder / new.name for new in (staged.iterdir() if staged else ()) if new.name not in _LEADERBOARD):
        taken += [file.name] if os.path.lexists(file) and not is_our_table(file) else []
    if taken:
        raise _refusal(f"{folder} holds {listing(taken)}, which the harness did not write and would replace")


def is_our_table(file: Path) -> bool:
    """Each of ours has `benchmark` as its first column."""
    if file.suffix != ".parquet" or not file.is_file():
        return _starts(file, b"benchmark,")
    import pyarrow.parquet as pq

    try:
        return bool(pq.read_schema(file).names[:1] == ["benchmark"])
    except (OSError, ValueError):
        return False


def is_saved_model(folder: Path) -> bool:
    return b'"arrays_digest"' in _read(folder / "model.json")


def remove_folder(folder: Path) -> None:
    """Remove one that is wholly ours. Its mark goes last, so that it is still ours if this is interrupted."""
    with contextlib.suppress(OSError):
        for entry in sorted(folder.iterdir(), key=lambda entry: (entry.name == _MARK, entry.name == _IGNORE)):
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()
        folder.rmdir()


def remove_fits(folder: Path) -> None:
    remove_named(folder, FIT_FILE)


def remove_named(folder: Path, names: re.Pattern[str]) -> None:
    """Remove the files below a folder that have such names, and the folders that this leaves empty."""
    for parent, _, files in os.walk(folder, topdown=False):
        for name in filter(names.fullmatch, files):
            Path(parent, name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):
            Path(parent).rmdir()


def files_below(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in files)
        yield from (link for name in folders if (link := Path(parent, name)).is_symlink())


def _holds_our_work(part: Path) -> bool:
    """For a part without the mark: one that an earlier release wrote, or a copy made without hidden files."""
    ignored, cache = _read(part / _IGNORE).split() == [b"*"], part.with_name("cache")
    if part.name == ".scratch":
        return ignored and all(_IN_SCRATCH.fullmatch(entry.name) for entry in part.iterdir())
    if part.name == "cache":
        if _read(part / "lock").strip(b"0123456789\r\n") or b"\n" in _read(part / "files"):
            return False
        return (
            (ignored and any((part / name).exists() for name in ("lock", "files", "datasets")))
            or any(FIT_FILE.fullmatch(file.name) for file in part.glob("fits/*/*/*/*.npz"))
            or any(PARSED_FILE.fullmatch(file.name) for file in part.glob("datasets/*/edges-*"))
        )
    if part.name == "subjects" and _is_our_record(part / "run.json"):
        return True
    if part.name == "models" and any(map(is_saved_model, part.glob("*/*"))):
        return True
    return ignored and (cache / "files").is_file()


def _other_files(part: Path, ours: re.Pattern[str] | None) -> Iterator[Path]:
    for file in files_below(part):
        marks = file.name == _MARK or file.match(f"{_IGNORE}.*.partial")
        ignores = file == part / _IGNORE and _read(file).split() == [b"*"]
        if not (marks or ignores or (ours and ours.fullmatch(file.name))):
            yield file


def _is_our_record(file: Path) -> bool:
    return b'"connectome-harness": "' in _read(file)


def _starts(file: Path, text: bytes) -> bool:
    return _read(file, len(text)) == text


def _read(file: Path, size: int = 4_000_000) -> bytes:
    """Its start, and nothing where it cannot be read."""
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(size)
    return b""


def _refusal(fault: str) -> InputError:
    return InputError(f"{fault}. Move what is yours away, or choose another results folder.", key="--out")
