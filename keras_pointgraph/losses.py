"""The loss for labels of points and of whole clouds."""

from typing import Any

import keras
from keras import ops

from keras_pointgraph.layers.base import serializable
from keras_pointgraph.layers.point_ops import Tensor


@serializable
class PointCrossentropy(keras.losses.Loss):
    """Cross-entropy from logits, averaged over each cloud's labelled points and then over clouds.

    Labels are (B, N) or (B,); -1 is unlabelled and counts for nothing.

    Args:
        iou_weight: add so much of each cloud's soft 1 - mIoU, in which a small part counts as much as a large one, and
            so does a part that is predicted but absent.
    """

    def __init__(
        self, label_smoothing: float = 0.0, name: str = "point_crossentropy", iou_weight: float = 0.0, **kwargs: Any
    ) -> None:
        super().__init__(name=name, **{"dtype": "float32", **kwargs})
        self.label_smoothing, self.iou_weight = label_smoothing, iou_weight

    def call(self, labels: Tensor, logits: Tensor) -> Tensor:
        labels = ops.reshape(ops.cast(labels, "int32"), ops.shape(logits)[:-1])
        classes = logits.shape[-1]
        truth = ops.cast(labels[..., None] == ops.arange(classes), "float32")
        targets = (1 - self.label_smoothing) * truth + self.label_smoothing / classes
        losses = -ops.sum(targets * ops.log_softmax(logits), axis=-1)
        labelled = ops.cast(labels >= 0, "float32")
        if len(logits.shape) == 2:
            return losses * labelled
        if self.iou_weight:
            losses = losses + self.iou_weight * _missed_iou(truth, ops.softmax(logits) * labelled[..., None])
        return losses * labelled / ops.maximum(ops.mean(labelled, axis=1, keepdims=True), 1e-9)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "label_smoothing": self.label_smoothing, "iou_weight": self.iou_weight}


def _missed_iou(truth: Tensor, found: Tensor) -> Tensor:
    """Σ (1 - IoU) over the classes, divided by how many occur, as (B, 1). Each union gains one point."""
    wrong = ops.sum(ops.square(truth - found), axis=1)
    missed = ops.sum(wrong / (wrong + ops.sum(truth * found, axis=1) + 1), axis=-1, keepdims=True)
    return missed / ops.maximum(ops.sum(ops.max(truth, axis=1), axis=-1, keepdims=True), 1.0)
