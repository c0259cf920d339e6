"""Adding results to a cloud, and choosing the writer for a file."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from keras_pointgraph.errors import InputError
from keras_pointgraph.files import PathLike, atomic
from keras_pointgraph.geometry.cloud import PointCloud, as_colors, as_labels, checked
from keras_pointgraph.io.fields import SPELLINGS, Fields, free_name, key, narrowed

_WRITERS = {
    ".csv": "text.write",
    ".las": "las.write",
    ".laz": "las.write",
    ".npz": "arrays.write_npz",
    ".pcd": "pcd.write",
    ".ply": "ply_writer.write",
}
WRITE_SUFFIXES = tuple(_WRITERS)


def write(
    path: PathLike,
    cloud: PointCloud,
    labels: ArrayLike | None = None,
    confidence: ArrayLike | None = None,
    *,
    colors: ArrayLike | None = None,
    classification: bool = False,
) -> Path:
    """Write the cloud in the format that the extension names, whole or not at all, and return the path.

    `labels` and `confidence` become the fields `label` and `confidence`; any that the cloud had stay, as
    `original_label` and `original_confidence`. `colors`, (N, 3) in 0-1, replaces its colours. In LAS,
    `classification` also puts the labels in the classification field.
    """
    path = Path(path).expanduser()
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: cannot write {path.suffix!r} files. Use one of {', '.join(WRITE_SUFFIXES)}.")
    if not isinstance(cloud, PointCloud):
        raise InputError(f"{path}: cannot write a {type(cloud).__name__}. Wrap the points in PointCloud(points).")
    if not len(cloud):
        raise InputError(f"{path}: there are no points to write. Check what made the cloud.")
    cloud = _with_results(path, cloud, labels, confidence, colors)
    if classification:
        cloud = _with_classification(path, cloud)
    module, name = _WRITERS[path.suffix.lower()].split(".")
    with atomic(path) as scratch:
        if cloud.path and cloud.path.exists() and path.exists() and path.samefile(cloud.path):
            raise InputError(f"{path}: is the input, which is never replaced. Choose another name.")
        try:
            getattr(import_module(f"{__package__}.{module}"), name)(scratch, cloud)
        except InputError as error:  # the adapter knows only the scratch path
            raise InputError(str(error).replace(str(scratch), str(path))) from None
    return path


def _with_results(
    path: Path, cloud: PointCloud, labels: ArrayLike | None, confidence: ArrayLike | None, colors: ArrayLike | None
) -> PointCloud:
    cloud = replace(cloud)  # a checked copy, with attributes of its own
    if labels is not None:
        if cloud.labels is not None:
            cloud.attributes[free_name("original_label", cloud.attributes)] = narrowed(cloud.labels, np.int32)
        _set_aside(cloud.attributes, "label", SPELLINGS["labels"])
        cloud.labels = as_labels(labels, len(cloud), f"{path}: labels")
        if cloud.original is not None:  # the new field is "label", whatever the input called its own
            stored = {
                name: values for name, values in cloud.original.fields.items() if key(name) not in SPELLINGS["labels"]
            }
            cloud.original = replace(cloud.original, fields=stored)
    if confidence is not None:
        _set_aside(cloud.attributes, "confidence", ["confidence"])
        cloud.attributes["confidence"] = checked(confidence, (len(cloud),), f"{path}: confidences").astype(np.float32)
    if colors is not None:
        cloud.colors = as_colors(colors, len(cloud), f"{path}: colors")
    return cloud


def _with_classification(path: Path, cloud: PointCloud) -> PointCloud:
    if path.suffix.lower() not in (".las", ".laz") or cloud.labels is None:
        raise InputError(
            f"{path}: classification=True needs labels and a .las or .laz file. Give both, or leave it out."
        )
    from keras_pointgraph.io.las import highest_class

    if cloud.labels.max() > (highest := highest_class(cloud)):
        raise InputError(
            f"{path}: label {cloud.labels.max()} does not fit this classification field, which ends at {highest}. "
            "Leave classification= out and use the label dimension."
        )
    _set_aside(cloud.attributes, "classification", ["classification"])
    cloud.attributes["classification"] = cloud.labels.clip(0).astype(np.uint8)  # 0 is "never classified"
    return cloud


def _set_aside(attributes: Fields, name: str, keys: list[str]) -> None:
    for old in [old for old in attributes if key(old) in keys]:
        attributes[free_name(f"original_{name}", attributes)] = attributes.pop(old)
