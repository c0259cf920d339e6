"""Scoring a model on a split through `predict`, by the standard protocols."""

from dataclasses import dataclass, field, replace
from typing import Any

import keras
import numpy as np
from tqdm import tqdm

from keras_pointgraph.datasets import Dataset, Example
from keras_pointgraph.errors import InputError
from keras_pointgraph.geometry import columns, scenes
from keras_pointgraph.geometry.surface import model_points
from keras_pointgraph.geometry.voxels import voxel_labels
from keras_pointgraph.inference.predict import predict
from keras_pointgraph.metrics import shape_ious
from keras_pointgraph.models import PointModel
from keras_pointgraph.spec import UNLABELLED, InputSpec


@dataclass
class Scores:
    """What an evaluation counted. Adding two pools their counts, as six-fold S3DIS scores do."""

    spec: InputSpec
    confusion: np.ndarray  # rows are true classes; of points, or of a classifier's clouds
    clouds: int = 0
    shapes: list[tuple[int, float]] = field(default_factory=list)  # each shape's category and IoU
    voxels: np.ndarray = field(default_factory=lambda: np.zeros(2, np.int64))  # right, and all

    def __add__(self, other: Scores) -> Scores:
        counts = ("confusion", "clouds", "shapes", "voxels")
        return replace(self, **{name: getattr(self, name) + getattr(other, name) for name in counts})

    @property
    def by_class(self) -> dict[str, float]:
        """Percentages for the classes that occur: a category's shape IoU, a class's IoU, or a classifier's accuracy."""
        if self.spec.categories:
            categories, ious = np.transpose(self.shapes)
            return {self.spec.categories[int(c)]: 100 * ious[categories == c].mean() for c in np.unique(categories)}
        right, total = np.diag(self.confusion), self.confusion.sum(axis=1)
        if self.spec.task != "classification":
            total = total + self.confusion.sum(axis=0) - right
        return {name: 100 * right[i] / total[i] for i, name in enumerate(self.spec.class_names) if total[i]}

    @property
    def summary(self) -> dict[str, float]:
        """The task's headline percentages."""
        accuracy, mean = 100 * np.trace(self.confusion) / self.confusion.sum(), np.mean(list(self.by_class.values()))
        if self.spec.task == "classification":
            scores = {"accuracy": accuracy, "class_accuracy": mean}
        elif self.spec.task == "parts":
            instance = 100 * np.mean([iou for _, iou in self.shapes])
            scores = {"instance_miou": instance, "class_miou": mean if self.spec.categories else instance}
            scores["accuracy"] = accuracy
        else:
            scores = {"miou": mean, "accuracy": accuracy}
            scores |= {"voxel_accuracy": 100 * self.voxels[0] / self.voxels[1]} if self.voxels[1] else {}
        return {name: round(float(value), 2) for name, value in scores.items()}

    def to_dict(self) -> dict[str, Any]:
        by_class = {name: round(float(value), 2) for name, value in self.by_class.items()}
        return {**self.summary, "by_class": by_class, "clouds": self.clouds, "scored": int(self.confusion.sum())}

    def __repr__(self) -> str:
        return ", ".join(f"{name} {value:.1f}" for name, value in self.summary.items())


def evaluate(
    model: PointModel, data: Dataset, split: str = "test", colors: bool = True, progress: bool = True
) -> Scores:
    """Score every labelled point of every cloud through `predict`. Part models are told the category.

    With `colors=False`, the clouds' colour is taken away first.
    """
    spec, numbers, size = model.spec, data.class_numbers(model.spec), len(model.spec.class_names)
    scores = Scores(spec, np.zeros((size, size), np.int64))
    examples = data.examples(split)
    for example in tqdm(
        examples, "Scoring", data.sizes[split], unit="cloud", delay=2, leave=False, disable=not progress
    ):
        cloud, category = example.cloud, data.category_of(example, spec)
        cloud = cloud if colors else replace(cloud, colors=None)
        result = predict(model, cloud, None if category < 0 else category, up=data.up, unit=data.unit, progress=False)
        if spec.task == "classification":
            truth, found = numbers[[example.group]], result.probabilities.argmax(keepdims=True)
        else:
            truth, found = np.where(result.labels == UNLABELLED, UNLABELLED, numbers[cloud.labels]), result.labels
        if spec.columns is not None:
            truth, found = _apply_protocol(scores, example, data, truth, found)
        truth, found = truth[truth != UNLABELLED], found[truth != UNLABELLED]
        scores.clouds += 1
        scores.confusion += np.bincount(truth * size + found, minlength=size * size).reshape(size, size)
        if spec.task == "parts" and len(truth):
            iou, _ = shape_ious(truth[None], np.eye(size, dtype=np.float32)[found][None], spec.membership)
            scores.shapes.append((category, float(keras.ops.convert_to_numpy(iou)[0])))
    if not scores.confusion.any():
        raise InputError(f"The {split} split has no labelled points. Check the class list and the ignored label.")
    return scores


def _apply_protocol(
    scores: Scores, example: Example, data: Dataset, truth: np.ndarray, found: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Count voxels, and keep only the points that the published protocol scores."""
    spec, protocol, real = scores.spec, scores.spec.columns, found != UNLABELLED
    assert protocol is not None
    points, truth, found = model_points(example.cloud, spec, data.up, data.unit)[real], truth[real], found[real]
    if protocol.score_voxel:
        true, ours = voxel_labels(points, [truth, found], protocol.score_voxel, protocol.score_majority)
        scores.voxels += [np.sum(true == ours), np.sum(true != UNLABELLED)]
    if not protocol.score_drawn:
        return truth, found
    draws = columns.single_draws(
        scenes.ground_plan(points, spec), protocol, spec.sample_points, np.random.default_rng(0)
    )
    rows = np.concatenate([np.empty(0, np.intp), *(np.resize(rows, spec.sample_points) for rows, _ in draws)])
    return truth[rows], found[rows]
