"""The array in a file of any format. Nothing is unpickled."""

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
from .matlab import check_tags

_MATLAB_NUMBERS = ("double", "single", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))
_IDENTIFIERS = re.compile(r"sub|participant|(^|[^a-z])e?ids?\b", re.IGNORECASE)
_NOT_READ = (".pkl", ".pickle", ".joblib", ".pt", ".pth", ".rds", ".rdata", ".xlsx", ".parquet", ".zip", ".tar")
_BINARY = (".npy", ".npz", ".mat", ".h5", ".hdf5", ".nii", ".nii.gz", *_NOT_READ)

Shapes = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class Stored:
    values: Any
    """An array, or an HDF5 dataset, which is read as it is sliced."""
    rows: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    identifiers: tuple[tuple[str, ...], ...] = ()
    """The other arrays of the file that may say whose each row is."""

    @classmethod
    def of(cls, grid: Grid) -> "Stored":
        return cls(grid.values, grid.rows, grid.columns)


def is_text(path: Path) -> bool:
    return not path.name.lower().endswith(_BINARY)


@contextmanager
def open_array(path: Path, variable: str | None, encoding: str, cores: int = 1) -> Iterator[Stored]:
    """`variable` chooses among the arrays of a file that has several. A failure within the block names the file."""
    if is_text(path):
        yield Stored.of(read_grids([path], encoding=encoding, cores=cores)[0])
        return
    with reading(path):
        with path.open("rb") as stream:
            if not stream.read(1):
                raise InputError(f"{path} is empty. Write it again, or remove it.")
        with _open_binary(path, variable) as stored:
            if stored.values.dtype.kind not in "fiu":
                raise InputError(f"{path} holds {stored.values.dtype} values. Save real numbers.")
            yield stored


def _open_binary(path: Path, variable: str | None) -> AbstractContextManager[Stored]:
    match path.suffix.lower():
        case ".npy":
            return _npy(path)
        case ".npz":
            return _npz(path, variable)
        case ".mat":
            from scipy.io.matlab import matfile_version

            major, _ = matfile_version(str(path))
            if major == 1:
                check_tags(path)
            return _hdf5(path, variable) if major == 2 else _matlab(path, variable)
        case ".h5" | ".hdf5":
            return _hdf5(path, variable)
        case ".nii":
            return _cifti(path)
    raise InputError(f"{path} is in a format that is not read. Save it as .npy, .npz, .mat, .h5, CIFTI or text.")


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
def _npy(path: Path) -> Iterator[Stored]:
    with path.open("rb") as stream:
        if _npy_header(stream)[1].hasobject:
            raise InputError(f"{path} holds pickled objects, which could run code. Save a plain array of numbers.")
    values = np.lib.format.open_memmap(path, mode="r")
    if values.offset + values.nbytes != path.stat().st_size:
        raise ValueError("it is longer than its header says")
    yield Stored(values)


def _npy_header(stream: Any) -> tuple[tuple[int, ...], np.dtype[Any]]:
    formats = np.lib.format
    read = formats.read_array_header_1_0 if formats.read_magic(stream) == (1, 0) else formats.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype


@contextmanager
def _npz(path: Path, variable: str | None) -> Iterator[Stored]:
    with zipfile.ZipFile(path) as archive:
        shapes, lists = {}, []
        for member in filter(lambda name: name.endswith(".npy"), archive.namelist()):
            with archive.open(member) as stream:
                shape, dtype = _npy_header(stream)
            if dtype.kind in "fiu":
                shapes[member.removesuffix(".npy")] = shape
            if _may_identify(member, shape) and not dtype.hasobject:
                with archive.open(member) as stream:
                    lists.append(np.lib.format.read_array(stream, allow_pickle=False))
        name = _choose(path, shapes, variable)
        _check_size(path, shapes[name])
        with archive.open(f"{name}.npy") as stream:
            values = np.lib.format.read_array(stream, allow_pickle=False)
    yield Stored(values, identifiers=_as_texts(lists))


def _may_identify(name: str, shape: tuple[int, ...]) -> bool:
    return bool(_IDENTIFIERS.search(name)) and sum(length > 1 for length in shape) == 1


def _as_texts(lists: Iterable[Any]) -> tuple[tuple[str, ...], ...]:
    cells = (np.ravel(one).tolist() for one in lists)
    return tuple(tuple(one.decode("latin-1") if isinstance(one, bytes) else str(one) for one in each) for each in cells)


@contextmanager
def _matlab(path: Path, variable: str | None) -> Iterator[Stored]:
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
        yield Stored(loaded[name], identifiers=_as_texts(loaded[key] for key in lists))


@contextmanager
def _hdf5(path: Path, variable: str | None) -> Iterator[Stored]:
    """MATLAB's v7.3 is HDF5 with reversed axes, which does not matter: shape and symmetry tell the axes apart."""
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
            yield Stored(file[_choose(path, shapes, variable)], identifiers=_as_texts(lists))


def _conn(path: Path, values: Any, sources: list[str], targets: list[str]) -> Stored:
    return Stored(square(path, values, sources, targets), tuple(sources), tuple(sources))


@contextmanager
def _cifti(path: Path) -> Iterator[Stored]:
    import nibabel
    from nibabel.cifti2.cifti2_axes import ParcelsAxis

    image = nibabel.load(path, mmap=False)
    if isinstance(image, nibabel.Cifti2Image) and len(image.shape) == 2:
        axes = map(image.header.get_axis, (0, 1))
        rows, columns = (tuple(map(str, a.name)) if isinstance(a, ParcelsAxis) else () for a in axes)
        if columns:
            _check_size(path, image.shape)
            yield Stored(np.asarray(image.dataobj), rows, columns)
            return
    raise InputError(
        f"{path} is not parcellated. Give a .pconn.nii or .ptseries.nii, from wb_command -cifti-parcellate."
    )
