"""A .npy file, read in parts. It is not mapped: touching a map of a file that has shrunk kills the process."""

import math
from typing import IO, Any

import numpy as np

from .edges import Numbers


class NpyFile:
    """`file[start:stop]` and `file[..., start:stop]` read the array as it is stored, so in C order."""

    chunks = None

    def __init__(self, stream: IO[bytes]) -> None:
        formats = np.lib.format
        header = (
            formats.read_array_header_1_0 if formats.read_magic(stream) == (1, 0) else formats.read_array_header_2_0
        )
        shape, self.fortran_order, self.dtype = header(stream)
        self.shape = shape[::-1] if self.fortran_order else shape
        self._stream, self._start = stream, stream.tell()
        self.size = self._start + math.prod(shape) * self.dtype.itemsize
        """The file's length in bytes, according to its header."""

    def __getitem__(self, key: Any) -> Numbers:
        axis, span = (0, key) if isinstance(key, slice) else (len(self.shape) - 1, key[-1])
        start, stop, _ = span.indices(self.shape[axis])
        block = np.empty((*self.shape[:axis], stop - start, *self.shape[axis + 1 :]), self.dtype)
        stride = math.prod(self.shape[axis + 1 :]) * self.dtype.itemsize
        for number, piece in enumerate(block.reshape(math.prod(self.shape[:axis]), -1)):
            self._stream.seek(self._start + (number * self.shape[axis] + start) * stride)
            if self._stream.readinto(piece) < piece.nbytes:  # type: ignore[attr-defined]
                raise ValueError("it is shorter than its header says")
        return block
