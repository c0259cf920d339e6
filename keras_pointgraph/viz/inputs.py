"""Checks on what callers hand to a picture."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.viz.palette import class_ids

Points = PointCloud | ArrayLike
UNLABELLED = "unlabelled"


def as_cloud(points: Points) -> PointCloud:
    if isinstance(points, PointCloud):
        return points
    array = _numbers(points, "points")
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"points has shape {array.shape}. Give one cloud, as an (N, 3) array or a PointCloud.")
    return PointCloud(array)


def per_point(data: ArrayLike, name: str, *shape: int) -> np.ndarray:
    array = _numbers(data, name)
    if array.shape != shape:
        raise InputError(f"{name} has shape {array.shape}, but the points need {shape}. Give one entry per point.")
    return array


def as_labels(labels: ArrayLike, class_names: Sequence[str] | None, count: int, name: str = "labels") -> np.ndarray:
    ids = class_ids(per_point(labels, name, count), name)
    if class_names is not None and ids.max(initial=-1) >= len(class_names):
        raise InputError(
            f"{name} go up to {ids.max()}, but there are {len(class_names)} class names. Name every class."
        )
    return ids


def as_colors(colors: ArrayLike, count: int) -> np.ndarray:
    """RGB in 0-1, from 0-1 or 0-255."""
    rgb = np.nan_to_num(per_point(colors, "colors", count, 3))
    return np.clip(rgb / 255 if rgb.max(initial=0) > 2 else rgb, 0, 1)


def classes_present(labels: np.ndarray, class_names: Sequence[str] | None) -> dict[int, str]:
    """The name of each id that occurs, in the order of a legend."""
    ids = sorted(np.unique(labels).tolist(), key=lambda i: (i < 0, i))
    return {i: UNLABELLED if i < 0 else str(i if class_names is None else class_names[i]) for i in ids}


def _numbers(data: ArrayLike, name: str) -> np.ndarray:
    try:
        return np.asarray(data, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers; this {type(data).__name__} is not one.") from error
