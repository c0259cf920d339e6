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
    """

    def __init__(self, label_smoothing: float = 0.0, name: str = "point_crossentropy", **kwargs: Any) -> None:
        super().__init__(name=name, **{"dtype": "float32", **kwargs})
        self.label_smoothing = label_smoothing

    def call(self, labels: Tensor, logits: Tensor) -> Tensor:
        labels = ops.reshape(ops.cast(labels, "int32"), ops.shape(logits)[:-1])
        classes = logits.shape[-1]
        targets = ops.cast(labels[..., None] == ops.arange(classes), "float32")
        targets = (1 - self.label_smoothing) * targets + self.label_smoothing / classes
        losses = -ops.sum(targets * ops.log_softmax(logits), axis=-1)
        labelled = ops.cast(labels >= 0, "float32")
        if len(logits.shape) == 2:
            return losses * labelled
        return losses * labelled / ops.maximum(ops.mean(labelled, axis=1, keepdims=True), 1e-9)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "label_smoothing": self.label_smoothing}
