"""Edges and time series that have been parsed, kept until a file, an option or a reader changes."""

import contextlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

import harness
from harness import Edges, InputError, listing, write_atomically

from .series_store import SeriesFile, SeriesInMemory, SeriesStore, map_series

SECOND_SOURCE = "second.source"
"""The folder, within a dataset's own, for time series that come from other files than its edges."""
_CLOCK_TICK_NS = 3_000_000_000
"""A file this fresh could change again without a new time stamp, so its content is compared too."""
_COMPARED_BYTES = 50_000_000
"""A larger fresh file is not kept until the next run: it may be past a limit, which its header alone tells."""


@dataclass(frozen=True, eq=False)
class Parsed:
    edges: Edges
    labels: tuple[str, ...] = ()
    """The names of the regions, where the files have them, or of the features."""
    how_read: tuple[str, ...] = ()
    measure: str = ""
    too_short: tuple[int, ...] = ()
    """The positions of the scans that have no row of edges, since they have too few volumes."""
    joined: bool = False
    """Whether any scan has several runs."""
    features: bool = False
    rows: Sequence[tuple[str, str | None]] = ()
    """The subject and session of each row, where the file itself gives them."""
    withdrawn: int = 0
    """How many of that file's rows were left out, since their subjects have withdrawn."""
    timeseries: Sequence[Edges] | None = None


Parse = Callable[[SeriesStore | None], Parsed]
"""It collects the time series in the store, if it is given one."""


def cached(folder: Path, paths: Sequence[Path], options: object, parse: Parse, *, timeseries: bool = False) -> Parsed:
    """What `parse` makes of `paths`, given `options`. The folder holds one entry, and so no former subject.

    An entry has time series only once they have been asked for, and they are opened only when they are asked for.
    """
    now = time.time_ns()
    stamps = [_stamp(path) for path in paths]
    key = _digest(repr((options, stamps, _readers())).encode())
    entry, manifest, series = (folder / f"edges-{key}.{suffix}" for suffix in ("npy", "json", "series"))
    forget(folder, keep=(entry, manifest, series))
    with contextlib.suppress(Exception):  # An entry that is absent, or damaged in any way, is made again.
        return _load(entry, manifest, series if timeseries else None)
    with contextlib.suppress(OSError):  # The entry may be sound and on a read-only disk, and only lack time series.
        forget(folder)
        forget(folder / SECOND_SOURCE)
    sizes = {name: size for name, changed, _, size, _ in stamps if changed > now - _CLOCK_TICK_NS}
    comparable = max(sizes.values(), default=0) <= _COMPARED_BYTES
    fresh = {name: _content(name) for name in sizes if comparable}
    try:
        parsed, series_check = _parse_with_series(parse, series) if timeseries else (parse(None), "")
    finally:  # A change explains any other fault too.
        altered = [stamp[0] for path, stamp in zip(paths, stamps, strict=True) if _stamp(path) != stamp]
        if altered := altered or [name for name in fresh if _content(name) != fresh[name]]:
            forget(folder)
            raise InputError(f"{listing(altered)} changed while being read. Run again when nothing is writing there.")
    if comparable and not isinstance(parsed.edges, np.memmap):
        with contextlib.suppress(OSError):  # A full or read-only disk costs only time.
            folder.mkdir(parents=True, exist_ok=True)
            facts = {
                "parsed": {name: value for name, value in vars(parsed).items() if name not in ("edges", "timeseries")},
                "lengths": list(map(len, parsed.timeseries or ())),
                "series": series_check,
                "fresh": [*fresh],
            }
            with write_atomically(entry) as stream:
                np.save(stream, np.ascontiguousarray(parsed.edges))
            with write_atomically(manifest) as stream:
                stream.write(json.dumps([facts, _checksum(parsed.edges, facts, fresh)]).encode())
    return parsed


def forget(folder: Path, keep: Sequence[Path] = ()) -> None:
    for file in set(folder.glob("edges-*")).difference(keep):
        file.unlink(missing_ok=True)


def _parse_with_series(parse: Parse, file: Path) -> tuple[Parsed, str]:
    """With the digest of the file of time series. Where that cannot be written, they are held in memory."""
    with contextlib.suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        stream = file.open("x+b")
        try:
            with stream:
                return parse(SeriesFile(stream)), _stream_digest(stream)
        except BaseException:
            file.unlink(missing_ok=True)
            raise
    return parse(SeriesInMemory()), ""


def _load(entry: Path, manifest: Path, series: Path | None) -> Parsed:
    facts, checksum = json.loads(manifest.read_bytes())
    edges = np.lib.format.open_memmap(entry, mode="r")
    if checksum != _checksum(edges, facts, {name: _content(name) for name in facts["fresh"]}):
        raise ValueError("the entry is damaged or stale")
    parsed = Parsed(edges, **{name: _as_tuples(value) for name, value in facts["parsed"].items()})
    if series is None:
        return parsed
    with series.open("rb") as stream:
        if _stream_digest(stream) != facts["series"]:
            raise ValueError("the time series are damaged or stale")
        return replace(parsed, timeseries=map_series(stream, facts["lengths"]))


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value


def _stamp(path: Path) -> tuple[str, int, int, int, int]:
    """The change time shows an edit even where the modification time was put back."""
    try:
        status = path.stat()
    except OSError:
        return str(path), 0, 0, 0, 0
    return str(path), status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def _content(name: str) -> str:
    with contextlib.suppress(OSError), Path(name).open("rb", buffering=0) as stream:
        return _stream_digest(stream)
    return ""


def _stream_digest(stream: BinaryIO) -> str:
    import xxhash

    digest = xxhash.xxh3_128()
    stream.seek(0)
    while block := stream.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()


def _readers() -> list[str]:
    folders = Path(__file__).parent, Path(harness.__file__).parent / "tables"
    return [_digest(source.read_bytes()) for folder in folders for source in sorted(folder.glob("*.py"))]


def _checksum(edges: Edges, facts: object, fresh: dict[str, str]) -> str:
    values = _digest(np.ascontiguousarray(edges).data)
    return _digest(json.dumps((values, edges.shape, edges.dtype.str, facts, fresh)).encode())


def _digest(data: bytes | memoryview) -> str:
    import xxhash

    return xxhash.xxh3_128_hexdigest(data)
