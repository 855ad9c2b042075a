"""Distinguishes the harness's files from the user's, so that only the harness's are replaced, deleted or hidden."""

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

_MARKER, _IGNORE = ".connectome-harness", ".gitignore"
_OUR_NAMES = {
    "cache": re.compile(rf"lock|files|{FIT_FILE.pattern}|{PARSED_FILE.pattern}"),
    "subjects": re.compile(r"run\.json|(predictions|curves|permutations|patterns|pattern_parts|levels)\.parquet"),
    "models": re.compile(r"model\.json|arrays\.npz|\.owners\.json"),
}
_IN_SCRATCH = re.compile(r"\.gitignore|edges-\d+\.npy|[0-9a-f]{16}|[0-9a-f]{32}\.\w+|subjects|leaderboard|model-\d+")
_LEADERBOARD = "index.html", "leaderboard.json", "leaderboard.md", "scores.csv", "comparisons.csv"


def is_ours(part: Path) -> bool:
    """Whether a subfolder of the results is absent, is empty, has the harness's marker file, or holds a run's files."""
    if not part.is_dir():
        return not os.path.lexists(part)
    if (part / _MARKER).exists() or _holds_our_work(part):
        return True
    # Another run may be marking it at this moment.
    return not any(_other_files(part, None)) or (part / _MARKER).exists()


def check_ours(part: Path) -> None:
    if not is_ours(part):
        others = [file.relative_to(part) for file, _ in zip(_other_files(part, None), range(3), strict=False)]
        raise _refusal(
            f"{part} holds files that the harness did not write, such as {listing(others)}"
            if others
            else f"{part} is not a folder"
        )


def claim(part: Path, *, new: bool = False) -> Path:
    """Create a subfolder of the results, and add the marker file. Git ignores it, unless it holds a user's file.

    `new` means that everything in it was written during this command.
    """
    if not new:
        check_ours(part)
    part.mkdir(parents=True, exist_ok=True)
    if not (part / _MARKER).exists():
        (part / _MARKER).touch()
    if not os.path.lexists(part / _IGNORE) and (new or not any(_other_files(part, _OUR_NAMES.get(part.name)))):
        with write_atomically(part / _IGNORE) as stream:
            stream.write(b"*\n")
    return part


def check_leaderboard(folder: Path, staged: Path | None = None) -> None:
    """Refuse to replace a user's file. The leaderboard's folder may hold the user's files under other names."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise _refusal(f"{folder} is not a folder")
    ours = _is_our_record(folder / "leaderboard.json") or _starts(
        folder / "scores.csv", b"benchmark,model,target,metric,value,low,"
    )
    taken = [name for name in _LEADERBOARD if not ours and os.path.lexists(folder / name)]
    for file in (folder / new.name for new in (staged.iterdir() if staged else ()) if new.name not in _LEADERBOARD):
        taken += [file.name] if os.path.lexists(file) and not is_our_table(file) else []
    if taken:
        raise _refusal(f"{folder} holds {listing(taken)}, which the harness did not write and would replace")


def is_our_table(file: Path) -> bool:
    """Whether the harness wrote this table. All its tables have `benchmark` as their first column."""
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
    """Remove a folder of the harness. The marker is removed last, so an interrupted removal can be finished later."""
    with contextlib.suppress(OSError):
        for entry in sorted(folder.iterdir(), key=lambda entry: (entry.name == _MARKER, entry.name == _IGNORE)):
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()
        folder.rmdir()


def remove_fits(folder: Path) -> None:
    remove_named(folder, FIT_FILE)


def remove_named(folder: Path, names: re.Pattern[str]) -> None:
    """Remove the files below a folder whose names match, and the folders that become empty."""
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
    """Recognise a subfolder without the marker: one from an earlier release, or a copy without hidden files."""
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
        marks = file.name == _MARKER or file.match(f"{_IGNORE}.*.partial")
        ignores = file == part / _IGNORE and _read(file).split() == [b"*"]
        if not (marks or ignores or (ours and ours.fullmatch(file.name))):
            yield file


def _is_our_record(file: Path) -> bool:
    return b'"connectome-harness": "' in _read(file)


def _starts(file: Path, text: bytes) -> bool:
    return _read(file, len(text)) == text


def _read(file: Path, size: int = 4_000_000) -> bytes:
    """Return the start of a file, or no bytes if it cannot be read."""
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return stream.read(size)
    return b""


def _refusal(fault: str) -> InputError:
    return InputError(f"{fault}. Move what is yours away, or choose another results folder.", key="--out")
