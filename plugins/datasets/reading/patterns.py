"""Finding each subject's files."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from harness import InputError, listing, suggest

_TOKEN = re.compile(r"(\{[^{}]*\}|\*\*/|\*+)")
_PLACEHOLDERS = ("{subject}", "{session}")
_RUN = re.compile(r"(?<![a-z])run-?(\d+)", re.IGNORECASE)
RUN_ENTITIES = frozenset({"run", "dir", "acq"})
"""What the names of one scan's runs may differ in."""
_RECIPE_ENTITIES = ("atlas", "seg", "space", "res", "den", "reg", "desc", "stat", "meas", "measure", "feature")


@dataclass(frozen=True, slots=True)
class Scan:
    """One row of the cohort: the runs of a subject, or of one of a subject's sessions."""

    subject: str
    session: str | None = None
    runs: tuple[Path, ...] = ()
    """Empty for a row of a stack."""

    @property
    def name(self) -> str:
        return self.subject if self.session is None else f"{self.subject}_ses-{self.session}"


def are_sessions(scans: Iterable[Scan]) -> bool:
    return any(scan.session is not None for scan in scans)


def is_pattern(text: str) -> bool:
    return bool(_TOKEN.search(text))


def matching(pattern: Path) -> list[Path]:
    """The files that a path with `*` stands for. A plain path stands for itself, whether it exists or not."""
    if "*" not in str(pattern):
        return [pattern]
    if found := sorted(glob.glob("*".join(map(glob.escape, str(pattern).split("*"))))):  # noqa: PTH207
        return list(map(Path, found))
    raise InputError(f'no file matches "{pattern}". Paths are relative to the benchmarks file.')


def find_files(pattern: str) -> list[tuple[str, str | None, Path]]:
    """The subject, session and path of each file that matches."""
    parts = _TOKEN.split(Path(pattern).as_posix())
    for name in parts[1::2]:
        if name.startswith("{") and name not in _PLACEHOLDERS:
            raise InputError(f'the pattern has "{name}". {suggest(name, _PLACEHOLDERS)}')
    if "{subject}" not in parts:
        raise InputError(f'"{pattern}" does not say whose each file is. Put {{subject}} where the identifier stands.')
    wild = "".join(part if part == "**/" else "*" if n % 2 else glob.escape(part) for n, part in enumerate(parts))
    wild = re.sub(r"\*\*+(?!/)|(?<=[^/])\*\*+", "*", wild)
    expression = re.compile("".join(_expression(parts, position) for position in range(len(parts))))
    names = (name.replace(os.sep, "/") for name in sorted(glob.glob(wild, recursive=True)))  # noqa: PTH207
    matches = filter(None, map(expression.fullmatch, names))
    folder = lru_cache(1)(Path)  # Parsing each whole path would take longer than listing the files.
    found = ((match["subject"], match.groupdict().get("session"), *match[0].rpartition("/")) for match in matches)
    return [(subject, session, folder(parent + slash) / name) for subject, session, parent, slash, name in found]


def _expression(parts: list[str], position: int) -> str:
    part = parts[position]
    if position % 2 == 0:
        return re.escape(part)
    if part not in _PLACEHOLDERS:
        return "(?:.*/)?" if part == "**/" else "[^/]*"
    if part in parts[:position]:
        return f"(?P={part[1:-1]})"
    # Beside a wildcard, an identifier is a whole run of letters and digits.
    before = "" if parts[position - 1] else "(?<![A-Za-z0-9])"
    after = "" if parts[position + 1] else "(?![A-Za-z0-9])"
    return f"{before}(?P<{part[1:-1]}>(?:sub-)?[^/]+?){after}"


def find_scans(pattern: str) -> list[Scan]:
    if scans := as_scans(find_files(pattern)):
        return scans
    folder = Path(_TOKEN.split(pattern)[0] + "_").parent
    if not folder.is_dir():
        raise InputError(
            f'no file matches "{pattern}": {folder} does not exist. Paths are relative to the benchmarks file.'
        )
    present = listing(sorted(path.name for path in folder.iterdir()), 3) or "nothing"
    raise InputError(f'no file matches "{pattern}". The folder {folder} holds {present}.')


def as_scans(files: Iterable[tuple[str, str | None, Path]]) -> list[Scan]:
    """Files by subject and session."""
    runs = defaultdict(list)
    for subject, session, path in files:
        runs[subject, session].append(path)
    return [Scan(subject, session, _distinct_runs(paths)) for (subject, session), paths in runs.items()]


def entities(path: Path) -> dict[str, str]:
    """The key-value pairs in a BIDS file name. `run1` counts as `run-1`."""
    pairs = (part.partition("-") for part in path.name.partition(".")[0].split("_"))
    found = {key: value for key, _, value in pairs if value}
    return found | {"run": run[1]} if (run := _RUN.search(path.name)) else found


def _distinct_runs(paths: list[Path]) -> tuple[Path, ...]:
    """Without the files that combine others, whose names lack those others' run or direction."""
    if len(paths) == 1:
        return (paths[0],)
    tags = {path: entities(path) for path in paths}
    for key in _RECIPE_ENTITIES:
        if len(values := sorted({found[key] for found in tags.values() if key in found})) > 1:
            raise InputError(
                f"{paths[0]} and its neighbours differ in {key} ({listing(values)}), so they are not runs to average. "
                "Write the one that you want into the pattern."
            )

    def combines(whole: dict[str, str], part: dict[str, str]) -> bool:
        return whole.items() < part.items() and part.keys() - whole.keys() <= {"run", "dir"}

    return tuple(path for path in paths if not any(combines(tags[path], other) for other in tags.values()))


def walk(root: Path, skip: str | None = None) -> Iterator[Path]:
    """The files below `root`, except in hidden folders and those whose name matches `skip`."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Paths are relative to the benchmarks file.", key="root")
    seen = set()
    for parent, folders, files in os.walk(root, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and not (skip and re.fullmatch(skip, name)))
        folder = Path(parent)
        yield from (folder / name for name in sorted(files) if name[0] != ".")


def refuse_copies(paths: Iterable[Path]) -> None:
    """Two files of one name come from two downloads or pipelines, and are not runs to average."""
    first: dict[str, Path] = {}
    for path in paths:
        if (other := first.setdefault(path.name, path)) is not path:
            raise InputError(f"{other} and {path} have the same name. Choose a folder that holds only one.", key="root")


def choose(option: str, wanted: str | None, present: Iterable[str], root: Path) -> str:
    """The value of an option that may be left out where the files leave no choice."""
    values = sorted(set(present))
    if wanted is None and len(values) > 1:
        raise InputError(f"{root} holds several. Choose one of {listing(values, 20)}.", key=option)
    if wanted is not None and wanted not in values:
        raise InputError(f'{root} has no files for "{wanted}". {suggest(wanted, values)}', key=option)
    return values[0] if wanted is None else wanted
