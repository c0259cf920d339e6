"""ShapeNet Part, with or without normals."""

import json
from functools import partial
from pathlib import Path

import numpy as np

from keras_pointgraph import class_lists, io
from keras_pointgraph.datasets.builders.base import CloudBuilder, Loaders
from keras_pointgraph.datasets.dataset import Example
from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.spec import part_membership

MEMBERSHIP = part_membership(class_lists.SHAPENET, class_lists.SHAPENET_CATEGORIES)


class ShapenetPart(CloudBuilder):
    """ShapeNet Part (Yi et al. 2016): 16 categories of objects with 50 parts, for non-commercial research."""

    task, up = "parts", "y"
    class_names, categories = class_lists.SHAPENET, class_lists.SHAPENET_CATEGORIES
    layouts = "synsetoffset2category.txt, train_test_split/ and a folder for each category"

    def find(self, folder: Path) -> dict[str, Loaders]:
        index = next(folder.glob("**/synsetoffset2category.txt"), None)
        if index is None:
            return {}
        names = index.read_text("utf-8-sig").lower().split()
        categories = {synset: self.categories.index(name) for name, synset in zip(names[::2], names[1::2], strict=True)}
        splits: dict[str, Loaders] = {}
        taken = set()
        # The official lists overlap. A shape stays in the first of these that names it.
        for split in ("test", "val", "train"):
            listing = index.parent / "train_test_split" / f"shuffled_{split}_file_list.json"
            splits[split] = {}
            for entry in json.loads(listing.read_bytes()):
                synset, shape = entry.split("/")[-2:]
                if (synset, shape) not in taken:
                    taken.add((synset, shape))
                    splits[split][f"{synset}/{shape}"] = partial(
                        _load, index.parent / synset, shape, categories[synset]
                    )
        return splits


def _load(folder: Path, shape: str, category: int) -> Example:
    parts = np.flatnonzero(MEMBERSHIP[category])
    if (folder / "points").is_dir():
        path = folder / "points_label" / f"{shape}.seg"
        points, labels = io.read(folder / "points" / f"{shape}.pts", "x y z").points, io.read_labels(path)
        if len(labels) != len(points):
            raise InputError(f"{path} has {len(labels)} labels for {len(points)} points. Fetch the data set again.")
        cloud = PointCloud(points, labels=labels - 1 + parts[0])
    else:
        path = folder / f"{shape}.txt"
        cloud = io.read(path, "x y z nx ny nz label")
    if not np.isin(np.asarray(cloud.labels), parts).all():
        raise InputError(f"{path} has labels outside its category's {len(parts)} parts. Fetch the data set again.")
    return Example(cloud, category)
