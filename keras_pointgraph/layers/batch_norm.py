"""Batch normalisation as a scale and a shift, which its owner folds into a matrix product."""

from collections.abc import Callable

from keras import ops

from keras_pointgraph.layers.base import PointLayer
from keras_pointgraph.layers.point_ops import Tensor, masked_mean

MOMENTUM = 0.9
EPSILON = 1e-5


class FoldedBatchNorm(PointLayer):
    """Batch normalisation of x + bias, (B, N, F), over the real points of all clouds."""

    def build(self, input_shape: tuple) -> None:
        def vector(name: str, initializer: str, trainable: bool = True) -> Tensor:
            options = {"trainable": trainable, "aggregation": "none" if trainable else "mean"}  # over replicas
            return self.add_weight(input_shape[-1:], initializer, autocast=False, name=name, **options)

        self.bias = vector("bias", "zeros")
        self.gamma = vector("gamma", "ones")
        self.beta = vector("beta", "zeros")
        self.moving_mean = vector("moving_mean", "zeros", trainable=False)
        self.moving_variance = vector("moving_variance", "ones", trainable=False)

    def learns(self, training: bool | None) -> bool:
        return bool(training) and self.trainable

    def affine(
        self, moments: Callable[[], tuple[Tensor, Tensor]] | None = None, remember: bool = True
    ) -> tuple[Tensor, Tensor]:
        """The scale and shift for a batch's (mean, variance), which the moving ones `remember`, or for those."""
        mean, variance = self.moving_mean, self.moving_variance
        if moments is not None:
            mean, variance = (ops.reshape(moment, (-1,)) for moment in moments())
            mean, variance = mean + self.bias, ops.relu(variance)
            for moving, new in ((self.moving_mean, mean), (self.moving_variance, variance)) if remember else ():
                moving.assign(MOMENTUM * moving + (1 - MOMENTUM) * ops.stop_gradient(new))
        scale = self.gamma * ops.rsqrt(variance + EPSILON)
        return scale, self.beta + (self.bias - mean) * scale

    def call(self, x: Tensor, real: Tensor | None = None, training: bool | None = None) -> Tensor:
        def moments() -> tuple[Tensor, Tensor]:
            wide = ops.cast(x, "float32")
            mean = masked_mean(wide, real, axis=(0, 1))
            variance = masked_mean(ops.square(wide - ops.stop_gradient(mean)), real, axis=(0, 1))
            # One vector has no spread: a batch of one cloud's descriptor uses the moving statistics.
            alone = ops.shape(x)[0] * ops.shape(x)[1] == 1
            moving = self.moving_mean - self.bias, ops.convert_to_tensor(self.moving_variance)
            return ops.where(alone, moving[0], mean), ops.where(alone, moving[1], variance)

        scale, shift = self.affine(moments if self.learns(training) else None)
        return x * ops.cast(scale, x.dtype) + ops.cast(shift, x.dtype)
