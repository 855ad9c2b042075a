"""A stack's subjects, a block at a time, so that the whole stack is never in memory."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from harness import in_threads

from .edges import Numbers

_BLOCK_VALUES = 4_000_000
_TASK_BYTES = 1_000_000


def subject_blocks(values: Any, axis: int, cores: int) -> Iterator[tuple[int, Numbers]]:
    """Each block's first position, and its subjects x ..., from an array or an HDF5 dataset."""
    count, in_memory = values.shape[axis], isinstance(values, np.ndarray)
    step = max(1, _BLOCK_VALUES * count // values.size)
    if not in_memory:
        # A compressed chunk is unpacked once for each block that it reaches into.
        spanned = values.chunks[axis] if values.chunks else count if axis else 1
        step = min(max(step // spanned, 1) * spanned, max(step, count // 8))
    dtype = np.dtype(np.float32) if step * values.size > _BLOCK_VALUES * count else values.dtype
    source, deflated = (values, False) if in_memory else (values.astype(dtype), _is_deflated(values))
    for start in range(0, count, step):
        spans = [slice(0, length) for length in values.shape]
        spans[axis] = slice(start, min(start + step, count))
        yield start, np.moveaxis(_inflated(values, spans, dtype, cores) if deflated else source[*spans], axis, 0)


def _is_deflated(dataset: Any) -> bool:
    """Whether every chunk is stored, and is compressed as MATLAB does it, with no other filter."""
    chunks = np.ceil(np.divide(dataset.shape, dataset.chunks or 1)).prod()
    only_gzip = dataset.compression == "gzip" and dataset.id.get_create_plist().get_nfilters() == 1
    return bool(only_gzip and dataset.id.get_num_chunks() == chunks)


def _inflated(dataset: Any, spans: list[slice], dtype: np.dtype[Any], cores: int) -> Numbers:
    """HDF5 unpacks one chunk at a time, whatever the threads, so it is asked only for their bytes."""
    from zlib_ng import zlib_ng

    shape, stored, first = dataset.chunks, dataset.dtype, [span.start for span in spans]
    block, size = np.empty([span.stop - span.start for span in spans], dtype), np.prod(shape) * stored.itemsize
    starts = (range(s.start - s.start % length, s.stop, length) for s, length in zip(spans, shape, strict=True))
    corners, step = list(itertools.product(*starts)), max(1, _TASK_BYTES // size)

    def unpack(some: list[tuple[tuple[int, ...], tuple[int, bytes]]]) -> None:
        for corner, (unfiltered, content) in some:
            chunk = np.frombuffer(content if unfiltered else zlib_ng.decompress(content, bufsize=size), stored)
            offsets = [at - start for at, start in zip(corner, first, strict=True)]
            into = block[tuple(slice(max(at, 0), at + length) for at, length in zip(offsets, shape, strict=True))]
            used = (slice(max(-at, 0), max(-at, 0) + length) for at, length in zip(offsets, into.shape, strict=True))
            with np.errstate(over="ignore"):
                into[:] = chunk.reshape(shape)[*used]

    # Read in this thread alone: h5py 3.14 takes no lock here, and HDF5 then crashes.
    tasks = (corners[start : start + step] for start in range(0, len(corners), step))
    list(in_threads(unpack, ([(at, dataset.id.read_direct_chunk(at)) for at in some] for some in tasks), cores))
    return block
