"""NPY and NPZ, through NumPy. Nothing is unpickled."""

import math
import zipfile
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from keras_pointgraph.errors import InputError
from keras_pointgraph.files import leaves_folder
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.io.checks import check_bytes, check_complete, check_count, shown
from keras_pointgraph.io.columns import SKIP, Columns, given_names, guessed_names
from keras_pointgraph.io.fields import Fields, Original, original_of, roles, to_cloud, to_fields


def load(path: Path) -> np.ndarray:
    """The array in an NPY file."""
    with path.open("rb") as file:
        return _load(path, file, path.stat().st_size)


def read_npy(path: Path, columns: Columns = None) -> PointCloud:
    """Read an (N, 3 or more) array, or an array of records."""
    return to_cloud(path, _fields(path, load(path), columns))


def read_npz(path: Path, columns: Columns = None) -> PointCloud:
    """Read an archive of named arrays, or of one array that is read like an NPY file."""
    arrays: Fields = {}
    with zipfile.ZipFile(path) as archive:
        check_bytes(path, sum(member.file_size for member in archive.infolist()))
        for member in archive.infolist():
            if leaves_folder(member.filename):
                raise InputError(f"{path}: the entry {shown(member.filename)} points outside the archive. Remove it.")
            with archive.open(member) as file:
                arrays[member.filename.removesuffix(".npy")] = _load(path, file, member.file_size)
    names = roles(arrays).get("points", list(arrays) if len(arrays) == 1 else [])
    if not names:
        raise InputError(f"{path}: has no array named points among {shown(' '.join(arrays), 200)}. Rename one.")
    if len(names) == 1 and (arrays[names[0]].shape[1:] != (3,) or columns or not roles(names).get("points")):
        arrays = _fields(path, arrays.pop(names[0]), columns) | arrays
    found = roles(arrays)
    rows, claimed = arrays[found["points"][0]].shape[:1], {name for names in found.values() for name in names}
    faces = arrays.pop("faces", None)
    fields = {name: values for name, values in arrays.items() if values.shape[:1] == rows or name in claimed}
    others = {name: values for name, values in arrays.items() if name not in fields}
    return to_cloud(path, fields, faces, Original("npz", fields, others))


def write_npz(path: Path, cloud: PointCloud) -> None:
    """Write `points`, `colors`, `normals`, `label`, `faces` and each attribute as arrays."""
    original = original_of(cloud, "npz")
    arrays = (original.header if original else {}) | to_fields(cloud, "npz", split=False)
    arrays |= {} if cloud.faces is None else {"faces": cloud.faces}
    # np.savez would take an attribute called "file" for its own argument.
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            name = name.translate(str.maketrans("/\\:", "___")) if leaves_folder(name) else name
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                npy.write_array(file, values.astype(str) if values.dtype == object else values, allow_pickle=False)


def _load(path: Path, file: IO[bytes], size: int) -> np.ndarray:
    """Read one array, after checking its header against the `size` bytes that there are."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(f"{path}: holds pickled Python objects, which are never loaded. Save plain numeric arrays.")
    if shape and (row := math.prod(shape[1:]) * dtype.itemsize) and shape[0]:
        check_count(path, shape[0], "rows")
        check_complete(path, shape[0], (size - file.tell()) // row, "rows")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _fields(path: Path, array: np.ndarray, columns: Columns) -> Fields:
    if array.dtype.names:
        return {name: array.ravel()[name] for name in array.dtype.names}
    if array.dtype.kind not in "iuf":
        raise InputError(f"{path}: holds values of type {array.dtype}. Save real numbers of shape (N, 3).")
    if array.ndim != 2 or array.shape[1] < 3 or (columns is None and array.shape[1] > max(len(array), 16)):
        cure = "Transpose it" if array.ndim == 2 and 3 <= len(array) < array.shape[1] else "Save one row a point"
        raise InputError(f"{path}: the array has shape {array.shape}, not (N, 3) or (N, 3 + channels). {cure}.")
    check_count(path, len(array))
    names = guessed_names(path, list(array.T)) if columns is None else given_names(path, columns, array.shape[1])
    if names == ["x", "y", "z"]:
        return {"points": array}
    return {name: column for name, column in zip(names, array.T, strict=True) if name != SKIP}
