"""ModelNet40 and ModelNet10: the meshes, and the usual resampled releases."""

import zlib
from functools import lru_cache, partial
from pathlib import Path

import h5py
import numpy as np

from keras_pointgraph import class_lists, io
from keras_pointgraph.datasets.builders.base import CloudBuilder, Loaders
from keras_pointgraph.datasets.dataset import Example
from keras_pointgraph.files import visible_files
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.geometry.surface import measured_surface, turn_up
from keras_pointgraph.spec import InputSpec

STORED_POINTS = 2048
VALIDATION_ONE_IN = 20  # there is no official validation split
WITH_NORMALS = InputSpec("classification", ("any",), channels=("normals",))


class Modelnet40(CloudBuilder):
    """ModelNet40 (Wu et al. 2015): CAD models in 40 classes, for non-commercial research."""

    task = "classification"
    class_names = class_lists.MODELNET40
    layouts = "<class>/{train,test}/*.off, the normal_resampled release or the ply_hdf5_2048 release"

    def find(self, folder: Path) -> dict[str, Loaders]:
        files = visible_files(folder)
        splits = {split: self._find_split(files, split) for split in ("train", "test")}
        held = [name for name in splits["train"] if zlib.crc32(name.encode()) % VALIDATION_ONE_IN == 0]
        splits["val"] = {name: splits["train"].pop(name) for name in held or list(splits["train"])[1:2]}
        return splits

    def _find_split(self, files: list[Path], split: str) -> Loaders:
        named = {path.name: path for path in files}
        found = []  # name, class, loader
        if listing := named.get(f"{split}_files.txt"):
            for entry in listing.read_text().split():
                path = listing.with_name(Path(entry).name)
                for row, label in enumerate(_read_hdf5(path)["label"].ravel()):
                    found.append((f"{path.stem}/{row}", class_lists.MODELNET40[label], partial(_hdf5_row, path, row)))
        elif listing := named.get(f"{self.name}_{split}.txt"):
            for shape in listing.read_text().split():
                kind = shape.rpartition("_")[0]
                found.append((shape, kind, partial(_resampled, listing.parent / kind / f"{shape}.txt")))
        else:
            for path in files:
                if path.parent.name == split and path.suffix.lower() in io.READ_SUFFIXES:
                    kind = path.parent.parent.name
                    found.append((f"{kind}/{split}/{path.name}", kind, partial(_mesh_or_points, path)))
        return {
            name: lambda load=load, kind=kind: Example(load(), self.class_names.index(kind))  # type: ignore[misc]
            for name, kind, load in found
            if kind in self.class_names
        }


class Modelnet10(Modelnet40):
    """ModelNet10 (Wu et al. 2015): CAD models in 10 classes, for non-commercial research."""

    class_names = class_lists.MODELNET10


@lru_cache(maxsize=1)
def _read_hdf5(path: Path) -> dict[str, np.ndarray]:
    with h5py.File(path) as file:
        return {key: file[key][:] for key in ("data", "label", "normal") if key in file}


def _from_y_up(points: np.ndarray, normals: np.ndarray | None) -> PointCloud:
    """Both resampled releases have y up, and list their points farthest first, so a prefix covers the shape."""
    normals = None if normals is None else turn_up(normals[:STORED_POINTS], "y", "z")
    return PointCloud(turn_up(points[:STORED_POINTS], "y", "z"), normals=normals)


def _hdf5_row(path: Path, row: int) -> PointCloud:
    arrays = _read_hdf5(path)
    return _from_y_up(arrays["data"][row], arrays["normal"][row] if "normal" in arrays else None)


def _resampled(path: Path) -> PointCloud:
    cloud = io.read(path, "x y z nx ny nz")
    return _from_y_up(cloud.points, cloud.normals)


def _mesh_or_points(path: Path) -> PointCloud:
    cloud = io.read(path)
    if cloud.faces is None:
        return cloud
    surface = measured_surface(cloud, cloud.points, WITH_NORMALS)
    return PointCloud(surface.points, normals=surface.features)
