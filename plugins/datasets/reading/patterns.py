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
_PLACEHOLDERS = ("{subject}", "{session}", "{run}")
_RUN = re.compile(r"(?<![a-z])run-?(\d+)", re.IGNORECASE)
_RUN_PART = re.compile(r"(?<![a-z\d])(?:(?:run|dir|acq|ses|task)-[a-z\d]+|run\d+)(?![a-z\d])", re.IGNORECASE)
"""What the paths of a subject's runs may differ in."""
_folder = lru_cache(1)(Path)  # Parsing each whole path would take longer than listing the files.


@dataclass(frozen=True, slots=True)
class Scan:
    """One row of the cohort: the runs of a subject, or of one of a subject's sessions."""

    subject: str
    session: str | None = None
    runs: tuple[Path, ...] = ()
    """Empty for a row of a stack."""
    timeseries: bool = False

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


def _matches(pattern: str) -> Iterator[re.Match[str]]:
    parts = _TOKEN.split(Path(pattern).as_posix())
    for name in parts[1::2]:
        if name.startswith("{") and name not in _PLACEHOLDERS:
            raise InputError(f'the pattern has "{name}". {suggest(name, _PLACEHOLDERS)}')
    if "{subject}" not in parts:
        raise InputError(
            f'"{pattern}" does not say which subject a file is of. Put {{subject}} in place of the identifier.'
        )
    wild = "".join(part if part == "**/" else "*" if n % 2 else glob.escape(part) for n, part in enumerate(parts))
    wild = re.sub(r"\*\*+(?!/)|(?<=[^/])\*\*+", "*", wild)
    expression = re.compile("".join(_expression(parts, position) for position in range(len(parts))))
    names = (name.replace(os.sep, "/") for name in sorted(glob.glob(wild, recursive=True)))  # noqa: PTH207
    return filter(None, map(expression.fullmatch, names))


def _expression(parts: list[str], position: int) -> str:
    part = parts[position]
    if position % 2 == 0:
        return re.escape(part)
    if part not in _PLACEHOLDERS:
        return "(?:.*/)?" if part == "**/" else "[^/]*"
    if part in parts[:position]:
        return f"(?P<{part[1:-1]}{position}>(?P={part[1:-1]}))"
    # Beside a wildcard, an identifier is a whole run of letters and digits.
    before = "" if parts[position - 1] else "(?<![A-Za-z0-9])"
    after = "" if parts[position + 1] else "(?![A-Za-z0-9])"
    return f"{before}(?P<{part[1:-1]}>(?:sub-)?[^/]+?){after}"


def find_scans(pattern: str, *, timeseries: bool = False) -> list[Scan]:
    found = defaultdict(list)
    for match in _matches(pattern):
        found[match["subject"], match.groupdict().get("session")].append(match)
    if found:
        return [Scan(*key, _runs(matches), timeseries) for key, matches in found.items()]
    folder = Path(_TOKEN.split(pattern)[0] + "_").parent
    if not folder.is_dir():
        raise InputError(
            f'no file matches "{pattern}": {folder} does not exist. Paths are relative to the benchmarks file.'
        )
    present = listing(sorted(path.name for path in folder.iterdir()), 3) or "nothing"
    raise InputError(f'no file matches "{pattern}". The folder {folder} holds {present}.')


def _runs(matches: list[re.Match[str]]) -> tuple[Path, ...]:
    """A subject's files, which may differ only in {run} and the parts of a BIDS name that tell runs apart."""

    def words(match: re.Match[str]) -> list[str]:
        name = match[0]
        for group in reversed([group for group in match.groupdict() if group.startswith("run")]):
            name = f"{name[: match.start(group)]}0{name[match.end(group) :]}"
        return re.findall(r"[^_/.]+", _RUN_PART.sub("", name))

    for other in matches[1:]:
        if (first := words(matches[0])) != (second := words(other)):
            raise InputError(
                f"{matches[0][0]} and {other[0]} are of one subject, and differ in "
                f"{listing(sorted(set(first) ^ set(second)) or ['their order'])}, so they may not be runs. Write a "
                "pattern that matches only one. If they are runs to average, write {run} where they differ."
            )
    names = (match[0].rpartition("/") for match in matches)
    return without_combined([_folder(parent + slash) / name for parent, slash, name in names])


def entities(path: Path) -> dict[str, str]:
    """The key-value pairs in a BIDS file name. `run1` counts as `run-1`."""
    pairs = (part.partition("-") for part in path.name.partition(".")[0].split("_"))
    found = {key: value for key, _, value in pairs if value}
    return found | {"run": run[1]} if (run := _RUN.search(path.name)) else found


def without_combined(paths: list[Path]) -> tuple[Path, ...]:
    """Leaves out each file that combines others. Its name is theirs without the run or direction."""
    tags = {path: entities(path) for path in paths} if paths[1:] else {}

    def combines(whole: Path, part: Path) -> bool:
        fewer = tags[whole].items() < tags[part].items() and tags[part].keys() - tags[whole].keys() <= {"run", "dir"}
        return fewer and whole.parent in part.parents

    return tuple(path for path in paths if not any(combines(path, other) for other in tags))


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
        if (other := first.setdefault(path.name.partition(".")[0], path)) is not path:
            raise InputError(f"{other} and {path} have the same name. Choose a folder that holds only one.", key="root")


def choose(option: str, wanted: str | None, present: Iterable[str], root: Path) -> str:
    """The value of an option that may be left out where the files leave no choice."""
    values = sorted(set(present))
    if wanted is None and len(values) > 1:
        raise InputError(f"{root} holds several. Choose one of {listing(values, 20)}.", key=option)
    if wanted is not None and wanted not in values:
        raise InputError(f'{root} has no files for "{wanted}". {suggest(wanted, values)}', key=option)
    return values[0] if wanted is None else wanted
