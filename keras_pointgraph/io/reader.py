"""Choosing the reader for a file."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np

from keras_pointgraph.errors import InputError
from keras_pointgraph.files import PathLike
from keras_pointgraph.geometry.cloud import PointCloud, as_labels
from keras_pointgraph.io import text
from keras_pointgraph.io.checks import AGAIN, reading
from keras_pointgraph.io.columns import Columns
from keras_pointgraph.io.layout import Layout
from keras_pointgraph.io.rows import Rows

# Adapters are imported on first use, and their libraries with them.
_READERS = {
    ".csv": "text.read",
    ".e57": "e57.read",
    ".glb": "meshes.read_glb",
    ".las": "las.read",
    ".laz": "las.read",
    ".npy": "arrays.read_npy",
    ".npz": "arrays.read_npz",
    ".obj": "meshes.read_obj",
    ".off": "meshes.read_off",
    ".pcd": "pcd.read",
    ".ply": "ply.read",
    ".pts": "text.read",
    ".stl": "meshes.read_stl",
    ".txt": "text.read",
    ".xyz": "text.read",
}
READ_SUFFIXES = tuple(_READERS)


def read(path: PathLike, columns: Columns = None) -> PointCloud:
    """Read a point cloud or a mesh, in the format that its extension names.

    `columns` names the columns of a text file or a plain array, as a list or as in "x y z _ label", where "_" skips
    one. With it, a file of unknown extension is read as text. Formats that name their own fields ignore it.
    """
    path = Path(path).expanduser()
    with reading(path):
        if path.suffix.lower() not in _READERS and columns is None:
            raise InputError(
                f"{path}: unknown extension {path.suffix!r}. Use one of {', '.join(READ_SUFFIXES)}, or give columns= "
                "to read it as text."
            )
        module, name = _READERS.get(path.suffix.lower(), "text.read").split(".")
        adapter = getattr(import_module(f"{__package__}.{module}"), name)
        return adapter(path, columns) if module in ("text", "arrays") else adapter(path)


def read_labels(path: PathLike) -> np.ndarray:
    """Read one integer label a point, as int64: from an NPY file, or from text with one a line."""
    path = Path(path).expanduser()
    with reading(path):
        if path.suffix.lower() == ".npy":
            from keras_pointgraph.io.arrays import load

            values = load(path)
        else:
            values = _label_lines(path)
    if not values.size:
        raise InputError(f"{path}: holds no labels. {AGAIN}")
    return as_labels(values[:, 0] if values.shape[1:] == (1,) else values, None, f"{path}: labels")


def _label_lines(path: Path) -> np.ndarray:
    rows = Rows(path, Layout(width=1, decimal=None), line=1)
    for block in text.line_blocks(path):
        rows.add(block if rows.blocks else re.sub(r'(?i)\A"?(labels?|class)"? *\n', "\n", block))
    return rows.table() if rows.blocks else np.empty(0)
