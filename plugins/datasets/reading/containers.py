"""The array in a file of any format. Nothing is unpickled."""

import gzip
import math
import re
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness import Grid, InputError, check_memory, check_shape, listing, read_grids, reading, suggest

from .conn import VARIABLES, is_conn, square
from .edges import Numbers
from .matlab import check_tags
from .npy import NpyFile
from .options import Format

_MATLAB_NUMBERS = ("double", "single", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))
_IDENTIFIERS = re.compile(r"sub|participant|(^|[^a-z])e?ids?\b", re.IGNORECASE)
_TEXT = re.compile(r"\.(csv|tsv|txt|1d)(\.gz)?$", re.IGNORECASE)

Shapes = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class StoredArray:
    values: Any
    """An array, or an HDF5 dataset or `NpyFile`, which is read as it is sliced."""
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    identifiers: tuple[tuple[str, ...], ...] = ()
    """The other arrays of the file that may hold the subject of each row."""
    reversed: bool = False
    """Whether `values` has its axes in the opposite order to the array that was saved."""
    path: Path | None = None
    """The file of one subject's array. An array that was given in memory has none."""

    @classmethod
    def of(cls, grid: Grid, path: Path) -> "StoredArray":
        return cls(grid.values, grid.rows, grid.columns, path=path)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.values.shape[:: -1 if self.reversed else 1])

    def part(self, axis: int, start: int, stop: int) -> Numbers:
        """A slice of the first or the last axis. That axis comes first in the result."""
        first = (axis == 0) != self.reversed
        return np.asarray(self.values[start:stop]) if first else np.moveaxis(self.values[..., start:stop], -1, 0)

    def stored_together(self, axis: int) -> int:
        """How many positions along the first or the last axis are read at the cost of one."""
        first, chunks = (axis == 0) != self.reversed, getattr(self.values, "chunks", (1,))
        return int(chunks[0 if first else -1]) if chunks else 1 if first else self.shape[axis]


def is_text(path: Path) -> bool:
    return path.suffix.lower() not in _CONTAINERS


def start_of(path: Path, encoding: str) -> str:
    """A file's first characters."""
    with reading(path):
        opened = gzip.open if path.suffix.lower() == ".gz" else open
        with opened(path, "rt", encoding=encoding, errors="replace") as stream:
            return str(stream.read(500))


def refuse_array(path: Path, entry: str) -> None:
    if not is_text(path):
        raise InputError(f"{path} is a file of arrays, and a list is needed. Write a text file, one {entry} to a line.")


@contextmanager
def open_array(path: Path, form: Format, cores: int = 1) -> Iterator[StoredArray]:
    """Opens a file's array. An error within the block becomes a fault that names the file."""
    if is_text(path):
        if not _TEXT.search(path.name) and re.search("[\0\N{REPLACEMENT CHARACTER}]", start_of(path, form.encoding)):
            raise InputError(
                f"{path} is a kind of file that is not read. Save it as .npy, .npz, .mat, .h5, CIFTI (.pconn.nii or "
                ".ptseries.nii) or text (.csv, .tsv, .txt or .1D)."
            )
        yield StoredArray.of(read_grids([path], encoding=form.encoding, cores=cores)[0], path)
        return
    with reading(path):
        if not path.stat().st_size:
            raise InputError(f"{path} is empty. Write it again, or remove it.")
        with _CONTAINERS[path.suffix.lower()](path, form.variable) as stored:
            check_numbers(stored.values.dtype, path)
            yield stored


def check_numbers(kind: np.dtype[Any], place: Path | str) -> None:
    if kind.kind not in "fiu":
        raise InputError(f"{place} holds {kind} values. Save real numbers.")


def read_array(path: Path, form: Format) -> StoredArray:
    """One subject's array, in memory, as rows x columns."""
    with open_array(path, form) as stored:
        shape = [length for length in stored.shape if length != 1]
        if len(shape) > 2 or not shape or 0 in shape:
            raise InputError(
                f"{path} holds an array of shape {stored.shape}, and one subject's has one or two axes. Name a stack "
                "without {subject}, and list its `subjects`."
            )
        check_memory(24 * math.prod(shape), f"reading {path}", "Use fewer regions")
        values = np.asarray(stored.values[:], np.float64)
        values = values.T if stored.reversed else values
        values = values if values.ndim == 2 else values.reshape(shape[0], -1)
        return StoredArray(values, stored.rows, stored.columns, path=path)


def _choose(path: Path, shapes: Shapes, variable: str | None) -> str:
    """The named array, or the only one that could hold connectomes."""
    if variable is not None:
        if (name := variable.lstrip("/")) not in shapes:
            raise InputError(f'no array of numbers called "{name}" in {path}. {suggest(name, shapes)}', key="variable")
        return name
    tables = [name for name, shape in shapes.items() if sum(length > 1 for length in shape) > 1]
    candidates = tables or [name for name, shape in shapes.items() if math.prod(shape) > 1]
    if not candidates:
        raise InputError(f"{path} holds no plain array of numbers. Save one, not a cell, struct, sparse or object.")
    if len(candidates) > 1:
        raise InputError(f"{path} holds several arrays. Name one of {listing(candidates, 12)}.", key="variable")
    return candidates[0]


def _check_size(path: Path, shape: tuple[int, ...]) -> None:
    if len(shape) == 3 and shape[1] in (shape[0], shape[2]):
        check_shape(1, shape[1])
    check_memory(12 * math.prod(shape), f"reading {path}", "Save it as .npy or with MATLAB's -v7.3")


@contextmanager
def _npy(path: Path, variable: str | None) -> Iterator[StoredArray]:
    with path.open("rb") as stream:
        values = NpyFile(stream)
        if values.dtype.hasobject:
            raise InputError(f"{path} holds pickled objects, which could run code. Save a plain array of numbers.")
        if values.size != path.stat().st_size:
            raise ValueError("its length is not what its header says")
        yield StoredArray(values, reversed=values.fortran_order)


@contextmanager
def _npz(path: Path, variable: str | None) -> Iterator[StoredArray]:
    with zipfile.ZipFile(path) as archive:
        shapes, lists = {}, []
        for member in filter(lambda name: name.endswith(".npy"), archive.namelist()):
            with archive.open(member) as stream:
                header = NpyFile(stream)
            if header.dtype.kind in "fiu":
                shapes[member.removesuffix(".npy")] = header.shape
            if _may_identify(member, header.shape) and not header.dtype.hasobject:
                with archive.open(member) as stream:
                    lists.append(np.lib.format.read_array(stream, allow_pickle=False))
        name = _choose(path, shapes, variable)
        _check_size(path, shapes[name])
        with archive.open(f"{name}.npy") as stream:
            values = np.lib.format.read_array(stream, allow_pickle=False)
    yield StoredArray(values, identifiers=_as_texts(lists))


def _may_identify(name: str, shape: tuple[int, ...]) -> bool:
    return bool(_IDENTIFIERS.search(name)) and sum(length > 1 for length in shape) == 1


def _as_texts(lists: Iterable[Any]) -> tuple[tuple[str, ...], ...]:
    cells = (np.ravel(one).tolist() for one in lists)
    return tuple(tuple(one.decode("latin-1") if isinstance(one, bytes) else str(one) for one in each) for each in cells)


def _matlab(path: Path, variable: str | None) -> AbstractContextManager[StoredArray]:
    from scipy.io.matlab import matfile_version

    major, _ = matfile_version(str(path))
    if major == 1:
        check_tags(path)
    return _hdf5(path, variable) if major == 2 else _matlab_v5(path, variable)


@contextmanager
def _matlab_v5(path: Path, variable: str | None) -> Iterator[StoredArray]:
    from scipy.io import loadmat, whosmat

    contents = whosmat(str(path))
    shapes = {name: shape for name, shape, kind in contents if kind in _MATLAB_NUMBERS}
    conn = is_conn({name for name, *_ in contents}, variable)
    name = _choose(path, shapes, "Z" if conn else variable)
    _check_size(path, shapes[name])
    lists = [key for key, shape in shapes.items() if _may_identify(key, shape)]
    loaded = loadmat(str(path), variable_names=sorted(VARIABLES) if conn else [name, *lists])
    if conn:
        sources, targets = ([str(np.ravel(cell)[0]) for cell in loaded[key].flat] for key in ("names", "names2"))
        yield _conn(path, loaded["Z"], sources, targets)
    else:
        yield StoredArray(loaded[name], identifiers=_as_texts(loaded[key] for key in lists))


@contextmanager
def _hdf5(path: Path, variable: str | None) -> Iterator[StoredArray]:
    """MATLAB's v7.3 is HDF5 with reversed axes."""
    import h5py

    shapes, lists = {}, []

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and _may_identify(name, item.shape or ()):
            lists.append(item[()])
        numeric = isinstance(item, h5py.Dataset) and item.dtype.kind in "fiu" and item.shape
        if numeric and not name.startswith("#") and item.attrs.get("MATLAB_class") not in (b"char", b"logical"):
            shapes[name] = item.shape

    with h5py.File(path, "r", locking=False) as file:
        file.visititems(visit)
        if is_conn(set(file), variable):
            _check_size(path, shapes["Z"])
            sources, targets = (
                ["".join(map(chr, file[cell][()].flat)) for cell in file[key][()].flat] for key in ("names", "names2")
            )
            yield _conn(path, file["Z"][()].T, sources, targets)
        else:
            values = file[_choose(path, shapes, variable)]
            by_matlab = path.suffix.lower() == ".mat" or "MATLAB_class" in values.attrs
            yield StoredArray(values, identifiers=_as_texts(lists), reversed=by_matlab)


def _conn(path: Path, values: Any, sources: list[str], targets: list[str]) -> StoredArray:
    return StoredArray(square(path, values, sources, targets), tuple(sources), tuple(sources))


@contextmanager
def _cifti(path: Path, variable: str | None) -> Iterator[StoredArray]:
    import nibabel
    from nibabel.cifti2.cifti2_axes import ParcelsAxis

    image = nibabel.load(path, mmap=False)
    if isinstance(image, nibabel.Cifti2Image) and len(image.shape) == 2:
        axes = map(image.header.get_axis, (0, 1))
        rows, columns = (tuple(map(str, a.name)) if isinstance(a, ParcelsAxis) else () for a in axes)
        if columns:
            _check_size(path, image.shape)
            yield StoredArray(np.asarray(image.dataobj), rows, columns)
            return
    raise InputError(
        f"{path} is not parcellated. Give a .pconn.nii or .ptseries.nii, from wb_command -cifti-parcellate."
    )


_CONTAINERS = {".npy": _npy, ".npz": _npz, ".mat": _matlab, ".h5": _hdf5, ".hdf5": _hdf5, ".nii": _cifti}
