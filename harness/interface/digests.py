"""Fingerprints of values, and seeds that are derived from names."""

import json
from pathlib import Path

import numpy as np
import xxhash


def digest(*parts: object) -> str:
    """Return a 128-bit hash of the `parts`. A part is an array, bytes, or any value that JSON can hold."""
    state = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            state.update(f"{part.dtype.str}{part.shape}".encode())
            state.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            content = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True, default=str).encode()
            state.update(b"%d:%b" % (len(content), content))
    return state.hexdigest()


def file_digest(path: Path) -> str:
    state = xxhash.xxh3_128()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            state.update(block)
    return state.hexdigest()


def derive_seed(seed: int, *names: object) -> int:
    """Return a seed for these `names`. It is below 2^31, so that every library accepts it."""
    return int(digest(seed, *names)[:8], 16) >> 1
