"""PS²-Net's local encoder (Zhao et al. 2020, after Wang et al. 2019)."""

from typing import Any

from keras import ops

from keras_pointgraph.layers.base import PointLayer, require_positive, serializable
from keras_pointgraph.layers.edge_ops import edge_statistics, neighbor_sums, pooled_edges, sums_at_neighbors
from keras_pointgraph.layers.point_dense import PointDense
from keras_pointgraph.layers.point_ops import FAR, Tensor, fill_padding, masked_mean, project


@serializable
class EdgeConv(PointLayer):
    """Edge features, pooled by maximum and mean.

        h_ij = [x_i, x_j - x_i]    (2)      e_ij = unit(unit(h_ij))    (3)
        y_i = unit([max_j e_ij, mean_j e_ij])    (4)

    Takes x (B, N, F), `neighbors` (B, N, K) and optionally `mask` (B, N); returns (B, N, units).

    >>> points = np.random.default_rng(0).random((2, 100, 3))
    >>> EdgeConv(32)(points, KNNGraph(8)(points)).shape[-1]
    32
    """

    def __init__(self, units: int = 128, edge_units: int = 64, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        require_positive(units=units, edge_units=edge_units)
        self.units, self.edge_units = units, edge_units
        self.supports_masking = True
        self.first = PointDense(edge_units, dtype=self.dtype_policy, name="first")
        self.second = PointDense(edge_units, dtype=self.dtype_policy, name="second")
        self.fuse = PointDense(units, dtype=self.dtype_policy, name="fuse")

    def build(self, x_shape: tuple, context_shape: tuple | None = None) -> None:
        self.first.build((None, None, 2 * (x_shape[-1] + (context_shape[-1] if context_shape else 0))))
        self.second.build((None, None, self.edge_units))
        self.fuse.build((None, None, 2 * self.edge_units))

    def call(
        self,
        x: Tensor,
        neighbors: Tensor,
        context: Tensor | None = None,
        mask: Tensor | None = None,
        training: bool | None = None,
    ) -> Tensor:
        """`context` (B, 1, G) stands for further channels of x that are the same at every point."""
        learning = self.first.norm.learns(training)
        own, other = self._project_ends(fill_padding(x, mask), context)
        moments = (lambda: _sum_moments(own, other, neighbors, mask)) if learning else None
        scale, shift = (ops.cast(v, x.dtype) for v in self.first.norm.affine(moments))
        own, other, k = own * scale + shift, other * scale, neighbors.shape[-1]
        if learning:
            pooled = self._pool_and_learn(own, other, neighbors, mask)
        else:
            pooled = pooled_edges(own, other, neighbors, *self.second.folded())
        sums_to_means = ops.convert_to_tensor([1.0] * self.edge_units + [1 / k] * self.edge_units, pooled.dtype)
        return self.fuse(pooled * sums_to_means, mask=mask, training=training)

    def _pool_and_learn(self, own: Tensor, other: Tensor, neighbors: Tensor, mask: Tensor | None) -> Tensor:
        """`pooled_edges`, with the second unit normalised by the batch."""
        norm, k = self.second.norm, neighbors.shape[-1]
        sign = ops.where(norm.gamma < 0, -1.0, 1.0)  # with it in the kernel, the largest z stays the largest

        def moments(total: Tensor, squares: Tensor) -> tuple[Tensor, Tensor]:
            mean = masked_mean(total, mask, axis=(0, 1)) / k
            return sign * mean, masked_mean(squares, mask, axis=(0, 1)) / k - mean * mean

        def threshold(total: Tensor, squares: Tensor) -> Tensor:
            scale, shift = norm.affine(lambda: moments(total, squares), remember=False)
            return -shift / ops.maximum(sign * scale, 1 / FAR)

        total, squares, largest, active, count = edge_statistics(
            own, other, neighbors, self.second.kernel * sign, threshold
        )
        scale, shift = norm.affine(lambda: moments(total, squares))
        scale, shift = ops.cast(sign * scale, own.dtype), ops.cast(shift, own.dtype)
        return ops.concatenate([ops.relu(largest * scale + shift), active * scale + count * shift], axis=-1)

    def _project_ends(self, x: Tensor, context: Tensor | None) -> tuple[Tensor, Tensor]:
        """[x_i, x_j - x_i] · [U; V] = x_i · (U - V) + x_j · V: project each point once, not each edge."""
        width = x.shape[-1]
        absolute, relative = ops.split(self.first.kernel, 2, axis=0)
        own = project(x, absolute[:width] - relative[:width])
        if context is not None:  # it cancels in x_j - x_i
            own = own + project(context, absolute[width:])
        return own, project(x, relative[:width])

    def compute_output_shape(self, x_shape: tuple, context_shape: tuple | None = None) -> tuple:
        return (*x_shape[:-1], self.units)


def _sum_moments(own: Tensor, other: Tensor, neighbors: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor]:
    """The mean and variance of own_i + other_j over all edges."""
    k, real = neighbors.shape[-1], fill_padding(ops.ones_like(own[..., :1], "float32"), mask)
    around = ops.cast(neighbor_sums(other, neighbors), "float32") / k
    own, other = ops.cast(own, "float32"), ops.cast(other, "float32")
    uses = ops.stop_gradient(sums_at_neighbors(real, neighbors)) / k
    mean = masked_mean(own + around, mask, axis=(0, 1))
    return mean, masked_mean(own * (own + 2 * around) + uses * other * other, mask, axis=(0, 1)) - mean * mean
