"""Edges that have been parsed, kept until a file, an option or a reader changes."""

import contextlib
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import harness
from harness import Edges, InputError, listing, write_atomically

_CLOCK_TICK_NS = 3_000_000_000
"""A file this fresh could change again without a new time stamp, so its content is compared too."""
_COMPARED_BYTES = 50_000_000
"""A larger fresh file is not kept until the next run: it may be past a limit, which its header alone tells."""


@dataclass(frozen=True, eq=False)
class Parsed:
    edges: Edges
    labels: tuple[str, ...] = ()
    """The regions' names, where the files have them."""
    how_read: tuple[str, ...] = ()


def cached(folder: Path, paths: Sequence[Path], options: object, parse: Callable[[], Parsed]) -> Parsed:
    """What `parse` makes of `paths`, given `options`. The folder holds one entry, and so no former subject."""
    now = time.time_ns()
    stamps = [_stamp(path) for path in paths]
    key = _digest(repr((options, stamps, _readers())).encode())
    entry, manifest = folder / f"edges-{key}.npy", folder / f"edges-{key}.json"
    forget(folder, keep=(entry, manifest))
    with contextlib.suppress(Exception):  # An entry that is absent, or damaged in any way, is made again.
        return _load(entry, manifest)
    sizes = {name: size for name, changed, _, size, _ in stamps if changed > now - _CLOCK_TICK_NS}
    comparable = max(sizes.values(), default=0) <= _COMPARED_BYTES
    fresh = {name: _content(name) for name in sizes if comparable}
    try:
        parsed = parse()
    finally:  # A change explains any other fault too.
        altered = [stamp[0] for path, stamp in zip(paths, stamps, strict=True) if _stamp(path) != stamp]
        if altered := altered or [name for name in fresh if _content(name) != fresh[name]]:
            raise InputError(f"{listing(altered)} changed while being read. Run again when nothing is writing there.")
    if comparable and not isinstance(parsed.edges, np.memmap):
        with contextlib.suppress(OSError):  # A full or read-only disk costs only time.
            folder.mkdir(parents=True, exist_ok=True)
            facts = {"texts": (parsed.labels, parsed.how_read), "fresh": [*fresh], "check": _checksum(parsed, fresh)}
            with write_atomically(entry) as stream:
                np.save(stream, parsed.edges)
            with write_atomically(manifest) as stream:
                stream.write(json.dumps(facts).encode())
    return parsed


def forget(folder: Path, keep: Sequence[Path] = ()) -> None:
    for file in set(folder.glob("edges-*")).difference(keep):
        file.unlink(missing_ok=True)


def _load(entry: Path, manifest: Path) -> Parsed:
    facts = json.loads(manifest.read_bytes())
    parsed = Parsed(np.lib.format.open_memmap(entry, mode="r"), *map(tuple, facts["texts"]))
    if facts["check"] != _checksum(parsed, {name: _content(name) for name in facts["fresh"]}):
        raise ValueError("the entry is damaged or stale")
    return parsed


def _stamp(path: Path) -> tuple[str, int, int, int, int]:
    """The change time shows an edit even where the modification time was put back."""
    try:
        status = path.stat()
    except OSError:
        return str(path), 0, 0, 0, 0
    return str(path), status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def _content(name: str) -> str:
    import xxhash

    digest = xxhash.xxh3_128()
    with contextlib.suppress(OSError), Path(name).open("rb", buffering=0) as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _readers() -> list[str]:
    folders = Path(__file__).parent, Path(harness.__file__).parent / "tables"
    return [_digest(source.read_bytes()) for folder in folders for source in sorted(folder.glob("*.py"))]


def _checksum(parsed: Parsed, fresh: dict[str, str]) -> str:
    edges = parsed.edges
    return _digest(
        repr((_digest(edges.data), edges.shape, edges.dtype, parsed.labels, parsed.how_read, fresh)).encode()
    )


def _digest(data: bytes | memoryview) -> str:
    import xxhash

    return xxhash.xxh3_128_hexdigest(data)
