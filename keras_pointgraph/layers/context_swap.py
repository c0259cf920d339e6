"""A regulariser for the vectors that describe whole clouds."""

from typing import Any

import keras
from keras import ops

from keras_pointgraph.layers.base import PointLayer
from keras_pointgraph.layers.point_ops import Tensor


class ContextSwap(PointLayer):
    """In training, a share `rate` of the clouds get the vector (B, 1, G) of another cloud of the batch."""

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not 0 <= rate < 1:
            raise ValueError(f"The share of swaps must be at least 0 and below 1, not {rate}.")
        self.rate, self.generator = rate, keras.random.SeedGenerator()
        self.built = True

    def call(self, context: Tensor, training: bool | None = None) -> Tensor:
        if not training:
            return context
        draws = keras.random.uniform((ops.shape(context)[0], 1, 1), dtype="float32", seed=self.generator)
        return ops.where(draws < self.rate, ops.concatenate([context[1:], context[:1]], axis=0), context)
