"""S3DIS and ScanNet: the official layouts, and Pointcept's preprocessed ones."""

import re
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from keras_pointgraph import class_lists, io
from keras_pointgraph.datasets.builders.base import CloudBuilder, Loaders
from keras_pointgraph.datasets.dataset import Example
from keras_pointgraph.errors import InputError, unknown_name
from keras_pointgraph.files import visible_files
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.io import arrays
from keras_pointgraph.io.text import read_table
from keras_pointgraph.spec import UNLABELLED

POINTCEPT = "or Pointcept's folders with coord.npy, color.npy"


class S3dis(CloudBuilder):
    """S3DIS (Armeni et al. 2016): 272 rooms in six areas, under its makers' agreement."""

    task, class_names = "scene", class_lists.S3DIS
    layouts = f"Area_N/<room>/Annotations/*.txt, {POINTCEPT} and segment.npy"

    def find(self, folder: Path) -> dict[str, Loaders]:
        areas: dict[str, Loaders] = {}
        for path in visible_files(folder):
            official = path.parent.name == "Annotations" and path.suffix == ".txt"
            room = path.parents[1] if official else path.parent
            if (official or path.name == "coord.npy") and re.fullmatch(r"Area_\d", room.parent.name):
                load = partial(_annotated_room, room) if official else partial(_pointcept_room, room, "segment.npy")
                areas.setdefault(room.parent.name.lower(), {})[f"{room.parent.name}/{room.name}"] = load
        return areas

    def split_names(self, test_area: int = 5, **options: Any) -> dict[str, str]:
        """There is no official validation split, so a twentieth of each training area's rooms is held out."""
        areas, test = super().split_names(**options), f"area_{test_area}"
        if test not in areas:
            raise unknown_name("test area", test_area, sorted(name[-1] for name in areas))
        return {**self.held_out([area for area in sorted(areas) if area != test]), "test": test}


class Scannet(CloudBuilder):
    """ScanNet v2 (Dai et al. 2017): 1,513 labelled rooms, under its makers' agreement."""

    task, class_names = "scene", class_lists.SCANNET
    layouts = f"scannetv2_{{train,val}}.txt and sceneNNNN_NN/*_vh_clean_2.labels.ply, {POINTCEPT} and segment20.npy"

    def find(self, folder: Path) -> dict[str, Loaders]:
        files = visible_files(folder)
        splits: dict[str, Loaders] = {}
        # The official test rooms have no labels, so papers report on the official validation rooms.
        for official, split in (("train", "train"), ("val", "test")):
            listing = next((path for path in files if path.name == f"scannetv2_{official}.txt"), None)
            listed, rooms = set(listing.read_text().split() if listing else ()), splits.setdefault(split, {})
            for path in files:
                room = path.parent
                if path.name.endswith("_vh_clean_2.labels.ply") and room.name in listed:
                    rooms[room.name] = partial(_labelled_mesh, path)
                elif path.name == "segment20.npy" and (room.name in listed or room.parent.name == official):
                    rooms[room.name] = partial(_pointcept_scannet_room, room)
        return splits

    def split_names(self, **options: Any) -> dict[str, str]:
        stored = super().split_names(**options)
        return stored | self.held_out(["train"] if "train" in stored else [])


def _annotated_room(room: Path) -> Example:
    tables, labels = [], []
    for path in visible_files(room / "Annotations"):
        if path.suffix == ".txt":
            table, skipped = read_table(path, skip_damaged=True)
            if skipped:
                warnings.warn(f"{path}: skipped the damaged line {', '.join(map(str, skipped))}.", stacklevel=1)
            if table.shape[1] != 6:
                raise InputError(f"{path} has {table.shape[1]} columns, not x y z r g b. Fetch the data set again.")
            kind = path.stem.rpartition("_")[0].replace("stairs", "clutter")
            if kind not in class_lists.S3DIS:
                raise InputError(f"{path}: {unknown_name('class', kind, class_lists.S3DIS)}")
            tables.append(table)
            labels.append(np.full(len(table), class_lists.S3DIS.index(kind)))
    rows = np.concatenate(tables)
    return Example(PointCloud(rows[:, :3], rows[:, 3:].clip(0, 255) / 255, labels=np.concatenate(labels), path=room))


def _pointcept_room(room: Path, label_file: str) -> Example:
    points, colors, labels = (arrays.load(room / name) for name in ("coord.npy", "color.npy", label_file))
    return Example(PointCloud(points, colors / 255, labels=labels.ravel(), path=room))


def _from_nyu40(ids: np.ndarray) -> np.ndarray:
    matches = ids[:, None] == np.array(class_lists.SCANNET_NYU40_IDS)
    return np.where(matches.any(axis=1), matches.argmax(axis=1), UNLABELLED)


def _pointcept_scannet_room(room: Path) -> Example:
    example = _pointcept_room(room, "segment20.npy")
    ascending = np.array([*sorted(class_lists.SCANNET_NYU40_IDS), 0])
    example.cloud.labels = _from_nyu40(ascending[example.cloud.labels])
    return example


def _labelled_mesh(path: Path) -> Example:
    mesh, labels = io.read(path.with_name(path.name.replace(".labels", ""))), io.read(path).labels
    if labels is None:
        raise InputError(f"{path} has no `label` property. Fetch the data set again.")
    return Example(PointCloud(mesh.points, mesh.colors, labels=_from_nyu40(labels), path=path))
