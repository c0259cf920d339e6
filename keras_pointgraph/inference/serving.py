"""From a network's logits to probabilities, for `predict` and for exports alike."""

from collections.abc import Mapping
from typing import Any

import keras
from keras import ops

from keras_pointgraph.layers.point_ops import FAR, Tensor, masked_mean
from keras_pointgraph.models import PointModel


class Serving(keras.Model):
    """A model whose outputs are `labels` and `probabilities`, restricted to the category's parts if it has categories.

    The channels come as `features` or under their own names. A category of -1 stands for the likeliest one.
    """

    def __init__(self, network: PointModel, **kwargs: Any) -> None:
        super().__init__(autocast=False, dtype="float32", **kwargs)
        self.network = network
        self.built = True

    def call(self, inputs: Mapping[str, Tensor]) -> dict[str, Tensor]:
        spec, inputs = self.network.spec, dict(inputs)
        if spec.channels and "features" not in inputs:
            inputs["features"] = ops.concatenate([inputs.pop(name) for name in spec.channels], axis=-1)
        logits = self.network(inputs, training=False)
        if spec.categories:
            membership = ops.convert_to_tensor(spec.membership.astype("float32"))
            shares = masked_mean(ops.softmax(logits), inputs.get("mask"))[:, 0] @ ops.transpose(membership)
            given = ops.cast(inputs["category"], "int32")
            category = ops.where(given < 0, _best(shares), given)
            logits = logits - FAR * (1 - ops.take(membership, category, axis=0)[:, None])
        return {"labels": _best(logits), "probabilities": ops.softmax(logits)}

    def raw_signature(self) -> dict[str, keras.InputSpec]:
        """What an export takes."""
        network = self.network
        names = ("points", *network.spec.channels)
        signature = {name: keras.InputSpec("float32", (None, None, 3), name=name) for name in names}
        if network.takes_category or network.spec.categories:
            signature["category"] = keras.InputSpec("int32", (None,), name="category")
        return signature


def _best(scores: Tensor) -> Tensor:
    """The argmax. Keras' own uses bit operations that ONNX and LiteRT lack."""
    return ops.cast(ops.top_k(scores, 1)[1][..., 0], "int32")
