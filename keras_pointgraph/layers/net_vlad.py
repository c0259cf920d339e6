"""PS²-Net's global encoder (Zhao et al. 2020, after Arandjelović et al. 2016)."""

from typing import Any

import keras
from keras import ops

from keras_pointgraph.layers.base import PointLayer, require_positive, serializable
from keras_pointgraph.layers.point_ops import Tensor, fill_padding, project


@serializable
class NetVLAD(PointLayer):
    """A cloud's residuals from learned cluster centres.

        a_m(y) = softmax_m(w_mᵀ y + b_m)      v_m = Σ_i a_m(y_i) (y_i - c_m)    (5)

    Points are L2-normalised first, then each v_m, then the whole. (B, N, F) becomes (B, clusters · F).

    >>> NetVLAD(4)(np.random.default_rng(0).random((2, 100, 8))).shape[-1]
    32
    """

    def __init__(self, clusters: int = 16, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(clusters=clusters)
        self.clusters = clusters

    def build(self, y_shape: tuple) -> None:
        shape = (y_shape[-1], self.clusters)
        # Points have unit length, so unit-variance weights are what tells clusters apart at the start.
        spread = keras.initializers.RandomNormal(stddev=1.0)
        self.kernel = self.add_weight(shape, spread, autocast=False, name="kernel")
        self.bias = self.add_weight(shape[1:], "zeros", autocast=False, name="bias")
        self.centers = self.add_weight(shape[::-1], "glorot_uniform", autocast=False, name="centers")

    def assignments(self, y: Tensor) -> Tensor:
        """a_m(y_i), as (B, N, clusters)."""
        y = ops.convert_to_tensor(y)
        return self._assign(y, _inverse_length(y))

    def _assign(self, y: Tensor, inverse_length: Tensor) -> Tensor:
        return ops.softmax(ops.cast(project(y, self.kernel), "float32") * inverse_length + self.bias)

    def call(self, y: Tensor, mask: Tensor | None = None) -> Tensor:
        y = fill_padding(y, mask)
        inverse_length = _inverse_length(y)  # applied to the narrow factors, never to y itself
        shares = fill_padding(self._assign(y, inverse_length), mask)
        if y.dtype == "float16":  # its sums overflow
            y = ops.cast(y, "float32")
        # Σ_i a_im (y_i - c_m) = (Aᵀ Y)_m - (Σ_i a_im) c_m, with no N × M × F tensor.
        sums = ops.matmul(ops.swapaxes(ops.cast(shares * inverse_length, y.dtype), 1, 2), y)
        residuals = ops.cast(sums, "float32") - ops.sum(shares, axis=1)[..., None] * self.centers
        flat = ops.reshape(residuals * _inverse_length(residuals), (-1, self.clusters * y.shape[-1]))
        return ops.cast(flat * _inverse_length(flat), self.compute_dtype)

    def compute_mask(self, y: Tensor, previous_mask: Tensor | None) -> None:
        return None

    def compute_output_shape(self, y_shape: tuple) -> tuple:
        return (y_shape[0], self.clusters * y_shape[-1])


def _inverse_length(x: Tensor) -> Tensor:
    return ops.rsqrt(ops.sum(ops.square(ops.cast(x, "float32")), axis=-1, keepdims=True) + 1e-12)
