"""The papers' shared unit: dense, batch norm, ReLU."""

from typing import Any

from keras import ops

from keras_pointgraph.layers.base import PointLayer, require_positive, serializable
from keras_pointgraph.layers.batch_norm import FoldedBatchNorm
from keras_pointgraph.layers.point_ops import Tensor, project


@serializable
class PointDense(PointLayer):
    """ReLU(norm([x, context] · W + b)) at every point.

    `x` is (B, N, F). `context` is (B, 1, G): channels that are the same at every point, projected once a cloud.
    """

    def __init__(self, units: int, batch_norm: bool = True, relu: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(units=units)
        self.units, self.batch_norm, self.relu = units, batch_norm, relu
        self.supports_masking = True

    def build(self, x_shape: tuple, context_shape: tuple | None = None) -> None:
        width = x_shape[-1] + (context_shape[-1] if context_shape else 0)
        self.kernel = self.add_weight((width, self.units), "glorot_uniform", autocast=False, name="kernel")
        if self.batch_norm:  # it holds the bias
            self.norm = FoldedBatchNorm(dtype=self.dtype_policy, name="norm")
            self.norm.build((self.units,))
        else:
            self.bias = self.add_weight((self.units,), "zeros", autocast=False, name="bias")

    def folded(self) -> tuple[Tensor, Tensor]:
        """The kernel and bias with the moving statistics folded in."""
        if not self.batch_norm:
            return ops.convert_to_tensor(self.kernel), ops.convert_to_tensor(self.bias)
        scale, shift = self.norm.affine()
        return self.kernel * scale, shift

    def call(
        self, x: Tensor, context: Tensor | None = None, mask: Tensor | None = None, training: bool | None = None
    ) -> Tensor:
        learning_norm = self.batch_norm and self.norm.learns(training)
        kernel, offset = (self.kernel, None) if learning_norm else self.folded()
        width = x.shape[-1]
        if context is not None:
            y = project(x, kernel[:width]) + ops.cast(project(context, kernel[width:], offset), x.dtype)
        elif learning_norm:
            y = project(x, kernel)
        else:
            return project(x, kernel, offset, self.relu)
        if learning_norm:
            y = self.norm(y, real=mask, training=True)
        return ops.relu(y) if self.relu else y

    def compute_output_shape(self, x_shape: tuple, context_shape: tuple | None = None) -> tuple:
        return (*x_shape[:-1], self.units)
