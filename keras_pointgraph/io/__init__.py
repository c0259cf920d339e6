"""Reading and writing point cloud files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keras_pointgraph.files import PathLike
from keras_pointgraph.geometry.cloud import PointCloud

READ_SUFFIXES = (".csv", ".npy", ".ply", ".pts", ".txt", ".xyz")


def read(path: PathLike, columns: str | Sequence[str] | None = None) -> PointCloud:
    """Read a point cloud; `columns` names the columns of a text file."""
    path = Path(path).expanduser()
    if path.suffix.lower() == ".ply":
        from trimesh.exchange.ply import load_ply

        with path.open("rb") as file:
            data = load_ply(file, skip_materials=True)["metadata"]["_ply_raw"]["vertex"]["data"]
        fields = {name: data[name].ravel() for name in (data if isinstance(data, dict) else data.dtype.names)}
    else:
        table = np.load(path) if path.suffix.lower() == ".npy" else np.loadtxt(path, ndmin=2)
        names = columns.replace(",", " ").split() if isinstance(columns, str) else columns or "xyz"
        fields = dict(zip(names, table.T, strict=False))
    cloud = PointCloud(np.stack([fields[name] for name in "xyz"], 1).astype(np.float64), path=path)
    if "red" in fields:
        cloud.colors = np.stack([fields[name] for name in ("red", "green", "blue")], 1).astype(np.float32) / 255
    if "label" in fields:
        cloud.labels = fields["label"].astype(np.int64)
    return cloud


def read_labels(path: PathLike) -> np.ndarray:
    """Read a file of one integer label a point."""
    return np.loadtxt(path, dtype=np.int64, ndmin=1)
