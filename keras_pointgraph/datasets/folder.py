"""Finding labelled clouds in a user's folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from keras_pointgraph import io
from keras_pointgraph.datasets.collection import Collection, Source
from keras_pointgraph.datasets.dataset import Dataset
from keras_pointgraph.errors import InputError
from keras_pointgraph.files import PathLike, visible_files
from keras_pointgraph.geometry.cloud import PointCloud

SPLIT_FOLDERS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
LABEL_SUFFIXES = (".labels", ".seg", ".labels.txt", ".labels.npy")
CLASS_LIST = "classes.txt"


def from_folder(
    folder: PathLike,
    classes: Sequence[str] | None = None,
    *,
    task: str | None = None,
    pattern: str | None = None,
    columns: Sequence[str] | str | None = None,
    label_field: str | None = None,
    splits: Mapping[str, Sequence[str]] | None = None,
    **options: Any,
) -> Dataset:
    """A data set from a folder of labelled clouds, or of one folder for each class.

    Files under `train/`, `val/` and `test/` folders go to those splits, and all others to training. Without `val/`,
    a seeded share of the training files is held out. A cloud's labels are its `label` field, a LAS file's
    classification, or a file of the same name ending in .labels or .seg.

    Args:
        classes: names in label order. By default the lines of `classes.txt`, the class folders, or the labels found.
        task: "scene", "parts" or "classification". By default, clouds with labels serve a scene or a part model,
            and clouds without are classified by their folder.
        pattern: read only the files whose names match, such as "*.las".
        columns: for text files; see `kpg.read`.
        label_field: take the labels from this attribute.
        splits: path patterns that move files to a split, such as `{"test": ["site3_*"]}`.
        label_map: file label to class name or number; None for unlabelled.
        ignore: file labels that mean unlabelled, beside -1.
        class_weights: a list, a dict by name, or "balanced".
        up, unit: the files' up axis, by default the model's, and their unit of length.
        validation, seed: the share to hold out, and its seed.
    """
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Check the path.")
    files = visible_files(folder)
    label_files = {path for path in files if path.name.lower().endswith(LABEL_SUFFIXES)}
    clouds = [
        path
        for path in files
        if path not in label_files and path.name.lower() not in (CLASS_LIST, "readme.txt", "license.txt")
        if (fnmatch(path.name, pattern) if pattern else path.suffix.lower() in io.READ_SUFFIXES)
    ]
    if not clouds:
        raise InputError(f"{folder} has no point cloud files ({pattern or ', '.join(io.READ_SUFFIXES)}).")
    if classes is None and (folder / CLASS_LIST).is_file():
        classes, unlabelled = _read_class_list(folder / CLASS_LIST)
        if unlabelled is not None and "label_map" not in options:
            options["label_map"] = {unlabelled: None} | {i + (i >= unlabelled): name for i, name in enumerate(classes)}

    sources: dict[str, list[Source]] = {}
    for path in clouds:
        parents = path.relative_to(folder).parts[:-1]
        split = next((SPLIT_FOLDERS[name.lower()] for name in parents if name.lower() in SPLIT_FOLDERS), "train")
        split = next((to for to, names in (splits or {}).items() if any(map(path.match, names))), split)
        group = next((name for name in parents if name.lower() not in SPLIT_FOLDERS), None)
        sources.setdefault(split, []).append(Source(str(path), partial(_load, path, columns, label_field), group))

    everything = [source for members in sources.values() for source in members]
    in_class_folders = all(source.group for source in everything)
    if task is None and in_class_folders:
        named = classes is not None and {source.group for source in everything} <= set(classes)
        task = "classification" if named or everything[0].load().labels is None else None
    if task == "classification" and not in_class_folders:
        loose = next(source for source in everything if not source.group)
        raise InputError(f"{loose.name} is not in a class folder. Put each file in a folder named after its class.")
    if task != "classification":
        sources = {split: [replace(source, group=None) for source in members] for split, members in sources.items()}
    return Collection(sources, task, classes, **options)


def _read_class_list(path: Path) -> tuple[list[str], int | None]:
    """The names, one a line, and the label of a line that reads "unlabelled"."""
    names = [line.strip() for line in path.read_text("utf-8-sig", "replace").strip().splitlines()]
    unlabelled = next((i for i, name in enumerate(names) if name.lower() in ("unlabelled", "unlabeled")), None)
    return [name for i, name in enumerate(names) if i != unlabelled], unlabelled


def _load(path: Path, columns: Sequence[str] | str | None, label_field: str | None) -> PointCloud:
    cloud = io.read(path, columns)
    beside = (path.with_name(stem + suffix) for stem in (path.stem, path.name) for suffix in LABEL_SUFFIXES)
    label_file = next((file for file in beside if file.is_file()), None)
    labels = cloud.labels
    if label_field is not None:
        if label_field not in cloud.attributes:
            raise InputError(f"{path} has no field {label_field!r}. It has: {', '.join(cloud.attributes) or 'none'}.")
        labels = cloud.attributes[label_field]
    elif label_file is not None:
        labels = io.read_labels(label_file)
        if len(labels) != len(cloud):
            raise InputError(f"{label_file} has {len(labels)} labels for {len(cloud)} points. Give one for each.")
    elif labels is None and np.any(cloud.attributes.get("classification", 0)):  # all 0 is LAS for "never classified"
        labels = cloud.attributes["classification"]
    return replace(cloud, labels=labels)
