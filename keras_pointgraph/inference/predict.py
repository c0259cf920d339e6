"""`kpg.predict`: a label for every point of a cloud, or one for the whole."""

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from keras_pointgraph import io
from keras_pointgraph.geometry import objects, scenes
from keras_pointgraph.geometry.cloud import PointCloud
from keras_pointgraph.geometry.neighbors import carry
from keras_pointgraph.geometry.surface import Surface, measured_surface, model_points
from keras_pointgraph.inference.results import Classification, Segmentation
from keras_pointgraph.inference.runner import Runner
from keras_pointgraph.models.base import PointModel, require_servable
from keras_pointgraph.spec import UNLABELLED, InputSpec

BATCH_POINTS = 8192
GLANCE_POINTS = 1024  # enough to tell an object's category


def predict(
    model: PointModel,
    cloud: Any,
    category: str | int | None = None,
    *,
    up: str | None = None,
    unit: str | float = "m",
    columns: Sequence[str] | str | None = None,
    progress: bool = True,
) -> Any:
    """Label a cloud: a `Segmentation` of every point in input order, or a classifier's `Classification`.

    Args:
        cloud: a file's path, a `PointCloud` or an (N, 3) array.
        category: the kind of object, for a part model. By default the model works it out.
        up: the cloud's up axis, such as "z" or "-y". By default the model's own.
        unit: a scan's unit of length: "m", "cm", "mm", "km", "in", "ft", "us-ft", or a number of metres.
        columns: the columns of a text file; see `kpg.read`.
        progress: show a bar when a scan takes more than a moment.

    >>> result = predict(kpg.zoo.load("rgcnn_shapenet"), kpg.geometry.generated.chair(512))
    >>> result.category, result.labels.shape
    ('chair', (512,))
    """
    require_servable(model)
    spec, runner = model.spec, Runner.of(model)
    number = UNLABELLED if category is None else model.category_index(category)
    if isinstance(cloud, str | os.PathLike):
        cloud = io.read(cloud, columns)
    elif not isinstance(cloud, PointCloud):
        cloud = PointCloud(cloud)

    if spec.task == "scene":
        scan, tiles = scenes.cut_scan(cloud, spec, up, unit)
        probabilities, sources = _merged_tiles(runner, scan, tiles, spec, progress), scan.points
    else:
        surface = measured_surface(cloud, model_points(cloud, spec, up, unit), spec, up)
        surface, origin = objects.object_sample(surface, spec)
        if spec.categories and number == UNLABELLED:
            glance = runner.probabilities([surface[:: -(-len(surface) // GLANCE_POINTS)]])[0]
            number = int(spec.membership[:, glance[0].argmax()].argmax())
        probabilities, sources = runner.probabilities([surface], number)[0], surface.points + origin
    if spec.task == "classification":
        return Classification(cloud, probabilities, spec.class_names, up or spec.up)

    labels, confidence = np.full(len(cloud), UNLABELLED, np.int32), np.zeros(len(cloud), np.float32)
    with _bar(len(cloud), "Labelling", "point", progress) as bar:
        for rows, carried in carry(probabilities, sources, model_points(cloud, spec, up, unit)):
            labels[rows], confidence[rows] = carried.argmax(axis=1), carried.max(axis=1).clip(max=1)
            bar.update(len(rows))
    name = spec.categories[number] if spec.categories else None
    return Segmentation(cloud, labels, confidence, spec.class_names, up or spec.up, name)


def _merged_tiles(
    runner: Runner, scan: Surface, tiles: Iterator[scenes.Tile], spec: InputSpec, progress: bool
) -> np.ndarray:
    """Probabilities for a thinned scan: its tiles' weighted mean or, in columns, the most confident."""
    merged = np.zeros((len(scan), len(spec.class_names)), np.float32)
    seen = np.zeros(len(scan), bool)
    with _bar(len(scan), "Tiles", "point", progress) as bar:
        while batch := list(itertools.islice(tiles, max(1, BATCH_POINTS // spec.sample_points))):
            for tile, found in zip(batch, runner.probabilities([scan[tile.rows] for tile in batch]), strict=True):
                found = found * tile.weights[:, None]
                if spec.columns is None:
                    merged[tile.rows] += found
                else:
                    better = found.max(axis=1) > merged[tile.rows].max(axis=1)
                    merged[tile.rows[better]] = found[better]
                bar.update(np.count_nonzero(~seen[tile.rows]))
                seen[tile.rows] = True
    merged /= merged.sum(axis=1, keepdims=True)
    return merged


def _bar(total: int, name: str, unit: str, shown: bool) -> tqdm:
    return tqdm(total=total, desc=name, unit=unit, unit_scale=True, delay=1.0, leave=False, disable=not shown)
