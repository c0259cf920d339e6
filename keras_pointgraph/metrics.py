"""Keras metrics that follow the standard protocols. They take logits, and ignore the label -1."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_pointgraph import class_lists
from keras_pointgraph.layers.base import constructor_arguments, serializable
from keras_pointgraph.layers.point_ops import FAR, Tensor
from keras_pointgraph.spec import part_membership


def shape_ious(labels: Tensor, logits: Tensor, membership: Tensor) -> tuple[Tensor, Tensor]:
    """Each shape's mean IoU over its category's parts (B,), and its category as a one-hot (B, categories).

    The prediction is the best part within the category; a part absent from both truth and prediction scores 1.
    """
    membership = ops.cast(membership, "float32")
    classes = ops.arange(membership.shape[1])
    labels = ops.cast(labels, "int32")[..., None]
    truth = ops.cast(labels == classes, "float32")
    true_counts = ops.sum(truth, axis=1)
    category = ops.cast(true_counts @ ops.transpose(membership) > 0, "float32")
    parts = category @ membership
    best = ops.argmax(ops.cast(logits, "float32") - FAR * (1 - parts[:, None]), axis=-1)
    predicted = ops.cast((ops.cast(best, "int32")[..., None] == classes) & (labels >= 0), "float32")
    both = ops.sum(truth * predicted, axis=1)
    either = true_counts + ops.sum(predicted, axis=1) - both
    ious = ops.where(either > 0, both / ops.maximum(either, 1.0), 1.0)
    return ops.sum(ious * parts, axis=-1) / ops.maximum(ops.sum(parts, axis=-1), 1.0), category


@serializable
class InstanceMeanIoU(keras.metrics.Metric):
    """The mean over shapes of each shape's part IoU. By default the classes are ShapeNet Part's."""

    def __init__(
        self,
        class_names: Sequence[str] = class_lists.SHAPENET,
        categories: Sequence[str] = class_lists.SHAPENET_CATEGORIES,
        name: str = "instance_miou",
        **kwargs: Any,
    ) -> None:
        super().__init__(name=name, **kwargs)
        self.class_names, self.categories = tuple(class_names), tuple(categories)
        self.membership = part_membership(self.class_names, self.categories)
        self.totals = self.add_variable((len(self.membership),), "zeros", name="totals")
        self.counts = self.add_variable((len(self.membership),), "zeros", name="counts")

    def update_state(self, labels: Tensor, logits: Tensor, sample_weight: Tensor | None = None) -> None:
        ious, category = shape_ious(labels, logits, self.membership)
        self.totals.assign_add(ops.sum(category * ious[:, None], axis=0))
        self.counts.assign_add(ops.sum(category, axis=0))

    def result(self) -> Tensor:
        return ops.divide_no_nan(ops.sum(self.totals), ops.sum(self.counts))

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), **constructor_arguments(self)}


@serializable
class ClassMeanIoU(InstanceMeanIoU):
    """The mean over the categories that occur of their shapes' mean part IoU."""

    def __init__(
        self,
        class_names: Sequence[str] = class_lists.SHAPENET,
        categories: Sequence[str] = class_lists.SHAPENET_CATEGORIES,
        name: str = "class_miou",
        **kwargs: Any,
    ) -> None:
        super().__init__(class_names, categories, name, **kwargs)

    def result(self) -> Tensor:
        means = ops.divide_no_nan(self.totals, self.counts)
        return ops.divide_no_nan(ops.sum(means), ops.sum(ops.sign(self.counts)))


@serializable
class Accuracy(keras.metrics.Mean):
    """The share of labelled points, or clouds, that are right."""

    def __init__(self, name: str = "accuracy", **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)

    def update_state(self, labels: Tensor, logits: Tensor, sample_weight: Tensor | None = None) -> None:
        labels = ops.reshape(ops.cast(labels, "int32"), (-1,))
        predicted = ops.reshape(ops.cast(ops.argmax(logits, axis=-1), "int32"), (-1,))
        super().update_state(ops.cast(predicted == labels, "float32"), ops.cast(labels >= 0, "float32"))


@serializable
class MeanIoU(keras.metrics.MeanIoU):
    """The mean IoU over the classes that occur, pooled over all labelled points."""

    def __init__(self, num_classes: int, name: str = "miou", **kwargs: Any) -> None:
        super().__init__(num_classes, name=name, **{**kwargs, "ignore_class": -1, "sparse_y_pred": False})
