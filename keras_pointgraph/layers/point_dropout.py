"""Dropout for many points, without a random number for each value."""

import keras
from keras import ops

from keras_pointgraph.layers.point_ops import Tensor

TURNS = 1024.0  # enough to make two points' masks unrelated, and few enough for float32 to keep the fraction


class PointDropout(keras.layers.Dropout):
    """Drops x (B, N, F) at point i and channel c if the fraction of u_i · v_c + w_c is below the rate.

    u, v and w are random, so each value is dropped with exactly that chance. Drawing all B · N · F numbers took XLA a
    fifth of PS²-Net's training step on a CPU.
    """

    def call(self, x: Tensor, training: bool | None = None) -> Tensor:
        if not training or not self.rate:
            return x
        u = keras.random.uniform((*ops.shape(x)[:2], 1), 0.0, TURNS, "float32", self.seed_generator)
        v, w = ops.unstack(keras.random.uniform((2, x.shape[-1]), dtype="float32", seed=self.seed_generator))
        turns = u * v + w
        return x * ops.cast(ops.where(turns - ops.floor(turns) < self.rate, 0.0, 1 / (1 - self.rate)), x.dtype)
